// Turns rows into floats, with an RMS norm or only a gain.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

// result[c] = source[c] * (gain / sqrt(mean(source^2) + epsilon)) * (weight_offset + weights[c]).
struct NormJob {
  const std::byte* source = nullptr;
  std::int64_t source_stride = 0;  // Bytes from row to row.
  float* results = nullptr;        // rows * channels without gaps, apart from the source.
  std::int64_t rows = 1;           // At most max_tile_rows.
  std::int64_t channels = 0;
  float gain = 1;
  bool normalises = false;  // Without this, only the gain is applied.
  float epsilon = 0;
  float weight_offset = 0;
  const std::byte* weights = nullptr;  // Floats; or null, which leaves out their factor.
  std::int64_t next_source = 0;        // Bytes from each row to one that a later job reads, which is prefetched.
};

template <Element In>
struct NormKernel {
  using Job = NormJob;
};

}  // namespace posenc::detail
