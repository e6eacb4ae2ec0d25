// Turns the text of a config.json, as people and Python write it, into JSON. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/core/result.hpp"

namespace posenc::detail {

using Json = nlohmann::json;

inline constexpr std::size_t max_config_bytes = std::size_t{64} << 20;
inline constexpr std::size_t max_nesting = 200;
// A parsed value takes up to 100 bytes, and as few as two of the text.
inline constexpr std::size_t max_json_values = 5'000'000;
inline constexpr const char* too_large = "it is larger than the limit of 64 MiB";
inline constexpr const char* too_many = "it holds more than the limit of 5 million values";
inline constexpr const char* too_deep = "its nesting is deeper than the limit of 200 levels";

// A file's text, fit to show in a message: quoted, escaped and cut short.
inline std::string in_quotes(std::string_view text) {
  constexpr std::size_t limit = 80;
  const Json shown = std::string(text.substr(0, limit)) + (text.size() > limit ? "..." : "");
  return shown.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// The length of the string or comment at the start of `text`; 0 if there is neither.
inline std::size_t opaque_length(std::string_view text) {
  if (text.starts_with("//")) return (std::min)(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("/*")) return (std::min)(text.find("*/", 2), text.size() - 2) + 2;
  if (!text.starts_with('"')) return 0;
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2U : 1U;
  return (std::min)(end + 1, text.size());
}

inline constexpr std::array<std::string_view, 3> python_numbers{"NaN", "Infinity", "-Infinity"};

// The parser has no option for Python's NaN and Infinity, nor for trailing commas, nor to limit nesting. This quotes
// the first, so that they are an error only where a number is needed, and blanks the second.
inline Result<std::string> to_standard_json(std::string_view text) {
  std::string standard;
  std::size_t comma = std::string::npos;  // The last token, if it is a comma.
  std::size_t depth = 0;
  std::size_t values = 0;  // Each but the outermost follows a comma or a bracket.
  while (!text.empty()) {
    const char first = text.front();
    const auto word = std::ranges::find_if(
        python_numbers, [&](std::string_view number) { return first == number.front() && text.starts_with(number); });
    const std::size_t length =
        word != python_numbers.end() ? word->size() : (std::max)(opaque_length(text), std::size_t{1});
    if ((first == '{' || first == '[') && ++depth > max_nesting) return Error{too_deep};
    if ((first == '{' || first == '[' || first == ',') && ++values > max_json_values) return Error{too_many};
    if ((first == '}' || first == ']') && depth > 0) {
      --depth;
      if (comma != std::string::npos) standard[comma] = ' ';
    }
    const bool is_token = first != '/' && first != ' ' && first != '\t' && first != '\r' && first != '\n';
    if (is_token) comma = first == ',' ? standard.size() : std::string::npos;
    if (word != python_numbers.end()) {
      standard += in_quotes(*word);
    } else {
      standard += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return standard;
}

// Builds a Json. It gets the parser's message without an exception, and sees repeated keys, of which the last
// counts.
class JsonBuilder final : public Json::json_sax_t {
 public:
  Json document;
  std::string error;
  std::set<std::string> repeated_keys;

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }  // Text has none.
  bool start_object(std::size_t /*size*/) override { return open(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return open(Json::value_t::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    constexpr std::size_t most_reported = 20;
    const auto [member, is_new] = open_.back()->get_ptr<Json::object_t*>()->try_emplace(name);
    if (!is_new && repeated_keys.size() < most_reported) repeated_keys.insert(name);
    next_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& token, const Json::exception& cause) override {
    std::string_view message = cause.what();
    message.remove_prefix(message.find("] ") + 2);  // The parser's own error number.
    // The parser echoes the token raw, and it may be long or not text at all.
    const std::size_t echo = (std::min)(message.find("; last read"), message.find(" parsing '"));
    error = "it is not valid JSON in UTF-8: " + std::string(message.substr(0, echo));
    if (echo != std::string_view::npos) error += ", after " + in_quotes(token);
    return false;
  }

 private:
  bool add(Json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->get_ptr<Json::array_t*>()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(Json::value_t type) {
    add(type);
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;  // The objects and lists that have not ended.
  Json* next_ = &document;   // Where the next value goes.
};

inline Result<Json> parse_json(std::string_view text, std::vector<std::string>& warnings) {
  if (text.size() > max_config_bytes) return Error{too_large};
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return Error{"it is empty"};
  const Result<std::string> standard = to_standard_json(text);
  if (!standard.ok()) return Error{standard.message()};
  JsonBuilder builder;
  if (!Json::sax_parse(standard.value(), &builder, Json::input_format_t::json, true, true)) return Error{builder.error};
  for (const std::string& key : builder.repeated_keys) {
    warnings.push_back("the key " + in_quotes(key) + " stands twice in one object; the last one counts");
  }
  return std::move(builder.document);
}

// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it.
inline bool nests_within(const Json& json, std::size_t levels) {
  if (!json.is_structured()) return true;
  if (levels == 0) return false;
  for (const Json& item : json) {  // NOLINT(readability-use-anyofallof)
    if (!nests_within(item, levels - 1)) return false;
  }
  return true;
}

}  // namespace posenc::detail
