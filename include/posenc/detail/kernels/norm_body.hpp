// The code of NormKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/codec_job.hpp"
#include "posenc/detail/kernels/norm_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Rows go four at a time, which hides the latency of their sums and shares each load of weights. Past the last row,
// that one is repeated, so a row's result does not depend on its neighbours.
template <Element In>
struct Body<NormKernel<In>> {
  POSENC_FLATTEN static void run(const NormJob& job) noexcept { with_vectors<Floats>(NormJob(job)); }

 private:
  struct Four {
    const std::byte* source[4];
    float* results[4];
    float gains[4];
  };

  POSENC_INLINE static Four four_rows(const NormJob& job, std::int64_t first, const float* gains) noexcept {
    Four four;
    POSENC_UNROLL
    for (std::int64_t i = 0; i < 4; ++i) {
      const std::int64_t row = first + i < job.rows ? first + i : job.rows - 1;
      four.source[i] = job.source + row * job.source_stride;
      four.results[i] = job.results + row * job.channels;
      four.gains[i] = gains == nullptr ? job.gain : gains[row];
    }
    return four;
  }

  template <class V>
  POSENC_INLINE static void with_vectors(const NormJob& job) noexcept {
    float gains[max_tile_rows + lanes<V>];
    for (std::int64_t first = 0; job.normalises && first < job.rows; first += 4) {
      const V mean =
          divide(sums_of_squares<V>(four_rows(job, first, nullptr), job.channels), V(static_cast<float>(job.channels)));
      store_bytes(gains + first, divide(V(job.gain), square_root(mean + V(job.epsilon))));
    }
    for (std::int64_t first = 0; first < job.rows; first += 4) {
      const Four four = four_rows(job, first, job.normalises ? gains : nullptr);
      if (job.weights != nullptr) {
        scale<true, V>(job, four, 0);
      } else {
        scale<false, V>(job, four, 0);
      }
    }
  }

  // In the first four lanes. One row after another, since the hardware prefetcher does not follow four at once.
  template <class V>
  POSENC_INLINE static V sums_of_squares(const Four& four, std::int64_t channels) noexcept {
    const std::int64_t channel = channels - channels % lanes<V>;
    V sums[4];
    POSENC_UNROLL
    for (std::int64_t i = 0; i < 4; ++i) {
      const std::byte* const row = four.source[i];
      const auto add = [row](V sum, std::int64_t first) {
        const V values = in_register(load<V, In>(row + first * size_of<In>));
        return multiply_add(values, values, sum);
      };
      V even(0.F);
      V odd(0.F);
      std::int64_t first = 0;
      for (; first + lanes<V> < channel; first += 2 * lanes<V>) {
        even = add(even, first);
        odd = add(odd, first + lanes<V>);
      }
      sums[i] = (first < channel ? add(even, first) : even) + odd;
    }
    const V whole = reduce_four(sums, [](V a, V b) { return a + b; });
    if (channel == channels) [[likely]]
      return whole;

    float rest[lanes<V>]{};
    for (std::int64_t i = 0; i < 4; ++i) {
      for (std::int64_t last = channel; last < channels; ++last) {
        const float value = load<float, In>(four.source[i] + last * size_of<In>);
        rest[i] = multiply_add(value, value, rest[i]);
      }
    }
    return whole + load_bytes<V>(rest);
  }

  template <bool weighted, class V>
  POSENC_INLINE static void scale(const NormJob& job, const Four& four, std::int64_t channel) noexcept {
    for (; channel + lanes<V> <= job.channels; channel += lanes<V>) {
      // The stages take turns, so without this the memory would idle while all but the first run. L1 can wait for
      // too few lines at once, so a prefetch into it would stall.
      if (channel * size_of<In> % 64 == 0) {
        POSENC_UNROLL
        for (const std::byte* row : four.source) POSENC_PREFETCH_TO_L2(row + job.next_source + channel * size_of<In>);
      }
      V weights(1.F);
      if constexpr (weighted) weights = V(job.weight_offset) + load_bytes<V>(job.weights + channel * size_of<float>);
      POSENC_UNROLL
      for (std::int64_t i = 0; i < 4; ++i) {
        const V scaled = load<V, In>(four.source[i] + channel * size_of<In>) * V(four.gains[i]);
        store_bytes(four.results[i] + channel, weighted ? scaled * weights : scaled);
      }
    }
    if constexpr (lanes<V> > 1) {
      if (channel < job.channels) scale<weighted, float>(job, four, channel);
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
