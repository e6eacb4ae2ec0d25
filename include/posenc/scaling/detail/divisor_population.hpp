// The evolutionary part of the LongRoPE search. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"

namespace posenc::detail {

// SplitMix64. The distributions of <random> differ between standard libraries, and a seed should mean one search.
class SearchRandom {
 public:
  explicit SearchRandom(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D0'49BB'1331'11EB;
    return bits ^ (bits >> 31);
  }

  // In [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  std::size_t below(std::size_t count) { return static_cast<std::size_t>(next() % count); }

 private:
  std::uint64_t state_;
};

// Non-decreasing lists of divisors from 1 to a ceiling, best first.
class DivisorPopulation {
 public:
  using Candidate = std::vector<double>;

  DivisorPopulation(std::vector<Candidate> founders, double ceiling, std::uint64_t seed)
      : founders_(std::move(founders)), ceiling_(ceiling), random_(seed) {
    choose_parents(0);
  }

  [[nodiscard]] const std::vector<Candidate>& founders() const { return founders_; }

  [[nodiscard]] bool contains(const Candidate& divisors) const {
    return std::any_of(members_.begin(), members_.end(), [&](const Member& own) { return own.divisors == divisors; });
  }

  // A loss that is not finite cannot be ranked, so its candidate dies. Of equals, the older stays ahead.
  // Returns whether the candidate is the new best.
  bool add(Candidate divisors, const double& loss) {
    if (!is_finite(loss)) return false;
    const auto worse = [&](const Member& own) { return own.loss > loss; };
    const auto place = std::find_if(members_.begin(), members_.end(), worse);
    const bool best = place == members_.begin();
    members_.insert(place, {std::move(divisors), loss});
    return best;
  }

  // Drops all but the best, which breed until the next call. While nothing has survived, the founders do.
  void choose_parents(std::size_t count) {
    if (members_.size() > count) members_.resize(count);
    parents_.clear();
    for (const Member& member : members_) parents_.push_back(member.divisors);
    if (parents_.empty()) parents_ = founders_;
  }

  // Redraws each divisor between its neighbours with the given probability. Draws are rounded to thousandths, which
  // keeps the config.json short, and the last bits of a platform's pow or fused multiply-add out of them.
  Candidate mutant(double probability) {
    Candidate child = parent();
    for (std::size_t pair = 0; pair < child.size(); ++pair) {
      if (random_.fraction() >= probability) continue;
      const double low = pair == 0 ? 1 : child[pair - 1];
      const double high = pair + 1 == child.size() ? ceiling_ : child[pair + 1];
      const double drawn = low + (random_.fraction() * (high - low));
      child[pair] = std::clamp(std::round(drawn * 1000) / 1000, low, high);
    }
    return child;
  }

  // Takes each divisor from one of two parents.
  Candidate crossover() {
    Candidate child = parent();
    const Candidate& other = parent();
    for (std::size_t pair = 0; pair < child.size(); ++pair) {
      if (random_.below(2) == 1) child[pair] = other[pair];
    }
    std::sort(child.begin(), child.end());
    return child;
  }

 private:
  struct Member {
    Candidate divisors;
    double loss = 0;
  };

  const Candidate& parent() { return parents_[random_.below(parents_.size())]; }

  std::vector<Candidate> founders_;
  double ceiling_;
  SearchRandom random_;
  std::vector<Member> members_;
  std::vector<Candidate> parents_;
};

}  // namespace posenc::detail
