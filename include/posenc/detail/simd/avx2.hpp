// AVX2's forms of the operations in portable.hpp.
#pragma once

#include <immintrin.h>

#include "posenc/detail/simd/sse2.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// A narrower vector must round as the widest does. Its xsimd code must be inlined, or a narrower file could get it.
#if defined(__FMA__) && defined(__F16C__) && !defined(__NO_INLINE__)
template <>
struct NextNarrower<xsimd::batch<float, xsimd::fma3<xsimd::avx2>>> {
  using Type = xsimd::batch<float, xsimd::sse4_1>;
};
#endif

#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
template <class V>
  requires(lanes<V> > 1)
POSENC_INLINE V in_register(V value) noexcept {
  typename V::register_type raw = value;
  asm("" : "+v"(raw));
  return raw;
}
#endif

template <WithLanes<8> V>
POSENC_INLINE Words<V> load_upper_halves(const void* address) noexcept {
  const __m256i spread = _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7,  //
                                          -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(address))),
                             spread);
}

// The bytes of four words' lower halves, and of their upper.
inline constexpr long long lower_halves = 0x0D0C'0908'0504'0100;
inline constexpr long long upper_halves = 0x0F0E'0B0A'0706'0302;

template <WithLanes<8> W>
POSENC_INLINE void store_upper_halves(void* address, W words) noexcept {
  const __m256i packed = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(words, _mm256_set1_epi64x(upper_halves)), 0x08);
  _mm_storeu_si128(static_cast<__m128i*>(address), _mm256_castsi256_si128(packed));
}

// With 16-bit arithmetic, two vectors round to bfloat16 for the price of one. This adds 1 to each upper half whose
// lower half is over 0x8000, or equal if it is odd. The saturating sum and the maximum keep a quiet NaN from carrying
// into the sign.
POSENC_INLINE __m256i round_halves(__m256i upper, __m256i lower) noexcept {
  const __m256i up = _mm256_srli_epi16(_mm256_subs_epu16(lower, _mm256_andnot_si256(upper, _mm256_set1_epi16(1))), 15);
  return _mm256_max_epu16(_mm256_adds_epi16(upper, up), upper);
}

template <WithLanes<8> V>
POSENC_INLINE Words<V> round_to_bfloat16_words(V low, V high) noexcept {
  const __m256i lows = _mm256_castps_si256(low);
  const __m256i highs = _mm256_castps_si256(high);
  return round_halves(_mm256_blend_epi16(_mm256_srli_epi32(lows, 16), highs, 0xAA),
                      _mm256_blend_epi16(lows, _mm256_slli_epi32(highs, 16), 0xAA));
}

template <WithLanes<8> V>
POSENC_INLINE void store_two_as_bfloat16(void* first, void* second, Two<V> values) noexcept {
  const __m256i sort = _mm256_setr_epi64x(lower_halves, upper_halves, lower_halves, upper_halves);
  const __m256i a = _mm256_shuffle_epi8(_mm256_castps_si256(values.first), sort);
  const __m256i b = _mm256_shuffle_epi8(_mm256_castps_si256(values.second), sort);
  const __m256i both =
      _mm256_permute4x64_epi64(round_halves(_mm256_unpackhi_epi64(a, b), _mm256_unpacklo_epi64(a, b)), 0xD8);
  _mm_storeu_si128(static_cast<__m128i*>(first), _mm256_castsi256_si128(both));
  _mm_storeu_si128(static_cast<__m128i*>(second), _mm256_extracti128_si256(both, 1));
}

template <WithLanes<8> V>
POSENC_INLINE Two<V> unzip(V first, V second) noexcept {
  return {_mm256_shuffle_ps(first, second, 0x88), _mm256_shuffle_ps(first, second, 0xDD)};
}

template <WithLanes<8> V>
POSENC_INLINE Two<V> zip(V evens, V odds) noexcept {
  return {_mm256_unpacklo_ps(evens, odds), _mm256_unpackhi_ps(evens, odds)};
}

template <WithLanes<8> V>
POSENC_INLINE V swap_neighbours(V values) noexcept {
  return _mm256_shuffle_ps(values, values, 0xB1);
}

template <WithLanes<8> V>
POSENC_INLINE V unzipped_order(V values) noexcept {
  return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(values), 0xD8));
}

template <WithLanes<8> W>
POSENC_INLINE W pick_of_four(const void* four, W indices) noexcept {
  const __m256 table =
      _mm256_castsi256_ps(_mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(four))));
  return _mm256_castps_si256(_mm256_permutevar_ps(table, indices));
}

template <WithLanes<8> V, class Combine>
POSENC_INLINE V fold_to_four(V values, Combine combine) noexcept {
  return combine(values, V(_mm256_permute2f128_ps(values, values, 1)));
}

template <WithLanes<8> V>
POSENC_INLINE Ints<V> round_to_ints(V values) noexcept {
  return _mm256_cvtps_epi32(values);
}

template <WithLanes<8> V>
POSENC_INLINE Ints<V> load_signed_bytes(const void* address) noexcept {
  return _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load_bytes<std::int64_t>(address)));
}

// Packing works within each half of a vector, and so leaves groups of four bytes out of order.
template <WithLanes<8> I>
POSENC_INLINE void store_packed_bytes(std::byte* address, __m256i bytes) noexcept {
  store_bytes(address, I(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))));
}

template <WithLanes<8> I>
POSENC_INLINE void store_signed_bytes(std::byte* address, const Block<I>& block) noexcept {
  const I* const parts = block.parts;
  store_packed_bytes<I>(
      address, _mm256_packs_epi16(_mm256_packs_epi32(parts[0], parts[1]), _mm256_packs_epi32(parts[2], parts[3])));
}

// One multiply-add of each word's two halves joins the exponent and the steps. The rest is then done in 16 bits or 8.
template <int mantissa_bits, WithLanes<8> I>
POSENC_INLINE void store_fp8_codes(std::byte* address, const Block<I>& rounded, const Block<I>& signs,
                                   int least_exponent, int largest_code) noexcept {
  constexpr int shift = 7 - mantissa_bits;
  const auto sixteen = [least_exponent](const I* parts) {
    const __m256i weights = _mm256_set1_epi32(0x1'0000 + (1 << shift));
    const __m256i sums = _mm256_packs_epi32(_mm256_madd_epi16(parts[0], weights), _mm256_madd_epi16(parts[1], weights));
    return _mm256_srli_epi16(_mm256_sub_epi16(sums, _mm256_set1_epi16(static_cast<short>(least_exponent << 7))), shift);
  };
  const __m256i codes = _mm256_min_epu8(_mm256_packus_epi16(sixteen(rounded.parts), sixteen(rounded.parts + 2)),
                                        _mm256_set1_epi8(static_cast<char>(largest_code)));
  const __m256i negative = _mm256_packs_epi16(_mm256_packs_epi32(signs.parts[0], signs.parts[1]),
                                              _mm256_packs_epi32(signs.parts[2], signs.parts[3]));
  store_packed_bytes<I>(address, _mm256_or_si256(codes, _mm256_and_si256(negative, _mm256_set1_epi8(-128))));
}

#ifdef __F16C__
template <class V>
  requires(lanes<V> >= 8)
POSENC_INLINE V broadcast_float16(const void* address) noexcept {
  return V(_mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(load_bytes<std::uint16_t>(address)))));
}

template <int mantissa_bits, WithLanes<8> V>
POSENC_INLINE Two<V> load_fp8_as_float16(const std::byte* address) noexcept {
  const __m256i codes = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(address)));
  __m256i halves = _mm256_slli_epi16(codes, 10 - mantissa_bits);
  if constexpr (mantissa_bits == 3) {
    // The exponent's top bit holds a copy of the sign, but must be set for NaN alone. Only NaN + 1 carries into it.
    const __m256i top = _mm256_and_si256(_mm256_add_epi16(halves, _mm256_set1_epi16(0x80)), _mm256_set1_epi16(0x4000));
    halves = _mm256_xor_si256(halves, top);
  }
  return {_mm256_cvtph_ps(_mm256_castsi256_si128(halves)), _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1))};
}
#endif

POSENC_END_KERNELS
}  // namespace posenc::detail
