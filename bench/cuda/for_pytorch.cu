// apply as a C function, for pytorch_bench.py. Q and K are packed, and the positions are int64.
#include <cstdint>
#include <posenc/cuda/rope.cuh>

#include "support/require.hpp"

// The Rope lasts until the program ends.
extern "C" const posenc::cuda::Rope* create(int dim, double base) {
  const posenc::Result<posenc::cuda::Rope> rope =
      posenc::cuda::Rope::create(posenc::Rope::create({.dim = dim, .base = base}).value());
  posenc::bench::require(rope);
  return new posenc::cuda::Rope(rope.value());
}

extern "C" void apply(const posenc::cuda::Rope* rope, const std::int64_t* positions, void* q, void* k,
                      cudaStream_t stream, int tokens, int q_heads, int k_heads, int dim, int element_bytes) {
  const auto apply_as = [&]<class T>(T) {
    return rope->apply(posenc::cuda::DeviceList(positions, tokens),
                       posenc::Heads(static_cast<T*>(q), {tokens, q_heads, dim}),
                       posenc::Heads(static_cast<T*>(k), {tokens, k_heads, dim}), stream);
  };
  posenc::bench::require(element_bytes == 4 ? apply_as(float()) : apply_as(__nv_bfloat16()));
}
