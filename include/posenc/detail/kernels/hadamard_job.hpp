// Multiplies runs of floats by the orthonormal Hadamard matrix of Sylvester's kind, which is its own inverse.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

struct HadamardJob {
  std::byte* values = nullptr;
  std::int64_t count = 0;  // A multiple of `width`.
  std::int64_t width = 0;  // Of a run: a power of two from 32 on.
};

// It takes floats alone, as MomentsKernel does.
template <Element T>
struct HadamardKernel {
  using Job = HadamardJob;
};

}  // namespace posenc::detail
