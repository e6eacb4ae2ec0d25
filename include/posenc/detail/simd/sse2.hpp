// SSE2's forms of the operations in portable.hpp, and those that every x86 vector shares.
#pragma once

#include <immintrin.h>

#include <bit>
#include <cstddef>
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

template <WithLanes<4> V>
POSENC_INLINE Ints<V> round_to_ints(V values) noexcept {
  return _mm_cvtps_epi32(values);
}

template <WithLanes<4> V>
POSENC_INLINE Ints<V> load_signed_bytes(const void* address) noexcept {
  const __m128i bytes = _mm_cvtsi32_si128(load_bytes<std::int32_t>(address));
  const __m128i twice = _mm_unpacklo_epi8(bytes, bytes);
  return _mm_srai_epi32(_mm_unpacklo_epi16(twice, twice), 24);
}

template <WithLanes<4> I>
POSENC_INLINE void store_signed_bytes(std::byte* address, const Block<I>& block) noexcept {
  const auto sixteen = [](const I* parts) {
    return I(_mm_packs_epi16(_mm_packs_epi32(parts[0], parts[1]), _mm_packs_epi32(parts[2], parts[3])));
  };
  store_bytes(address, sixteen(block.parts));
  store_bytes(address + 16, sixteen(block.parts + 4));
}

POSENC_END_KERNELS
}  // namespace posenc::detail
