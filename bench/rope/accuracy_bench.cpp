// Not a time: the greatest error of posenc and of ggml over the last 512 positions below a length.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <numeric>

#include "call.hpp"
#include "support/reference.hpp"

namespace posenc::bench {
namespace {

void error_below(benchmark::State& state) {
  const std::vector<float> before = testing::random_floats(65536, 1);
  std::vector<float> data = before;
  Workload work{.shape = {.tokens = 512, .q_heads = 0, .k_heads = 1}, .data = data.data()};
  work.positions.resize(512);
  std::iota(work.positions.begin(), work.positions.end(), state.range(0) - 512);
  const testing::Reference reference{testing::trained_frequencies(128, base)};

  const auto error_of = [&](const std::function<void()>& rotate) {
    std::copy(before.begin(), before.end(), data.begin());
    rotate();
    double worst = 0;
    for (std::size_t token = 0; token < 512; ++token) {
      const auto head = [token](const std::vector<float>& all) {
        return testing::Exact(&all[128 * token], &all[128 * token] + 128);
      };
      worst = std::max(worst, testing::max_error(head(data), reference.rotate(head(before), work.positions[token])));
    }
    return worst;
  };
  while (state.KeepRunning()) {
    state.counters["posenc"] = error_of([call = std::make_shared<Call<float>>(work)] { call->apply(); });
    if (const std::function<void()> ggml = ggml_rope(work)) state.counters["ggml"] = error_of(ggml);
  }
}

BENCHMARK(error_below)->Arg(1 << 12)->Arg(1 << 17)->Arg(1 << 21)->Arg(std::int64_t{1} << 31)->Iterations(1);

}  // namespace
}  // namespace posenc::bench

BENCHMARK_MAIN();
