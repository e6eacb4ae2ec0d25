#include <cmath>
#include <posenc/posenc.hpp>

// Leaves the fast half of the pairs alone, and slows the rest.
struct SlowHalf {
  double factor = 1;

  [[nodiscard]] double multiplier(const posenc::Spectrum& trained, std::int64_t pair) const {
    return pair < trained.pairs() / 2 ? 1 : 1 / factor;
  }
};

int main() {
  const posenc::Scaling scaling = SlowHalf{.factor = 4} | posenc::Magnitude{.factor = 1.1};
  const posenc::Rope rope = posenc::Rope::create({.dim = 4, .base = 100, .scaling = scaling}).value();
  return std::abs(rope.frequencies().values[1] - 0.025) < 1e-15 ? 0 : 1;
}
