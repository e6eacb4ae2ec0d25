// Numbers as reports write them. Not public.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>

#include "posenc/core/detail/compiler.hpp"

namespace posenc::detail {

// 0.0012345, 1.1386, 500,000: from 1,000 up it is rounded to a whole number. At most 17 digits.
inline std::string grouped_number(double value, int digits) {
  const bool is_whole = std::abs(value) >= 1000 && std::abs(value) < 1e16;
  const std::chars_format format = is_whole ? std::chars_format::fixed : std::chars_format::general;
  std::array<char, 32> buffer{};
  char* const first = buffer.data();
  std::string text(first, std::to_chars(first, first + buffer.size(), value, format, is_whole ? 0 : digits).ptr);
  for (std::size_t end = text.size(); is_whole && end > (value < 0 ? 4U : 3U); end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace posenc::detail
