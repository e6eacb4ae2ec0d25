// The ways to bring a head's pairs into the lanes of vectors, and back. None of them rotates.
//
// Each takes `size` pairs, from `pair` on, of a head that has `pairs`. load_angles gives their angles in the same lane
// order as load gives them. The kernel then runs store(rotated(angles, load())).
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/core/element.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/detail/simd/elements.hpp"
#include "posenc/detail/simd/vector_math.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// The xs in one vector and the ys in another, for any element types.
template <class V, Element In, Element Out, Pairing pairing>
struct SplitLanes {
  static constexpr int size = lanes<V>;

  POSENC_INLINE static CosSin<V> load_angles(const float* cos, const float* sin) noexcept {
    const CosSin<V> angles{in_register(load_bytes<V>(cos)), in_register(load_bytes<V>(sin))};
    return half ? angles : CosSin<V>{unzipped_order(angles.cos), unzipped_order(angles.sin)};
  }

  POSENC_INLINE static Pair<V> load(const std::byte* head, std::int64_t pair, std::int64_t pairs) noexcept {
    Two<V> values{detail::load<V, In>(head + first(pair) * size_of<In>),
                  detail::load<V, In>(head + second(pair, pairs) * size_of<In>)};
    if constexpr (std::is_same_v<In, float>) values = {in_register(values.first), in_register(values.second)};
    if constexpr (!half) values = unzip(values.first, values.second);
    return {values.first, values.second};
  }

  POSENC_INLINE static void store(std::byte* head, std::int64_t pair, std::int64_t pairs,
                                  const Pair<V>& values) noexcept {
    Two<V> results{values.x, values.y};
    if constexpr (!half) results = zip(values.x, values.y);
    store_results<Out>(head + first(pair) * size_of<Out>, head + second(pair, pairs) * size_of<Out>, results);
  }

 private:
  static constexpr bool half = pairing == Pairing::half;

  // The channels at which the two vectors start.
  POSENC_INLINE static std::int64_t first(std::int64_t pair) noexcept { return half ? pair : 2 * pair; }
  POSENC_INLINE static std::int64_t second(std::int64_t pair, std::int64_t pairs) noexcept {
    return first(pair) + (half ? pairs : size);
  }
};

template <class V>
struct ExactRounder {
  POSENC_INLINE Words<V> operator()(V low, V high) const noexcept { return round_to_bfloat16_words(low, high); }
};

// Interleaved bfloat16 without shuffles: a 32-bit word holds a pair.
template <class V>
struct InterleavedWordLanes {
  static constexpr int size = lanes<V>;

  POSENC_INLINE static CosSin<V> load_angles(const float* cos, const float* sin) noexcept {
    return {in_register(load_bytes<V>(cos)), in_register(load_bytes<V>(sin))};
  }

  POSENC_INLINE static Pair<V> load(const std::byte* head, std::int64_t pair, std::int64_t /*pairs*/) noexcept {
    const auto [x, y] = load_bfloat16_words<V>(head + 2 * pair * size_of<BFloat16>);
    return {x, y};
  }

  template <class Rounder = ExactRounder<V>>
  POSENC_INLINE static void store(std::byte* head, std::int64_t pair, std::int64_t /*pairs*/, const Pair<V>& values,
                                  Rounder&& round = {}) noexcept {
    store_bytes(head + 2 * pair * size_of<BFloat16>, round(values.x, values.y));
  }
};

// Half-split bfloat16 without shuffles: the even pairs of two vectors' worth, then the odd.
template <class V>
struct HalfWordLanes {
  static constexpr int size = 2 * lanes<V>;

  POSENC_INLINE static Two<CosSin<V>> load_angles(const float* cos, const float* sin) noexcept {
    const auto [even_cos, odd_cos] = unzip(load_bytes<V>(cos), load_bytes<V>(cos + lanes<V>));
    const auto [even_sin, odd_sin] = unzip(load_bytes<V>(sin), load_bytes<V>(sin + lanes<V>));
    return {{natural_order(even_cos), natural_order(even_sin)}, {natural_order(odd_cos), natural_order(odd_sin)}};
  }

  POSENC_INLINE static Two<Pair<V>> load(const std::byte* head, std::int64_t pair, std::int64_t pairs) noexcept {
    const auto [even_x, odd_x] = load_bfloat16_words<V>(head + pair * size_of<BFloat16>);
    const auto [even_y, odd_y] = load_bfloat16_words<V>(head + (pairs + pair) * size_of<BFloat16>);
    return {{even_x, even_y}, {odd_x, odd_y}};
  }

  template <class Rounder = ExactRounder<V>>
  POSENC_INLINE static void store(std::byte* head, std::int64_t pair, std::int64_t pairs, const Two<Pair<V>>& values,
                                  Rounder&& round = {}) noexcept {
    store_bytes(head + pair * size_of<BFloat16>, round(values.first.x, values.second.x));
    store_bytes(head + (pairs + pair) * size_of<BFloat16>, round(values.first.y, values.second.y));
  }
};

// x0 y0 x1 y1 ... in one vector. Its angles are cos0 cos0 cos1 cos1 ... and -sin0 sin0 -sin1 sin1 ...
template <class V>
struct Neighbours {
  V values;
};

// Interleaved pairs left where they are: half the shuffles of SplitLanes, for twice the registers. That pays for
// float16 on x86, whose conversions use the same ports as shuffles.
template <class V>
struct NeighbourLanes {
  static constexpr int size = lanes<V>;

  POSENC_INLINE static Two<CosSin<V>> load_angles(const float* cos, const float* sin) noexcept {
    const V cosines = unzipped_order(load_bytes<V>(cos));
    const V sines = unzipped_order(load_bytes<V>(sin));
    const Two<V> twice = zip(cosines, cosines);
    // Not -sines: xsimd subtracts from zero on AVX-512, which loses the sign of a zero.
    const Two<V> signs = zip(std::bit_cast<V>(std::bit_cast<Words<V>>(sines) ^ Words<V>(0x8000'0000)), sines);
    return {{twice.first, signs.first}, {twice.second, signs.second}};
  }

  POSENC_INLINE static Two<Neighbours<V>> load(const std::byte* head, std::int64_t pair,
                                               std::int64_t /*pairs*/) noexcept {
    const std::byte* const first = head + 2 * pair * size_of<Float16>;
    return {{load_float16<V>(first)}, {load_float16<V>(first + size * size_of<Float16>)}};
  }

  POSENC_INLINE static void store(std::byte* head, std::int64_t pair, std::int64_t /*pairs*/,
                                  const Two<Neighbours<V>>& results) noexcept {
    std::byte* const first = head + 2 * pair * size_of<Float16>;
    store_float16(first, results.first.values);
    store_float16(first + size * size_of<Float16>, results.second.values);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
