// The rotation: (x, y) -> (x cos - y sin, y cos + x sin). Every RoPE feature ends here.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/core/float16.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/detail/convert.hpp"
#include "posenc/detail/kernel.hpp"

namespace posenc::detail {

// In bytes.
struct Strides {
  std::int64_t token = 0;
  std::int64_t head = 0;
};

struct RotateJob {
  const std::byte* source = nullptr;  // The first rotated channel of the first head.
  std::byte* destination = nullptr;   // The same as `source`, or apart from it.
  Strides source_strides{};
  Strides destination_strides{};
  std::int64_t tokens = 1;
  std::int64_t heads = 1;
  std::int64_t pairs = 0;
  Pairing pairing = Pairing::half;
  const float* cos = nullptr;
  const float* sin = nullptr;
  std::int64_t angle_stride = 0;  // Floats from one token's angles to the next's.
};

template <Element In, Element Out>
struct RotateKernel {
  using Job = RotateJob;
};

template <class In, class Out>
inline constexpr bool all_bfloat16 = std::is_same_v<In, BFloat16> && std::is_same_v<Out, BFloat16>;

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
  static constexpr bool in_words = pairing == Pairing::interleaved && all_bfloat16<In, Out> && size > 1;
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

// Heads are turned whole and in the order of their addresses. Two passes over a token's heads, each with half the
// angles, would spare registers, but they lose the hardware prefetcher and take twice as long from main memory.
template <Element In, Element Out>
struct Kernel<RotateKernel<In, Out>> {
  static void run(const RotateJob& job) noexcept {
    if (job.pairing == Pairing::half) {
      turn<Pairing::half>(job);
    } else {
      turn<Pairing::interleaved>(job);
    }
  }

  // One head of any width, for callers that inline it.
  template <Pairing pairing, class V = Floats>
  POSENC_INLINE static void turn_head(const std::byte* source, std::byte* destination, std::int64_t pairs,
                                      const float* cos, const float* sin, std::int64_t pair = 0) noexcept {
    for (Step<V, In, Out, pairing> step; pair + lanes<V> <= pairs; pair += lanes<V>) {
      step.read_angles(cos + pair, sin + pair);
      step.run(source, destination, pair, pairs);
    }
    if constexpr (lanes<V> > 1) {
      if (pair < pairs) turn_head<pairing, Narrower<V>>(source, destination, pairs, cos, sin, pair);
    }
  }

 private:
  POSENC_INLINE static std::int64_t offset(Strides strides, std::int64_t token, std::int64_t head) noexcept {
    return token * strides.token + head * strides.head;
  }

  template <Pairing pairing>
  POSENC_INLINE static void turn(const RotateJob& job) noexcept {
    switch (job.pairs) {
      case 16:
        return turn_fixed_width<pairing, 16>(job);
      case 32:
        return turn_fixed_width<pairing, 32>(job);
      case 40:
        return turn_fixed_width<pairing, 40>(job);
      case 48:
        return turn_fixed_width<pairing, 48>(job);
      case 64:
        return turn_fixed_width<pairing, 64>(job);
      default:
        return turn_any_width<pairing>(job);
    }
  }

  template <Pairing pairing, int pairs, class V = Floats>
  POSENC_INLINE static void turn_fixed_width(const RotateJob& job) noexcept {
    if constexpr (pairs % lanes<V> != 0) {
      turn_fixed_width<pairing, pairs, Narrower<V>>(job);
    } else if constexpr (pairs / lanes<V> > 8) {
      turn_any_width<pairing>(job);
    } else if constexpr (pairing == Pairing::half && all_bfloat16<In, Out> && pairs % (2 * lanes<V>) == 0) {
      turn_in_steps<DoubleStep<V>, pairs>(job);
    } else {
      turn_in_steps<Step<V, In, Out, pairing>, pairs>(job);
    }
  }

  // A token's angles stay in registers, as far as they fit, while its heads go by.
  template <class EachStep, int pairs>
  POSENC_OUTLINE POSENC_FLATTEN static void turn_in_steps(const RotateJob& shared_job) noexcept {
    const RotateJob job = shared_job;  // Stores of bytes could change the original, for all that the compiler knows.
    constexpr std::int64_t count = pairs / EachStep::size;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      EachStep steps[count];
      POSENC_UNROLL
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t first = token * job.angle_stride + i * EachStep::size;
        steps[i].read_angles(job.cos + first, job.sin + first);
      }
      for (std::int64_t head = 0; head < job.heads; ++head) {
        const std::byte* source = job.source + offset(job.source_strides, token, head);
        std::byte* destination = job.destination + offset(job.destination_strides, token, head);
        POSENC_UNROLL
        for (std::int64_t i = 0; i < count; ++i) steps[i].run(source, destination, i * EachStep::size, pairs);
      }
    }
  }

  template <Pairing pairing>
  POSENC_OUTLINE POSENC_FLATTEN static void turn_any_width(const RotateJob& shared_job) noexcept {
    const RotateJob job = shared_job;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      for (std::int64_t head = 0; head < job.heads; ++head) {
        turn_head<pairing>(job.source + offset(job.source_strides, token, head),
                           job.destination + offset(job.destination_strides, token, head), job.pairs,
                           job.cos + token * job.angle_stride, job.sin + token * job.angle_stride);
      }
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
