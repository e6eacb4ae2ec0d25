// AArch64's forms of the operations in portable.hpp.
#pragma once

#include <arm_neon.h>

#include <cmath>
#include <cstdint>

#include "posenc/detail/simd/vector.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <WithLanes<1> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return ::fmaf(a, b, c);
}

template <WithLanes<4> V>
POSENC_INLINE Words<V> load_upper_halves(const void* address) noexcept {
  return vshll_n_u16(load_bytes<uint16x4_t>(address), 16);
}

template <WithLanes<4> W>
POSENC_INLINE void store_upper_halves(void* address, W words) noexcept {
  store_bytes(address, vshrn_n_u32(words, 16));
}

template <WithLanes<4> V>
POSENC_INLINE V load_float16(const void* address) noexcept {
  return vcvt_f32_f16(load_bytes<float16x4_t>(address));
}

template <WithLanes<4> V>
POSENC_INLINE void store_float16(void* address, V value) noexcept {
  store_bytes(address, vcvt_f16_f32(value));
}

template <WithLanes<4> V>
POSENC_INLINE Two<V> unzip(V first, V second) noexcept {
  return {vuzp1q_f32(first, second), vuzp2q_f32(first, second)};
}

POSENC_END_KERNELS
}  // namespace posenc::detail
