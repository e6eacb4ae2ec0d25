// The code of NormRotateKernel.
//
// The weights are multiplied into the cosines and sines once, for all heads. Channel c of a head x, whose pair's other
// channel is p, then becomes (x[c] * own[c] + x[p] * other[c]) * gain. Without weights, those are the products and the
// sum of the plain rotation, so the bits are too.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/norm_rotate_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element In, Element Out>
struct Body<NormRotateKernel<In, Out>> {
  static void run(const NormRotateJob& job) noexcept {
    if (job.layout.pairing == Pairing::interleaved) return over_heads<Pairing::interleaved, 0, Floats>(job);
    if constexpr (lanes<Floats> >= 8) {
      if (job.dim == 128 && job.pairs == 64) return over_heads<Pairing::half, 64, Floats>(job);
    }
    over_heads<Pairing::half, 0, Floats>(job);
  }

 private:
  // The sums of a group are taken before the group ahead of it is rotated, which hides the root and the divisions.
  static constexpr std::int64_t group = 8;

  // A vector of words holds two bfloat16s a lane, which come apart and together without shuffles. Its even channels are
  // then taken for one vector of pairs, and its odd ones for the next.
  template <int fixed_pairs>
  static constexpr bool by_words = fixed_pairs > 0 && std::is_same_v<In, BFloat16>&& std::is_same_v<Out, BFloat16>;

  // If fixed_pairs is above 0, a head is that many pairs and nothing else.
  template <Pairing pairing, int fixed_pairs, class V>
  POSENC_OUTLINE POSENC_FLATTEN static void over_heads(const NormRotateJob& shared_job) noexcept {
    NormRotateJob job = shared_job;  // Stores of bytes could change the original, for all that the compiler knows.
    if constexpr (fixed_pairs > 0) {
      job.pairs = fixed_pairs;
      job.dim = 2 * job.pairs;
    }
    float gains[2][group + lanes<V>];
    for (std::int64_t first = -group; first < job.heads; first += group) {
      const std::size_t turn = to_size(first) / group % 2;
      find_gains<fixed_pairs, V>(job, first + group, gains[1 - turn]);
      if (first < 0) {
        fold_weights<pairing, by_words<fixed_pairs>, V>(job);
        continue;
      }
      const std::int64_t count = lesser(group, job.heads - first);
      std::int64_t head = 0;
      for (; head + 2 <= count; head += 2)
        rotate_heads<pairing, fixed_pairs, 2, V>(job, first + head, gains[turn] + head);
      if (head < count) rotate_heads<pairing, fixed_pairs, 1, V>(job, first + head, gains[turn] + head);
    }
  }

  // Four heads at a time. Past the last, that one is repeated, so a head's result does not depend on its neighbours.
  template <int fixed_pairs, class V>
  POSENC_INLINE static void find_gains(const NormRotateJob& job, std::int64_t first, float* gains) noexcept {
    for (std::int64_t done = 0; done < group && first + done < job.heads; done += 4) {
      if (!job.normalises) {
        store_bytes(gains + done, V(job.gain));
        continue;
      }
      const std::byte* heads[4];
      Two<V> squares[4];
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i) {
        heads[i] = job.source + lesser(first + done + i, job.heads - 1) * job.source_stride;
        squares[i] = {V(0.F), V(0.F)};
      }
      const auto add_squares = [&](std::int64_t channel) {
        POSENC_UNROLL
        for (std::int64_t i = 0; i < 4; ++i) {
          const auto [a, b] = std::is_same_v<In, BFloat16> ? load_bfloat16_words<V>(heads[i] + channel * size_of<In>)
                                                           : load_two<V>(heads[i], {channel, channel + lanes<V>});
          squares[i] = {multiply_add(a, a, squares[i].first), multiply_add(b, b, squares[i].second)};
        }
      };
      if constexpr (fixed_pairs > 0) {
        POSENC_UNROLL
        for (std::int64_t channel = 0; channel < std::int64_t{2} * fixed_pairs; channel += 2 * lanes<V>)
          add_squares(channel);
      } else {
        for (std::int64_t channel = 0; channel < job.dim; channel += 2 * lanes<V>) add_squares(channel);
      }
      V sums[4];
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i) {
        // Back in the channels' order, so that the sum does not depend on the type.
        if constexpr (std::is_same_v<In, BFloat16>)
          squares[i] = zip(unzipped_order(squares[i].first), unzipped_order(squares[i].second));
        sums[i] = squares[i].first + squares[i].second;
      }
      const V mean = multiply_add(reduce_four(sums, [](V a, V b) { return a + b; }), V(1 / static_cast<float>(job.dim)),
                                  V(job.epsilon));
      store_bytes(gains + done, divide(V(job.gain), square_root(mean)));
    }
  }

  template <class V>
  POSENC_INLINE static Two<V> load_two(const std::byte* head, Two<std::int64_t> at) noexcept {
    return {in_register(load<V, In>(head + at.first * size_of<In>)),
            in_register(load<V, In>(head + at.second * size_of<In>))};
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

  // What a vector of pairs is multiplied by.
  template <class V>
  struct Folded {
    Two<V> own;
    Two<V> other;
  };

  template <Pairing pairing, bool words, class V>
  POSENC_INLINE static void fold_weights(const NormRotateJob& job) noexcept {
    for (std::int64_t pair = 0; pair < job.pairs; pair += lanes<V>) {
      // at(pair) gives the vector of something from that pair on.
      const auto in_lane_order = [pair](const auto& at) {
        if constexpr (!words) return at(pair);
        const std::int64_t odd = pair & lanes<V>;
        const Two<V> split = unzip(at(pair - odd), at(pair - odd + lanes<V>));
        return natural_order(odd == 0 ? split.first : split.second);
      };
      const V cos = in_lane_order([&](std::int64_t from) { return load_bytes<V>(job.cos + from); });
      const V sin = in_lane_order([&](std::int64_t from) { return load_bytes<V>(job.sin + from); });
      const Two<V> weights{in_lane_order([&](std::int64_t from) {
                             return weights_at<V>(job, channels_of<pairing, V>(job, from).first);
                           }),
                           in_lane_order([&](std::int64_t from) {
                             return weights_at<V>(job, channels_of<pairing, V>(job, from).second);
                           })};
      // Not -sin: xsimd subtracts from zero on AVX-512, which loses the sign of a zero.
      const V minus_sin = std::bit_cast<V>(std::bit_cast<Words<V>>(sin) ^ Words<V>(0x8000'0000));
      Two<V> own{cos, cos};
      Two<V> other{minus_sin, sin};
      if constexpr (pairing == Pairing::interleaved) {
        own = zip(unzipped_order(cos), unzipped_order(cos));
        other = zip(unzipped_order(minus_sin), unzipped_order(sin));
      }
      const Two<V> partner_weights = partners<pairing>(weights);
      float* const folded = job.scratch + 4 * pair;
      store_bytes(folded, own.first * weights.first);
      store_bytes(folded + lanes<V>, own.second * weights.second);
      store_bytes(folded + 2 * lanes<V>, other.first * partner_weights.first);
      store_bytes(folded + 3 * lanes<V>, other.second * partner_weights.second);
    }
  }

  template <class V>
  POSENC_INLINE static Folded<V> folded_at(const NormRotateJob& job, std::int64_t pair) noexcept {
    const auto part = [&](std::int64_t index) {
      return in_register(load_bytes<V>(job.scratch + 4 * pair + index * lanes<V>));
    };
    return {{part(0), part(1)}, {part(2), part(3)}};
  }

  template <Pairing pairing, class V>
  POSENC_INLINE static Two<V> rotated(const Folded<V>& folded, const Two<V>& values, V gain) noexcept {
    const Two<V> others = partners<pairing>(values);
    return {multiply_add(values.first, folded.own.first, others.first * folded.other.first) * gain,
            multiply_add(values.second, folded.own.second, others.second * folded.other.second) * gain};
  }

  template <Pairing pairing, int fixed_pairs, int count, class V>
  POSENC_INLINE static void rotate_heads(const NormRotateJob& job, std::int64_t head,
                                         const float* head_gains) noexcept {
    V gains[count];
    POSENC_UNROLL
    for (std::int64_t i = 0; i < count; ++i) gains[i] = V(head_gains[i]);

    // Calls step(source, destination, gain) for each head, which takes `channels` more after the first `done`.
    const auto each_head = [&](std::int64_t done, std::int64_t channels, const auto& step) {
      POSENC_UNROLL
      for (std::int64_t i = 0; i < count; ++i) {
        const std::byte* const source = job.source + (head + i) * job.source_stride;
        // Memory would idle meanwhile. L1 can wait for too few lines at once, so a prefetch into it would stall.
        for (std::int64_t byte = 0; byte < channels * size_of<In>; byte += 64) {
          POSENC_PREFETCH_TO_L2(source + job.next_source + done * size_of<In> + byte);
        }
        step(source, job.destination + (head + i) * job.destination_stride, gains[i]);
      }
    };
    const auto store_two = [](std::byte* destination, Two<std::int64_t> at, const Two<V>& values) {
      store_results<Out>(destination + at.first * size_of<Out>, destination + at.second * size_of<Out>, values);
    };
    const auto rotate_from = [&](std::int64_t pair) {
      const Two<std::int64_t> at = channels_of<pairing, V>(job, pair);
      const Folded<V> folded = folded_at<V>(job, pair);
      if constexpr (by_words<fixed_pairs>) {
        const Folded<V> for_odd = folded_at<V>(job, pair + lanes<V>);
        each_head(2 * pair, 4 * lanes<V>, [&](const std::byte* source, std::byte* destination, V gain) {
          const Two<V> x = load_bfloat16_words<V>(source + at.first * size_of<In>);
          const Two<V> y = load_bfloat16_words<V>(source + at.second * size_of<In>);
          const Two<V> even = rotated<pairing>(folded, Two<V>{x.first, y.first}, gain);
          const Two<V> odd = rotated<pairing>(for_odd, Two<V>{x.second, y.second}, gain);
          store_bytes(destination + at.first * size_of<Out>, round_to_bfloat16_words(even.first, odd.first));
          store_bytes(destination + at.second * size_of<Out>, round_to_bfloat16_words(even.second, odd.second));
        });
      } else {
        each_head(2 * pair, 2 * lanes<V>, [&](const std::byte* source, std::byte* destination, V gain) {
          store_two(destination, at, rotated<pairing>(folded, load_two<V>(source, at), gain));
        });
      }
    };

    if constexpr (fixed_pairs > 0) {
      constexpr std::int64_t stride = (by_words<fixed_pairs> ? 2 : 1) * lanes<V>;
      POSENC_UNROLL
      for (std::int64_t pair = 0; pair < fixed_pairs; pair += stride) rotate_from(pair);
    } else {
      for (std::int64_t pair = 0; pair < job.pairs; pair += lanes<V>) rotate_from(pair);
      const std::int64_t skipped = job.layout.placement == Placement::back ? 2 * job.pairs : 0;
      for (std::int64_t done = 2 * job.pairs; done < job.dim; done += 2 * lanes<V>) {
        const Two<std::int64_t> at{done - skipped, done - skipped + lanes<V>};
        const Two<V> weights{weights_at<V>(job, at.first), weights_at<V>(job, at.second)};
        each_head(done, 2 * lanes<V>, [&](const std::byte* source, std::byte* destination, V gain) {
          const Two<V> values = load_two<V>(source, at);
          store_two(destination, at, {values.first * weights.first * gain, values.second * weights.second * gain});
        });
      }
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
