// Times Qwen3 8B's fused layer in a graph, beside a bare pass over the same bytes and a launch for each of Q, K and V.
// The arguments are token counts.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <posenc/cuda/rope.cuh>
#include <vector>

#include "baselines.cuh"
#include "support/in_turn.hpp"
#include "support/require.hpp"

namespace posenc::bench {
namespace {

constexpr int q_heads = 32;
constexpr int kv_heads = 8;
constexpr int dim = 128;
constexpr int token_stride = (q_heads + 2 * kv_heads) * dim;
constexpr int calls_per_graph = 50;  // So that the graph's own launch does not count.

void require_cuda(cudaError_t error) {
  if (error != cudaSuccess) require(Status::error("{}", cudaGetErrorString(error)));
}

void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  require_cuda(cudaMemcpyAsync(to, from, bytes, kind, cudaStreamPerThread));
  require_cuda(cudaStreamSynchronize(cudaStreamPerThread));
}

template <class T>
std::shared_ptr<T> to_device(const std::vector<T>& values) {
  void* data = nullptr;
  require_cuda(cudaMalloc(&data, values.size() * sizeof(T)));
  copy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return {static_cast<T*>(data), cudaFree};
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::int64_t blocks, unsigned threads, Arguments... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(threads);
  config.stream = cudaStreamPerThread;
  require_cuda(cudaLaunchKernelEx(&config, kernel, arguments...));
}

Contender in_graph(const std::function<void()>& call) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  require_cuda(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < calls_per_graph; ++i) call();
  require_cuda(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  require_cuda(cudaGraphInstantiate(&executable, graph, 0));
  require_cuda(cudaGraphDestroy(graph));
  return {"", [owner = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
            require_cuda(cudaGraphLaunch(owner.get(), cudaStreamPerThread));
            require_cuda(cudaStreamSynchronize(cudaStreamPerThread));
          }};
}

void measure(std::int64_t tokens) {
  const Result<cuda::Rope> rope = cuda::Rope::create(Rope::create({.dim = dim, .base = 1e6}).value());
  require(rope);

  const std::int64_t pages = (tokens + 15) / 16;
  std::vector<BFloat16> input(static_cast<std::size_t>(tokens * token_stride));
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = BFloat16(static_cast<float>(i % 101) / 50 - 1);
  std::vector<std::int64_t> counting(static_cast<std::size_t>(tokens));
  std::iota(counting.begin(), counting.end(), 0);
  const std::vector<BFloat16> empty_cache(static_cast<std::size_t>(pages * 16 * kv_heads * dim));
  const auto projected = to_device(input);
  const auto keys = to_device(empty_cache);
  const auto values = to_device(empty_cache);
  const auto weights = to_device(std::vector(dim, BFloat16(1.0F)));
  const auto numbers = to_device(counting);

  const auto heads = [&](int first, int count) {
    return Heads(projected.get() + first * dim, {tokens, count, dim, token_stride});
  };
  const RmsNorm norm{.weights = {weights.get(), ElementType::bf16, dim}};
  const cuda::DeviceList list(numbers.get(), tokens);
  const cuda::Qkv<BFloat16> qkv{.q = {.heads = heads(0, q_heads), .norm = norm},
                                .k = {.heads = heads(q_heads, kv_heads),
                                      .norm = norm,
                                      .cache = Cache{keys.get(), Format::bf16, pages, 16, kv_heads, dim}},
                                .v = {.heads = heads(q_heads + kv_heads, kv_heads),
                                      .cache = Cache{values.get(), Format::bf16, pages, 16, kv_heads, dim}},
                                .cache_slots = list};
  const auto apply = [&](const cuda::Qkv<BFloat16>& parts) {
    require(rope.value().apply(list, parts, cudaStreamPerThread));
  };
  const auto separately = [&] {
    apply({.q = qkv.q});
    apply({.k = qkv.k, .cache_slots = list});
    apply({.v = qkv.v, .cache_slots = list});
  };
  const auto pass = [&](auto kernel, int vectors_per_thread) {
    constexpr unsigned threads = 256;
    const std::int64_t blocks = (tokens * token_stride / 8 - 1) / threads / vectors_per_thread + 1;
    const auto vectors = [](const auto& memory) { return reinterpret_cast<uint4*>(memory.get()); };
    return in_graph([&] {
      launch(kernel, blocks, threads, vectors(projected), vectors(keys), vectors(values),
             static_cast<unsigned>(tokens));
    });
  };
  constexpr unsigned q_vectors = q_heads * dim / 8;
  constexpr unsigned kv_vectors = kv_heads * dim / 8;

  // The pass counts at the best of three launch shapes.
  InTurn race({in_graph([&] { apply(qkv); }), in_graph(separately), pass(bare_pass<1, q_vectors, kv_vectors>, 1),
               pass(bare_pass<2, q_vectors, kv_vectors>, 2), pass(bare_pass<4, q_vectors, kv_vectors>, 4)});
  for (int round = 0; round < 15; ++round) race.run_round();
  std::printf("%6lld  %8.2f  %6.2f  %10.2f\n", static_cast<long long>(tokens), race.seconds(0) / calls_per_graph * 1e6,
              1 / std::min({race.ratio(2), race.ratio(3), race.ratio(4)}), 1 / race.ratio(1));
}

}  // namespace
}  // namespace posenc::bench

int main(int count, char** arguments) {
  using namespace posenc;
  std::puts("tokens  fused us  / pass  / separate");
  for (int i = 1; i < count; ++i) {
    const std::int64_t tokens = std::atoll(arguments[i]);
    if (tokens < 1 || tokens > 1 << 20)
      bench::require(Status::error("{} is not a count of tokens from 1 to 2^20", arguments[i]));
    bench::measure(tokens);
  }
}
