// Parses the header of one GGUF file: its keys, and where its tensors lie. Not public.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <istream>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "posenc/core/result.hpp"
#include "posenc/models/gguf/format.hpp"

namespace posenc::detail::gguf {

inline constexpr std::string_view magic = "GGUF";

struct Header {
  std::filesystem::path path{};
  std::map<std::string, Value, std::less<>> keys{};
  std::map<std::string, Tensor, std::less<>> tensors{};
};

// Each count is checked against a limit before anything is read or allocated for it.
class HeaderParser {
 public:
  static Result<Header> parse(const std::filesystem::path& path) {
    std::error_code error;
    const bool is_file = std::filesystem::is_regular_file(path, error);
    const std::uint64_t size = is_file ? std::filesystem::file_size(path, error) : 0;
    if (error) return Error{error.message()};
    if (!is_file) return Error{"it is not a regular file"};
    std::ifstream stream(path, std::ios::binary);
    HeaderParser parser(stream, size);
    parser.header_.path = path;
    parser.parse_file();
    if (!parser.ok()) return Error{std::move(parser.flaw_)};
    return std::move(parser.header_);
  }

 private:
  static constexpr std::uint64_t max_header_bytes = std::uint64_t{256} << 20;
  static constexpr std::uint64_t max_entries = 32768;
  static constexpr std::uint64_t max_key_bytes = 65535;
  static constexpr std::uint64_t max_all_key_bytes = std::uint64_t{2} << 20;
  static constexpr std::uint64_t max_tensor_name_bytes = 255;
  static constexpr std::uint64_t max_strings = 8'000'000;
  static constexpr std::uint64_t max_kept_bytes = 80'000;  // A list of one 64-bit number a layer.
  static constexpr std::int64_t max_tensor_elements = std::int64_t{1} << 56;

  HeaderParser(std::istream& stream, std::uint64_t size) : stream_(stream), size_(size) {}

  [[nodiscard]] bool ok() const { return flaw_.empty(); }
  void fail(const std::string& cause) {
    if (ok()) flaw_ = cause;
  }
  void damaged(const std::string& cause) { fail("it is damaged: " + place_ + " " + cause); }

  // Claims the next `count` items of `width` bytes.
  bool advance(std::uint64_t count, std::uint64_t width = 1) {
    if (count > (size_ - offset_) / width) {
      fail("it is truncated or damaged: it ends after " + std::to_string(size_) + " bytes, within " + place_);
    } else if (count > (max_header_bytes - offset_) / width) {
      damaged("reaches past 256 MiB, the limit for a header");
    }
    if (ok()) offset_ += count * width;
    return ok();
  }

  void skip(std::uint64_t count, std::uint64_t width = 1) {
    if (advance(count, width)) stream_.ignore(static_cast<std::streamsize>(count * width));
  }

  void read(char* bytes, std::uint64_t count) {
    if (advance(count) && !stream_.read(bytes, static_cast<std::streamsize>(count))) fail("it cannot be read");
  }

  template <class Number>
  Number next() {
    Number number = 0;
    read(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string next_bytes(std::uint64_t count) {
    std::string bytes(ok() ? static_cast<std::size_t>(count) : 0, '\0');
    read(bytes.data(), bytes.size());
    return bytes;
  }

  std::string next_name(std::uint64_t longest) {
    const auto length = next<std::uint64_t>();
    if (length == 0 || length > longest) damaged("has a name of " + std::to_string(length) + " bytes");
    std::string name = next_bytes(length);
    if (name.find('\0') != std::string::npos) damaged("has a null byte in its name");
    return name;
  }

  ValueType next_type() {
    const auto number = next<std::uint32_t>();
    if (number <= static_cast<std::uint32_t>(ValueType::f64)) return static_cast<ValueType>(number);
    damaged("holds values of type " + std::to_string(number) + ", which GGUF does not have");
    return ValueType::u8;
  }

  void parse_file() {
    std::string start(static_cast<std::size_t>((std::min<std::uint64_t>)(size_, 32)), ' ');
    if (!stream_.read(start.data(), std::ssize(start))) return fail("it cannot be read");
    if (start.empty()) return fail("it is empty");
    if (!magic.starts_with(start.substr(0, magic.size()))) {
      return fail("it is not a GGUF file: it starts with " + in_quotes(start));
    }
    stream_.seekg(0);
    skip(magic.size());
    const auto version = next<std::uint32_t>();
    if (version != 0 && (version & 0xFFFF) == 0) fail("its byte order is not this machine's");
    if (version < 2 || version > 3) fail("it is GGUF version " + std::to_string(version) + "; posenc reads 2 and 3");
    const auto tensors = next<std::uint64_t>();
    const auto keys = next<std::uint64_t>();
    if (tensors > max_entries || keys > max_entries) {
      damaged("counts " + std::to_string(keys) + " keys and " + std::to_string(tensors) +
              " tensors, and the limit for each is " + std::to_string(max_entries));
    }
    for (std::uint64_t key = 0; key < keys && ok(); ++key) parse_key(key);
    for (std::uint64_t tensor = 0; tensor < tensors && ok(); ++tensor) parse_tensor(tensor);
    if (tensors > 0 && ok()) place_tensors();
  }

  void parse_key(std::uint64_t index) {
    place_ = "key " + std::to_string(index);
    const std::string name = next_name(max_key_bytes);
    place_ = "the key " + in_quotes(name);
    key_bytes_ += name.size();
    if (key_bytes_ > max_all_key_bytes) damaged("takes the names of the keys past the limit of 2 MiB");
    Value value = next_value();
    if (name == "general.alignment") {
      if (value.is_list || value.type != ValueType::u32) damaged("is not a u32");
      if (ok()) alignment_ = number_at<std::uint32_t>(value.bytes.data());
      if (!std::has_single_bit(alignment_)) damaged("is " + std::to_string(alignment_) + ", not a power of two");
    }
    if (!header_.keys.emplace(name, std::move(value)).second) damaged("comes twice");
  }

  Value next_value() {
    Value value{.type = next_type()};
    if (value.type == ValueType::list) value = {.type = next_type(), .is_list = true, .count = next<std::uint64_t>()};
    if (value.type == ValueType::list) {
      damaged("holds lists within a list");
    } else if (value.type == ValueType::text) {
      if (value.count > max_strings - strings_) damaged("takes the file past the limit of 8 million strings");
      strings_ += value.count;
      for (std::uint64_t text = 0; text < value.count && ok(); ++text) {
        const auto length = next<std::uint64_t>();
        if (!value.is_list) value.bytes = next_bytes((std::min)(length, max_kept_bytes));
        skip(length - value.bytes.size());
      }
    } else if (value.count <= max_kept_bytes / width_of(value.type)) {
      value.bytes = next_bytes(value.count * width_of(value.type));
    } else {
      skip(value.count, width_of(value.type));
    }
    return value;
  }

  void parse_tensor(std::uint64_t index) {
    place_ = "the entry of tensor " + std::to_string(index);
    const std::string name = next_name(max_tensor_name_bytes);
    place_ = "the entry of the tensor " + in_quotes(name);
    Tensor tensor;
    const auto axes = next<std::uint32_t>();
    if (axes > tensor.shape.size()) damaged("has " + std::to_string(axes) + " axes");
    for (std::uint32_t axis = 0; axis < axes && ok(); ++axis) {
      const auto length = next<std::int64_t>();
      if (length < 0 || length > max_tensor_elements / (std::max<std::int64_t>)(tensor.elements(), 1)) {
        return damaged("has an axis of length " + std::to_string(length));
      }
      tensor.shape[axis] = length;
    }
    tensor.type_number = next<std::uint32_t>();
    tensor.start = next<std::uint64_t>();
    if (!header_.tensors.emplace(name, tensor).second) damaged("comes twice");
  }

  // Offsets count from the end of the padded header. A download that stopped early shows here.
  void place_tensors() {
    place_ = "the padding before the tensors";
    if (!advance((alignment_ - offset_ % alignment_) % alignment_)) return;
    const std::uint64_t room = size_ - offset_;
    for (auto& [name, tensor] : header_.tensors) {
      if (tensor.start > room || tensor.bytes() > room - tensor.start) {
        return fail("it is truncated: it ends after " + std::to_string(size_) +
                    " bytes, before the end of the tensor " + in_quotes(name));
      }
      tensor.start += offset_;
    }
  }

  std::istream& stream_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::uint64_t alignment_ = 32;
  std::uint64_t key_bytes_ = 0;
  std::uint64_t strings_ = 0;
  std::string place_ = "the header";
  std::string flaw_;
  Header header_;
};

}  // namespace posenc::detail::gguf
