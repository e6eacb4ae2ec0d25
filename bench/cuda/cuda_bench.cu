// Times apply on Llama 3 8B's Q and K, beside an in-place pass over the same bytes and a table-lookup kernel.
// The arguments are token counts.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <posenc/cuda/rope.cuh>
#include <type_traits>
#include <vector>

#include "baselines.cuh"
#include "support/in_turn.hpp"
#include "support/require.hpp"

namespace posenc::bench {
namespace {

constexpr int q_heads = 32;
constexpr int heads = q_heads + 8;
constexpr int dim = 128;
constexpr double base = 500000;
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

std::vector<float2> make_table(std::int64_t length) {
  std::vector<float2> table;
  for (std::int64_t position = 0; position < length; ++position) {
    for (int pair = 0; pair < dim / 2; ++pair) {
      const double angle = static_cast<double>(position) * std::pow(base, -2.0 * pair / dim);
      table.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
    }
  }
  return table;
}

// Both must do the same job, or their times say nothing.
template <class T>
void require_same(T* data, const std::vector<T>& input, const std::function<void()>& one,
                  const std::function<void()>& other) {
  const auto result_of = [&](const std::function<void()>& call) {
    std::vector<T> result(input.size());
    copy(data, input.data(), input.size() * sizeof(T), cudaMemcpyHostToDevice);
    call();
    copy(result.data(), data, input.size() * sizeof(T), cudaMemcpyDeviceToHost);
    return result;
  };
  const auto are_close = [](T a, T b) {
    return std::abs(static_cast<float>(a) - static_cast<float>(b)) <= (sizeof(T) == 4 ? 1e-6F : 0x1p-7F);
  };
  if (!std::ranges::equal(result_of(one), result_of(other), are_close)) {
    require(Status::error("posenc and the table-lookup kernel disagree"));
  }
}

template <class T, Pairing pairing>
void measure(std::int64_t tokens) {
  const Result<cuda::Rope> rope =
      cuda::Rope::create(Rope::create({.dim = dim, .base = base, .layout = {pairing}}).value());
  require(rope);

  std::vector<T> input(static_cast<std::size_t>(tokens * heads * dim));
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<T>(static_cast<float>(i % 101) / 50 - 1);
  std::vector<std::int64_t> counting(static_cast<std::size_t>(tokens));
  std::iota(counting.begin(), counting.end(), 1);
  const std::shared_ptr<T> data = to_device(input);
  const std::shared_ptr<std::int64_t> positions = to_device(counting);
  const std::shared_ptr<float2> table = to_device(make_table(tokens + 1));

  const Heads q(data.get(), {tokens, q_heads, dim, heads * dim});
  const Heads k(data.get() + q_heads * dim, {tokens, heads - q_heads, dim, heads * dim});
  const auto ours = [&] {
    require(rope.value().apply(cuda::DeviceList(positions.get(), tokens), q, k, cudaStreamPerThread));
  };
  const auto pass = [&](auto kernel, int vectors_per_thread) {
    constexpr unsigned threads = 256;
    const auto vectors = static_cast<std::int64_t>(input.size() * sizeof(T) / 16);
    const std::int64_t blocks = (vectors - 1) / threads / vectors_per_thread + 1;
    return in_graph([&] { launch(kernel, blocks, threads, reinterpret_cast<uint4*>(data.get()), vectors); });
  };
  const auto look_up = [&](unsigned threads) {
    return [&, threads] {
      launch(table_rope < T, heads, dim, pairing == Pairing::interleaved >, tokens, threads, data.get(),
             positions.get(), table.get());
    };
  };
  require_same(data.get(), input, ours, look_up(512));

  // Each baseline counts at the best of three launch shapes.
  InTurn race({in_graph(ours), pass(in_place_pass<1>, 1), pass(in_place_pass<2>, 2), pass(in_place_pass<4>, 4),
               in_graph(look_up(256)), in_graph(look_up(512)), in_graph(look_up(1024))});
  for (int round = 0; round < 15; ++round) race.run_round();
  const auto over_best = [&](std::size_t first) {
    return 1 / std::min({race.ratio(first), race.ratio(first + 1), race.ratio(first + 2)});
  };
  std::printf("%6lld  %-4s  %-11s  %9.2f  %6.2f  %7.2f\n", static_cast<long long>(tokens),
              std::is_same_v<T, float> ? "f32" : "bf16", pairing == Pairing::half ? "half" : "interleaved",
              race.seconds(0) / calls_per_graph * 1e6, over_best(1), over_best(4));
}

}  // namespace
}  // namespace posenc::bench

int main(int count, char** arguments) {
  using namespace posenc;
  std::puts("tokens  type  pairing      posenc us  / pass  / table");
  for (int i = 1; i < count; ++i) {
    const std::int64_t tokens = std::atoll(arguments[i]);
    if (tokens < 1) bench::require(Status::error("{} is not a count of tokens", arguments[i]));
    bench::measure<float, Pairing::half>(tokens);
    bench::measure<float, Pairing::interleaved>(tokens);
    bench::measure<__nv_bfloat16, Pairing::half>(tokens);
    bench::measure<__nv_bfloat16, Pairing::interleaved>(tokens);
  }
}
