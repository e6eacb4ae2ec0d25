#pragma once

#include <cstdint>

#include "posenc/core/detail/compiler.hpp"

namespace posenc {

/// Positions and shifts lie within ±max_position, inclusive.
inline constexpr std::int64_t max_position = std::int64_t{1} << 31;

/// The most channels of a head that RoPE rotates.
inline constexpr std::int64_t max_rotary_dim = 4096;

/// The most coordinates that one token has.
inline constexpr std::int64_t max_axes = 4;

namespace detail {

// Up to here a length is exact in a double, and one more does not overflow.
inline constexpr std::int64_t max_length = std::int64_t{1} << 53;

}  // namespace detail
}  // namespace posenc
