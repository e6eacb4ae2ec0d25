#pragma once

#include <cstdint>

#include "posenc/core/detail/compiler.hpp"

namespace posenc {

/// How a Cache holds a value. Each is made from the f32 result, with one rounding to nearest.
enum class Format : std::uint8_t {
  f32,
  f16,
  bf16,
  f8_e4m3,  ///< value / scale as PyTorch's float8_e4m3fn: ties to even, saturating at 448.
  f8_e5m2,  ///< value / scale as PyTorch's float8_e5m2: ties to even, saturating at 57,344.
  i8,       ///< value / s, with a float s = max(largest |value| / 127, 1e-6) for each token and head.
  q8_0,     ///< ggml's blocks of 32 channels in 34 bytes: a float16 scale, and 8 bits a channel.
  q4_0,     ///< ggml's blocks of 32 channels in 18 bytes: a float16 scale, and 4 bits a channel.
};

namespace detail {

// Of q8_0 and q4_0.
inline constexpr std::int64_t block_channels = 32;
inline constexpr std::int64_t q8_0_block_bytes = 34;
inline constexpr std::int64_t q4_0_block_bytes = 18;

inline constexpr float least_i8_scale = 1e-6F;

}  // namespace detail
}  // namespace posenc
