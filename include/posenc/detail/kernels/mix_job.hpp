// A weighted sum of rows of a float matrix. Both of Shaw's terms are one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

// sums[c] += weights[j] * matrix[clamp(start + offsets[j], 0, last)][c], for one j after another, so that the sum can
// stop and resume anywhere.
struct MixJob {
  const std::byte* weights = nullptr;
  std::int64_t count = 0;
  const std::int64_t* offsets = nullptr;  // If null, they are 0, 1, 2, ...
  std::int64_t start = 0;
  const float* matrix = nullptr;
  std::int64_t last = 0;
  std::int64_t row_stride = 0;  // In floats.
  float* sums = nullptr;
  std::int64_t width = 0;  // A multiple of row_alignment.
};

template <Element Weight>
struct MixKernel {
  using Job = MixJob;
};

}  // namespace posenc::detail
