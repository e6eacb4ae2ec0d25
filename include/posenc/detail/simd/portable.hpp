// The operations that xsimd lacks, for any vector. An instruction set's file overloads those that it does better, with
// a constraint on the number of lanes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"
#include "posenc/detail/simd/native.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// a * b + c, rounded in the same way at every width, and with nothing left for the compiler to contract.
template <class V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  if constexpr (lanes<V> == 1) {
    return a * b + c;
  } else {
    return xsimd::fma(a, b, c);
  }
}

// a * b - c, likewise. xsimd's own is not fused on NEON.
template <class V>
POSENC_INLINE V multiply_subtract(V a, V b, V c) noexcept {
  return multiply_add(a, b, V(-c));
}

// These two round correctly. On NEON, xsimd's own are only estimates.
template <class V>
POSENC_INLINE V divide(V a, V b) noexcept {
  return a / b;
}

template <class V>
POSENC_INLINE V square_root(V value) noexcept {
  return xsimd::sqrt(value);
}

// g++ loads a value anew for each use, and the rotation is then bound by its loads. This makes it load once.
template <class V>
POSENC_INLINE V in_register(V value) noexcept {
  return value;
}

// Reads one 16-bit value per lane into the lane's upper half; the lower half is zero.
template <class V>
POSENC_INLINE Words<V> load_upper_halves(const void* address) noexcept {
  const auto halves = load_bytes<std::array<std::uint16_t, V::size>>(address);
  std::array<std::uint32_t, V::size> words{};
  for (std::size_t lane = 0; lane < V::size; ++lane) words[lane] = std::uint32_t{halves[lane]} << 16;
  return load_bytes<Words<V>>(words.data());
}

template <class W>
POSENC_INLINE void store_upper_halves(void* address, W words) noexcept {
  const auto wide = load_bytes<std::array<std::uint32_t, W::size>>(&words);
  std::array<std::uint16_t, W::size> halves{};
  for (std::size_t lane = 0; lane < W::size; ++lane) halves[lane] = static_cast<std::uint16_t>(wide[lane] >> 16);
  store_bytes(address, halves);
}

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
  store_upper_halves(address, (std::bit_cast<Words<V>>(half) << 16) | (wide & Words<V>(0x8000'0000)));
}

// Gives every NaN a payload that rounding to bfloat16 cannot carry into the sign or lose.
template <class V>
POSENC_INLINE V with_plain_nans(V value) noexcept {
  return xsimd::select(xsimd::isnan(value), std::bit_cast<V>(Words<V>(0x7FC0'0000)), value);
}

// The nearest bfloat16, ties to even, in the upper half of each lane. NaNs must be plain.
template <class V>
POSENC_INLINE Words<V> round_to_bfloat16(V value) noexcept {
  const auto wide = std::bit_cast<Words<V>>(value);
  return wide + Words<V>(0x7FFF) + ((wide >> 16) & Words<V>(1));
}

template <class V>
POSENC_INLINE void store_bfloat16(void* address, V value) noexcept {
  store_upper_halves(address, round_to_bfloat16(with_plain_nans(value)));
}

// The next two take results of arithmetic, whose NaNs are quiet.
template <class V>
POSENC_INLINE void store_two_as_bfloat16(void* first, void* second, Two<V> values) noexcept {
  store_bfloat16(first, values.first);
  store_bfloat16(second, values.second);
}

// Each word gets `low` in its lower half, and `high` in its upper.
template <class V>
POSENC_INLINE Words<V> round_to_bfloat16_words(V low, V high) noexcept {
  return (round_to_bfloat16(with_plain_nans(low)) >> 16) |
         (round_to_bfloat16(with_plain_nans(high)) & Words<V>(0xFFFF'0000));
}

// Splits a0 b0 a1 b1 ... into the as and the bs, in the lane order that unzipped_order gives.
template <class V>
POSENC_INLINE Two<V> unzip(V first, V second) noexcept {
  if constexpr (lanes<V> == 1) {
    return {first, second};
  } else {
    const Two<V> both{first, second};
    const auto in = load_bytes<std::array<float, 2 * V::size>>(&both);
    std::array<float, 2 * V::size> out{};
    for (std::size_t i = 0; i < in.size(); ++i) out[i % 2 * V::size + i / 2] = in[i];
    return load_bytes<Two<V>>(out.data());
  }
}

// The inverse of unzip.
template <class V>
POSENC_INLINE Two<V> zip(V evens, V odds) noexcept {
  if constexpr (lanes<V> == 1) {
    return {evens, odds};
  } else {
    return {xsimd::zip_lo(evens, odds), xsimd::zip_hi(evens, odds)};
  }
}

// a0 b0 a1 b1 ... to b0 a0 b1 a1 ...
template <class V>
POSENC_INLINE V swap_neighbours(V values) noexcept {
  const auto [evens, odds] = unzip(values, values);
  return zip(odds, evens).first;
}

// Puts one value per pair into unzip's lane order. Wide x86 shuffles are cheap only within 128 bits, so the data stays
// there and the angles, which every head shares, cross instead.
template <class V>
POSENC_INLINE V unzipped_order(V values) noexcept {
  return values;
}

// The inverse of unzipped_order, which up to eight lanes is its own.
template <class V>
POSENC_INLINE V natural_order(V values) noexcept {
  return unzipped_order(values);
}

// Of the four words at `four`, each lane gets the one that `indices` names.
template <class W>
POSENC_INLINE W pick_of_four(const void* four, W indices) noexcept {
  const auto word = [four](std::size_t index) {
    return W(load_bytes<std::uint32_t>(static_cast<const std::byte*>(four) + 4 * index));
  };
  W picked = word(0);
  POSENC_UNROLL
  for (std::uint32_t index = 1; index < 4; ++index) {
    picked = xsimd::select(indices == W(index), word(index), picked);
  }
  return picked;
}

// Finishes reduce_four, whose lanes are in the order that unzipping twice gives.
template <class V, class Combine>
POSENC_INLINE V fold_to_four(V values, Combine combine) noexcept {
  for (std::int64_t count = lanes<V>; count > 4; count /= 2) {
    const auto [evens, odds] = unzip(values, values);
    values = combine(evens, odds);
  }
  return values;
}

// Combines the lanes of each of four vectors, all in the same order, into the first four lanes.
template <class V, class Combine>
POSENC_INLINE V reduce_four(const V (&four)[4], Combine combine) noexcept {
  const auto halve = [combine](V first, V second) {
    const auto [evens, odds] = unzip(first, second);
    return combine(evens, odds);
  };
  return fold_to_four(halve(halve(four[0], four[1]), halve(four[2], four[3])), combine);
}

// To nearest, ties to even, for values within ±2^22: floats next to 1.5 * 2^23 are whole numbers.
template <class V>
POSENC_INLINE Ints<V> round_to_ints(V values) noexcept {
  return std::bit_cast<Ints<V>>(values + V(0x1.8p23F)) - Ints<V>(0x4B40'0000);
}

template <class V>
POSENC_INLINE Ints<V> load_signed_bytes(const void* address) noexcept {
  const auto bytes = load_bytes<std::array<std::int8_t, V::size>>(address);
  std::array<std::int32_t, V::size> words{};
  for (std::size_t lane = 0; lane < V::size; ++lane) words[lane] = std::int32_t{bytes[lane]};
  return load_bytes<Ints<V>>(words.data());
}

// Every value must be from -128 to 127.
template <class I>
POSENC_INLINE void store_signed_bytes(std::byte* address, const Block<I>& block) noexcept {
  const auto words = load_bytes<std::array<std::int32_t, 32>>(&block);
  for (std::size_t lane = 0; lane < words.size(); ++lane) address[lane] = static_cast<std::byte>(words[lane]);
}

template <class V>
POSENC_INLINE V broadcast_float16(const void* address) noexcept {
  return V(static_cast<float>(load_bytes<Float16>(address)));
}

// Each word of `rounded` is a float's exponent, with a count of steps in its lowest byte. The code is
// ((exponent - least_exponent) << mantissa_bits) + steps, at most largest_code, with the top bit of `signs`.
template <int mantissa_bits, class I>
POSENC_INLINE void store_fp8_codes(std::byte* address, const Block<I>& rounded, const Block<I>& signs,
                                   int least_exponent, int largest_code) noexcept {
  Block<I> codes;
  POSENC_UNROLL
  for (std::int64_t i = 0; i < 32 / lanes<I>; ++i) {
    const I code = (rounded.parts[i] >> (23 - mantissa_bits)) + (rounded.parts[i] & I(0xFF));
    codes.parts[i] =
        (xsimd::min)(code - I(least_exponent << mantissa_bits), I(largest_code)) | ((signs.parts[i] >> 24) & I(-128));
  }
  store_signed_bytes(address, codes);
}

// Two vectors of fp8 codes, each read as the float16 that has its sign, exponent field and mantissa. That is the value
// of an e5m2 code, and 2^-8 of that of an e4m3 code, whose NaN is kept.
template <int mantissa_bits, class V>
POSENC_INLINE Two<V> load_fp8_as_float16(const std::byte* address) noexcept {
  const auto one = [](const std::byte* bytes) {
    using I = Ints<V>;
    const I codes = load_signed_bytes<V>(bytes);
    const I size = codes & I(0x7F);
    const I normal = (size << (23 - mantissa_bits)) + I(112 << 23);
    const I subnormal = std::bit_cast<I>(xsimd::to_float(size) * V(0x1p-14F / (1 << mantissa_bits)));
    const I finite = xsimd::select(size < I(1 << mantissa_bits), subnormal, normal);
    const I wide = xsimd::select(size > I(mantissa_bits == 3 ? 0x7E : 0x7B), normal | I(0x7F80'0000), finite);
    return std::bit_cast<V>(wide | (codes & I(INT32_MIN)));
  };
  return {one(address), one(address + lanes<V>)};
}

POSENC_END_KERNELS
}  // namespace posenc::detail
