// Writes a changed config.json with its keys in their order and its numbers as they were spelled. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/models/config/json_text.hpp"

namespace posenc::detail::extension {

// Of text that parse_json has accepted. Commas and colons are left out with the comments, as the brackets imply them.
inline std::vector<std::string_view> tokens_of(std::string_view text) {
  constexpr std::string_view between = " \t\r\n,:";
  std::vector<std::string_view> tokens;
  text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  while (!text.empty()) {
    std::size_t length = opaque_length(text);
    if (length == 0) length = std::clamp<std::size_t>(text.find_first_of(" \t\r\n,:/[]{}"), 1, text.size());
    if (text.front() != '/' && between.find(text.front()) == std::string_view::npos) {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

// The JSON library cannot do this: it has no NaN or Infinity, which Python writes, and its ordered objects take
// quadratic time. The layout is that of Transformers' own files.
// NOLINTBEGIN(misc-no-recursion): max_nesting bounds it.
class Rewriter {
 public:
  // `before` is `text` as parsed.
  static std::string rewrite(std::string_view text, const Json& before, const Json& after) {
    Rewriter rewriter(text);
    rewriter.write(&before, &after, "\n");
    return std::move(rewriter.text_) + "\n";
  }

 private:
  explicit Rewriter(std::string_view text) : tokens_(tokens_of(text)) {}

  // The next value, as it stands if `before` is null.
  void write(const Json* before, const Json* after, const std::string& line) {
    if (before != nullptr && *before == *after) before = nullptr;
    if (before != nullptr && !(before->is_object() && after->is_object())) {
      skip();
      return write_new(*after, line);
    }
    const std::string_view first = tokens_[next_++];
    text_ += first;
    if (first != "{" && first != "[") return;
    const std::string_view last = first == "{" ? "}" : "]";
    const std::string inner = line + "  ";
    if (before != nullptr) write_changed_members(*before, *after, inner);
    while (tokens_[next_] != last) {
      start_item(inner);
      if (first == "{") text_.append(tokens_[next_++]).append(": ");
      write(nullptr, nullptr, inner);
    }
    ++next_;
    if (!is_at_start() && text_.size() <= max_config_bytes) text_ += line;
    text_ += last;
  }

  void write_changed_members(const Json& before, const Json& after, const std::string& line) {
    std::set<std::string> written;
    while (tokens_[next_] != "}") {
      const std::string_view token = tokens_[next_++];
      const std::string key = Json::parse(token, nullptr, false).get<std::string>();
      if (!after.contains(key)) {
        skip();
        continue;
      }
      start_item(line);
      text_.append(token).append(": ");
      // Of a key that stands twice, `before` has the last value, so the tokens of the first may be of another type.
      if (!before.contains(key) || (before[key] != after[key] && tokens_[next_] != "{")) {
        skip();
        write_new(after[key], line);
      } else {
        write(&before[key], &after[key], line);
      }
      written.insert(key);
    }
    for (auto member = after.begin(); member != after.end(); ++member) {
      if (written.contains(member.key())) continue;
      start_item(line);
      text_ += Json(member.key()).dump() + ": ";
      write_new(member.value(), line);
    }
  }

  void write_new(const Json& value, const std::string& line) {
    for (const char letter : value.dump(2)) text_ += letter == '\n' ? line : std::string(1, letter);
  }

  void skip() {
    int depth = 0;
    do {
      const std::string_view token = tokens_[next_++];
      depth += token == "{" || token == "[" ? 1 : (token == "}" || token == "]" ? -1 : 0);
    } while (depth > 0);
  }

  [[nodiscard]] bool is_at_start() const { return text_.back() == '{' || text_.back() == '['; }

  // Indenting deep lists could take gigabytes. The reader refuses a text that has passed its limit.
  void start_item(const std::string& line) {
    text_ += (is_at_start() ? "" : ",") + (text_.size() > max_config_bytes ? "" : line);
  }

  std::vector<std::string_view> tokens_;
  std::size_t next_ = 0;
  std::string text_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace posenc::detail::extension
