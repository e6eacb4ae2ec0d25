#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <posenc/core/float16.hpp>

struct __half {
  std::uint16_t bits;
};
struct __half2 {
  std::uint16_t x, y;
};
using __half2_raw = __half2;

inline __half __ushort_as_half(std::uint16_t bits) { return {bits}; }
inline float __half2float(__half value) { return static_cast<float>(posenc::Float16::from_bits(value.bits)); }
inline __half2 __float22half2_rn(float2 two) { return {posenc::Float16(two.x).bits(), posenc::Float16(two.y).bits()}; }
