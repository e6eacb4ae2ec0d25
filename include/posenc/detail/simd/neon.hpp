// AArch64's forms of the operations in portable.hpp.
#pragma once

#include <arm_neon.h>

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "posenc/detail/simd/vector.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <WithLanes<1> V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  return ::fmaf(a, b, c);
}

template <WithLanes<4> V>
POSENC_INLINE V divide(V a, V b) noexcept {
  return vdivq_f32(a, b);
}

template <WithLanes<4> V>
POSENC_INLINE V square_root(V value) noexcept {
  return vsqrtq_f32(value);
}

#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
template <WithLanes<4> V>
POSENC_INLINE V in_register(V value) noexcept {
  float32x4_t raw = value;
  asm("" : "+w"(raw));
  return raw;
}
#endif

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

template <WithLanes<4> V>
POSENC_INLINE Ints<V> round_to_ints(V values) noexcept {
  return vcvtnq_s32_f32(values);
}

template <WithLanes<4> V>
POSENC_INLINE Ints<V> load_signed_bytes(const void* address) noexcept {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load_bytes<std::uint32_t>(address)))));
}

template <WithLanes<4> I>
POSENC_INLINE void store_signed_bytes(std::byte* address, const Block<I>& block) noexcept {
  const auto eight = [](const I* parts) {
    return vreinterpretq_s8_s16(vuzp1q_s16(vreinterpretq_s16_s32(parts[0]), vreinterpretq_s16_s32(parts[1])));
  };
  store_bytes(address, vuzp1q_s8(eight(block.parts), eight(block.parts + 2)));
  store_bytes(address + 16, vuzp1q_s8(eight(block.parts + 4), eight(block.parts + 6)));
}

POSENC_END_KERNELS
}  // namespace posenc::detail
