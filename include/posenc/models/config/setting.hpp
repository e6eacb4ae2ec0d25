// Checked access to the values of a config.json, with messages that name the key. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/models/config/json_text.hpp"
#include "posenc/models/finish.hpp"

namespace posenc::detail {

inline constexpr std::size_t max_warnings = 100;
inline constexpr std::size_t max_unread_keys = 20;

// What one reading has found so far. A bad value records the first error and then reads as absent, so that code can
// go on with the default and test for failure once.
struct Findings {
  std::vector<std::string> ignored_keys{};
  std::string error{};
  std::vector<std::string> warnings{};
  std::vector<std::string> doubts{};                          // Causes, for add_doubt.
  std::vector<std::pair<std::string, std::string>> unread{};  // Each key's path, and its description.
  std::set<const Json*> seen{};
  std::list<Json> documents{};  // Parsed on the way; settings point into them.

  [[nodiscard]] bool failed() const { return !error.empty(); }

  void fail(std::string message) {
    if (!failed()) error = std::move(message);
  }

  // One error names all unread keys, so that a user can decide on them at once.
  bool fail_if_unread() {
    std::string list;
    for (const auto& [path, described] : unread) list += (list.empty() ? "" : "; ") + described;
    if (!list.empty()) fail(unread_message(list, unread.front().first));
    return failed();
  }

  void warn(std::string message) { add(warnings, std::move(message)); }
  void doubt(std::string cause) { add(doubts, std::move(cause)); }

 private:
  static void add(std::vector<std::string>& list, std::string message) {
    if (list.size() < max_warnings && std::ranges::find(list, message) == list.end())
      list.push_back(std::move(message));
  }
};

inline std::string number_text(double value) { return Status::error("{}", value).message(); }

// One place in the file, whether or not a value stands there.
class Setting {
 public:
  Setting(const Json* json, std::string path, Findings& findings)
      : json_(json), path_(std::move(path)), findings_(&findings) {}

  // Settings that come with the family tables.
  static Setting built_in(std::string_view text, std::string path, Findings& findings) {
    if (text.empty()) return {nullptr, std::move(path), findings};
    const Json& parsed = findings.documents.emplace_back(parse_json(text, findings.warnings).value());
    return {&parsed, std::move(path), findings};
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_null() const { return json_ != nullptr && json_->is_null(); }
  [[nodiscard]] bool given() const { return json_ != nullptr && !json_->is_null(); }
  [[nodiscard]] bool is_object() const { return given() && json_->is_object(); }
  [[nodiscard]] bool is_list() const { return given() && json_->is_array(); }
  [[nodiscard]] bool is_number() const { return given() && json_->is_number(); }
  [[nodiscard]] bool is_text() const { return given() && json_->is_string(); }
  [[nodiscard]] bool is_filled() const { return given() && !json_->empty(); }  // Not null, {} or [].
  [[nodiscard]] bool is_default() const { return path_.starts_with("the "); }  // A key with a space is quoted.
  [[nodiscard]] bool was_read() const { return findings_->seen.contains(json_); }
  [[nodiscard]] bool equals(const Json& value) const { return json_ != nullptr && *json_ == value; }
  [[nodiscard]] bool equals(const Setting& other) const { return other.json_ != nullptr && equals(*other.json_); }

  [[nodiscard]] Setting or_else(const Setting& other) const { return given() || !other.given() ? *this : other; }

  // A member, without counting it as read.
  [[nodiscard]] Setting peek(std::string_view key) const {
    const Json* member = nullptr;
    if (is_object() && !key.empty()) {
      const auto found = json_->find(std::string(key));
      if (found != json_->end()) member = &*found;
    }
    const bool is_plain = key.size() < 80 && std::ranges::all_of(key, [](char c) { return c > ' ' && c < 127; });
    return {member, path_ + (path_.empty() ? "" : ".") + (is_plain ? std::string(key) : in_quotes(key)), *findings_};
  }

  Setting operator[](std::string_view key) const {
    if (given() && !is_object()) fail("it must be an object");
    Setting member = peek(key);
    member.mark_as_read();
    return member;
  }

  void mark_as_read() const {
    if (json_ != nullptr) findings_->seen.insert(json_);
  }

  [[nodiscard]] std::vector<std::string_view> keys() const {
    std::vector<std::string_view> names;
    if (given() && !is_object()) fail("it must be an object");
    if (!is_object()) return names;
    for (const auto& member : *json_->get_ptr<const Json::object_t*>()) names.emplace_back(member.first);
    return names;
  }

  // An entry of a list, if it has that many.
  [[nodiscard]] Setting at(std::size_t index) const {
    return {is_list() && index < json_->size() ? &(*json_)[index] : nullptr, path_ + "[" + std::to_string(index) + "]",
            *findings_};
  }

  // The entries of a list that has from `least` to `most`.
  [[nodiscard]] std::vector<Setting> items(std::int64_t least, std::int64_t most, std::string_view why = {}) const {
    std::vector<Setting> entries = items_or_nulls(least, most, why);
    for (const Setting& entry : entries) {
      if (entry.is_null()) entry.fail("it needs a value");
    }
    return entries;
  }

  [[nodiscard]] std::vector<Setting> items_or_nulls(std::int64_t least, std::int64_t most,
                                                    std::string_view why = {}) const {
    std::vector<Setting> entries;
    if (!given()) return entries;
    if (!is_list() || json_->size() < to_size(least) || json_->size() > to_size(most)) {
      const std::string range = std::to_string(least) + (least == most ? "" : " to " + std::to_string(most));
      fail("it must be a list of " + range + " entries" + std::string(why));
      return entries;
    }
    for (const Json& item : *json_) {
      entries.emplace_back(&item, path_ + "[" + std::to_string(entries.size()) + "]", *findings_);
    }
    return entries;
  }

  [[nodiscard]] std::optional<double> number() const {
    if (!given()) return std::nullopt;
    const auto* real = json_->get_ptr<const double*>();
    if (is_number() && (real == nullptr || is_finite(*real))) return json_->get<double>();
    fail(json_->is_string() && !is_python_number() ? "it must be a finite number, without quotes"
                                                   : "it must be a finite number");
    return std::nullopt;
  }

  [[nodiscard]] std::optional<double> above(double bound) const {
    const std::optional<double> value = number();
    return keep_if(value, value > bound, "it must be above " + number_text(bound));
  }

  // The bounds on these two keep frequencies and magnitudes within what a Rope takes, so that the key is named here.
  [[nodiscard]] std::optional<double> factor() const {
    const std::optional<double> value = above(0);
    return keep_if(value, value >= 1e-6 && value <= 1e12, "it must be from 1e-6 to 1e12");
  }

  [[nodiscard]] std::optional<double> weight() const {
    const std::optional<double> value = number();
    return keep_if(value, value >= 0 && value <= 1e12, "it must be from 0 to 1e12");
  }

  [[nodiscard]] std::optional<double> share() const {
    const std::optional<double> value = number();
    return keep_if(value, value >= 0 && value <= 1, "it must be from 0 to 1");
  }

  [[nodiscard]] std::optional<std::int64_t> integer(std::int64_t least, std::int64_t most) const {
    const std::optional<double> value = number();
    if (!value) return std::nullopt;
    if (*value == std::floor(*value) && *value >= static_cast<double>(least) && *value <= static_cast<double>(most)) {
      return static_cast<std::int64_t>(*value);
    }
    fail("it must be a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    return std::nullopt;
  }

  // As Python judges it: null and 0 are false.
  [[nodiscard]] bool flag(bool if_absent) const {
    if (json_ == nullptr) return if_absent;
    if (json_->is_boolean()) return json_->get<bool>();
    if (is_number()) return number() != 0;
    if (given()) fail("it must be true or false, without quotes");
    return false;
  }

  [[nodiscard]] std::optional<std::string> text() const {
    if (!given()) return std::nullopt;
    if (json_->is_string()) return json_->get<std::string>();
    fail("it must be a string");
    return std::nullopt;
  }

  // Empty unless it is a string.
  [[nodiscard]] std::string text_or_empty() const { return is_text() ? json_->get<std::string>() : std::string(); }

  // Such as `rope_scaling.factor is -2`.
  [[nodiscard]] std::string described() const {
    if (json_ == nullptr) return path_ + " is missing";
    if (is_object()) return path_ + " is an object";
    if (is_list()) return path_ + " is a list of " + std::to_string(json_->size());
    if (const auto* real = json_->get_ptr<const double*>()) return path_ + Status::error(" is {}", *real).message();
    if (const auto* string = json_->get_ptr<const std::string*>()) {
      return path_ + " is " + (is_python_number() ? *string : in_quotes(*string));
    }
    return path_ + " is " + json_->dump();
  }

  void fail(const std::string& rule) const { findings_->fail(described() + "; " + rule); }
  void warn(const std::string& remark) const { findings_->warn(described() + "; " + remark); }
  void doubt(const std::string& cause) const {
    if (!is_ignored(path_, findings_->ignored_keys)) findings_->doubt(described() + "; " + cause);
  }

  // For a key that may change positions, and that the reading has not applied.
  void refuse_unread(const std::string& remark = {}) const {
    const auto is_this = [this](const auto& entry) { return entry.first == path_; };
    if (is_ignored(path_, findings_->ignored_keys) || std::ranges::any_of(findings_->unread, is_this)) return;
    if (findings_->unread.size() < max_unread_keys) findings_->unread.emplace_back(path_, described() + remark);
  }

  // Warns if this setting says something else than the one that takes precedence, which may not be a mere default.
  void yield_to(const Setting& winner) const {
    if (!given() || !winner.given() || equals(winner)) return;
    if (winner.is_default()) return refuse_unread(", but " + winner.described());
    warn("it is ignored, because " + winner.described());
  }

 private:
  [[nodiscard]] bool is_python_number() const {
    const auto* string = json_->get_ptr<const std::string*>();
    return string != nullptr && std::ranges::find(python_numbers, *string) != python_numbers.end();
  }

  [[nodiscard]] std::optional<double> keep_if(std::optional<double> value, bool holds, const std::string& rule) const {
    if (!value || holds) return value;
    fail(rule);
    return std::nullopt;
  }

  const Json* json_;
  std::string path_;
  Findings* findings_;
};

// Objects that are searched in turn for a key.
struct Scope {
  std::vector<Setting> objects;  // At least one.

  Setting operator[](std::string_view key) const {
    Setting found = objects.front()[key];
    for (std::size_t index = 1; index < objects.size(); ++index) {
      const Setting next = objects[index][key];
      found = found.or_else(next);
    }
    return found;
  }
};

inline bool has_any(const Setting& config, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(keys, [&config](std::string_view key) { return config.peek(key).given(); });
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

}  // namespace posenc::detail
