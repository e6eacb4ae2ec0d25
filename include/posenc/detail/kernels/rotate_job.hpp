// Rotates heads by rows of angles.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"
#include "posenc/core/layout.hpp"

namespace posenc::detail {

// In bytes.
struct Strides {
  std::int64_t token = 0;
  std::int64_t head = 0;
};

struct RotateJob {
  const std::byte* source = nullptr;  // The first rotated channel of the first head.
  std::byte* destination = nullptr;   // The same as `source`, or apart from it.
  Strides source_strides{};
  Strides destination_strides{};
  std::int64_t tokens = 1;
  std::int64_t heads = 1;
  std::int64_t pairs = 0;
  Pairing pairing = Pairing::half;
  const float* cos = nullptr;
  const float* sin = nullptr;
  std::int64_t angle_stride = 0;  // Floats from one token's angles to the next's.
};

template <Element In, Element Out>
struct RotateKernel {
  using Job = RotateJob;
};

}  // namespace posenc::detail
