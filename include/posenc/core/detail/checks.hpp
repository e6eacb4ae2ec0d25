// Checks of numeric settings that hold under -ffast-math.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/core/limits.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// -ffast-math lets the compiler assume that no double is NaN or infinite, and clang then deletes even a test of its
// bits. So a value in doubt travels by reference, and its bits pass through a volatile.
inline std::uint64_t absolute_bits(const double& value) noexcept {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const volatile std::uint64_t opaque = bits;
  return opaque & ~(std::uint64_t{1} << 63);
}

inline bool is_finite(const double& value) noexcept { return absolute_bits(value) < 0x7FF0'0000'0000'0000; }

// |value| <= bound, and false for NaN: the bits of non-negative doubles sort as the numbers do.
inline bool is_within(const double& value, double bound) noexcept {
  return absolute_bits(value) <= detail::bit_cast<std::uint64_t>(bound);
}

inline bool is_positive(const double& value) noexcept { return is_finite(value) && value > 0; }

inline Status check_positive(const char* field, const double& value) noexcept {
  if (is_positive(value)) return {};
  return Status::error("{} is {}; it must be finite and above 0", field, value);
}

inline Status check_not_negative(const char* field, const double& value) noexcept {
  if (is_finite(value) && value >= 0) return {};
  return Status::error("{} is {}; it must be finite and not negative", field, value);
}

inline Status check_between(const char* field, std::int64_t value, std::int64_t least, std::int64_t most) noexcept {
  if (value >= least && value <= most) return {};
  return Status::error("{} is {}; it must be from {} to {}", field, value, least, most);
}

inline Status check_length(const char* field, std::int64_t length, std::int64_t least = 1) noexcept {
  if (length >= least && length <= max_length) return {};
  return Status::error("{} is {}; it must be from {} to 2^53", field, length, least);
}

// For an enum whose values count from 0 to `last`. A cast, or a caller in another language, can give any other.
template <class Enum>
Status check_enum(const char* field, Enum value, Enum last) noexcept {
  if (static_cast<std::uint64_t>(value) <= static_cast<std::uint64_t>(last)) return {};
  return Status::error("{} is {}, which is none of its enum's values", field, static_cast<std::int64_t>(value));
}

constexpr std::size_t to_size(std::int64_t count) noexcept { return static_cast<std::size_t>(count); }

// Whether [first, first + count) lies in [0, size), without overflow.
constexpr bool is_slice_of(std::int64_t first, std::int64_t count, std::int64_t size) noexcept {
  return first >= 0 && count >= 0 && first <= size && count <= size - first;
}

constexpr std::int64_t lesser(std::int64_t a, std::int64_t b) noexcept { return a < b ? a : b; }
constexpr std::int64_t greater(std::int64_t a, std::int64_t b) noexcept { return a > b ? a : b; }

POSENC_END_ISA
}  // namespace posenc::detail
