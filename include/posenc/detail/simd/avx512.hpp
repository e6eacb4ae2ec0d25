// AVX-512F's forms of the operations in portable.hpp.
#pragma once

#include <immintrin.h>

#include "posenc/detail/simd/avx2.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

#if defined(__FMA__) && defined(__F16C__) && !defined(__NO_INLINE__)  // As in avx2.hpp.
template <>
struct NextNarrower<Floats> {
  using Type = xsimd::batch<float, xsimd::fma3<xsimd::avx2>>;
};
#endif

#ifndef __FMA__  // g++ does not take it as implied.
template <WithLanes<1> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return ::fmaf(a, b, c);
}
#endif

// xsimd 8 leaves this one to the optimiser.
template <WithLanes<16> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return _mm512_fmadd_ps(a, b, c);
}

template <WithLanes<16> V>
POSENC_INLINE V multiply_subtract(V a, V b, V c) noexcept {
  return _mm512_fmsub_ps(a, b, c);
}

template <WithLanes<16> V>
POSENC_INLINE Words<V> load_upper_halves(const void* address) noexcept {
  return _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(static_cast<const __m256i*>(address))), 16);
}

template <WithLanes<16> W>
POSENC_INLINE void store_upper_halves(void* address, W words) noexcept {
  _mm256_storeu_si256(static_cast<__m256i*>(address), _mm512_cvtepi32_epi16(_mm512_srli_epi32(words, 16)));
}

template <WithLanes<16> V>
POSENC_INLINE V load_float16(const void* address) noexcept {
  return _mm512_cvtph_ps(_mm256_loadu_si256(static_cast<const __m256i*>(address)));
}

template <WithLanes<16> V>
POSENC_INLINE void store_float16(void* address, V value) noexcept {
  // The masked form, because g++'s unoptimised plain one fails -Wconversion.
  _mm256_storeu_si256(static_cast<__m256i*>(address), _mm512_maskz_cvtps_ph(0xFFFF, value, _MM_FROUND_TO_NEAREST_INT));
}

template <WithLanes<16> V>
POSENC_INLINE Two<V> unzip(V first, V second) noexcept {
  return {_mm512_shuffle_ps(first, second, 0x88), _mm512_shuffle_ps(first, second, 0xDD)};
}

template <WithLanes<16> V>
POSENC_INLINE Two<V> zip(V evens, V odds) noexcept {
  return {_mm512_unpacklo_ps(evens, odds), _mm512_unpackhi_ps(evens, odds)};
}

template <WithLanes<16> V>
POSENC_INLINE V swap_neighbours(V values) noexcept {
  return _mm512_shuffle_ps(values, values, 0xB1);
}

template <WithLanes<16> V>
POSENC_INLINE V unzipped_order(V values) noexcept {
  return _mm512_castpd_ps(_mm512_permutexvar_pd(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), _mm512_castps_pd(values)));
}

template <WithLanes<16> V>
POSENC_INLINE V natural_order(V values) noexcept {
  return _mm512_castpd_ps(_mm512_permutexvar_pd(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_castps_pd(values)));
}

template <WithLanes<16> W>
POSENC_INLINE W pick_of_four(const void* four, W indices) noexcept {
  return _mm512_permutexvar_epi32(indices, _mm512_broadcast_i32x4(_mm_loadu_si128(static_cast<const __m128i*>(four))));
}

template <WithLanes<16> V, class Combine>
POSENC_INLINE V fold_to_four(V values, Combine combine) noexcept {
  const V halves = combine(values, V(_mm512_shuffle_f32x4(values, values, 0x4E)));
  return combine(halves, V(_mm512_shuffle_f32x4(halves, halves, 0xB1)));
}

template <WithLanes<16> V>
POSENC_INLINE Ints<V> round_to_ints(V values) noexcept {
  return _mm512_cvtps_epi32(values);
}

template <WithLanes<16> V>
POSENC_INLINE Ints<V> load_signed_bytes(const void* address) noexcept {
  return _mm512_cvtepi8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(address)));
}

template <WithLanes<16> I>
POSENC_INLINE void store_signed_bytes(std::byte* address, const Block<I>& block) noexcept {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(address), _mm512_cvtepi32_epi8(block.parts[0]));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(address + 16), _mm512_cvtepi32_epi8(block.parts[1]));
}

POSENC_END_KERNELS
}  // namespace posenc::detail
