// InTurn as a Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/in_turn.hpp"

namespace posenc::bench {

// An iteration is a round. The counters are <first>_ns, and every other contender's time as a multiple of that.
inline void compare(benchmark::State& state, std::vector<Contender> contenders) {
  InTurn race(std::move(contenders));
  while (state.KeepRunning()) race.run_round();
  state.counters[race.contenders()[0].name + "_ns"] = race.seconds(0) * 1e9;
  for (std::size_t i = 1; i < race.contenders().size(); ++i) state.counters[race.contenders()[i].name] = race.ratio(i);
}

inline void add_comparison(const std::string& name, const std::function<void(benchmark::State&)>& body,
                           int rounds = 31) {
  benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(rounds)->Unit(benchmark::kMillisecond);
}

}  // namespace posenc::bench
