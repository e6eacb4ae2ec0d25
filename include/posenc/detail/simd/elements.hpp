// Loads and stores of float vectors in each element type, for every kernel.
#pragma once

#include <bit>
#include <type_traits>

#include "posenc/core/element.hpp"
#include "posenc/detail/simd/portable.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Reads lanes<V> elements of type T, from any address.
template <class V, Element T>
POSENC_INLINE V load(const void* address) noexcept {
  if constexpr (std::is_same_v<T, float>) {
    return load_bytes<V>(address);
  } else if constexpr (lanes<V> == 1) {
    return static_cast<float>(load_bytes<T>(address));
  } else if constexpr (std::is_same_v<T, Float16>) {
    return load_float16<V>(address);
  } else {
    return std::bit_cast<V>(load_upper_halves<V>(address));
  }
}

// Writes lanes<V> elements of type T, with one rounding to nearest even.
template <Element T, class V>
POSENC_INLINE void store(void* address, V value) noexcept {
  if constexpr (std::is_same_v<T, float>) {
    store_bytes(address, value);
  } else if constexpr (lanes<V> == 1) {
    store_bytes(address, T(value));
  } else if constexpr (std::is_same_v<T, Float16>) {
    store_float16(address, value);
  } else {
    store_bfloat16(address, value);
  }
}

// Two stores of results of arithmetic, whose NaNs are quiet.
template <Element T, class V>
POSENC_INLINE void store_results(void* first, void* second, Two<V> values) noexcept {
  if constexpr (std::is_same_v<T, BFloat16> && lanes<V> > 1) {
    store_two_as_bfloat16(first, second, values);
  } else {
    store<T>(first, values.first);
    store<T>(second, values.second);
  }
}

// Reads a vector of words that each hold two bfloat16s: the even elements, then the odd. Nothing needs shuffling.
template <class V>
POSENC_INLINE Two<V> load_bfloat16_words(const void* address) noexcept {
  const auto words = load_bytes<Words<V>>(address);
  return {std::bit_cast<V>(words << 16), std::bit_cast<V>(words & Words<V>(0xFFFF'0000))};
}

POSENC_END_KERNELS
}  // namespace posenc::detail
