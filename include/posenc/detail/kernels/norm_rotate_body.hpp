// The code of NormRotateKernel.
//
// The weights are multiplied into the cosines and sines once, for all heads. Channel c of a head x, whose pair's other
// channel is p, then becomes (x[c] * own[c] + x[p] * other[c]) * gain. Without weights, those are the products and the
// sum of the plain rotation, so the bits are too.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/norm_rotate_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element In, Element Out>
struct Body<NormRotateKernel<In, Out>> {
  static void run(const NormRotateJob& job) noexcept {
    if (job.layout.pairing == Pairing::half) {
      over_heads<Pairing::half, Floats>(job);
    } else {
      over_heads<Pairing::interleaved, Floats>(job);
    }
  }

 private:
  // The sums of a group are taken before the group ahead of it is rotated, which hides the root and the divisions.
  static constexpr std::int64_t group = 8;

  template <Pairing pairing, class V>
  POSENC_OUTLINE POSENC_FLATTEN static void over_heads(const NormRotateJob& shared_job) noexcept {
    const NormRotateJob job = shared_job;  // Stores of bytes could change the original, for all the compiler knows.
    float gains[2][group + lanes<V>];
    find_gains<V>(job, 0, gains[0]);
    fold_weights<pairing, V>(job);
    for (std::int64_t first = 0; first < job.heads; first += group) {
      const float* const current = gains[first / group % 2];
      if (first + group < job.heads) find_gains<V>(job, first + group, gains[(first / group + 1) % 2]);
      const std::int64_t count = lesser(group, job.heads - first);
      std::int64_t head = 0;
      for (; head + 2 <= count; head += 2) rotate_heads<pairing, 2, V>(job, first + head, current + head);
      if (head < count) rotate_heads<pairing, 1, V>(job, first + head, current + head);
    }
  }

  // Four heads at a time. Past the last, that one is repeated, so a head's result does not depend on its neighbours.
  template <class V>
  POSENC_INLINE static void find_gains(const NormRotateJob& job, std::int64_t first, float* gains) noexcept {
    for (std::int64_t done = 0; done < group && first + done < job.heads; done += 4) {
      if (!job.normalises) {
        store_bytes(gains + done, V(job.gain));
        continue;
      }
      const std::byte* rows[4];
      V even[4];
      V odd[4];
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i) {
        rows[i] = job.source + lesser(first + done + i, job.heads - 1) * job.source_stride;
        even[i] = odd[i] = V(0.F);
      }
      for (std::int64_t channel = 0; channel < job.dim; channel += 2 * lanes<V>) {
        POSENC_UNROLL
        for (std::int64_t i = 0; i < 4; ++i) {
          const V a = in_register(load<V, In>(rows[i] + channel * size_of<In>));
          const V b = in_register(load<V, In>(rows[i] + (channel + lanes<V>)*size_of<In>));
          even[i] = multiply_add(a, a, even[i]);
          odd[i] = multiply_add(b, b, odd[i]);
        }
      }
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i) even[i] = even[i] + odd[i];
      const V sums = reduce_four(even, [](V a, V b) { return a + b; });
      const V mean = multiply_add(sums, V(1 / static_cast<float>(job.dim)), V(job.epsilon));
      store_bytes(gains + done, divide(V(job.gain), square_root(mean)));
    }
  }

  // The channels of the two vectors that hold the pairs from `pair` on.
  template <Pairing pairing, class V>
  POSENC_INLINE static Two<std::int64_t> channels_of(const NormRotateJob& job, std::int64_t pair) noexcept {
    const std::int64_t first = first_rotated_channel(job.layout, job.dim, job.pairs);
    if constexpr (pairing == Pairing::half) return {first + pair, first + job.pairs + pair};
    return {first + 2 * pair, first + 2 * pair + lanes<V>};
  }

  template <Pairing pairing, class V>
  POSENC_INLINE static Two<V> partners(const Two<V>& values) noexcept {
    if constexpr (pairing == Pairing::half) return {values.second, values.first};
    return {swap_neighbours(values.first), swap_neighbours(values.second)};
  }

  template <class V>
  POSENC_INLINE static V weights_at(const NormRotateJob& job, std::int64_t channel) noexcept {
    if (job.weights == nullptr) return V(1.F);
    return V(job.weight_offset) + load_bytes<V>(job.weights + channel * size_of<float>);
  }

  // Four vectors for each vector of pairs: own and other for its first channels, and then for its second.
  template <Pairing pairing, class V>
  POSENC_INLINE static void fold_weights(const NormRotateJob& job) noexcept {
    for (std::int64_t pair = 0; pair < job.pairs; pair += lanes<V>) {
      const V cos = load_bytes<V>(job.cos + pair);
      const V sin = load_bytes<V>(job.sin + pair);
      // Not -sin: xsimd subtracts from zero on AVX-512, which loses the sign of a zero.
      const V minus_sin = std::bit_cast<V>(std::bit_cast<Words<V>>(sin) ^ Words<V>(0x8000'0000));
      Two<V> own{cos, cos};
      Two<V> other{minus_sin, sin};
      if constexpr (pairing == Pairing::interleaved) {
        own = zip(unzipped_order(cos), unzipped_order(cos));
        other = zip(unzipped_order(minus_sin), unzipped_order(sin));
      }
      const Two<std::int64_t> at = channels_of<pairing, V>(job, pair);
      const Two<V> weights{weights_at<V>(job, at.first), weights_at<V>(job, at.second)};
      const Two<V> partner_weights = partners<pairing>(weights);
      float* const folded = job.scratch + 4 * pair;
      store_bytes(folded, own.first * weights.first);
      store_bytes(folded + lanes<V>, other.first * partner_weights.first);
      store_bytes(folded + 2 * lanes<V>, own.second * weights.second);
      store_bytes(folded + 3 * lanes<V>, other.second * partner_weights.second);
    }
  }

  // Gives change(values) the two vectors at these channels of each head, and stores its result times the gain.
  template <int count, class V, class Change>
  POSENC_INLINE static void step(const NormRotateJob& job, std::int64_t head, const V* gains, Two<std::int64_t> at,
                                 std::int64_t prefetched, const Change& change) noexcept {
    POSENC_UNROLL
    for (std::int64_t i = 0; i < count; ++i) {
      const std::byte* const source = job.source + (head + i) * job.source_stride;
      std::byte* const destination = job.destination + (head + i) * job.destination_stride;
      // Memory would idle while the heads are rotated. L1 can wait for too few lines at once, so a prefetch into it
      // would stall.
      POSENC_UNROLL
      for (std::int64_t byte = 0; byte < 2 * lanes<V> * size_of<In>; byte += 64) {
        POSENC_PREFETCH_TO_L2(source + job.next_source + prefetched * size_of<In> + byte);
      }
      const Two<V> results = change(Two<V>{in_register(load<V, In>(source + at.first * size_of<In>)),
                                           in_register(load<V, In>(source + at.second * size_of<In>))});
      store_results<Out>(destination + at.first * size_of<Out>, destination + at.second * size_of<Out>,
                         Two<V>{results.first * gains[i], results.second * gains[i]});
    }
  }

  template <Pairing pairing, int count, class V>
  POSENC_INLINE static void rotate_heads(const NormRotateJob& job, std::int64_t head,
                                         const float* head_gains) noexcept {
    V gains[count];
    POSENC_UNROLL
    for (std::int64_t i = 0; i < count; ++i) gains[i] = V(head_gains[i]);
    for (std::int64_t pair = 0; pair < job.pairs; pair += lanes<V>) {
      V folded[4];
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i)
        folded[i] = in_register(load_bytes<V>(job.scratch + 4 * pair + i * lanes<V>));
      step<count>(job, head, gains, channels_of<pairing, V>(job, pair), 2 * pair, [&folded](const Two<V>& values) {
        const Two<V> others = partners<pairing>(values);
        return Two<V>{multiply_add(values.first, folded[0], others.first * folded[1]),
                      multiply_add(values.second, folded[2], others.second * folded[3])};
      });
    }
    const std::int64_t skipped = job.layout.placement == Placement::back ? 2 * job.pairs : 0;
    for (std::int64_t done = 2 * job.pairs; done < job.dim; done += 2 * lanes<V>) {
      const Two<std::int64_t> at{done - skipped, done - skipped + lanes<V>};
      const Two<V> weights{weights_at<V>(job, at.first), weights_at<V>(job, at.second)};
      step<count>(job, head, gains, at, done, [&weights](const Two<V>& values) {
        return Two<V>{values.first * weights.first, values.second * weights.second};
      });
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
