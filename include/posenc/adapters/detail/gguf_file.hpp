// The keys and the small tensors of a GGUF model, through ggml's gguf.h. Not public.
#pragma once

#include <ggml.h>
#include <gguf.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "posenc/adapters/detail/gguf_frame.hpp"
#include "posenc/core/checks.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"

namespace posenc::detail {

// Nothing for an infinity or a NaN. It goes by the bits, which -ffast-math leaves alone.
inline std::optional<double> finite_float(std::uint32_t bits) {
  const volatile std::uint32_t opaque = bits;
  if ((opaque & 0x7F80'0000) == 0x7F80'0000) return std::nullopt;
  return std::bit_cast<float>(bits);
}

// Nothing unless it is a finite number. A bool counts as 0 or 1.
inline std::optional<double> gguf_number(gguf_type type, const void* value) {
  switch (type) {
    case GGUF_TYPE_BOOL:
    case GGUF_TYPE_UINT8:
      return read_as<std::uint8_t>(value);
    case GGUF_TYPE_INT8:
      return read_as<std::int8_t>(value);
    case GGUF_TYPE_UINT16:
      return read_as<std::uint16_t>(value);
    case GGUF_TYPE_INT16:
      return read_as<std::int16_t>(value);
    case GGUF_TYPE_UINT32:
      return read_as<std::uint32_t>(value);
    case GGUF_TYPE_INT32:
      return read_as<std::int32_t>(value);
    case GGUF_TYPE_UINT64:
      return static_cast<double>(read_as<std::uint64_t>(value));
    case GGUF_TYPE_INT64:
      return static_cast<double>(read_as<std::int64_t>(value));
    case GGUF_TYPE_FLOAT32:
      return finite_float(read_as<std::uint32_t>(value));
    case GGUF_TYPE_FLOAT64:
      return is_finite(*static_cast<const double*>(value)) ? std::optional(read_as<double>(value)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

// One file, of a model that may be split into several.
struct GgufPart {
  std::filesystem::path path;
  std::unique_ptr<gguf_context, decltype(&gguf_free)> header{nullptr, gguf_free};

  static Result<GgufPart> open(const std::filesystem::path& path) {
    std::error_code error;
    const bool is_file = std::filesystem::is_regular_file(path, error);
    const std::uint64_t size = is_file ? std::filesystem::file_size(path, error) : 0;
    if (error) return Error{error.message()};
    if (!is_file) return Error{"it is not a regular file"};
    std::ifstream stream(path, std::ios::binary);
    if (!stream) return Error{"it cannot be read"};
    if (std::string flaw = GgufFrame::flaw(stream, size); !flaw.empty()) return Error{std::move(flaw)};

    GgufPart part{path};
    const std::u8string name = path.u8string();
    part.header.reset(gguf_init_from_file(reinterpret_cast<const char*>(name.c_str()), {true, nullptr}));
    if (!part.header) return Error{"it is damaged: ggml refuses its header, and has logged why"};
    for (std::int64_t tensor = 0; tensor < gguf_get_n_tensors(part.header.get()); ++tensor) {
      const std::uint64_t end = part.start_of(tensor) + gguf_get_tensor_size(part.header.get(), tensor);
      if (end <= size) continue;
      return Error{"it is truncated: it has " + std::to_string(size) + " bytes, and the tensor " +
                   gguf_quote(gguf_get_tensor_name(part.header.get(), tensor)) + " ends at " + std::to_string(end)};
    }
    return part;
  }

  [[nodiscard]] std::uint64_t start_of(std::int64_t tensor) const {
    return gguf_get_data_offset(header.get()) + gguf_get_tensor_offset(header.get(), tensor);
  }
};

// gguf.h aborts when a value is asked for as the wrong type, so every getter here looks first. One that meets a bad
// value records the first failure and gives nothing, and the caller reads on with its default.
class GgufFile {
 public:
  static Result<GgufFile> open(const std::filesystem::path& path) {
    Result<GgufPart> first = GgufPart::open(path);
    if (!first.ok()) return Error{first.message()};
    GgufFile file;
    file.parts_.push_back(std::move(first).value());
    file.open_other_parts();
    if (file.failed()) return Error{file.error()};
    return file;
  }

  // From now on, keys are those under this prefix.
  void enter(const std::string& architecture) { prefix_ = architecture + "."; }

  [[nodiscard]] bool has(std::string_view key) const { return index_of(key) >= 0; }
  [[nodiscard]] bool is_list(std::string_view key) const { return has(key) && type_of(key) == GGUF_TYPE_ARRAY; }

  std::optional<std::string> text(std::string_view key) {
    if (!take(key)) return std::nullopt;
    if (type_of(key) == GGUF_TYPE_STRING) return gguf_get_val_str(header(), index_of(key));
    fail(key, "it must be text");
    return std::nullopt;
  }

  // Finite, and not negative.
  std::optional<double> number(std::string_view key) {
    if (!take(key)) return std::nullopt;
    if (const std::optional<double> value = peek_number(key); value >= 0) return value;
    fail(key, "it must be a finite number, and not negative");
    return std::nullopt;
  }

  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least, std::int64_t most) {
    if (!take(key)) return std::nullopt;
    const std::optional<std::int64_t> value = whole(peek_number(key), least, most);
    if (!value) fail(key, "it must be a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    return value;
  }

  // `count` whole numbers from 0 to `most`; zeros if that fails.
  std::vector<std::int64_t> integers(std::string_view key, std::int64_t count, std::int64_t most) {
    std::vector<std::int64_t> values(to_size(count));
    bool sound = take(key) && is_list(key) && gguf_get_arr_n(header(), index_of(key)) == values.size();
    const gguf_type type = sound ? gguf_get_arr_type(header(), index_of(key)) : GGUF_TYPE_STRING;
    sound = type != GGUF_TYPE_STRING;
    const auto* data = sound ? static_cast<const std::byte*>(gguf_get_arr_data(header(), index_of(key))) : nullptr;
    for (std::size_t i = 0; sound && i < values.size(); ++i) {
      const std::optional<std::int64_t> value = whole(gguf_number(type, data + i * gguf_value_size(type)), 0, most);
      sound = value.has_value();
      values[i] = value.value_or(0);
    }
    if (!sound) fail(key, "it must list " + std::to_string(count) + " whole numbers from 0 to " + std::to_string(most));
    return values;
  }

  [[nodiscard]] bool has_tensor(const std::string& name) const { return part_with(name) != nullptr; }

  // A tensor of one positive f32 a pair; empty if the model has none of that name.
  std::vector<double> divisors(const std::string& name, std::int64_t pairs) {
    const GgufPart* part = part_with(name);
    if (part == nullptr) return {};
    const std::int64_t tensor = gguf_find_tensor(part->header.get(), name.c_str());
    const ggml_type type = gguf_get_tensor_type(part->header.get(), tensor);
    const std::size_t count = gguf_get_tensor_size(part->header.get(), tensor) / sizeof(float);
    if (type != GGML_TYPE_F32) fail("the tensor " + name + " is " + ggml_type_name(type) + "; it must be f32");
    if (count != to_size(pairs)) {
      fail("the tensor " + name + " has " + std::to_string(count) + " entries; it needs one for each of the " +
           std::to_string(pairs) + " rotated pairs");
    }
    std::vector<std::uint32_t> bits(to_size(pairs));
    std::ifstream stream(part->path, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(part->start_of(tensor)));
    if (!stream.read(reinterpret_cast<char*>(bits.data()), pairs * 4)) fail("the tensor " + name + " cannot be read");
    std::vector<double> values;
    for (const std::uint32_t entry : bits) {
      values.push_back(finite_float(entry).value_or(0));
      if (values.back() > 0) continue;
      fail("entry " + std::to_string(values.size() - 1) + " of the tensor " + name + " must be finite and above 0");
    }
    return values;
  }

  // The keys under `group` that no getter has been asked for.
  [[nodiscard]] std::vector<std::string> unread(std::string_view group) const {
    std::vector<std::string> keys;
    for (std::int64_t index = 0; index < gguf_get_n_kv(header()); ++index) {
      const std::string key = gguf_get_key(header(), index);
      if (key.starts_with(full_name(group)) && !read_.contains(index)) keys.push_back(key);
    }
    return keys;
  }

  // Such as "llama.rope.freq_base is 0.5".
  [[nodiscard]] std::string described(std::string_view key) const {
    const std::string quoted = gguf_quote(full_name(key));
    const std::string subject = quoted.substr(1, quoted.size() - 2) + " is ";
    if (!has(key)) return subject + "missing";
    if (is_list(key)) return subject + "a list of " + std::to_string(gguf_get_arr_n(header(), index_of(key)));
    if (type_of(key) == GGUF_TYPE_STRING) return subject + gguf_quote(gguf_get_val_str(header(), index_of(key)));
    const std::optional<double> value = peek_number(key);
    std::array<char, 32> digits{"not finite"};
    const int precision = type_of(key) == GGUF_TYPE_FLOAT32 ? 7 : 15;
    if (value) std::snprintf(digits.data(), digits.size(), "%.*g", precision, *value);
    return subject + digits.data();
  }

  void fail(std::string_view key, const std::string& rule) { fail(described(key) + "; " + rule); }
  void fail(const std::string& message) {
    if (!failed()) error_ = message;
  }
  [[nodiscard]] bool failed() const { return !error_.empty(); }
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  [[nodiscard]] const gguf_context* header() const { return parts_.front().header.get(); }
  [[nodiscard]] std::string full_name(std::string_view key) const { return prefix_ + std::string(key); }
  [[nodiscard]] std::int64_t index_of(std::string_view key) const {
    return gguf_find_key(header(), full_name(key).c_str());
  }
  [[nodiscard]] gguf_type type_of(std::string_view key) const { return gguf_get_kv_type(header(), index_of(key)); }

  bool take(std::string_view key) {
    read_.insert(index_of(key));
    return has(key);
  }

  [[nodiscard]] std::optional<double> peek_number(std::string_view key) const {
    if (gguf_value_size(type_of(key)) == 0) return std::nullopt;
    return gguf_number(type_of(key), gguf_get_val_data(header(), index_of(key)));
  }

  static std::optional<std::int64_t> whole(std::optional<double> value, std::int64_t least, std::int64_t most) {
    if (!value || *value < static_cast<double>(least) || *value > static_cast<double>(most)) return std::nullopt;
    const auto rounded = static_cast<std::int64_t>(*value);
    return static_cast<double>(rounded) == *value ? std::optional(rounded) : std::nullopt;
  }

  [[nodiscard]] const GgufPart* part_with(const std::string& tensor) const {
    for (const GgufPart& part : parts_) {
      if (gguf_find_tensor(part.header.get(), tensor.c_str()) >= 0) return &part;
    }
    return nullptr;
  }

  // The first part has the keys, but any part may have the factor tensors.
  void open_other_parts() {
    const std::int64_t count = integer("split.count", 0, 65535).value_or(1);
    if (count < 2) return;
    const auto suffix = [count](std::int64_t part) {
      const auto padded = [](std::int64_t number) { return std::to_string(100000 + number).substr(1); };
      return "-" + padded(part) + "-of-" + padded(count) + ".gguf";
    };
    if (integer("split.no", 0, count - 1).value_or(0) != 0) {
      return fail("it is a later part of a split model; give the first, whose name ends in " + suffix(1));
    }
    const std::string first = parts_.front().path.string();
    if (!first.ends_with(suffix(1))) {
      return fail("split.count", "to find the other parts, the file's name must end in " + suffix(1));
    }
    for (std::int64_t number = 2; number <= count && !failed(); ++number) {
      const std::string path = first.substr(0, first.size() - suffix(1).size()) + suffix(number);
      Result<GgufPart> part = GgufPart::open(path);
      if (!part.ok()) return fail("its part " + path + ": " + part.message());
      parts_.push_back(std::move(part).value());
    }
  }

  std::vector<GgufPart> parts_;
  std::string prefix_;
  std::set<std::int64_t> read_;
  std::string error_;
};

}  // namespace posenc::detail
