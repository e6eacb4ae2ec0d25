// The keys and the small tensors of a GGUF model, which may be split into several files. Not public.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/gguf/format.hpp"
#include "posenc/models/gguf/header.hpp"
#include "posenc/models/gguf/spellings.hpp"

namespace posenc::detail::gguf {

// A key is found under any of its spellings. A getter that meets a bad value records the first failure and gives
// nothing, and the caller reads on with its default.
class File {
 public:
  static Result<File> open(const std::filesystem::path& path) {
    Result<Header> first = HeaderParser::parse(path);
    if (!first.ok()) return Error{first.message()};
    File file;
    file.parts_.push_back(std::move(first).value());
    file.open_other_parts();
    if (file.failed()) return Error{file.error()};
    return file;
  }

  // From now on, keys are those under this prefix.
  void enter(const std::string& architecture) { prefix_ = architecture + "."; }

  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  [[nodiscard]] bool is_list(std::string_view key) const { return has(key) && find(key)->is_list; }

  // Gives a key the value that its writer left out.
  void assume(std::string_view key, double number) {
    Value value{.type = ValueType::f64, .bytes = std::string(sizeof number, ' ')};
    std::memcpy(value.bytes.data(), &number, sizeof number);
    assume(key, std::move(value));
  }
  void assume(std::string_view key, const char* text) { assume(key, {.type = ValueType::text, .bytes = text}); }

  // Counts a key as read, whatever it holds.
  void pass_over(std::string_view key) { take(key); }

  // Whether the key holds just this number. That does not count as reading it.
  [[nodiscard]] bool equals(std::string_view key, double number) const {
    return has(key) && !is_list(key) && find(key)->number() == number;
  }

  std::optional<std::string> text(std::string_view key) {
    const Value* value = take(key);
    if (value == nullptr) return std::nullopt;
    if (!value->is_list && value->type == ValueType::text) return value->bytes;
    fail(key, "it must be text");
    return std::nullopt;
  }

  // Finite, and not negative.
  std::optional<double> number(std::string_view key) {
    const Value* value = take(key);
    if (value == nullptr) return std::nullopt;
    if (!value->is_list && value->number() >= 0) return value->number();
    fail(key, "it must be a finite number, and not negative");
    return std::nullopt;
  }

  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least, std::int64_t most) {
    const Value* value = take(key);
    if (value == nullptr) return std::nullopt;
    const std::optional<std::int64_t> found = value->is_list ? std::nullopt : whole(value->number(), least, most);
    if (!found) fail(key, "it must be a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    return found;
  }

  std::optional<bool> flag(std::string_view key) {
    const std::optional<std::int64_t> value = integer(key, 0, 1);
    return value ? std::optional(*value == 1) : std::nullopt;
  }

  // A list of at least `least_count` whole numbers from 0 to `most`; that many zeros if it fails.
  std::vector<std::int64_t> integers(std::string_view key, std::int64_t least_count, std::int64_t most) {
    std::vector<std::int64_t> numbers;
    const Value* value = take(key);
    const bool is_long_enough = value != nullptr && value->is_list && value->count >= to_size(least_count);
    while (is_long_enough && numbers.size() < value->count) {
      const std::optional<std::int64_t> found = whole(value->number(numbers.size()), 0, most);
      if (!found) break;
      numbers.push_back(*found);
    }
    if (is_long_enough && numbers.size() == value->count) return numbers;
    const std::string count = least_count > 0 ? std::to_string(least_count) + " " : "";
    fail(key, "it must list " + count + "whole numbers from 0 to " + std::to_string(most));
    return std::vector<std::int64_t>(to_size(least_count));
  }

  // One number for all layers, or a list, which may go on past them. Empty if the key is missing.
  std::vector<std::int64_t> per_layer(std::string_view key, std::int64_t layers, std::int64_t most) {
    if (!has(key)) return {};
    if (!is_list(key)) return std::vector(to_size(layers), integer(key, 0, most).value_or(0));
    std::vector<std::int64_t> numbers = integers(key, layers, most);
    numbers.resize(to_size(layers));
    return numbers;
  }

  [[nodiscard]] bool has_tensor(const std::string& name) const { return part_with(name) != nullptr; }

  // A tensor of one positive f32 a pair; empty if the model has none of that name. Step 3.5 pads it with ones.
  std::vector<double> divisors(const std::string& name, std::int64_t pairs) {
    const Header* part = part_with(name);
    if (part == nullptr) return {};
    const Tensor& tensor = part->tensors.find(name)->second;
    const std::string type(tensor.type() == nullptr ? "of an unknown type" : tensor.type()->name);
    if (type != "f32") fail("the tensor " + name + " is " + type + "; it must be f32");
    const std::string wrong_size = "the tensor " + name + " has " + std::to_string(tensor.elements()) +
                                   " entries; it needs one for each of the " + std::to_string(pairs) + " rotated pairs";
    if (tensor.elements() != pairs && tensor.elements() != 2 * pairs) fail(wrong_size);
    if (failed()) return {};
    Value entries{.type = ValueType::f32, .bytes = std::string(to_size(tensor.elements()) * sizeof(float), ' ')};
    std::ifstream stream(part->path, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(tensor.start));
    if (!stream.read(entries.bytes.data(), std::ssize(entries.bytes))) fail("the tensor " + name + " cannot be read");
    std::vector<double> values;
    for (std::int64_t entry = 0; entry < tensor.elements(); ++entry) {
      const double value = entries.number(to_size(entry)).value_or(0);
      if (value <= 0) fail("entry " + std::to_string(entry) + " of the tensor " + name + " must be finite and above 0");
      if (entry >= pairs && value != 1) fail(wrong_size);
      if (entry < pairs) values.push_back(value);
    }
    return values;
  }

  // The keys under the prefix that no getter has been asked for, without that prefix.
  [[nodiscard]] std::vector<std::string> unread() const {
    std::vector<std::string> keys;
    for (const auto& [key, value] : parts_.front().keys) {
      if (key.starts_with(prefix_) && !read_.contains(key)) keys.push_back(key.substr(prefix_.size()));
    }
    return keys;
  }

  // Such as "llama.rope.freq_base is 0.5".
  [[nodiscard]] std::string described(std::string_view key) const {
    const std::string subject = printable(full_name(key)) + " is ";
    const Value* value = find(key);
    if (value == nullptr) return subject + "missing";
    if (value->is_list) return subject + "a list of " + std::to_string(value->count);
    if (value->type == ValueType::text) return subject + in_quotes(value->bytes);
    std::array<char, 32> digits{"not finite"};
    if (const std::optional<double> found = value->number()) {
      std::snprintf(digits.data(), digits.size(), "%.*g", value->type == ValueType::f32 ? 7 : 15, *found);
    }
    return subject + digits.data();
  }

  void fail(std::string_view key, const std::string& rule) { fail(described(key) + "; " + rule); }
  void fail(const std::string& message) {
    if (!failed()) error_ = message;
  }
  [[nodiscard]] std::string full_name(std::string_view key) const { return prefix_ + std::string(spelling_of(key)); }
  [[nodiscard]] bool failed() const { return !error_.empty(); }
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  [[nodiscard]] const Value* find_spelled(std::string_view spelling) const {
    const auto found = parts_.front().keys.find(prefix_ + std::string(spelling));
    return found == parts_.front().keys.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::string_view spelling_of(std::string_view key) const {
    if (find_spelled(key) != nullptr) return key;
    for (const Spelling& spelling : spellings) {
      if (spelling.key == key && find_spelled(spelling.other) != nullptr) return spelling.other;
    }
    return key;
  }

  [[nodiscard]] const Value* find(std::string_view key) const { return find_spelled(spelling_of(key)); }

  // A second spelling counts as read if it says the same. Only one of two lists of sections may have a fourth entry.
  const Value* take(std::string_view key) {
    const Value* value = find(key);
    read_.insert(full_name(key));
    for (const Spelling& spelling : spellings) {
      const Value* other = spelling.key == key ? find_spelled(spelling.other) : nullptr;
      bool agrees = other != nullptr && value != nullptr;
      for (std::size_t index = 0; agrees && index < 4; ++index) {
        agrees = value->number(index).value_or(0) == other->number(index).value_or(0);
      }
      if (agrees) read_.insert(prefix_ + std::string(spelling.other));
    }
    return value;
  }

  void assume(std::string_view key, Value value) {
    if (has(key)) return;
    read_.insert(full_name(key));
    parts_.front().keys.emplace(full_name(key), std::move(value));
  }

  static std::optional<std::int64_t> whole(std::optional<double> value, std::int64_t least, std::int64_t most) {
    if (!value || *value < static_cast<double>(least) || *value > static_cast<double>(most)) return std::nullopt;
    const auto rounded = static_cast<std::int64_t>(*value);
    return static_cast<double>(rounded) == *value ? std::optional(rounded) : std::nullopt;
  }

  [[nodiscard]] const Header* part_with(const std::string& tensor) const {
    for (const Header& part : parts_) {
      if (part.tensors.contains(tensor)) return &part;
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
      Result<Header> part = HeaderParser::parse(path);
      if (!part.ok()) return fail("its part " + path + ": " + part.message());
      parts_.push_back(std::move(part).value());
      parts_.back().keys.clear();
    }
  }

  std::vector<Header> parts_;
  std::string prefix_;
  std::set<std::string> read_;
  std::string error_;
};

}  // namespace posenc::detail::gguf
