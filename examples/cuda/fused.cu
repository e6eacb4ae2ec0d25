// An engine's own kernel, which adds the bias of the Q projection, rotates, and applies the softmax scale in one pass.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <posenc/cuda/rope.cuh>

#include "support.cuh"

// A block is a token, and a thread is a pair.
__global__ void bias_rope_scale(posenc::cuda::RopeView rope, const std::int64_t* positions, float* q, const float* bias,
                                int heads, int dim, float scale) {
  const int pair = static_cast<int>(threadIdx.x);
  const float2 angle = rope.cos_sin(positions[blockIdx.x], pair);  // Once for all heads.
  const int2 channel = rope.channels(pair, dim);
  float* const token = q + std::int64_t{blockIdx.x} * heads * dim;
  for (int head = 0; head < heads; ++head) {
    const int x = head * dim + channel.x;
    const int y = head * dim + channel.y;
    const float2 rotated = rope.rotate(angle, {token[x] + bias[x], token[y] + bias[y]});
    token[x] = rotated.x * scale;
    token[y] = rotated.y * scale;
  }
}

int main() {
  constexpr int tokens = 3;
  constexpr int heads = 4;
  constexpr int dim = 64;
  const posenc::Rope rope = posenc::Rope::create({.dim = dim, .base = 1e6}).value();
  const posenc::Result<posenc::cuda::Rope> gpu = posenc::cuda::Rope::create(rope);
  require(gpu);

  float* const q = filled_array(tokens * heads * dim, 0.75F);
  const float* const bias = filled_array(heads * dim, 0.25F);
  std::int64_t* const positions = filled_array<std::int64_t>(tokens, 7);
  positions[tokens - 1] = 1'000'000;

  cudaLaunchConfig_t config{};
  config.gridDim = dim3(tokens);
  config.blockDim = dim3(dim / 2);
  require(cudaLaunchKernelEx(&config, bias_rope_scale, gpu.value().view(), positions, q, bias, heads, dim, 0.125F));
  require(cudaStreamSynchronize(config.stream));

  // Every pair was (1, 1) after the bias.
  for (int pair = 0; pair < dim / 2; ++pair) {
    const double angle = 1e6 * std::pow(1e6, -2.0 * pair / dim);
    const float* const last_head = q + (tokens * heads - 1) * dim;
    require(std::abs(last_head[pair] / 0.125 - (std::cos(angle) - std::sin(angle))) < 1e-6 &&
                std::abs(last_head[dim / 2 + pair] / 0.125 - (std::cos(angle) + std::sin(angle))) < 1e-6,
            "a pair is wrong");
  }
  std::puts("position 1,000,000 is within 1e-6, with no table");
}
