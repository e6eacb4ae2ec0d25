// The rotation of heads by rows of angles. Every RoPE feature ends here.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/detail/kernel.hpp"
#include "posenc/detail/rotate_steps.hpp"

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

  // One head of any width, for callers that inline it. The head at `later`, if any, is prefetched meanwhile.
  template <Pairing pairing, class V = Floats>
  POSENC_INLINE static void turn_head(const std::byte* source, std::byte* destination, std::int64_t pairs,
                                      const float* cos, const float* sin, const std::byte* later = nullptr,
                                      std::int64_t pair = 0) noexcept {
    for (Step<V, In, Out, pairing> step; pair + lanes<V> <= pairs; pair += lanes<V>) {
      if (later != nullptr) prefetch_pairs(later, pair, lanes<V>);
      step.read_angles(cos + pair, sin + pair);
      step.run(source, destination, pair, pairs);
    }
    if constexpr (lanes<V> > 1) {
      if (pair < pairs) turn_head<pairing, Narrower<V>>(source, destination, pairs, cos, sin, nullptr, pair);
    }
  }

 private:
  POSENC_INLINE static std::int64_t offset(Strides strides, std::int64_t token, std::int64_t head) noexcept {
    return token * strides.token + head * strides.head;
  }

  // A head of the source whose turn comes a little after the given one's. The job's last heads get themselves.
  POSENC_INLINE static const std::byte* later_head(const RotateJob& job, std::int64_t token,
                                                   std::int64_t head) noexcept {
    const std::int64_t later = head + (job.heads < 4 ? job.heads : 4);
    if (later < job.heads) return job.source + offset(job.source_strides, token, later);
    if (token + 1 < job.tokens) return job.source + offset(job.source_strides, token + 1, later - job.heads);
    return job.source + offset(job.source_strides, token, head);
  }

  POSENC_INLINE static void prefetch_pairs(const std::byte* head, std::int64_t first, std::int64_t count) noexcept {
    constexpr std::int64_t cache_line = 64;
    constexpr std::int64_t pair_bytes = 2 * size_of<In>;
    for (std::int64_t byte = 0; byte < count * pair_bytes; byte += cache_line)
      POSENC_PREFETCH(head + first * pair_bytes + byte);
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
        if constexpr (pairing == Pairing::half) {
          // Halves this far apart are no stream to the hardware prefetcher. A single token is in the cache already.
          if (job.pairs * size_of<In> >= 384 && job.tokens > 1) return turn_any_width<pairing, true>(job);
        }
        return turn_any_width<pairing>(job);
    }
  }

  template <Pairing pairing, int pairs, class V = Floats>
  POSENC_INLINE static void turn_fixed_width(const RotateJob& job) noexcept {
    if constexpr (pairs % lanes<V> != 0) {
      turn_fixed_width<pairing, pairs, Narrower<V>>(job);
    } else if constexpr (pairs / lanes<V> > 8) {
      turn_any_width<pairing>(job);
    } else if constexpr (pairing == Pairing::half && both_are<BFloat16, In, Out> && pairs % (2 * lanes<V>) == 0) {
      turn_in_steps<DoubleStep<V>, pairs>(job);
    } else if constexpr (pairing == Pairing::interleaved && both_are<Float16, In, Out> && lanes<V> >= 8) {
      turn_in_steps<SwapStep<V>, pairs>(job);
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

  template <Pairing pairing, bool look_ahead = false>
  POSENC_OUTLINE POSENC_FLATTEN static void turn_any_width(const RotateJob& shared_job) noexcept {
    const RotateJob job = shared_job;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      for (std::int64_t head = 0; head < job.heads; ++head) {
        turn_head<pairing>(job.source + offset(job.source_strides, token, head),
                           job.destination + offset(job.destination_strides, token, head), job.pairs,
                           job.cos + token * job.angle_stride, job.sin + token * job.angle_stride,
                           look_ahead ? later_head(job, token, head) : nullptr);
      }
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
