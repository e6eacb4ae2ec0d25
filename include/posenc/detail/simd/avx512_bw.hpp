// Rounding to bfloat16 and fp8 with AVX-512BW's 16-bit arithmetic; avx2.hpp explains both.
#pragma once

#include <immintrin.h>

#include "posenc/detail/simd/avx512.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

POSENC_INLINE __m512i round_halves(__m512i upper, __m512i lower) noexcept {
  const __m512i up = _mm512_srli_epi16(_mm512_subs_epu16(lower, _mm512_andnot_si512(upper, _mm512_set1_epi16(1))), 15);
  return _mm512_max_epu16(_mm512_adds_epi16(upper, up), upper);
}

template <WithLanes<16> V>
POSENC_INLINE Words<V> round_to_bfloat16_words(V low, V high) noexcept {
  const __m512i lows = _mm512_castps_si512(low);
  const __m512i highs = _mm512_castps_si512(high);
  return round_halves(_mm512_mask_blend_epi16(0xAAAA'AAAA, _mm512_srli_epi32(lows, 16), highs),
                      _mm512_mask_blend_epi16(0xAAAA'AAAA, lows, _mm512_slli_epi32(highs, 16)));
}

template <WithLanes<16> V>
POSENC_INLINE void store_two_as_bfloat16(void* first, void* second, Two<V> values) noexcept {
  const __m512i sort = _mm512_setr4_epi64(lower_halves, upper_halves, lower_halves, upper_halves);
  const __m512i a = _mm512_shuffle_epi8(_mm512_castps_si512(values.first), sort);
  const __m512i b = _mm512_shuffle_epi8(_mm512_castps_si512(values.second), sort);
  const __m512i both = round_halves(_mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b),
                                    _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b));
  _mm256_storeu_si256(static_cast<__m256i*>(first), _mm512_castsi512_si256(both));
  _mm256_storeu_si256(static_cast<__m256i*>(second), _mm512_extracti64x4_epi64(both, 1));
}

template <int mantissa_bits, WithLanes<16> I>
POSENC_INLINE void store_fp8_codes(std::byte* address, const Block<I>& rounded, const Block<I>& signs,
                                   int least_exponent, int largest_code) noexcept {
  constexpr int shift = 7 - mantissa_bits;
  const __m512i weights = _mm512_set1_epi32(0x1'0000 + (1 << shift));
  const __m512i sums =
      _mm512_packs_epi32(_mm512_madd_epi16(rounded.parts[0], weights), _mm512_madd_epi16(rounded.parts[1], weights));
  const __m512i sizes =
      _mm512_srli_epi16(_mm512_sub_epi16(sums, _mm512_set1_epi16(static_cast<short>(least_exponent << 7))), shift);
  const __m512i negative = _mm512_srli_epi16(_mm512_packs_epi32(signs.parts[0], signs.parts[1]), 8);
  const __m512i codes = _mm512_or_si512(_mm512_min_epu16(sizes, _mm512_set1_epi16(static_cast<short>(largest_code))),
                                        _mm512_and_si512(negative, _mm512_set1_epi16(0x80)));
  const __m256i in_order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(address),
                      _mm256_permutevar8x32_epi32(_mm512_cvtepi16_epi8(codes), in_order));
}

POSENC_END_KERNELS
}  // namespace posenc::detail
