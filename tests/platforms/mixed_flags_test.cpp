// Files with different -m flags in one program. It is linked in both orders, and run on a CPU without AVX too.
#include "mixed_flags.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace {

Outcome outcome_of(void (*calls)(const Encodings&, Outcome&)) {
  using namespace posenc;
  const std::vector<float> weights(256, 0.25F);
  const Heads<const float> rows(weights.data(), {.tokens = 4, .dim = 64});
  Outcome outcome{};
  calls({Rope::create({.dim = 64, .scaling = Magnitude{1}}).value(),
         Rope::create({.dim = 64, .scaling = DynamicNtk{.factor = 2, .trained_length = 8}}).value(),
         Sinusoidal::create({.dim = 64}).value(), Learned::create(rows).value(), Alibi::create({.heads = 1}).value(),
         BucketBias::create(rows.slice_channels(0, 1), {.buckets = 4, .max_distance = 8}).value(),
         Shaw::create(rows, {.left = 2, .right = 1}).value()},
        outcome);
  return outcome;
}

// AVX2 fuses the product and the sum, and SSE2 rounds both. So the two calls agree only if they ran the same code.
void expect_rotation(const Outcome& outcome, bool fused) {
  ASSERT_TRUE(outcome.ok);
  EXPECT_STREQ(outcome.instruction_set, fused ? "avx2" : "sse2");
  for (std::size_t pair = 0; pair < 32; ++pair) {
    const double angle = 1000 * std::pow(10000.0, -static_cast<double>(pair) / 32);
    const double x = static_cast<double>(pair + 1) / 10;
    EXPECT_NEAR(outcome.applied[pair], x * std::cos(angle) - (x + 3.2) * std::sin(angle), 4e-6);
    EXPECT_EQ(outcome.rotated_head[pair], outcome.applied[pair]) << pair;
  }
}

#ifdef POSENC_DISPATCH
TEST(MixedFlags, TheBaselineFileDispatches) {
  expect_rotation(outcome_of(baseline_calls), __builtin_cpu_supports("avx2"));
}
#else
TEST(MixedFlags, TheBaselineFileKeepsSse2) { expect_rotation(outcome_of(baseline_calls), false); }

TEST(MixedFlags, TheTwoFilesRoundDifferently) {
  const Outcome baseline = outcome_of(baseline_calls);
  const Outcome wide = outcome_of(wide_calls);
  EXPECT_NE(std::vector(baseline.rotated_head, baseline.rotated_head + 64),
            std::vector(wide.rotated_head, wide.rotated_head + 64));
}
#endif

TEST(MixedFlags, TheWideFileKeepsAvx2) { expect_rotation(outcome_of(wide_calls), true); }

}  // namespace
