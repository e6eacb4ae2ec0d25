// The two halves of any norm, on rows of floats. The commonest norm has a kernel of its own: see norm_rotate_job.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

struct Moments {
  float mean = 0;
  float variance = 0;  // The mean square of the values less `mean`.
};

struct MomentsJob {
  const std::byte* values = nullptr;
  std::int64_t stride = 0;  // Bytes from row to row.
  std::int64_t rows = 1;
  std::int64_t channels = 0;
  bool centres = false;  // Without this, every mean is 0.
  Moments* results = nullptr;
};

// In place, value = (value - mean) * gain / sqrt(variance + epsilon) * (weight_offset + weight) + bias. Whatever is
// null is left out.
struct AffineJob {
  std::byte* values = nullptr;
  std::int64_t stride = 0;
  std::int64_t rows = 1;
  std::int64_t channels = 0;
  float gain = 1;
  const Moments* moments = nullptr;  // One for each row.
  float epsilon = 0;
  float weight_offset = 0;
  const std::byte* weights = nullptr;  // Floats, as the bias is.
  const std::byte* bias = nullptr;
  std::int64_t weight_stride = 0;  // Bytes from row to row, for both.
  bool divides = false;            // By the weights, to undo them.
};

// These take floats alone. They are templates so that they cost no time to compile until they are used.
template <Element T>
struct MomentsKernel {
  using Job = MomentsJob;
};

template <Element T>
struct AffineKernel {
  using Job = AffineJob;
};

}  // namespace posenc::detail
