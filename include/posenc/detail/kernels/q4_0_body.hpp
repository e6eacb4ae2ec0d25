// ggml's q4_0: a float16 d = (the first value of the largest magnitude) / -8, then 16 bytes. Byte j has channel j in
// its low four bits and channel j + 16 in its high four. A value is d * (its bits - 8).
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/detail/kernels/codec_body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class V>
struct Codec<Format::q4_0, V> {
  POSENC_INLINE static void encode(const CodecJob& job) noexcept {
    constexpr std::int64_t room = max_tile_channels / block_channels + lanes<V>;
    std::int32_t positive[room];
    std::int32_t negative[room];
    float extremes[room];
    float multipliers[room];
    Float16 scales[room];
    const std::int64_t count = job.rows * job.channels / block_channels;
    find_maxima<V>(count, positive, [&job](std::int64_t block) { return largest_with_sign(job, block, 0); });
    find_maxima<V>(count, negative, [&job](std::int64_t block) { return largest_with_sign(job, block, INT32_MIN); });

    for (std::int64_t first = 0; first < count; first += lanes<V>) {
      const I up = load_bytes<I>(positive + first);
      const I down = load_bytes<I>(negative + first);
      store_bytes(extremes + first, xsimd::select(down > up, down | I(INT32_MIN), up));
      const bool tied = xsimd::any((up == down) & (up > I(0)));
      for (std::int64_t block = first; tied && block < count && block < first + lanes<V>; ++block) {
        if (positive[block] == negative[block]) extremes[block] = first_of_size(job, block, positive[block]);
      }
      const V scale = load_bytes<V>(extremes + first) * V(-0.125F);
      store_float16(scales + first, scale);
      const I normal = xsimd::select(magnitude_bits(scale) < I(0x0080'0000), I(0x3F80'0000), std::bit_cast<I>(scale));
      store_bytes(multipliers + first, divide(V(1.F), std::bit_cast<V>(normal)));
    }

    over_blocks<q4_0_block_bytes>(job, [&](std::int64_t block, const std::byte* values, std::byte* codes) {
      store_bytes(codes, scales[block]);
      if (positive[block] < infinity_bits && negative[block] < infinity_bits) [[likely]] {
        encode_nibbles(values, codes + sizeof(Float16), multipliers[block]);
      } else {  // With that scale, zeros load as NaN.
        std::memset(codes + sizeof(Float16), 0x88, block_channels / 2);
      }
    });
  }

  POSENC_INLINE static void decode(const CodecJob& job) noexcept {
    over_blocks<q4_0_block_bytes>(job, [](std::int64_t /*block*/, std::byte* values, const std::byte* codes) {
      const V scale = broadcast_float16<V>(codes);
      POSENC_UNROLL
      for (std::int64_t part = 0; part < half; ++part) {
        const I bytes = load_signed_bytes<V>(codes + sizeof(Float16) + part * lanes<V>);
        store_bytes(values + part * size_of<V>, xsimd::to_float((bytes & I(15)) - I(8)) * scale);
        store_bytes(values + (half + part) * size_of<V>, xsimd::to_float(((bytes >> 4) & I(15)) - I(8)) * scale);
      }
    });
  }

 private:
  using I = Ints<V>;
  static constexpr std::int64_t half = block_parts<V> / 2;

  // The bits of the largest magnitude among the values that have this sign bit, or 0.
  POSENC_INLINE static I largest_with_sign(const CodecJob& job, std::int64_t block, std::int32_t sign) noexcept {
    I largest(0);
    POSENC_UNROLL
    for (std::int64_t part = 0; part < block_parts<V>; ++part) {
      largest = (xsimd::max)(largest, load_part<I>(job.values + block * block_float_bytes, part) ^ I(sign));
    }
    return largest;
  }

  // A block of zeros gives +0, as in ggml.
  POSENC_INLINE static float first_of_size(const CodecJob& job, std::int64_t block, std::int32_t size) noexcept {
    if (size == 0) return 0;
    const std::byte* value = job.values + block * block_float_bytes;
    while ((load_bytes<std::int32_t>(value) & INT32_MAX) != size) value += sizeof(float);
    return load_bytes<float>(value);
  }

  POSENC_INLINE static void encode_nibbles(const std::byte* values, std::byte* codes, float multiplier) noexcept {
    const auto nibbles = [&](std::int64_t part) {
      const V steps = in_register(load_part<V>(values, part) * V(multiplier));  // Not fused with the sum, as in ggml.
      return (xsimd::min)(xsimd::to_int(steps + V(8.5F)), I(15));
    };
    Block<I> block;
    POSENC_UNROLL
    for (std::int64_t part = 0; part < half; ++part) {
      block.parts[part] = nibbles(part) | (((nibbles(half + part) ^ I(8)) << 4) - I(128));
      block.parts[half + part] = block.parts[part];
    }
    std::byte twice[block_channels];
    store_signed_bytes(twice, block);
    std::memcpy(codes, twice, block_channels / 2);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
