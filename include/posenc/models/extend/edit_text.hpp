// Puts the changes to a parsed config.json into its text. Not public.
// A dump of the whole would sort the keys, and lose Python's Infinity and integers of over 64 bits.
#pragma once

#include "posenc/models/config/json_text.hpp"

namespace posenc::detail::extension {

inline constexpr std::string_view blanks = " \t\r\n";

// The members of an object's text, without the comments and trailing commas that Transformers would refuse.
inline std::vector<std::string> members_of(std::string_view object) {
  std::vector<std::string> members;
  for (std::size_t depth = 0, length = 0; !object.empty(); object.remove_prefix(length)) {
    const char first = object.front();
    length = (std::max)(opaque_length(object), std::size_t{1});
    if (first == '}' || first == ']') {
      if (--depth == 0) break;
      const std::size_t last = members.back().find_last_not_of(blanks);
      if (members.back()[last] == ',') members.back().erase(last, 1);
    }
    if ((depth == 0 && first == '{') || (depth == 1 && first == ',')) {
      members.emplace_back();
    } else if (depth > 0 && first != '/') {
      members.back() += object.substr(0, length);
    }
    if (first == '{' || first == '[') ++depth;
  }
  return members;
}

// `before` is `text` as parsed, and `line` starts a line at its depth.
// NOLINTNEXTLINE(misc-no-recursion): max_nesting bounds it.
inline std::string edit_text(std::string_view text, const Json& before, const Json& after, const std::string& line) {
  std::string edited;
  // Of a key that stands twice, `before` has the last value, so the text of the first may be of another type.
  if (!before.is_object() || !after.is_object() || (line.size() > 1 && !text.starts_with('{'))) {
    for (const char letter : after.dump(2)) edited += letter == '\n' ? line : std::string(1, letter);
    return edited;
  }
  const auto add = [&](const std::string& key, std::string_view old) {  // NOLINT(misc-no-recursion)
    const bool is_same = !old.empty() && before.contains(key) && before[key] == after[key];
    edited += (edited.empty() ? "" : ",") + line + "  " + Json(key).dump() + ": ";
    edited += is_same ? std::string(old) : edit_text(old, before.value(key, Json()), after[key], line + "  ");
  };
  Json added = after;
  for (const std::string_view member : members_of(text)) {
    const std::size_t start = member.find('"');
    if (start == std::string_view::npos) continue;
    const std::size_t end = start + opaque_length(member.substr(start));
    const std::size_t value = member.find_first_not_of(" \t\r\n:", end);
    const std::string key = Json::parse(member.substr(start, end - start), nullptr, false).get<std::string>();
    if (after.contains(key)) add(key, member.substr(value, member.find_last_not_of(blanks) + 1 - value));
    added.erase(key);
  }
  for (auto member = added.begin(); member != added.end(); ++member) add(member.key(), {});
  return "{" + edited + line + "}";
}

}  // namespace posenc::detail::extension
