// The fused multiply-adds of x86's FMA extension.
#pragma once

#include <immintrin.h>

#include <cmath>

#include "posenc/detail/simd/vector.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <WithLanes<1> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return ::fmaf(a, b, c);
}

template <WithLanes<4> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return _mm_fmadd_ps(a, b, c);
}

template <WithLanes<8> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return _mm256_fmadd_ps(a, b, c);
}

template <WithLanes<4> V>
POSENC_INLINE V multiply_subtract(V a, V b, V c) noexcept {
  return _mm_fmsub_ps(a, b, c);
}

template <WithLanes<8> V>
POSENC_INLINE V multiply_subtract(V a, V b, V c) noexcept {
  return _mm256_fmsub_ps(a, b, c);
}

POSENC_END_KERNELS
}  // namespace posenc::detail
