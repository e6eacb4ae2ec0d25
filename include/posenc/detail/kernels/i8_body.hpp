// vLLM's int8_per_token_head: signed bytes, and a float scale for each row. A value is the scale times its byte.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/detail/kernels/codec_body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class V>
struct Codec<Format::i8, V> {
  POSENC_INLINE static void encode(const CodecJob& job) noexcept {
    constexpr std::int64_t room = max_tile_rows + lanes<V>;
    std::int32_t largest[room];
    float scales[room];
    float multipliers[room];
    const std::int64_t row_bytes = job.channels * size_of<float>;
    find_maxima<V>(job.rows, largest,
                   [&](std::int64_t row) { return largest_in_row(job.values + row * row_bytes, job.channels); });
    for (std::int64_t first = 0; first < job.rows; first += lanes<V>) {
      const I least = magnitude_bits(V(least_i8_scale));
      const V scale =
          std::bit_cast<V>((xsimd::max)(magnitude_bits(divide(load_bytes<V>(largest + first), V(127.F))), least));
      store_bytes(scales + first, scale);
      store_bytes(multipliers + first, divide(V(1.F), scale));
    }
    for (std::int64_t row = 0; row < job.rows; ++row) {
      std::byte* const row_codes = job.codes + row * job.code_stride;
      const float multiplier = multipliers[row];
      store_bytes(job.scales + row * job.scale_stride, scales[row]);
      if (largest[row] < infinity_bits) [[likely]] {
        over_byte_row<true>(
            job.values + row * row_bytes, row_codes, job.channels,
            [=](const std::byte* values, std::byte* codes) { encode_bytes<V>(values, codes, multiplier); });
      } else {  // With that scale, zeros load as NaN.
        std::memset(row_codes, 0, static_cast<std::size_t>(job.channels));
      }
    }
  }

  POSENC_INLINE static void decode(const CodecJob& job) noexcept {
    for (std::int64_t row = 0; row < job.rows; ++row) {
      const V scale(load_bytes<float>(job.scales + row * job.scale_stride));
      over_byte_row<false>(job.values + row * job.channels * size_of<float>, job.codes + row * job.code_stride,
                           job.channels,
                           [scale](std::byte* values, const std::byte* codes) { decode_bytes(values, codes, scale); });
    }
  }

 private:
  using I = Ints<V>;

  POSENC_INLINE static I largest_in_row(const std::byte* values, std::int64_t channels) noexcept {
    if (channels < block_channels) [[unlikely]] {
      std::int32_t largest = 0;
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const std::int32_t size = load_bytes<std::int32_t>(values + channel * size_of<float>) & INT32_MAX;
        if (size > largest) largest = size;
      }
      return I(largest);
    }
    const std::byte* const last = values + (channels - block_channels) * size_of<float>;
    I largest = largest_in_block<V>(last);
    for (; values < last; values += block_float_bytes) largest = (xsimd::max)(largest, largest_in_block<V>(values));
    return largest;
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
