#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <posenc/core/float16.hpp>

struct __nv_bfloat16 {
  std::uint16_t bits;
};

inline __nv_bfloat16 __float2bfloat16(float value) { return {posenc::BFloat16(value).bits()}; }
inline float __bfloat162float(__nv_bfloat16 value) {
  return static_cast<float>(posenc::BFloat16::from_bits(value.bits));
}
