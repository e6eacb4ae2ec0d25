// The arithmetic that core/detail/phase.hpp asks for, on a vector type.
#pragma once

#include <bit>

#include "posenc/core/detail/phase.hpp"
#include "posenc/detail/simd/portable.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Enough to rotate, so V may be float.
template <class V>
struct FloatMath {
  using Float = V;

  POSENC_INLINE static V multiply(V a, V b) noexcept { return a * b; }
  POSENC_INLINE static V multiply_add(V a, V b, V c) noexcept { return detail::multiply_add(a, b, c); }
  POSENC_INLINE static V multiply_subtract(V a, V b, V c) noexcept { return detail::multiply_subtract(a, b, c); }
};

template <class V>
struct VectorMath : FloatMath<V> {
  using Word = Words<V>;

  POSENC_INLINE static V to_float(Word word) noexcept { return xsimd::to_float(std::bit_cast<Ints<V>>(word)); }
  POSENC_INLINE static Word truncate(V value) noexcept { return std::bit_cast<Word>(xsimd::to_int(value)); }
  POSENC_INLINE static Word bits_of(V value) noexcept { return std::bit_cast<Word>(value); }
  POSENC_INLINE static V from_bits(Word word) noexcept { return std::bit_cast<V>(word); }
  POSENC_INLINE static Word sign_mask(Word word) noexcept {
    return std::bit_cast<Word>(std::bit_cast<Ints<V>>(word) >> 31);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
