// A weighted sum of rows of a float matrix. Both of Shaw's terms are one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"
#include "posenc/detail/convert.hpp"
#include "posenc/detail/kernel.hpp"

namespace posenc::detail {

// Neighbours that share a row of a table: those from the end of the stretch before, up to `end`.
struct Stretch {
  std::int32_t row;
  std::int32_t end;
};

// sums[c] += weights[j] * matrix[row of j][c], for one j after another, so that the sum can stop and resume anywhere.
struct MixJob {
  const std::byte* weights = nullptr;
  std::int64_t count = 0;
  const Stretch* stretches = nullptr;  // The row of each weight; if null, weight j takes row j.
  const float* matrix = nullptr;
  std::int64_t row_stride = 0;  // In floats.
  float* sums = nullptr;
  std::int64_t width = 0;  // A multiple of row_alignment.
};

template <Element Weight>
struct MixKernel {
  using Job = MixJob;
};

POSENC_BEGIN_KERNELS

template <Element Weight>
struct Kernel<MixKernel<Weight>> {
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
    const Stretch* stretch = job.stretches;
    for (std::int64_t next = 0; next < job.count;) {
      const float* row = job.matrix + (stretch == nullptr ? next : stretch->row) * job.row_stride + column;
      for (const std::int64_t end = stretch == nullptr ? next + 1 : (stretch++)->end; next < end; ++next) {
        const V weight(load<float, Weight>(job.weights + next * size_of<Weight>));
        POSENC_UNROLL
        for (int i = 0; i < count; ++i) sums[i] = multiply_add(weight, load_bytes<V>(row + i * lanes<V>), sums[i]);
      }
    }
    POSENC_UNROLL
    for (int i = 0; i < count; ++i) store_bytes(job.sums + column + i * lanes<V>, sums[i]);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
