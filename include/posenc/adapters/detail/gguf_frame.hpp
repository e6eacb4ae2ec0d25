// Steps through the header of a GGUF file before ggml parses it, and takes no setting from it. Not public.
//
// ggml tells its caller no cause when it refuses a file. And version 0.12 ends the process on an empty key, on a
// general.alignment of the wrong type, and on a tensor with an empty axis.
#pragma once

#include <ggml.h>
#include <gguf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <istream>
#include <string>
#include <string_view>

#include "posenc/core/checks.hpp"
#include "posenc/core/view.hpp"

namespace posenc::detail {

// A file's text, made fit for a message.
inline std::string gguf_quote(std::string_view text) {
  constexpr std::size_t longest = 64;
  std::string quoted = "\"";
  for (const char letter : text.substr(0, longest)) quoted += letter >= ' ' && letter <= '~' ? letter : '?';
  return quoted + (text.size() > longest ? "...\"" : "\"");
}

// Bytes of one value; 0 for a string, an array or an unknown type.
constexpr std::uint64_t gguf_value_size(std::uint32_t type) {
  constexpr std::array<std::uint8_t, 13> sizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  return type < sizes.size() ? sizes[type] : 0;
}

class GgufFrame {
 public:
  // Why ggml must not be given the `size` bytes of `stream`; empty if it may.
  static std::string flaw(std::istream& stream, std::uint64_t size) {
    GgufFrame frame(stream, size);
    frame.check_file();
    return frame.flaw_;
  }

 private:
  static constexpr std::uint64_t max_header_bytes = std::uint64_t{256} << 20;
  static constexpr std::uint64_t max_entries = 32768;  // ggml compares each name with every earlier one.
  static constexpr std::uint64_t max_key_bytes = 65535;
  static constexpr std::uint64_t max_all_key_bytes = std::uint64_t{2} << 20;  // For the same reason.
  static constexpr std::uint64_t max_strings = 8'000'000;                     // ggml spends 32 bytes on an empty one.

  GgufFrame(std::istream& stream, std::uint64_t size) : stream_(stream), size_(size) {}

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

  std::string next_name(std::uint64_t longest) {
    const auto length = next<std::uint64_t>();
    if (length == 0 || length > longest) damaged("has a name of " + std::to_string(length) + " bytes");
    std::string name(ok() ? length : 0, ' ');
    read(name.data(), name.size());
    if (name.find('\0') != std::string::npos) damaged("has a null byte in its name");
    return name;
  }

  void check_file() {
    std::string start(std::min<std::uint64_t>(size_, 32), ' ');
    if (!stream_.read(start.data(), std::ssize(start))) return fail("it cannot be read");
    if (start.empty()) return fail("it is empty");
    if (!std::string_view(GGUF_MAGIC).starts_with(start.substr(0, 4))) {
      return fail("it is not a GGUF file: it starts with " + gguf_quote(start));
    }
    stream_.seekg(0);
    skip(4);
    const auto version = next<std::uint32_t>();
    if (version != 0 && (version & 0xFFFF) == 0) fail("its byte order is not this machine's");
    if (version < 2 || version > GGUF_VERSION) {
      fail("it is GGUF version " + std::to_string(version) + ", and ggml reads 2 to " + std::to_string(GGUF_VERSION));
    }
    const auto tensors = next<std::uint64_t>();
    const auto keys = next<std::uint64_t>();
    if (tensors > max_entries || keys > max_entries) {
      damaged("counts " + std::to_string(keys) + " keys and " + std::to_string(tensors) +
              " tensors, and the limit for each is " + std::to_string(max_entries));
    }
    for (std::uint64_t key = 0; key < keys && ok(); ++key) check_key(key);
    for (std::uint64_t tensor = 0; tensor < tensors && ok(); ++tensor) check_tensor(tensor);
    place_ = "the padding before the tensors";
    if (tensors > 0 && ok()) advance((alignment_ - offset_ % alignment_) % alignment_);
  }

  void check_key(std::uint64_t index) {
    place_ = "key " + std::to_string(index);
    const std::string name = next_name(max_key_bytes);
    place_ = "the key " + gguf_quote(name);
    key_bytes_ += name.size();
    if (key_bytes_ > max_all_key_bytes) damaged("takes the names of the keys past the limit of 2 MiB");
    auto type = next<std::uint32_t>();
    if (name == GGUF_KEY_GENERAL_ALIGNMENT) {
      if (type != GGUF_TYPE_UINT32) damaged("is not a u32");
      alignment_ = next<std::uint32_t>();
      if (!std::has_single_bit(alignment_)) damaged("is " + std::to_string(alignment_) + ", not a power of two");
      return;
    }
    std::uint64_t count = 1;
    if (type == GGUF_TYPE_ARRAY) {
      type = next<std::uint32_t>();
      count = next<std::uint64_t>();
    }
    if (type == GGUF_TYPE_STRING) {
      if (count > max_strings - strings_) damaged("takes the file past the limit of 8 million strings");
      strings_ += count;
      for (std::uint64_t text = 0; text < count && ok(); ++text) skip(next<std::uint64_t>());
    } else if (gguf_value_size(type) > 0) {
      skip(count, gguf_value_size(type));
    } else {
      damaged("holds values of type " + std::to_string(type) + ", which ggml does not read");
    }
  }

  void check_tensor(std::uint64_t index) {
    place_ = "the entry of tensor " + std::to_string(index);
    place_ = "the entry of the tensor " + gguf_quote(next_name(GGML_MAX_NAME - 1));
    const auto axes = next<std::uint32_t>();
    if (axes > GGML_MAX_DIMS) damaged("has " + std::to_string(axes) + " axes");
    std::int64_t elements = 1;
    for (std::uint32_t axis = 0; axis < axes && ok(); ++axis) {
      const auto length = next<std::int64_t>();
      elements = saturating_product(elements, length);
      if (elements < 1 || elements > max_elements) damaged("has an axis of length " + std::to_string(length));
    }
    if (const auto type = next<std::uint32_t>(); type >= GGML_TYPE_COUNT) {
      fail(place_ + " has type " + std::to_string(type) + ", which this version of ggml does not know");
    }
    skip(sizeof(std::uint64_t));  // Its offset.
  }

  std::istream& stream_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::uint64_t alignment_ = GGUF_DEFAULT_ALIGNMENT;
  std::uint64_t key_bytes_ = 0;
  std::uint64_t strings_ = 0;
  std::string place_ = "the header";
  std::string flaw_;
};

}  // namespace posenc::detail
