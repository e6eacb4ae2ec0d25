#pragma once

#include <cuda_runtime.h>

#include <cstdint>

struct __half {
  std::uint16_t bits;
};

inline __half __ushort_as_half(std::uint16_t bits) { return {bits}; }
