// The rotation of heads by rows of angles. Every RoPE feature ends here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/pair_lanes.hpp"
#include "posenc/detail/kernels/rotate_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class V>
POSENC_INLINE Pair<V> rotated(const CosSin<V>& angles, const Pair<V>& pairs) noexcept {
  return rotate_pair<FloatMath<V>>(angles, pairs);
}

// The same products and sums, in another lane order.
template <class V>
POSENC_INLINE Neighbours<V> rotated(const CosSin<V>& angles, const Neighbours<V>& pairs) noexcept {
  return {multiply_add(pairs.values, angles.cos, swap_neighbours(pairs.values) * angles.sin)};
}

template <class V, class Pairs>
POSENC_INLINE Two<Pairs> rotated(const Two<CosSin<V>>& angles, const Two<Pairs>& pairs) noexcept {
  return {rotated(angles.first, pairs.first), rotated(angles.second, pairs.second)};
}

// Heads are rotated whole and in the order of their addresses. Two passes over a token's heads, each with half the
// angles, would spare registers, but they lose the hardware prefetcher and take twice as long from main memory.
template <Element In, Element Out>
struct Body<RotateKernel<In, Out>> {
  static void run(const RotateJob& job) noexcept {
    if (job.pairing == Pairing::half) {
      by_width<Pairing::half>(job);
    } else {
      by_width<Pairing::interleaved>(job);
    }
  }

  // One head of any width, for callers that inline it. The head at `later`, if any, is prefetched meanwhile.
  template <Pairing pairing, class V = Floats>
  POSENC_INLINE static void one_head(const std::byte* source, std::byte* destination, std::int64_t pairs,
                                     const float* cos, const float* sin, const std::byte* later = nullptr,
                                     std::int64_t pair = 0) noexcept {
    using Lanes = VectorLanes<pairing, V>;
    for (; pair + lanes<V> <= pairs; pair += lanes<V>) {
      if (later != nullptr) prefetch_pairs(later, pair, lanes<V>);
      const auto angles = Lanes::load_angles(cos + pair, sin + pair);
      Lanes::store(destination, pair, pairs, rotated(angles, Lanes::load(source, pair, pairs)));
    }
    if constexpr (lanes<V> > 1) {
      if (pair < pairs) one_head<pairing, Narrower<V>>(source, destination, pairs, cos, sin, nullptr, pair);
    }
  }

 private:
  static constexpr bool both_f16 = std::is_same_v<In, Float16> && std::is_same_v<Out, Float16>;
  static constexpr bool both_bf16 = std::is_same_v<In, BFloat16> && std::is_same_v<Out, BFloat16>;

  // The best of those that take one vector of pairs, and whose angles are cheap to load.
  template <Pairing pairing, class V>
  using VectorLanes = std::conditional_t<pairing == Pairing::interleaved && both_bf16 && (lanes<V> > 1),
                                         InterleavedWordLanes<V>, SplitLanes<V, In, Out, pairing>>;

  POSENC_INLINE static std::int64_t offset(Strides strides, std::int64_t token, std::int64_t head) noexcept {
    return token * strides.token + head * strides.head;
  }

  // A head of the source that comes a little after the given one. The job's last heads get themselves.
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
  POSENC_INLINE static void by_width(const RotateJob& job) noexcept {
    switch (job.pairs) {
      case 16:
        return by_lanes<pairing, 16>(job);
      case 32:
        return by_lanes<pairing, 32>(job);
      case 40:
        return by_lanes<pairing, 40>(job);
      case 48:
        return by_lanes<pairing, 48>(job);
      case 64:
        return by_lanes<pairing, 64>(job);
      default:
        if constexpr (pairing == Pairing::half) {
          // Halves this far apart are no stream to the hardware prefetcher. A single token is in the cache already.
          if (job.pairs * size_of<In> >= 384 && job.tokens > 1) return any_width<pairing, true>(job);
        }
        return any_width<pairing>(job);
    }
  }

  template <Pairing pairing, int pairs, class V = Floats>
  POSENC_INLINE static void by_lanes(const RotateJob& job) noexcept {
    if constexpr (pairs % lanes<V> != 0) {
      by_lanes<pairing, pairs, Narrower<V>>(job);
    } else if constexpr (pairs / lanes<V> > 8) {
      any_width<pairing>(job);
    } else if constexpr (pairing == Pairing::half && both_bf16 && pairs % (2 * lanes<V>) == 0) {
      fixed_width<HalfWordLanes<V>, pairs, V>(job);
    } else if constexpr (pairing == Pairing::interleaved && both_f16 && lanes<V> >= 8) {
      fixed_width<NeighbourLanes<V>, pairs, V>(job);
    } else {
      fixed_width<VectorLanes<pairing, V>, pairs, V>(job);
    }
  }

  // A token's angles stay in registers, as far as they fit, while its heads go by.
  template <class Lanes, int pairs, class V>
  POSENC_OUTLINE POSENC_FLATTEN static void fixed_width(const RotateJob& shared_job) noexcept {
    const RotateJob job = shared_job;  // Stores of bytes could change the original, for all that the compiler knows.
    constexpr std::int64_t count = pairs / Lanes::size;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      decltype(Lanes::load_angles(job.cos, job.sin)) angles[count];
      POSENC_UNROLL
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t first = token * job.angle_stride + i * Lanes::size;
        angles[i] = Lanes::load_angles(job.cos + first, job.sin + first);
      }
      for (std::int64_t head = 0; head < job.heads; ++head) {
        const std::byte* source = job.source + offset(job.source_strides, token, head);
        std::byte* destination = job.destination + offset(job.destination_strides, token, head);
        if constexpr (requires(FlushingRounder<V> round) {
                        round.gave_zero();
                        Lanes::store(destination, 0, pairs, {}, round);
                      }) {
          flushing_head<Lanes, pairs, V>(source, destination, angles);
        } else {
          POSENC_UNROLL
          for (std::int64_t i = 0; i < count; ++i) {
            Lanes::store(destination, i * Lanes::size, pairs,
                         rotated(angles[i], Lanes::load(source, i * Lanes::size, pairs)));
          }
        }
      }
    }
  }

  // Rounds with the CPU's bfloat16 instruction. A head that got a zero, which may have been a subnormal, is stored
  // again.
  template <class Lanes, int pairs, class V, class LaneAngles>
  POSENC_INLINE static void flushing_head(const std::byte* source, std::byte* destination,
                                          const LaneAngles* angles) noexcept {
    constexpr std::int64_t count = pairs / Lanes::size;
    decltype(Lanes::load(source, 0, pairs)) results[count];
    FlushingRounder<V> round;
    POSENC_UNROLL
    for (std::int64_t i = 0; i < count; ++i) {
      results[i] = rotated(angles[i], Lanes::load(source, i * Lanes::size, pairs));
      Lanes::store(destination, i * Lanes::size, pairs, results[i], round);
    }
    if (round.gave_zero()) [[unlikely]] {
      POSENC_UNROLL
      for (std::int64_t i = 0; i < count; ++i) Lanes::store(destination, i * Lanes::size, pairs, results[i]);
    }
  }

  template <Pairing pairing, bool look_ahead = false>
  POSENC_OUTLINE POSENC_FLATTEN static void any_width(const RotateJob& shared_job) noexcept {
    const RotateJob job = shared_job;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      for (std::int64_t head = 0; head < job.heads; ++head) {
        one_head<pairing>(job.source + offset(job.source_strides, token, head),
                          job.destination + offset(job.destination_strides, token, head), job.pairs,
                          job.cos + token * job.angle_stride, job.sin + token * job.angle_stride,
                          look_ahead ? later_head(job, token, head) : nullptr);
      }
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
