// Writes or adds sin0 cos0 sin1 cos1 ..., from separate rows of sines and cosines.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

struct InterleaveJob {
  const float* sin = nullptr;
  const float* cos = nullptr;
  std::byte* destination = nullptr;
  std::int64_t pairs = 0;
  bool add = false;
};

template <Element T>
struct InterleaveKernel {
  using Job = InterleaveJob;
};

}  // namespace posenc::detail
