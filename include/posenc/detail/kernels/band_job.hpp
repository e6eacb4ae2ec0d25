// Adds a bias that depends on the distance alone, and varies only in a band of distances.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

// How often the first value is repeated before the band, and the last after it: a block of the widest vectors.
inline constexpr std::int64_t band_margin = 64;

// scores[row][column] += values[clamp(start + offsets[column] - row, 0, last)].
struct BandJob {
  std::byte* scores = nullptr;
  std::int64_t row_stride = 0;  // In bytes.
  std::int64_t rows = 1;
  std::int64_t columns = 0;
  const std::int64_t* offsets = nullptr;  // If null, they are 0, 1, 2, ...
  std::int64_t start = 0;
  const float* values = nullptr;
  std::int64_t last = 0;
};

template <Element T>
struct BandKernel {
  using Job = BandJob;
};

}  // namespace posenc::detail
