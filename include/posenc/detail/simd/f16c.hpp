// The float16 conversions of x86's F16C extension.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "posenc/detail/simd/vector.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <WithLanes<4> V>
POSENC_INLINE V load_float16(const void* address) noexcept {
  return _mm_cvtph_ps(_mm_cvtsi64_si128(load_bytes<std::int64_t>(address)));
}

template <WithLanes<8> V>
POSENC_INLINE V load_float16(const void* address) noexcept {
  return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(address)));
}

template <WithLanes<4> V>
POSENC_INLINE void store_float16(void* address, V value) noexcept {
  store_bytes(address, _mm_cvtsi128_si64(_mm_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT)));
}

template <WithLanes<8> V>
POSENC_INLINE void store_float16(void* address, V value) noexcept {
  __m128i halves = _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
#if defined(__clang__)
  asm("" : "+v"(halves));  // clang would convert straight to memory, which is slower on AMD's CPUs.
#endif
  _mm_storeu_si128(static_cast<__m128i*>(address), halves);
}

POSENC_END_KERNELS
}  // namespace posenc::detail
