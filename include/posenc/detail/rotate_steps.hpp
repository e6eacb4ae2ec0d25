// The rotation of one vector of pairs, (x, y) -> (x cos - y sin, y cos + x sin), and the ways to bring pairs to it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/core/float16.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/detail/convert.hpp"

namespace posenc::detail {

template <class T, class In, class Out>
inline constexpr bool both_are = std::conjunction_v<std::is_same<In, T>, std::is_same<Out, T>>;

POSENC_BEGIN_KERNELS

template <class V>
struct Angle {
  V cos;
  V sin;

  [[nodiscard]] POSENC_INLINE Two<V> turn(V x, V y) const noexcept {
    return {multiply_subtract(x, cos, y * sin), multiply_add(y, cos, x * sin)};
  }
};

// A step takes `size` pairs of a head, from `pair` on, between memory and Angle::turn. It holds their angles, in the
// order of its lanes. `pairs` is the head's count.
template <class V, class In, class Out, Pairing pairing>
class Step {
 public:
  static constexpr int size = lanes<V>;

  POSENC_INLINE void read_angles(const float* cos, const float* sin) noexcept {
    angle_ = {in_register(load_bytes<V>(cos)), in_register(load_bytes<V>(sin))};
    if constexpr (pairing == Pairing::interleaved && !in_words)
      angle_ = {unzipped_order(angle_.cos), unzipped_order(angle_.sin)};
  }

  POSENC_INLINE void run(const std::byte* source, std::byte* destination, std::int64_t pair,
                         std::int64_t pairs) const noexcept {
    const std::int64_t first = pairing == Pairing::half ? pair : 2 * pair;
    const std::int64_t second = first + (pairing == Pairing::half ? pairs : size);
    if constexpr (in_words) {
      const auto [x, y] = load_bfloat16_pairs<V>(source + first * size_of<In>);
      const Two<V> turned = angle_.turn(x, y);
      store_bfloat16_pairs(destination + first * size_of<Out>, turned.x, turned.y);
    } else {
      Two<V> values{load<V, In>(source + first * size_of<In>), load<V, In>(source + second * size_of<In>)};
      if constexpr (std::is_same_v<In, float>) values = {in_register(values.x), in_register(values.y)};
      if constexpr (pairing == Pairing::interleaved) values = unzip(values.x, values.y);
      values = angle_.turn(values.x, values.y);
      if constexpr (pairing == Pairing::interleaved) values = zip(values.x, values.y);
      store_results<Out>(destination + first * size_of<Out>, destination + second * size_of<Out>, values);
    }
  }

 private:
  static constexpr bool in_words = pairing == Pairing::interleaved && both_are<BFloat16, In, Out> && size > 1;
  Angle<V> angle_;
};

// Half-split bfloat16 without shuffles: the even pairs of two vectors' worth, then the odd.
template <class V>
class DoubleStep {
 public:
  static constexpr int size = 2 * lanes<V>;

  POSENC_INLINE void read_angles(const float* cos, const float* sin) noexcept {
    const auto [even_cos, odd_cos] = unzip(load_bytes<V>(cos), load_bytes<V>(cos + lanes<V>));
    const auto [even_sin, odd_sin] = unzip(load_bytes<V>(sin), load_bytes<V>(sin + lanes<V>));
    even_ = {natural_order(even_cos), natural_order(even_sin)};
    odd_ = {natural_order(odd_cos), natural_order(odd_sin)};
  }

  POSENC_INLINE void run(const std::byte* source, std::byte* destination, std::int64_t pair,
                         std::int64_t pairs) const noexcept {
    const auto [even_x, odd_x] = load_bfloat16_pairs<V>(source + pair * size_of<BFloat16>);
    const auto [even_y, odd_y] = load_bfloat16_pairs<V>(source + (pairs + pair) * size_of<BFloat16>);
    const Two<V> even = even_.turn(even_x, even_y);
    const Two<V> odd = odd_.turn(odd_x, odd_y);
    store_bfloat16_pairs(destination + pair * size_of<BFloat16>, even.x, odd.x);
    store_bfloat16_pairs(destination + (pairs + pair) * size_of<BFloat16>, even.y, odd.y);
  }

 private:
  Angle<V> even_;
  Angle<V> odd_;
};

// Interleaved pairs left where they are, with each angle twice: half the shuffles of Step, for twice the registers.
// That pays for float16 on x86, whose conversions use the same ports as shuffles.
template <class V>
class SwapStep {
 public:
  static constexpr int size = lanes<V>;

  POSENC_INLINE void read_angles(const float* cos, const float* sin) noexcept {
    const V cosines = unzipped_order(load_bytes<V>(cos));
    const V sines = unzipped_order(load_bytes<V>(sin));
    cos_ = zip(cosines, cosines);
    // Not -sines: xsimd subtracts from zero on AVX-512, which loses the sign of a zero.
    sin_ = zip(std::bit_cast<V>(std::bit_cast<Words<V>>(sines) ^ Words<V>(0x8000'0000)), sines);
  }

  POSENC_INLINE void run(const std::byte* source, std::byte* destination, std::int64_t pair,
                         std::int64_t /*pairs*/) const noexcept {
    const std::int64_t first = 2 * pair * size_of<Float16>;
    const std::int64_t second = first + size * size_of<Float16>;
    const V a = load<V, Float16>(source + first);
    const V b = load<V, Float16>(source + second);
    store<Float16>(destination + first, multiply_add(a, cos_.x, swap_neighbours(a) * sin_.x));
    store<Float16>(destination + second, multiply_add(b, cos_.y, swap_neighbours(b) * sin_.y));
  }

 private:
  Two<V> cos_;
  Two<V> sin_;
};

POSENC_END_KERNELS
}  // namespace posenc::detail
