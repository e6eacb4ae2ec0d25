// The kernels that posenc is timed against.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace posenc::bench {

// The least that the layer must do, 16 bytes at a time: read a token's Q, K and V, write Q and K back, and write K and
// V to a cache. It flips signs, so the data stays ordinary.
template <unsigned vectors_per_thread, unsigned q_vectors, unsigned kv_vectors>
__global__ void bare_pass(uint4* projected, uint4* keys, uint4* values, unsigned tokens) {
  constexpr unsigned sign = 0x80000000;
  constexpr unsigned per_token = q_vectors + 2 * kv_vectors;
  const unsigned first = blockIdx.x * blockDim.x * vectors_per_thread + threadIdx.x;
  uint4 loaded[vectors_per_thread]{};
  for (unsigned i = 0; i < vectors_per_thread; ++i) {
    const unsigned index = first + blockDim.x * i;
    if (index < tokens * per_token) loaded[i] = projected[index];
  }
  for (unsigned i = 0; i < vectors_per_thread; ++i) {
    const unsigned index = first + blockDim.x * i;
    if (index >= tokens * per_token) return;
    const uint4 flipped{loaded[i].x ^ sign, loaded[i].y ^ sign, loaded[i].z ^ sign, loaded[i].w ^ sign};
    const unsigned offset = index % per_token;
    if (offset < q_vectors + kv_vectors) projected[index] = flipped;
    if (offset < q_vectors) continue;
    uint4* const cache = offset < q_vectors + kv_vectors ? keys : values;
    cache[index / per_token * kv_vectors + (offset - q_vectors) % kv_vectors] = flipped;
  }
}

}  // namespace posenc::bench
