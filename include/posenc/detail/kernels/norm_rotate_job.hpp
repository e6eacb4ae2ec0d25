// An RMS norm, a rotation and a factor on one token's heads, with no pass through a tile. Any of them may be left out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"
#include "posenc/core/layout.hpp"

namespace posenc::detail {

// The rotated channels and the others must each be a multiple of this: two of the widest vectors.
inline constexpr std::int64_t norm_rotate_step = 32;

struct NormRotateJob {
  const std::byte* source = nullptr;
  std::byte* destination = nullptr;  // The same as `source`, or apart from it.
  std::int64_t source_stride = 0;    // Bytes from head to head.
  std::int64_t destination_stride = 0;
  std::int64_t heads = 0;
  std::int64_t dim = 0;
  std::int64_t pairs = 0;
  Layout layout{};
  bool normalises = false;
  float epsilon = 0;
  float weight_offset = 0;
  float gain = 1;
  const std::byte* weights = nullptr;  // `dim` floats; or null, which leaves out their factor.
  const float* cos = nullptr;
  const float* sin = nullptr;
  float* scratch = nullptr;      // 2 * dim floats.
  std::int64_t next_source = 0;  // Bytes from each head to one that a later job reads, which is prefetched.
};

template <Element In, Element Out>
struct NormRotateKernel {
  using Job = NormRotateJob;
};

}  // namespace posenc::detail
