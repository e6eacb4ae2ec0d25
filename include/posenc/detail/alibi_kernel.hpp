// score -= slope * |key - query|, for one head.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"
#include "posenc/detail/convert.hpp"
#include "posenc/detail/kernel.hpp"

namespace posenc::detail {

struct AlibiJob {
  std::byte* scores = nullptr;
  std::int64_t row_stride = 0;  // In bytes.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  const float* queries = nullptr;  // A position a row and one a column, from an origin that keeps them all exact.
  const float* keys = nullptr;
  float slope = 0;
  bool causal = false;  // Keys after the query get minus infinity.
};

template <Element T>
struct AlibiKernel {
  using Job = AlibiJob;
};

POSENC_BEGIN_KERNELS

template <Element T>
struct Kernel<AlibiKernel<T>> {
  POSENC_FLATTEN static void run(const AlibiJob& shared) noexcept {
    const AlibiJob job = shared;
    const volatile std::uint32_t minus_infinity = 0xFF80'0000;  // Out of -ffast-math's sight.
    const auto mask = std::bit_cast<float>(std::uint32_t{minus_infinity});
    for (std::int64_t index = 0; index < job.rows; ++index) {
      const Row row{job.scores + index * job.row_stride, job.keys, job.columns, job.queries[index], -job.slope, mask};
      if (job.causal) {
        add<true, Floats, 4>(row, 0);
      } else {
        add<false, Floats, 4>(row, 0);
      }
    }
  }

 private:
  struct Row {
    std::byte* scores;
    const float* keys;
    std::int64_t columns;
    float query;
    float rate;
    float mask;
  };

  template <bool causal, class V>
  POSENC_INLINE static V biased(const Row& row, V score, V key) noexcept {
    const V behind = V(row.query) - key;
    if constexpr (lanes<V> == 1) {
      return causal && behind < 0 ? row.mask : multiply_add(::fabsf(behind), row.rate, score);
    } else if constexpr (causal) {
      return xsimd::select(behind < V(0.0F), V(row.mask), multiply_add(behind, V(row.rate), score));
    } else {
      return multiply_add(xsimd::abs(behind), V(row.rate), score);
    }
  }

  // Takes blocks of `count` vectors while they fit, then single vectors, then narrower ones.
  template <bool causal, class V, int count>
  POSENC_INLINE static void add(const Row& row, std::int64_t column) noexcept {
    while (column + count * lanes<V> <= row.columns) {
      POSENC_UNROLL
      for (int i = 0; i < count; ++i, column += lanes<V>) {
        std::byte* const scores = row.scores + column * size_of<T>;
        store<T>(scores, biased<causal>(row, load<V, T>(scores), load_bytes<V>(row.keys + column)));
      }
    }
    if (column == row.columns) return;
    if constexpr (count > 1) {
      add<causal, V, 1>(row, column);
    } else if constexpr (lanes<V> > 1) {
      add<causal, Narrower<V>, 1>(row, column);
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
