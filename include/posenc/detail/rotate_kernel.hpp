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

POSENC_BEGIN_KERNELS

// Moves one vector of pairs between a head and registers. `pair` is the first of them, and `pairs` the head's count.
template <class V, class In, class Out, Pairing pairing>
struct PairAccess {
  // From bfloat16 to bfloat16, a NaN can get a dangerous payload only from the angles. Those are cleaned once for
  // all heads, instead of every result.
  static constexpr bool bfloat16 = std::is_same_v<In, BFloat16> && std::is_same_v<Out, BFloat16> && lanes<V> > 1;

  POSENC_INLINE static V angles(const float* values) noexcept {
    const V plain = load_bytes<V>(values);
    if constexpr (bfloat16) return with_plain_nans(plain);
    return pairing == Pairing::interleaved ? unzipped_order(plain) : plain;
  }

  POSENC_INLINE static Two<V> read(const std::byte* head, std::int64_t pair, std::int64_t pairs) noexcept {
    if constexpr (pairing == Pairing::half) {
      return {load<V, In>(head + pair * size_of<In>), load<V, In>(head + (pairs + pair) * size_of<In>)};
    } else if constexpr (bfloat16) {  // A 32-bit word is one pair, so nothing needs shuffling.
      const auto words = load_bytes<Words<V>>(head + 2 * pair * size_of<In>);
      return {std::bit_cast<V>(words << 16), std::bit_cast<V>(words & Words<V>(0xFFFF'0000))};
    } else {
      return unzip(load<V, In>(head + 2 * pair * size_of<In>), load<V, In>(head + (2 * pair + lanes<V>)*size_of<In>));
    }
  }

  POSENC_INLINE static void write(std::byte* head, std::int64_t pair, std::int64_t pairs, V x, V y) noexcept {
    if constexpr (pairing == Pairing::half && bfloat16) {
      store_upper_halves<V>(head + pair * size_of<Out>, round_to_bfloat16(x));
      store_upper_halves<V>(head + (pairs + pair) * size_of<Out>, round_to_bfloat16(y));
    } else if constexpr (pairing == Pairing::half) {
      store<Out>(head + pair * size_of<Out>, x);
      store<Out>(head + (pairs + pair) * size_of<Out>, y);
    } else if constexpr (bfloat16) {
      store_bytes(head + 2 * pair * size_of<Out>,
                  (round_to_bfloat16(x) >> 16) | (round_to_bfloat16(y) & Words<V>(0xFFFF'0000)));
    } else {
      const auto [first, second] = zip(x, y);
      store<Out>(head + 2 * pair * size_of<Out>, first);
      store<Out>(head + (2 * pair + lanes<V>)*size_of<Out>, second);
    }
  }
};

template <Element In, Element Out>
struct Kernel<RotateKernel<In, Out>> {
  POSENC_FLATTEN static void run(const RotateJob& job) noexcept {
    if (job.pairing == Pairing::half) {
      turn_tokens<Pairing::half>(job);
    } else {
      turn_tokens<Pairing::interleaved>(job);
    }
  }

 private:
  // `job` is a copy: stores of bytes could otherwise change it, for all that the compiler knows.
  template <Pairing pairing>
  POSENC_INLINE static void turn_tokens(const RotateJob job) noexcept {
    for (std::int64_t token = 0; token < job.tokens; ++token) turn_from<pairing, Floats, 4>(job, token, 0);
  }

  // Takes blocks of `count` vectors while they fit, then smaller blocks, then narrower vectors.
  template <Pairing pairing, class V, int count>
  POSENC_INLINE static void turn_from(const RotateJob& job, std::int64_t token, std::int64_t pair) noexcept {
    for (; pair + count * lanes<V> <= job.pairs; pair += count * lanes<V>)
      turn_block<pairing, V, count>(job, token, pair);
    if (pair == job.pairs) return;
    if constexpr (count > 1) {
      turn_from<pairing, V, count / 2>(job, token, pair);
    } else if constexpr (lanes<V> > 1) {
      turn_from<pairing, Narrower<V>, 1>(job, token, pair);
    }
  }

  // Turns the same `count` vectors of pairs in every head of a token, with their angles held in registers.
  template <Pairing pairing, class V, int count>
  POSENC_INLINE static void turn_block(const RotateJob& job, std::int64_t token, std::int64_t first) noexcept {
    using Access = PairAccess<V, In, Out, pairing>;
    V cos[count];
    V sin[count];
    POSENC_UNROLL
    for (int i = 0; i < count; ++i) {
      cos[i] = Access::angles(job.cos + token * job.angle_stride + first + i * lanes<V>);
      sin[i] = Access::angles(job.sin + token * job.angle_stride + first + i * lanes<V>);
    }
    for (std::int64_t head = 0; head < job.heads; ++head) {
      const std::byte* source = job.source + token * job.source_strides.token + head * job.source_strides.head;
      std::byte* destination =
          job.destination + token * job.destination_strides.token + head * job.destination_strides.head;
      POSENC_UNROLL
      for (int i = 0; i < count; ++i) {
        const std::int64_t pair = first + i * lanes<V>;
        const auto [x, y] = Access::read(source, pair, job.pairs);
        Access::write(destination, pair, job.pairs, multiply_subtract(x, cos[i], y * sin[i]),
                      multiply_add(y, cos[i], x * sin[i]));
      }
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
