#include <array>
#include <cmath>
#include <numbers>

#include "common.hpp"

namespace posenc::testing {
namespace {

Frequencies under(const Scaling& scaling, std::int64_t length = 1) {
  return make({.dim = 128, .scaling = scaling}).for_length(length).value().frequencies();
}

// The base that would give this last frequency.
double base_of(const Frequencies& frequencies) { return std::pow(frequencies.values[63], -128.0 / 126); }

double trained(int pair) { return std::pow(1e4, -pair / 64.0); }

TEST(Policies, None) {
  EXPECT_NEAR(2 * std::numbers::pi / under({}).values[0], 6.283, 5e-4);
  EXPECT_NEAR(2 * std::numbers::pi / under({}).values[63], 54410, 0.5);
  EXPECT_EQ(under({}).magnitude, 1);
  EXPECT_NEAR(make({.dim = 64, .base = 1e7}).frequencies().values[1], 0.60429639, 1e-8);
}

TEST(Policies, LinearSqueezesPositions) {
  Angles squeezed;
  Angles plain;
  ASSERT_TRUE(succeeds(make({.dim = 128, .scaling = Linear{8}}).angles(Range{24000, 1}, squeezed)));
  ASSERT_TRUE(succeeds(make({.dim = 128}).angles(Range{3000, 1}, plain)));
  for (std::size_t pair = 0; pair < 64; ++pair) EXPECT_NEAR(squeezed.sin(0)[pair], plain.sin(0)[pair], 1e-7);
}

TEST(Policies, NtkRaisesTheBase) {
  EXPECT_NEAR(base_of(under(Ntk{4})), 40889.9424, 1e-4);
  EXPECT_EQ(under(Ntk{4}).values[0], 1);
  EXPECT_EQ(make({.dim = 2, .scaling = Ntk{4}}).frequencies().values[0], 1);
}

TEST(Policies, DynamicNtkStartsPastTheTrainedLength) {
  EXPECT_NEAR(base_of(under(DynamicNtk{2, 4096}, 8192)), 30527.7367, 1e-4);
  EXPECT_NEAR(base_of(under(DynamicNtk{1, 4096}, 8192)), 20221.2617, 1e-4);
  EXPECT_EQ(under(DynamicNtk{2.3, 4096}, 4096).values, under({}).values);
  EXPECT_NE(under(DynamicNtk{2.3, 4096}, 4097).values, under({}).values);
}

TEST(Policies, YarnRamps) {
  EXPECT_NEAR(under(Yarn{32, 4096}).values[40], 8.05773e-4, 1e-9);
  EXPECT_NEAR(under(Yarn{.factor = 32, .trained_length = 4096, .ramp = Ramp::turns}).values[40], 2.03718e-4, 1e-9);
  const Yarn gpt_oss{.factor = 32, .trained_length = 4096, .truncate = false};
  EXPECT_NEAR(make({.dim = 64, .base = 150000, .scaling = gpt_oss}).frequencies().values[17], 1.29318701e-4, 1e-12);
  EXPECT_NEAR(under(NtkByParts{32, 4096}).values[40], 8.05773e-4, 1e-9);
  EXPECT_EQ(under(NtkByParts{32, 4096}).magnitude, 1);
}

TEST(Policies, YarnRampBounds) {
  // At 131,072 the ramp runs from pair 45 to 70, past the last.
  EXPECT_NEAR(under(Yarn{4, 131072}).values[63] / trained(63), 1 - 0.75 * 18 / 25, 1e-12);
  // At 64 it would start at pair -8, and ends at 17.
  EXPECT_NEAR(under(Yarn{4, 64}).values[1] / trained(1), 1 - 0.75 / 17, 1e-12);
  // Equal betas make a step, at pair 35.4.
  const Frequencies step = under(Yarn{4, 4096, 4, 4, false});
  EXPECT_NEAR(step.values[35] / trained(35), 1, 1e-12);
  EXPECT_NEAR(step.values[36] / trained(36), 0.25, 1e-12);
}

TEST(Policies, YarnMagnitudes) {
  EXPECT_NEAR(under(Yarn{128, 4096}).magnitude, 1.48520303, 1e-8);
  EXPECT_EQ(under(Yarn{0.5, 4096}).magnitude, 1);
  Yarn mla{.factor = 40, .trained_length = 4096, .mscale = 0.707, .mscale_all_dim = 0.707};
  EXPECT_EQ(under(mla).magnitude, 1);
  EXPECT_NEAR(mla.softmax_scale_factor(), 1.58962617, 1e-8);
  mla.mscale_all_dim = 0;
  EXPECT_NEAR(under(mla).magnitude, 1.36888795, 1e-8);
  EXPECT_EQ(mla.softmax_scale_factor(), 1);
  mla.attention_factor = 0.75;
  EXPECT_EQ(under(mla).magnitude, 0.75);
}

TEST(Policies, DynamicYarnGrowsWithTheLength) {
  EXPECT_EQ(under(DynamicYarn{4096}, 4096).values, under({}).values);
  EXPECT_EQ(under(DynamicYarn{4096}, 100).magnitude, 1);
  EXPECT_NEAR(under(DynamicYarn{4096}, 131072).values[40], 8.05773e-4, 1e-9);
  EXPECT_NEAR(under(DynamicYarn{4096}, 524288).magnitude, 1.48520303, 1e-8);
}

TEST(Policies, Llama3AllowsEqualBounds) {
  const Frequencies step = under(Llama3{16, 8192, 1, 1});  // One turn falls at pair 49.8.
  EXPECT_NEAR(step.values[49] / trained(49), 1, 1e-12);
  EXPECT_NEAR(step.values[50] / trained(50), 1.0 / 16, 1e-12);
}

TEST(Policies, LongRopeSwitchesPastTheTrainedLength) {
  LongRope policy = two_regimes(64, 4096);
  EXPECT_EQ(under(policy, 4096).values[0], 0.8);
  EXPECT_EQ(under(policy, 4097).values[0], 0.05);
  EXPECT_NEAR(under(policy, 10).magnitude, 1.19023807, 1e-8);
  policy.factor = 0;
  policy.short_magnitude = 1.1;
  policy.long_magnitude = 1.3;
  EXPECT_EQ(under(policy, 4096).magnitude, 1.1);
  EXPECT_EQ(under(policy, 4097).magnitude, 1.3);
}

TEST(Policies, ProportionalAndDivisors) {
  EXPECT_NEAR(under(Proportional{0.26}).values[15], trained(15), 1e-15);
  EXPECT_EQ(under(Proportional{0.26}).values[16], 0);
  const Frequencies divided = make({.dim = 4, .scaling = Divisors{{2, 0.5}}}).frequencies();
  EXPECT_DOUBLE_EQ(divided.values[0], 0.5);
  EXPECT_DOUBLE_EQ(divided.values[1], 0.02);
}

TEST(Policies, ComposeInAnyOrderAndJudgeBandsAsTrained) {
  const Yarn yarn{32, 4096};
  const Llama3 llama{8, 8192};
  EXPECT_EQ(under(yarn | llama).values, under(llama | yarn).values);
  EXPECT_NEAR(under(Linear{10} | yarn).values[40], 8.05773e-5, 1e-10);
  EXPECT_NEAR((under(Linear{10} | llama).values[30] * 10) / trained(30), 1, 1e-12);
  EXPECT_NEAR(under(Yarn{128, 4096} | Scaling() | Magnitude{2}).magnitude, 2 * 1.48520303, 1e-8);
}

struct Halve {
  [[nodiscard]] static double multiplier(const Spectrum& spectrum, std::int64_t pair) {
    return spectrum.frequency(pair) < 0.5 ? 0.5 : 1;
  }
};

struct Stretch {
  [[nodiscard]] static Linear at_length(std::int64_t length) { return {static_cast<double>(length)}; }
};

TEST(Policies, AUsersOwnAreAsGoodAsOurs) {
  EXPECT_NEAR(under(Halve{} | Linear{2}).values[9], trained(9) / 4, 1e-15);
  const Rope rope = make({.dim = 128, .scaling = Scaling(Halve{}) | Stretch{}});
  EXPECT_TRUE(rope.depends_on_length());
  EXPECT_EQ(rope.next_change(10), 11);
  EXPECT_EQ(rope.for_length(4).value().frequencies().values[0], 0.25);
}

TEST(QueryTemperature, StepsAtEachWindow) {
  std::array<float, 4> factors{};
  const std::array positions{0, 8190, 8191, 24576};
  const QueryTemperature llama4 = QueryTemperature::create({.beta = 0.1, .trained_length = 8192, .offset = 1}).value();
  ASSERT_TRUE(succeeds(llama4.factors(positions, factors)));
  EXPECT_EQ(factors, (std::array{1.0F, 1.0F, 1.06931472F, 1.13862944F}));
  ASSERT_TRUE(
      succeeds(QueryTemperature::create({.beta = 0.1, .trained_length = 8192}).value().factors(positions, factors)));
  EXPECT_EQ(factors, (std::array{1.0F, 1.0F, 1.0F, 1.13862944F}));
  EXPECT_TRUE(refused(llama4.factors(Range{-2, 4}, factors), {"position -2"}));
  EXPECT_TRUE(refused(llama4.factors(Range{0, 3}, factors), {"3 positions", "4 factors"}));
  ASSERT_TRUE(succeeds(QueryTemperature::none().factors(positions, factors)));
  EXPECT_EQ(factors, (std::array{1.0F, 1.0F, 1.0F, 1.0F}));
}

}  // namespace
}  // namespace posenc::testing
