// The time that diagnose takes beside the kernel's own.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <posenc/core/float16.hpp>
#include <posenc/scaling/yarn.hpp>
#include <posenc/testing/diagnose.hpp>
#include <span>
#include <vector>

namespace posenc::bench {
namespace {

// `taken` gives the position that the kernel uses for a given one.
void diagnose_kernel(benchmark::State& state, bool is_set_up_right, std::int64_t (*taken)(std::int64_t)) {
  const std::int64_t dim = state.range(0);
  const Rope right = Rope::create({.dim = dim, .base = 1e6, .scaling = Yarn{4, 32768}}).value();
  const Rope used = is_set_up_right ? right : Rope::create({.dim = dim, .layout = {Pairing::interleaved}}).value();
  const auto kernel = [&](std::span<const std::int64_t> given, const Heads<float>& x) {
    state.PauseTiming();
    std::vector<std::int64_t> positions(given.begin(), given.end());
    for (std::int64_t& position : positions) position = taken(position);
    const Status status = used.apply(positions, x);
    state.ResumeTiming();
    return status;
  };
  while (state.KeepRunning()) {
    state.counters["faults"] = static_cast<double>(diagnose(kernel, right, {dim, 131072}).faults.size());
  }
}

std::int64_t as_given(std::int64_t position) { return position; }
std::int64_t wrapped_around(std::int64_t position) { return position % 2048; }
std::int64_t late_and_rounded(std::int64_t position) {
  return static_cast<std::int64_t>(static_cast<float>(BFloat16(static_cast<float>(position + 1))));
}

void widths(benchmark::internal::Benchmark* cases) { cases->Arg(128)->Arg(512)->Unit(benchmark::kMillisecond); }

BENCHMARK_CAPTURE(diagnose_kernel, correct, true, as_given)->Apply(widths);
BENCHMARK_CAPTURE(diagnose_kernel, five_faults, false, late_and_rounded)->Apply(widths);
BENCHMARK_CAPTURE(diagnose_kernel, unexplained, false, wrapped_around)->Apply(widths);

}  // namespace
}  // namespace posenc::bench

BENCHMARK_MAIN();
