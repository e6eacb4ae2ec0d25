// Runs of values in memory, and their conversion to floats and back.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "posenc/core/detail/phase.hpp"
#include "posenc/core/format.hpp"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"

namespace posenc::detail::gpu {

// The bytes of one access, in registers.
template <int bytes>
struct Vector {
  std::uint32_t words[bytes < 4 ? 1 : bytes / 4];
};

template <int bytes>
using Scalar = std::conditional_t<bytes == 1, std::uint8_t, std::conditional_t<bytes == 2, std::uint16_t, unsigned>>;

template <int bytes, bool read_only = false>
POSENC_DEVICE Vector<bytes> load_vector(const std::byte* address) noexcept {
  using Bits = std::conditional_t<bytes == 16, uint4, std::conditional_t<bytes == 8, uint2, Scalar<bytes>>>;
  const Bits bits = read_only ? load_read_only<Bits>(address) : load<Bits>(address);
  if constexpr (bytes == 16) {
    return {{bits.x, bits.y, bits.z, bits.w}};
  } else if constexpr (bytes == 8) {
    return {{bits.x, bits.y}};
  } else {
    return {{bits}};
  }
}

template <int bytes>
POSENC_DEVICE void store_vector(std::byte* address, const Vector<bytes>& vector) noexcept {
  if constexpr (bytes == 16) {
    store(address, uint4{vector.words[0], vector.words[1], vector.words[2], vector.words[3]});
  } else if constexpr (bytes == 8) {
    store(address, uint2{vector.words[0], vector.words[1]});
  } else {
    store(address, static_cast<Scalar<bytes>>(vector.words[0]));
  }
}

template <Format format>
inline constexpr __nv_fp8_interpretation_t fp8_kind = format == Format::f8_e4m3 ? __NV_E4M3 : __NV_E5M2;

// Two neighbouring values of a 16-bit or 8-bit format, since the GPU converts two at a time.
template <Format format>
POSENC_HOST_DEVICE float2 widen_two(std::uint32_t bits) noexcept {
  const auto low = static_cast<std::uint16_t>(bits);
  const auto high = static_cast<std::uint16_t>(bits >> 16);
  if constexpr (format == Format::f16) {
    return {__half2float(__ushort_as_half(low)), __half2float(__ushort_as_half(high))};
  } else if constexpr (format == Format::bf16) {
    return {__bfloat162float(__ushort_as_bfloat16(low)), __bfloat162float(__ushort_as_bfloat16(high))};
  } else {
    const __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(low, fp8_kind<format>);
    return {__half2float(__ushort_as_half(halves.x)), __half2float(__ushort_as_half(halves.y))};
  }
}

template <Format format>
POSENC_HOST_DEVICE std::uint32_t narrow_two(float2 values) noexcept {
  if constexpr (value_bytes<format> == 1) {
    return __nv_cvt_float2_to_fp8x2(values, __NV_SATFINITE, fp8_kind<format>);
  } else {
    std::uint32_t bits;
    if constexpr (format == Format::f16) {
      const __half2 two = __float22half2_rn(values);
      std::memcpy(&bits, &two, sizeof bits);
    } else {
      const __nv_bfloat162 two = __float22bfloat162_rn(values);
      std::memcpy(&bits, &two, sizeof bits);
    }
    return bits;
  }
}

// Only fp8 has a scale.
template <Format format, int width>
POSENC_DEVICE void decode(const Vector<width * value_bytes<format>>& vector, float scale, float* values) noexcept {
  constexpr int bytes = value_bytes<format>;
  POSENC_DEVICE_UNROLL
  for (int i = 0; i < width; ++i) {
    if constexpr (format == Format::f32) {
      values[i] = Math::from_bits(vector.words[i]);
    } else {
      const int first_byte = i / 2 * 2 * bytes;
      const float2 two = widen_two<format>(vector.words[first_byte / 4] >> (first_byte % 4 * 8));
      const float value = i % 2 == 0 ? two.x : two.y;
      values[i] = bytes == 1 ? Math::multiply(value, scale) : value;
    }
  }
}

template <Format format, int width>
POSENC_DEVICE Vector<width * value_bytes<format>> encode(const float* values, float scale) noexcept {
  constexpr int bytes = value_bytes<format>;
  Vector<width * bytes> vector{};
  if constexpr (format == Format::f32) {
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < width; ++i) vector.words[i] = Math::bits_of(values[i]);
  } else {
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < width; i += 2) {
      float2 two{values[i], values[width == 1 ? i : i + 1]};
      if constexpr (bytes == 1) two = {Math::divide(two.x, scale), Math::divide(two.y, scale)};
      vector.words[i * bytes / 4] |= narrow_two<format>(two) << (i * bytes % 4 * 8);
    }
  }
  return vector;
}

}  // namespace posenc::detail::gpu
