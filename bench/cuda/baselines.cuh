// The kernels that posenc is timed against.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace posenc::bench {

// The least that any in-place kernel must do: one read and one write, 16 bytes at a time. It flips signs, so the data
// stays ordinary in every element type.
template <int vectors_per_thread>
__global__ void in_place_pass(uint4* data, std::int64_t vectors) {
  constexpr unsigned sign = 0x80000000;
  const std::int64_t first = std::int64_t{blockIdx.x} * blockDim.x * vectors_per_thread + threadIdx.x;
  uint4 loaded[vectors_per_thread]{};
  for (int i = 0; i < vectors_per_thread; ++i) {
    const std::int64_t index = first + std::int64_t{blockDim.x} * i;
    if (index < vectors) loaded[i] = data[index];
  }
  for (int i = 0; i < vectors_per_thread; ++i) {
    const std::int64_t index = first + std::int64_t{blockDim.x} * i;
    const uint4 v = loaded[i];
    if (index < vectors) data[index] = {v.x ^ sign, v.y ^ sign, v.z ^ sign, v.w ^ sign};
  }
}

// RoPE as engines usually write it. A block is a token, a thread takes a pair at a time, and the table holds
// (cos, sin) for each position and pair. The shape is a constant, so that no division is paid for.
template <class T, int heads, int dim, bool interleaved>
__global__ void table_rope(T* data, const std::int64_t* positions, const float2* __restrict__ table) {
  constexpr unsigned pairs = dim / 2;
  const float2* const row = table + positions[blockIdx.x] * pairs;
  T* const token = data + std::int64_t{blockIdx.x} * heads * dim;
  for (unsigned i = threadIdx.x; i < heads * pairs; i += blockDim.x) {
    const unsigned pair = i % pairs;
    T* const first = token + i / pairs * dim + (interleaved ? 2 * pair : pair);
    T* const second = first + (interleaved ? 1 : pairs);
    const float2 angle = row[pair];
    const auto x = static_cast<float>(*first);
    const auto y = static_cast<float>(*second);
    *first = static_cast<T>(x * angle.x - y * angle.y);
    *second = static_cast<T>(y * angle.x + x * angle.y);
  }
}

}  // namespace posenc::bench
