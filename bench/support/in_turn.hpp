// Times several ways to do one job in turn, so that a noisy machine disturbs them alike.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace posenc::bench {

struct Contender {
  std::string name;
  std::function<void()> run;
};

class InTurn {
 public:
  // The first contender is the yardstick.
  explicit InTurn(std::vector<Contender> contenders)
      : contenders_(std::move(contenders)), seconds_(contenders_.size()) {
    constexpr double slice = 200e-6;  // Long beside the clock's step, short beside the scheduler's.
    for (const Contender& contender : contenders_) {
      std::int64_t calls = 1;
      while (time(contender, calls) * static_cast<double>(calls) < slice) calls *= 2;
      calls_.push_back(calls);
    }
  }

  void run_round() {
    for (std::size_t i = 0; i < contenders_.size(); ++i) seconds_[i].push_back(time(contenders_[i], calls_[i]));
  }

  [[nodiscard]] const std::vector<Contender>& contenders() const { return contenders_; }

  // The median time of one call.
  [[nodiscard]] double seconds(std::size_t contender) const { return median(seconds_[contender]); }

  // The median, over the rounds, of the contender's time over the yardstick's.
  [[nodiscard]] double ratio(std::size_t contender) const {
    std::vector<double> ratios = seconds_[contender];
    for (std::size_t round = 0; round < ratios.size(); ++round) ratios[round] /= seconds_[0][round];
    return median(std::move(ratios));
  }

 private:
  static double time(const Contender& contender, std::int64_t calls) {
    contender.run();  // Brings its own data into cache, whoever ran before.
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t call = 0; call < calls; ++call) contender.run();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / static_cast<double>(calls);
  }

  static double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
  }

  std::vector<Contender> contenders_;
  std::vector<std::int64_t> calls_;
  std::vector<std::vector<double>> seconds_;
};

}  // namespace posenc::bench
