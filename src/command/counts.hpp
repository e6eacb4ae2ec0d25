// Reads the numbers of a command line. The Python package's commands use it too.
#pragma once

#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace cli {

// CLI11's own conversion reads 010 as 8, and clamps a number that is too large.
inline std::optional<std::int64_t> parse_index(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

inline constexpr const char* length_rule = "a whole number from 1, such as 32768 or 32k (k is 1,024, and m is 1,024k)";

inline std::optional<std::int64_t> parse_length(std::string_view text) {
  const bool has_k = text.ends_with('k') || text.ends_with('K');
  const bool has_m = text.ends_with('m') || text.ends_with('M');
  const std::int64_t unit = has_k ? 1024 : (has_m ? 1024 * 1024 : 1);
  const std::int64_t count = parse_index(text.substr(0, text.size() - (unit > 1 ? 1 : 0))).value_or(0);
  if (count < 1 || count > std::numeric_limits<std::int64_t>::max() / unit) return std::nullopt;
  return count * unit;
}

}  // namespace cli
