#pragma once

#include <cuda_fp16.h>

#include <cstdint>

enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_saturation_t { __NV_SATFINITE };

__half2_raw __nv_cvt_fp8x2_to_halfraw2(std::uint16_t codes, __nv_fp8_interpretation_t kind);
std::uint16_t __nv_cvt_float2_to_fp8x2(float2 two, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind);
