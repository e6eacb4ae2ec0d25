// One batch with a short and a long request under dynamic NTK, whose frequencies depend on each request's length.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <posenc/cuda/table.cuh>
#include <posenc/scaling/dynamic_ntk.hpp>

#include "support.cuh"

int main() {
  require(posenc::cuda::ErrorFlag::create());  // Says why, if there is no GPU.
  constexpr std::int64_t dim = 64;
  constexpr std::int64_t n = 2;
  const posenc::Rope rope =
      posenc::Rope::create({.dim = dim, .base = 10000, .scaling = posenc::DynamicNtk{2, 4096}}).value();
  const std::int64_t lengths[n] = {100, 8192};
  float* const rows = filled_array(n * dim, 0.0F);
  float* const queries = filled_array(n * dim, 1.0F);
  const posenc::cuda::Qkv<float> qkv{.q = {.heads = posenc::Heads(queries, {.tokens = n, .heads = 1, .dim = dim})}};
  const cudaStream_t stream = cudaStreamPerThread;

  // Once a step, the host writes each request's row. Here it is managed memory; an engine would copy it.
  for (std::int64_t request = 0; request < n; ++request) {
    const std::int64_t length = lengths[request];
    require(posenc::export_table(rope.for_length(length).value(), posenc::Range{length - 1, 1},
                                 posenc::CosSinTable<float>::concatenated(rows + request * dim, 1, dim)));
  }
  // In each layer:
  require(posenc::cuda::rotate(posenc::CosSinTable<float>::concatenated(rows, n, dim), rope.layout(), qkv, stream));
  require(cudaStreamSynchronize(stream));

  // At twice the trained length, the base grows by (2 * 2 - 1) ^ (dim / (dim - 2)). Every pair was (1, 1).
  const double bases[n] = {10000, 10000 * std::pow(3.0, 64.0 / 62)};
  for (std::int64_t request = 0; request < n; ++request) {
    for (std::int64_t pair = 0; pair < dim / 2; ++pair) {
      const double angle =
          static_cast<double>(lengths[request] - 1) * std::pow(bases[request], static_cast<double>(-2 * pair) / dim);
      require(std::abs(queries[request * dim + pair] - (std::cos(angle) - std::sin(angle))) < 1e-6, "a pair is wrong");
    }
  }
  std::puts("each request was rotated at its own length, in one launch");
}
