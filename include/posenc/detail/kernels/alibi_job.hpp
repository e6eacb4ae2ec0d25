// score -= slope * |key - query|, for one head.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

struct AlibiJob {
  std::byte* scores = nullptr;
  std::int64_t row_stride = 0;  // In bytes.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  float query = 0;              // The first row's position; those below count up by one.
  const float* keys = nullptr;  // A position a column, from an origin that keeps them and the queries exact.
  bool consecutive = false;     // The keys are 0, 1, 2, ..., and at least 64 can be read.
  float slope = 0;
  bool causal = false;  // Keys after the query get minus infinity.
};

template <Element T>
struct AlibiKernel {
  using Job = AlibiJob;
};

}  // namespace posenc::detail
