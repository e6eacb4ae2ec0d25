// The code of MixKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/mix_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element Weight>
struct Body<MixKernel<Weight>> {
  POSENC_FLATTEN static void run(const MixJob& job) noexcept { mix_from<Floats, 8>(job, 0); }

 private:
  template <class V, int count>
  POSENC_INLINE static void mix_from(const MixJob& job, std::int64_t column) noexcept {
    for (; column + count * lanes<V> <= job.width; column += count * lanes<V>) mix_block<V, count>(job, column);
    if constexpr (count > 1) mix_from<V, count / 2>(job, column);
  }

  template <class V, int count>
  POSENC_INLINE static void mix_block(const MixJob& job, std::int64_t column) noexcept {
    V sums[count];
    POSENC_UNROLL
    for (int i = 0; i < count; ++i) sums[i] = load_bytes<V>(job.sums + column + i * lanes<V>);
    for (std::int64_t index = 0; index < job.count; ++index) {
      const std::int64_t unclipped = job.start + (job.offsets == nullptr ? index : job.offsets[index]);
      const std::int64_t row = unclipped < 0 ? 0 : (unclipped < job.last ? unclipped : job.last);
      const V weight(load<float, Weight>(job.weights + index * size_of<Weight>));
      const float* values = job.matrix + row * job.row_stride + column;
      POSENC_UNROLL
      for (int i = 0; i < count; ++i) sums[i] = multiply_add(weight, load_bytes<V>(values + i * lanes<V>), sums[i]);
    }
    POSENC_UNROLL
    for (int i = 0; i < count; ++i) store_bytes(job.sums + column + i * lanes<V>, sums[i]);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
