// The 8-bit floats e4m3 and e5m2. A code is value / scale, to nearest even, and saturates at the largest finite one.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/codec_body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class V, int mantissa_bits, int least_normal_exponent, int largest_code>
struct Fp8Codec {
  POSENC_INLINE static void encode(const CodecJob& job) noexcept {
    over_rows(job, [](std::byte* row_values, std::byte* row_codes, std::int64_t channels, float scale) {
      // A product with the reciprocal would round some values the other way, unless that reciprocal is exact.
      if ((load_bytes<std::int32_t>(&scale) & 0x007F'FFFF) == 0) {
        encode_row(row_values, row_codes, channels,
                   [reciprocal = V(1 / scale)](V values) { return values * reciprocal; });
      } else {
        encode_row(row_values, row_codes, channels, [divisor = V(scale)](V values) { return divide(values, divisor); });
      }
    });
  }

  POSENC_INLINE static void decode(const CodecJob& job) noexcept {
    over_rows(job, [](std::byte* row_values, std::byte* row_codes, std::int64_t channels, float scale) {
      const V factor(scale * (1 << (14 + least_normal_exponent)));  // float16's least normal exponent is -14.
      over_byte_row<false>(row_values, row_codes, channels, [factor](std::byte* values, const std::byte* codes) {
        POSENC_UNROLL
        for (std::int64_t part = 0; part < block_parts<V>; part += 2) {
          const Two<V> two = load_fp8_as_float16<mantissa_bits, V>(codes + part * lanes<V>);
          store_bytes(values + part * size_of<V>, two.first * factor);
          store_bytes(values + (part + 1) * size_of<V>, two.second * factor);
        }
      });
    });
  }

 private:
  using I = Ints<V>;
  static constexpr int spare_bits = 23 - mantissa_bits;
  static constexpr int least_exponent = 127 + least_normal_exponent;  // As a float's field.

  // Rows that lie together and share a scale are taken as one.
  template <class Row>
  POSENC_INLINE static void over_rows(const CodecJob& job, Row one_row) noexcept {
    const bool joined = job.scale_stride == 0 && job.code_stride == job.channels;
    const std::int64_t channels = joined ? job.rows * job.channels : job.channels;
    for (std::int64_t row = 0; row < (joined ? 1 : job.rows); ++row) {
      one_row(job.values + row * channels * size_of<float>, job.codes + row * job.code_stride, channels,
              load_bytes<float>(job.scales + row * job.scale_stride));
    }
  }

  // Adding 2^spare_bits times a value's own power of two rounds it to fp8's steps, whose count is then the sum's lowest
  // byte. Subnormals have the steps of the least normal power. NaNs are rare, so they are mended after the row.
  template <class Unscale>
  POSENC_INLINE static void encode_row(std::byte* row_values, std::byte* row_codes, std::int64_t channels,
                                       Unscale unscale) noexcept {
    I largest(0);
    over_byte_row<true>(row_values, row_codes, channels, [&](const std::byte* values, std::byte* codes) {
      Block<I> rounded;
      Block<I> signs;
      POSENC_UNROLL
      for (std::int64_t part = 0; part < block_parts<V>; ++part) {
        const V quotients = unscale(load_part<V>(values, part));
        const I size = magnitude_bits(quotients);
        const V power = std::bit_cast<V>((xsimd::max)(size & I(infinity_bits), I(least_exponent << 23)));
        rounded.parts[part] = std::bit_cast<I>(multiply_add(power, V(1 << spare_bits), std::bit_cast<V>(size)));
        signs.parts[part] = std::bit_cast<I>(quotients);
        largest = (xsimd::max)(largest, size);
      }
      store_fp8_codes<mantissa_bits>(codes, rounded, signs, least_exponent + spare_bits, largest_code);
    });
    if (xsimd::any(largest > I(infinity_bits))) [[unlikely]] {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const auto bits = load_bytes<std::int32_t>(row_values + channel * size_of<float>);
        if ((bits & INT32_MAX) > infinity_bits) row_codes[channel] = bits < 0 ? std::byte{0xFF} : std::byte{0x7F};
      }
    }
  }
};

template <class V>
struct Codec<Format::f8_e4m3, V> : Fp8Codec<V, 3, -6, 0x7E> {};

template <class V>
struct Codec<Format::f8_e5m2, V> : Fp8Codec<V, 2, -14, 0x7B> {};

POSENC_END_KERNELS
}  // namespace posenc::detail
