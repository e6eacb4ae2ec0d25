// SSE2's forms of the operations in portable.hpp, and those that every x86 vector shares.
#pragma once

#include <immintrin.h>

#include <bit>
#include <cstdint>

#include "posenc/detail/simd/vector.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Without tuning flags, g++ splits a 32-byte memcpy in two.
template <class V>
  requires(sizeof(V) >= 16)
POSENC_INLINE V load_bytes(const void* address) noexcept {
  return std::bit_cast<V>(
      xsimd::batch<float, typename V::arch_type>::load_unaligned(static_cast<const float*>(address)));
}

template <class V>
  requires(sizeof(V) >= 16)
POSENC_INLINE void store_bytes(void* address, V value) noexcept {
  std::bit_cast<xsimd::batch<float, typename V::arch_type>>(value).store_unaligned(static_cast<float*>(address));
}

template <WithLanes<4> V>
POSENC_INLINE Words<V> load_upper_halves(const void* address) noexcept {
  return _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_cvtsi64_si128(load_bytes<std::int64_t>(address)));
}

template <WithLanes<4> W>
POSENC_INLINE void store_upper_halves(void* address, W words) noexcept {
  const __m128i halves = _mm_srai_epi32(words, 16);  // Sign-extended, so the signed pack never saturates.
  store_bytes(address, _mm_cvtsi128_si64(_mm_packs_epi32(halves, halves)));
}

template <WithLanes<4> V>
POSENC_INLINE Two<V> unzip(V first, V second) noexcept {
  return {_mm_shuffle_ps(first, second, 0x88), _mm_shuffle_ps(first, second, 0xDD)};
}

POSENC_END_KERNELS
}  // namespace posenc::detail
