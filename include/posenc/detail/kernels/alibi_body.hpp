// The code of AlibiKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/alibi_job.hpp"
#include "posenc/detail/kernels/body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element T>
struct Body<AlibiKernel<T>> {
  POSENC_FLATTEN static void run(const AlibiJob& shared) noexcept {
    const AlibiJob job = shared;
    const volatile std::uint32_t minus_infinity = 0xFF80'0000;  // Out of -ffast-math's sight.
    const auto mask = detail::bit_cast<float>(std::uint32_t{minus_infinity});
    for (std::int64_t index = 0; index < job.rows; ++index) {
      const Row row{job.scores + index * job.row_stride,   job.keys,   job.columns,
                    job.query + static_cast<float>(index), -job.slope, mask};
      if (job.causal) {
        add<true, Floats>(row, job.consecutive ? add_ramp<true>(row) : 0);
      } else {
        add<false, Floats>(row, job.consecutive ? add_ramp<false>(row) : 0);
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

  // `behind` is query - key.
  template <bool causal, class V>
  POSENC_INLINE static V biased(const Row& row, V score, V behind) noexcept {
    if constexpr (lanes<V> == 1) {
      return causal && behind < 0 ? row.mask : multiply_add(behind < 0 ? -behind : behind, row.rate, score);
    } else if constexpr (causal) {
      return xsimd::select(behind < V(0.0F), V(row.mask), multiply_add(behind, V(row.rate), score));
    } else {
      return multiply_add(xsimd::abs(behind), V(row.rate), score);
    }
  }

  // Counts the distances down in registers, for as many whole blocks as there are. Returns the columns done.
  template <bool causal>
  POSENC_INLINE static std::int64_t add_ramp(const Row& row) noexcept {
    constexpr std::int64_t block = 4 * lanes<Floats>;
    Floats behind[4];
    POSENC_UNROLL
    for (int i = 0; i < 4; ++i) behind[i] = Floats(row.query) - load_bytes<Floats>(row.keys + i * lanes<Floats>);
    std::int64_t column = 0;
    for (; column + block <= row.columns; column += block) {
      POSENC_UNROLL
      for (int i = 0; i < 4; ++i) {
        std::byte* const scores = row.scores + (column + i * lanes<Floats>)*size_of<T>;
        store<T>(scores, biased<causal>(row, load<Floats, T>(scores), behind[i]));
        behind[i] -= Floats(static_cast<float>(block));
      }
    }
    return column;
  }

  template <bool causal, class V>
  POSENC_INLINE static void add(const Row& row, std::int64_t column) noexcept {
    for (; column + lanes<V> <= row.columns; column += lanes<V>) {
      std::byte* const scores = row.scores + column * size_of<T>;
      store<T>(scores, biased<causal>(row, load<V, T>(scores), V(row.query) - load_bytes<V>(row.keys + column)));
    }
    if constexpr (lanes<V> > 1) {
      if (column < row.columns) add<causal, Narrower<V>>(row, column);
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
