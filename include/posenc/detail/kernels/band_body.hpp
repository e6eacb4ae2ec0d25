// The code of BandKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/band_job.hpp"
#include "posenc/detail/kernels/body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element T>
struct Body<BandKernel<T>> {
  POSENC_FLATTEN static void run(const BandJob& shared) noexcept {
    const BandJob job = shared;  // Stores of bytes could change the original, for all that the compiler knows.
    for (std::int64_t row = 0; row < job.rows; ++row) {
      std::byte* const scores = job.scores + row * job.row_stride;
      if (job.offsets == nullptr) [[likely]] {
        add_band(scores, job.columns, job.values, job.last, job.start - row);
      } else {
        add_gathered(scores, job, job.start - row);
      }
    }
  }

 private:
  static constexpr std::int64_t block = 4 * lanes<Floats>;
  static_assert(block <= band_margin);

  POSENC_INLINE static std::int64_t clamped(std::int64_t index, std::int64_t least, std::int64_t most) noexcept {
    index = index < least ? least : index;
    return index > most ? most : index;
  }

  // The band is out of step with the cache lines, and expensive to read, so outside it the bias stays in registers.
  // This is one loop because a loop for each part of the row measured a quarter slower.
  POSENC_INLINE static void add_band(std::byte* scores, std::int64_t columns, const float* band, std::int64_t last,
                                     std::int64_t index) noexcept {
    Floats bias[4];
    POSENC_UNROLL
    for (Floats& vector : bias) vector = Floats(band[index < 0 ? 0 : last]);
    for (; columns >= block; columns -= block, index += block) {
      if (index > -block && index < last + block) {
        POSENC_UNROLL
        for (int i = 0; i < 4; ++i)
          bias[i] = load_bytes<Floats>(band + (index < last ? index : last) + i * lanes<Floats>);
      }
      POSENC_UNROLL
      for (int i = 0; i < 4; ++i, scores += lanes<Floats> * size_of<T>) {
        store<T>(scores, load<Floats, T>(scores) + bias[i]);
      }
    }
    if (columns > 0) add_values<Floats>(scores, columns, band + clamped(index, -block, last));
  }

  POSENC_INLINE static void add_gathered(std::byte* scores, const BandJob& job, std::int64_t start) noexcept {
    constexpr std::int64_t chunk = 256;
    alignas(64) float bias[chunk];
    for (std::int64_t first = 0; first < job.columns; first += chunk) {
      const std::int64_t count = job.columns - first < chunk ? job.columns - first : chunk;
      for (std::int64_t i = 0; i < count; ++i)
        bias[i] = job.values[clamped(start + job.offsets[first + i], 0, job.last)];
      add_values<Floats>(scores + first * size_of<T>, count, bias);
    }
  }

  template <class V>
  POSENC_INLINE static void add_values(std::byte* scores, std::int64_t count, const float* values) noexcept {
    for (; count >= lanes<V>; count -= lanes<V>, values += lanes<V>, scores += lanes<V> * size_of<T>) {
      store<T>(scores, load<V, T>(scores) + load_bytes<V>(values));
    }
    if constexpr (lanes<V> > 1) add_values<Narrower<V>>(scores, count, values);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
