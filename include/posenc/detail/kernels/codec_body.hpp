// What the quantised formats share. Each has a file that specialises Codec.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/codec_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Has static encode(job) and decode(job). V is a parameter so that a format costs no time to compile until it is used.
template <Format format, class V>
struct Codec;

// Each copies the job: stores of bytes could change the original, for all that the compiler knows.
template <Format format>
struct Body<EncodeKernel<format>> {
  POSENC_FLATTEN static void run(const CodecJob& job) noexcept { Codec<format, Floats>::encode(CodecJob(job)); }
};

template <Format format>
struct Body<DecodeKernel<format>> {
  POSENC_FLATTEN static void run(const CodecJob& job) noexcept { Codec<format, Floats>::decode(CodecJob(job)); }
};

inline constexpr std::int64_t block_float_bytes = block_channels * size_of<float>;
inline constexpr std::int32_t infinity_bits = 0x7F80'0000;

template <class V>
inline constexpr std::int64_t block_parts = block_channels / lanes<V>;

template <class V>
POSENC_INLINE V load_part(const std::byte* values, std::int64_t part) noexcept {
  return load_bytes<V>(values + part * size_of<V>);
}

// The bits of magnitudes sort as the numbers do, with NaN above infinity. So their maximum loses no NaN.
template <class V>
POSENC_INLINE Ints<V> magnitude_bits(V values) noexcept {
  return std::bit_cast<Ints<V>>(values) & Ints<V>(INT32_MAX);
}

template <class V>
POSENC_INLINE Ints<V> largest_in_block(const std::byte* values) noexcept {
  Ints<V> largest = magnitude_bits(load_part<V>(values, 0));
  POSENC_UNROLL
  for (std::int64_t part = 1; part < block_parts<V>; ++part) {
    largest = (xsimd::max)(largest, magnitude_bits(load_part<V>(values, part)));
  }
  return largest;
}

// maxima[i] becomes the largest lane of candidates(i). It is padded with zeros to whole vectors.
template <class V, class Candidates>
POSENC_INLINE void find_maxima(std::int64_t count, std::int32_t* maxima, Candidates candidates) noexcept {
  const auto larger = [](V a, V b) {
    return std::bit_cast<V>((xsimd::max)(std::bit_cast<Ints<V>>(a), std::bit_cast<Ints<V>>(b)));
  };
  std::int64_t first = 0;
  for (; first < count; first += 4) {
    V four[4];
    POSENC_UNROLL
    for (std::int64_t i = 0; i < 4; ++i) four[i] = first + i < count ? std::bit_cast<V>(candidates(first + i)) : V(0.F);
    store_bytes(maxima + first, reduce_four(four, larger));
  }
  store_bytes(maxima + first, V(0.F));
}

// 32 signed bytes from 32 finite floats.
template <class V>
POSENC_INLINE void encode_bytes(const std::byte* values, std::byte* codes, float multiplier) noexcept {
  Block<Ints<V>> block;
  POSENC_UNROLL
  for (std::int64_t part = 0; part < block_parts<V>; ++part) {
    block.parts[part] = round_to_ints(load_part<V>(values, part) * V(multiplier));
  }
  store_signed_bytes(codes, block);
}

template <class V>
POSENC_INLINE void decode_bytes(std::byte* values, const std::byte* codes, V scale) noexcept {
  POSENC_UNROLL
  for (std::int64_t part = 0; part < block_parts<V>; ++part) {
    store_bytes(values + part * size_of<V>, xsimd::to_float(load_signed_bytes<V>(codes + part * lanes<V>)) * scale);
  }
}

// Runs step(values, codes), which takes 32 channels, over a row of any width that has a byte a channel. The last step
// may repeat some channels. A row narrower than one step goes through a padded copy.
template <bool encodes, class Step>
POSENC_INLINE void over_byte_row(std::byte* values, std::byte* codes, std::int64_t channels, Step step) noexcept {
  if (channels >= block_channels) [[likely]] {
    const std::int64_t last = channels - block_channels;
    for (std::int64_t first = 0; first < last; first += block_channels) {
      step(values + first * size_of<float>, codes + first);
    }
    return step(values + last * size_of<float>, codes + last);
  }
  std::byte padded_values[block_float_bytes]{};
  std::byte padded_codes[block_channels]{};
  const auto count = static_cast<std::size_t>(channels);
  std::memcpy(encodes ? padded_values : padded_codes, encodes ? values : codes, count * (encodes ? sizeof(float) : 1));
  step(padded_values, padded_codes);
  std::memcpy(encodes ? codes : values, encodes ? padded_codes : padded_values, count * (encodes ? 1 : sizeof(float)));
}

// Runs step(index, values, codes) on each block of a block format.
template <std::int64_t block_bytes, class Step>
POSENC_INLINE void over_blocks(const CodecJob& job, Step step) noexcept {
  const std::int64_t row_blocks = job.channels / block_channels;
  for (std::int64_t row = 0, index = 0; row < job.rows; ++row) {
    std::byte* codes = job.codes + row * job.code_stride;
    for (const std::int64_t end = index + row_blocks; index < end; ++index, codes += block_bytes) {
      step(index, job.values + index * block_float_bytes, codes);
    }
  }
}

POSENC_END_KERNELS
}  // namespace posenc::detail
