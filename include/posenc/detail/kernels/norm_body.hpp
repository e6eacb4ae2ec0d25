// The code of MomentsKernel and AffineKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/norm_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element T>
struct Body<MomentsKernel<T>> {
  POSENC_FLATTEN static void run(const MomentsJob& job) noexcept {
    const auto count = static_cast<float>(job.channels);
    for (std::int64_t row = 0; row < job.rows; ++row) {
      const std::byte* const values = job.values + row * job.stride;
      // The variance takes a second pass, since a difference of sums would lose it beside a large mean.
      const float mean = job.centres ? sum<false, Floats>(values, job.channels, 0) / count : 0;
      job.results[row] = {mean, sum<true, Floats>(values, job.channels, mean) / count};
    }
  }

 private:
  template <bool squares, class V>
  POSENC_INLINE static float sum(const std::byte* values, std::int64_t channels, float mean) noexcept {
    const auto add = [=]<class W>(W total, std::int64_t channel) {
      const W value = load<W, T>(values + channel * size_of<T>) - W(mean);
      return squares ? multiply_add(value, value, total) : total + value;
    };
    V sums[4]{V(0.F), V(0.F), V(0.F), V(0.F)};
    std::int64_t channel = 0;
    for (; channel + 4 * lanes<V> <= channels; channel += 4 * lanes<V>) {
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i) sums[i] = add(sums[i], channel + i * lanes<V>);
    }
    for (; channel + lanes<V> <= channels; channel += lanes<V>) sums[0] = add(sums[0], channel);
    float four[lanes<V>];
    store_bytes(four, reduce_four(sums, [](V a, V b) { return a + b; }));
    float total = (four[0] + four[1]) + (four[2] + four[3]);
    for (; channel < channels; ++channel) total = add(total, channel);
    return total;
  }
};

template <Element T>
struct Body<AffineKernel<T>> {
  POSENC_FLATTEN static void run(const AffineJob& job) noexcept { over_rows<Floats>(AffineJob(job)); }

 private:
  template <class V>
  POSENC_INLINE static void over_rows(const AffineJob& job) noexcept {
    for (std::int64_t row = 0; row < job.rows; ++row) {
      float gain[lanes<V>];
      store_bytes(gain, job.moments == nullptr
                            ? V(job.gain)
                            : divide(V(job.gain), square_root(V(job.moments[row].variance + job.epsilon))));
      over_channels<V>(job, row, job.moments == nullptr ? 0 : job.moments[row].mean, gain[0], 0);
    }
  }

  template <class V>
  POSENC_INLINE static void over_channels(const AffineJob& job, std::int64_t row, float mean, float gain,
                                          std::int64_t channel) noexcept {
    for (; channel + lanes<V> <= job.channels; channel += lanes<V>) {
      std::byte* const address = job.values + row * job.stride + channel * size_of<T>;
      const std::int64_t offset = row * job.weight_stride + channel * size_of<T>;
      const V weights = job.weights == nullptr ? V(1.F) : V(job.weight_offset) + load<V, T>(job.weights + offset);
      const V value = (load<V, T>(address) - V(mean)) * V(gain);
      store<T>(address, job.bias != nullptr ? multiply_add(value, weights, load<V, T>(job.bias + offset))
                        : job.divides       ? divide(value, weights)
                                            : value * weights);
    }
    if constexpr (lanes<V> > 1) over_channels<float>(job, row, mean, gain, channel);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
