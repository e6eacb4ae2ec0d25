// The LongRoPE search's own time, with a loss that costs nothing. It should grow in proportion to the candidates.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <posenc/scaling/long_rope_search.hpp>

namespace posenc::bench {
namespace {

void long_rope_search(benchmark::State& state) {
  LongRopeSearchOptions options{.dim = 4096, .trained_length = 4096, .length = 32768, .rounds = 1};
  options.population = options.survivors = options.mutants = options.crossovers = state.range(0);
  const auto loss = [](const LongRope& candidate) { return candidate.long_factors[1000]; };
  while (state.KeepRunning()) {
    state.counters["evaluations"] = static_cast<double>(search_long_rope(options, loss).value().evaluations);
  }
}

BENCHMARK(long_rope_search)->Arg(400)->Arg(4096)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace posenc::bench

BENCHMARK_MAIN();
