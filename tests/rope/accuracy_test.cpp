// The accuracy promise, from the settings to the result. Also built with -ffast-math.
#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "common.hpp"

namespace posenc::testing {
namespace {

std::vector<std::int64_t> far_positions() {
  std::vector<std::int64_t> positions{0, 1, -1, 16777216, 16777217, max_position, max_position - 1, -max_position};
  std::mt19937 random(7);
  for (int i = 0; i < 120; ++i)
    positions.push_back((static_cast<std::int64_t>(random()) - max_position) >> (i % 3 * 7));
  return positions;
}

// Inputs of ±1 turn an error in the angle into the largest error in the result.
double error_of(const Rope& rope, const Reference& reference, const Positions& positions) {
  Tensor<float> before({.tokens = positions.size(), .dim = rope.dim()});
  for (std::int64_t token = 0; token < positions.size(); ++token) {
    for (std::int64_t c = 0; c < rope.dim(); ++c) before.set(token, 0, c, before.get(token, 0, c) < 0 ? -1.0F : 1.0F);
  }
  Tensor<float> after = before;
  EXPECT_TRUE(succeeds(rope.apply(positions, after.view())));
  return worst_error(reference, positions, before, after);
}

TEST(Accuracy, HoldsUpToPosition2To31) {
  for (const std::int64_t dim : {6, 80, 96, 128, 1000}) {
    for (const double base : {1.5, 1e4, 5e5, 1e7}) {
      EXPECT_LE(error_of(make({.dim = dim, .base = base}), {trained_frequencies(dim, base)}, far_positions()), 1e-6)
          << dim << ", " << base;
    }
  }
}

TEST(Accuracy, HoldsUnderScaling) {
  Reference ntk{trained_frequencies(96, 1e4L * std::pow(3.0L, 96.0L / 94))};
  EXPECT_LE(error_of(make({.dim = 96, .scaling = Ntk{3}}), ntk, far_positions()), 1e-6);

  for (long double& frequency : ntk.frequencies) frequency /= 1.1;
  ntk.magnitude = 3;
  EXPECT_LE(error_of(make({.dim = 96, .scaling = Ntk{3} | Linear{1.1} | Magnitude{3}}), ntk, far_positions()), 3e-6);
}

TEST(Accuracy, HoldsAtFractionalPositions) {
  const std::vector<double> positions{0.5, -0.25, 1e-9, 16777216.5, 2147483647.75, -2147483647.999, 1234567890.123};
  EXPECT_LE(error_of(make({.dim = 128}), {trained_frequencies(128, 1e4)}, positions), 1e-6);
}

TEST(Accuracy, HoldsForTheCallersOwnFrequencies) {
  const std::vector<double> values{0, -1, 0.999999, 1e-30, 5e-324, -0.3, 1e-10, std::numbers::pi / 4};
  EXPECT_LE(error_of(Rope::from_frequencies({values}).value(), {Exact(values.begin(), values.end())}, far_positions()),
            1e-6);

  const std::vector<double> fast{7, -1000.1, 0x1p20};
  EXPECT_LE(error_of(Rope::from_frequencies({fast}).value(), {Exact(fast.begin(), fast.end())},
                     std::array{1.0, -4095.5, 1e5}),
            1e-6);
}

TEST(Accuracy, PassesNoPositionOrFrequencyThroughA16BitFloat) {
  Angles angles;
  ASSERT_TRUE(succeeds(make({.dim = 128}).angles(std::array{257, 4095}, angles)));
  EXPECT_NEAR(angles.cos(0)[0], 0.819305529, 2e-7);
  EXPECT_NEAR(angles.cos(1)[1], -0.742365818, 2e-7);

  std::array<BFloat16, 128> head{BFloat16(1.0F)};
  ASSERT_TRUE(succeeds(make({.dim = 128}).apply(Range{257, 1}, Heads<BFloat16>(head.data(), {1, 1, 128}))));
  EXPECT_NEAR(static_cast<float>(head[0]), 0.819305529, 0x1p-9);
}

TEST(Accuracy, HoldsForShiftAndRescale) {
  const std::vector<std::int64_t> positions = far_positions();
  const Rope from = make({.dim = 64});
  const Rope to = make({.dim = 64, .scaling = Linear{3}});
  const Tensor<float> before({.tokens = std::ssize(positions), .dim = 64});
  Tensor<float> shifted = before;
  Tensor<float> rescaled = before;
  ASSERT_TRUE(succeeds(from.shift(positions, shifted.view())));
  ASSERT_TRUE(succeeds(rescale(from, to, positions, rescaled.view())));

  Reference reference{trained_frequencies(64, 1e4)};
  EXPECT_LE(worst_error(reference, positions, before, shifted), 1e-6);
  for (long double& frequency : reference.frequencies) frequency = frequency / 3 - frequency;
  EXPECT_LE(worst_error(reference, positions, before, rescaled), 1e-6);
}

}  // namespace
}  // namespace posenc::testing
