#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/isa.hpp"

namespace posenc {

/// How a Cache holds a value. Each is made from the f32 result, with one rounding to nearest.
enum class Format : std::uint8_t {
  f32,
  f16,
  bf16,
  f8_e4m3,  ///< value / scale as PyTorch's float8_e4m3fn: ties to even, saturating at 448.
  f8_e5m2,  ///< value / scale as PyTorch's float8_e5m2: ties to even, saturating at 57,344.
  i8,       ///< value / s, with a float s = max(largest |value| / 127, 1e-6) for each token and head.
  q8_0,     ///< ggml's blocks of 32 channels in 34 bytes: a float16 scale, and 8 bits per channel.
  q4_0,     ///< ggml's blocks of 32 channels in 18 bytes: a float16 scale, and 4 bits per channel.
};

namespace detail {

// Of q8_0 and q4_0.
inline constexpr std::int64_t block_channels = 32;
inline constexpr std::int64_t q8_0_block_bytes = 34;
inline constexpr std::int64_t q4_0_block_bytes = 18;

inline constexpr float least_i8_scale = 1e-6F;

// What a stored code is multiplied by.
enum class Scales : std::uint8_t {
  none,       // The format is an ElementType, of the same number.
  given,      // Cache::scale or head_scales.
  per_head,   // One is made for each token and head, and stored after the head or in Cache::token_scales.
  per_block,  // One is made for each block, and stored in it.
};

struct FormatTraits {
  const char* name;
  Scales scales;
  std::int64_t unit_bytes;  // Of a channel, or with Scales::per_block of a block.
};

// In the enum's order. A new format needs a row here, and a Codec in detail/kernels.
inline constexpr FormatTraits format_table[] = {
    {"f32", Scales::none, 4},
    {"f16", Scales::none, 2},
    {"bf16", Scales::none, 2},
    {"f8_e4m3", Scales::given, 1},
    {"f8_e5m2", Scales::given, 1},
    {"i8", Scales::per_head, 1},
    {"q8_0", Scales::per_block, q8_0_block_bytes},
    {"q4_0", Scales::per_block, q4_0_block_bytes},
};
inline constexpr std::size_t format_count = sizeof format_table / sizeof(FormatTraits);

POSENC_BEGIN_ISA

// The rest need a format that passes this.
constexpr bool is_known(Format format) noexcept { return static_cast<std::size_t>(format) < format_count; }

constexpr const FormatTraits& traits_of(Format format) noexcept {
  return format_table[static_cast<std::size_t>(format)];
}
constexpr const char* name_of(Format format) noexcept { return traits_of(format).name; }
constexpr bool is_float(Format format) noexcept { return traits_of(format).scales == Scales::none; }
constexpr bool is_fp8(Format format) noexcept { return traits_of(format).scales == Scales::given; }
constexpr bool makes_head_scales(Format format) noexcept { return traits_of(format).scales == Scales::per_head; }
constexpr bool has_blocks(Format format) noexcept { return traits_of(format).scales == Scales::per_block; }

// A block format takes whole blocks.
constexpr std::int64_t bytes_of(Format format, std::int64_t channels) noexcept {
  return (has_blocks(format) ? channels / block_channels : channels) * traits_of(format).unit_bytes;
}

POSENC_END_ISA
}  // namespace detail
}  // namespace posenc
