// The evolutionary part of the LongRoPE search. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/seeded_random.hpp"

namespace posenc::detail {

// Non-decreasing lists of divisors from 1 to a ceiling, best first.
class DivisorPopulation {
 public:
  using Candidate = std::vector<double>;

  DivisorPopulation(std::vector<Candidate> founders, double ceiling, std::uint64_t seed)
      : founders_(std::move(founders)), ceiling_(ceiling), random_(seed) {}

  [[nodiscard]] const std::vector<Candidate>& founders() const { return founders_; }

  [[nodiscard]] bool contains(const Candidate& divisors) const {
    const std::size_t hash = hash_of(divisors);
    return std::any_of(members_.begin(), members_.end(),
                       [&](const Member& own) { return own.hash == hash && own.divisors == divisors; });
  }

  // A loss that is not finite cannot be ranked, so its candidate dies. Of equals, the older stays ahead.
  // Returns whether the candidate is the new best.
  bool add(Candidate divisors, const double& loss) {
    if (!is_finite(loss)) return false;
    const auto place =
        std::partition_point(members_.begin(), members_.end(), [&](const Member& own) { return own.loss <= loss; });
    const bool best = place == members_.begin();
    const std::size_t hash = hash_of(divisors);
    members_.insert(place, {std::move(divisors), loss, hash});
    return best;
  }

  // Drops all but the best `count`. Those that are left are the parents; while there are none, the founders are.
  void keep_best(std::size_t count) {
    if (members_.size() > count) members_.resize(count);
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
    std::size_t hash = 0;  // Relatives share most divisors, so comparing those takes long.
  };

  static std::size_t hash_of(const Candidate& divisors) {
    const std::string_view bytes(reinterpret_cast<const char*>(divisors.data()), divisors.size() * sizeof(double));
    return std::hash<std::string_view>{}(bytes);
  }

  const Candidate& parent() {
    if (members_.empty()) return founders_[random_.below(founders_.size())];
    return members_[random_.below(members_.size())].divisors;
  }

  std::vector<Candidate> founders_;
  double ceiling_;
  SeededRandom random_;
  std::vector<Member> members_;
};

}  // namespace posenc::detail
