// Loads and stores of float vectors in each element type, for every kernel.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "posenc/core/float16.hpp"
#include "posenc/detail/simd.hpp"

namespace posenc::detail {

template <class T>
inline constexpr std::int64_t size_of = sizeof(T);

POSENC_BEGIN_KERNELS

#ifndef POSENC_HARDWARE_FLOAT16
// Float16's own conversions, a vector at a time.
template <class V>
POSENC_INLINE V load_float16(const void* address) noexcept {
  using I = Ints<V>;
  const Words<V> upper = load_upper_halves<V>(address);
  const I size = std::bit_cast<I>((upper << 1) >> 17);
  const I rebias(112 << 23);
  I wide = (size << 13) + xsimd::select(size > I(0x7BFF), rebias + rebias, rebias);
  wide = xsimd::select(size < I(0x0400), std::bit_cast<I>(xsimd::to_float(size) * V(0x1p-24F)), wide);
  return std::bit_cast<V>(std::bit_cast<Words<V>>(wide) | (upper & Words<V>(0x8000'0000)));
}

template <class V>
POSENC_INLINE void store_float16(void* address, V value) noexcept {
  using I = Ints<V>;
  const auto wide = std::bit_cast<Words<V>>(value);
  const I size = std::bit_cast<I>(wide) & I(0x7FFF'FFFF);
  const I normal = (size + I(0x0FFF - (112 << 23)) + ((size >> 13) & I(1))) >> 13;
  const I subnormal = std::bit_cast<I>(std::bit_cast<V>(size) + V(0.5F)) - I(0x3F00'0000);
  const I special = xsimd::select(size > I(0x7F80'0000), I(0x7E00), I(0x7C00));
  const I half = xsimd::select(size > I(0x477F'FFFF), special, xsimd::select(size < I(0x3880'0000), subnormal, normal));
  store_upper_halves<V>(address, (std::bit_cast<Words<V>>(half) << 16) | (wide & Words<V>(0x8000'0000)));
}
#endif

// Gives every NaN a payload that rounding to bfloat16 cannot carry into the sign or lose.
template <class V>
POSENC_INLINE V with_plain_nans(V value) noexcept {
  if constexpr (std::is_same_v<V, float>) {
    return value;  // BFloat16's constructor does it.
  } else {
    return xsimd::select(xsimd::isnan(value), std::bit_cast<V>(Words<V>(0x7FC0'0000)), value);
  }
}

// The nearest bfloat16, ties to even, in the upper half of each lane. NaNs must be plain.
template <class V>
POSENC_INLINE Words<V> round_to_bfloat16(V value) noexcept {
  const auto wide = std::bit_cast<Words<V>>(value);
  return wide + Words<V>(0x7FFF) + ((wide >> 16) & Words<V>(1));
}

// Reads lanes<V> elements of type T, from any address.
template <class V, Element T>
POSENC_INLINE V load(const void* address) noexcept {
  if constexpr (std::is_same_v<T, float>) {
    return load_bytes<V>(address);
  } else if constexpr (std::is_same_v<V, float>) {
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
  } else if constexpr (std::is_same_v<V, float>) {
    store_bytes(address, T(value));
  } else if constexpr (std::is_same_v<T, Float16>) {
    store_float16(address, value);
  } else {
    store_upper_halves<V>(address, round_to_bfloat16(with_plain_nans(value)));
  }
}

// Two stores of results of arithmetic, whose NaNs are quiet.
template <Element T, class V>
POSENC_INLINE void store_results(void* first, void* second, Two<V> values) noexcept {
  if constexpr (std::is_same_v<T, BFloat16> && requires { round_and_store(first, second, values.x, values.y); }) {
    round_and_store(first, second, values.x, values.y);
  } else {
    store<T>(first, values.x);
    store<T>(second, values.y);
  }
}

// Reads x0 y0 x1 y1 ... in bfloat16. A 32-bit word holds one of each, so nothing needs shuffling.
template <class V>
POSENC_INLINE Two<V> load_bfloat16_pairs(const void* address) noexcept {
  const auto words = load_bytes<Words<V>>(address);
  return {std::bit_cast<V>(words << 16), std::bit_cast<V>(words & Words<V>(0xFFFF'0000))};
}

// Writes results of arithmetic in the same way.
template <class V>
POSENC_INLINE void store_bfloat16_pairs(void* address, V x, V y) noexcept {
  if constexpr (requires { round_to_pairs(x, y); }) {
    store_bytes(address, Words<V>(round_to_pairs(x, y)));
  } else {
    store_bytes(address, (round_to_bfloat16(with_plain_nans(x)) >> 16) |
                             (round_to_bfloat16(with_plain_nans(y)) & Words<V>(0xFFFF'0000)));
  }
}

POSENC_END_KERNELS
}  // namespace posenc::detail
