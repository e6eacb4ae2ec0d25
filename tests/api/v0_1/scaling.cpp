// Every policy, policies of an engine's own, and the LongRoPE search.
#include <numbers>
#include <optional>
#include <posenc/posenc.hpp>
#include <posenc/scaling/long_rope_json.hpp>
#include <posenc/scaling/long_rope_search.hpp>
#include <string>

#include "check.hpp"

namespace v0_1 {

// For a Rope whose pairs were trained at 1, 0.1 and 0.01.
void expect_scaling(const posenc::Scaling& scaling, std::int64_t length, const std::vector<double>& values,
                    double magnitude = 1, Where where = Where::current()) {
  const posenc::Rope rope = posenc::Rope::create({.dim = 6, .base = 1000, .scaling = scaling}).value();
  const posenc::Frequencies frequencies = rope.for_length(length).value().frequencies();
  for (std::size_t pair = 0; pair < 3; ++pair) expect_near(frequencies.values.at(pair), values.at(pair), 1e-12, where);
  expect_near(frequencies.magnitude, magnitude, 1e-12, where);
}

TEST(Names, SimplePolicies) {
  expect_scaling({}, 1, {1, 0.1, 0.01});
  expect_scaling(posenc::Ntk{.factor = 4}, 1, {1, 0.05, 0.0025});
  expect_scaling(posenc::DynamicNtk{.factor = 3, .trained_length = 8}, 16, {1, 0.05, 0.0025});
  expect_scaling(posenc::Proportional{.share = 0.5}, 1, {1, 0, 0});
  expect_scaling(posenc::Divisors{.factors = {1, 2, 5}} | posenc::Magnitude{.factor = 3}, 1, {1, 0.05, 0.002}, 3);
  const posenc::LongRope long_rope{.factor = 2,
                                   .trained_length = 8,
                                   .short_factors = {1, 1, 2},
                                   .long_factors = {1, 2, 5},
                                   .short_magnitude = 2,
                                   .long_magnitude = 3};
  expect_scaling(long_rope, 8, {1, 0.1, 0.005}, 2);
  expect_scaling(long_rope, 9, {1, 0.05, 0.002}, 3);

  const posenc::Scaling held = long_rope;
  expect(held.depends_on_length() && held.next_change(1) == 9);
}

TEST(Names, PoliciesWithBands) {
  // Over 200 tokens, the pairs make 31.8, 3.18 and 0.318 turns.
  const double turns = 10 / std::numbers::pi;
  const auto blended = [](double ramp) { return std::vector<double>{1, 0.1 * (1 - ramp + ramp / 4), 0.0025}; };
  const std::vector<double> by_turns = blended((8 - turns) / 7);
  const std::vector<double> by_pairs = blended(std::log(8 / turns) / std::log(8.0));
  expect_scaling(posenc::NtkByParts{.factor = 4,
                                    .trained_length = 200,
                                    .beta_fast = 8,
                                    .beta_slow = 1,
                                    .truncate = false,
                                    .ramp = posenc::Ramp::turns},
                 1, by_turns);
  expect_scaling(posenc::Yarn{.factor = 4,
                              .trained_length = 200,
                              .beta_fast = 8,
                              .beta_slow = 1,
                              .truncate = false,
                              .ramp = posenc::Ramp::pairs,
                              .attention_factor = 3,
                              .mscale = 0,
                              .mscale_all_dim = 0},
                 1, by_pairs, 3);
  expect_scaling(posenc::DynamicYarn{.trained_length = 200,
                                     .beta_fast = 8,
                                     .beta_slow = 1,
                                     .truncate = true,
                                     .ramp = posenc::Ramp::pairs,
                                     .attention_factor = std::nullopt,
                                     .mscale = 2,
                                     .mscale_all_dim = 1},
                 800, blended(0.5), (1 + 0.2 * std::log(4.0)) / (1 + 0.1 * std::log(4.0)));
}

struct OwnPolicy {
  double gain = 1;

  static posenc::Status check(const posenc::Spectrum& trained) {
    if (trained.base == 1000 && trained.dim == 2 * trained.pairs()) return {};
    return posenc::Status::error("the base is {}", trained.base);
  }
  static double multiplier(const posenc::Spectrum& trained, std::int64_t pair) {
    return trained.frequencies.back() / trained.frequency(pair);
  }
  [[nodiscard]] double magnitude() const { return gain; }
};

struct OwnLengthPolicy {
  static posenc::Linear at_length(std::int64_t length) { return {.factor = length > 8 ? 2.0 : 1.0}; }
  static std::optional<std::int64_t> next_change(std::int64_t length) {
    return length > 8 ? std::nullopt : std::optional<std::int64_t>(9);
  }
};

TEST(Names, OwnPolicies) {
  static_assert(posenc::ScalingPolicy<OwnPolicy> && posenc::ScalingPolicy<OwnLengthPolicy>);
  expect_scaling(posenc::Scaling(OwnPolicy{3}) | OwnLengthPolicy{}, 9, {0.005, 0.005, 0.005}, 3);
  expect(!posenc::Rope::create({.dim = 6, .scaling = OwnPolicy{}}).ok());
}

// A policy of an engine's own may build on these members of posenc's.
TEST(Names, MembersOfPolicies) {
  const std::vector<double> frequencies{1};
  const posenc::Spectrum trained{.frequencies = frequencies, .base = 10, .dim = 2};
  const auto keeps_the_pair = [&trained](const auto& policy) {
    return policy.check(trained).ok() && policy.multiplier(trained, 0) == 1;
  };
  expect(keeps_the_pair(posenc::Linear{}) && keeps_the_pair(posenc::Ntk{}) && keeps_the_pair(posenc::Proportional{}));
  expect(keeps_the_pair(posenc::Divisors{{1}}) && keeps_the_pair(posenc::Magnitude{2}));
  expect(keeps_the_pair(posenc::NtkByParts{4, 999}) && keeps_the_pair(posenc::Yarn{4, 999}));
  expect(keeps_the_pair(posenc::Llama3{4, 999}));
  expect(posenc::Magnitude{2}.magnitude() == 2 && posenc::Yarn{1, 999}.magnitude() == 1);

  const auto changes_past_8 = [&trained](const auto& policy) {
    return policy.check(trained).ok() && policy.next_change(1) == 9 && policy.at_length(8).multiplier(trained, 0) == 1;
  };
  expect(changes_past_8(posenc::DynamicNtk{2, 8}) && changes_past_8(posenc::DynamicYarn{8}));
  expect(changes_past_8(posenc::LongRope{2, 8, {1}, {2}}));
}

TEST(Names, Search) {
  const posenc::LongRopeSearchOptions options{.dim = 4,
                                              .base = 100,
                                              .trained_length = 8,
                                              .length = 32,
                                              .previous = std::nullopt,
                                              .magnitude = 1.5,
                                              .seed = 7,
                                              .population = 8,
                                              .rounds = 3,
                                              .survivors = 4,
                                              .mutants = 4,
                                              .crossovers = 2,
                                              .mutation_probability = 0.5,
                                              .headroom = 1.25,
                                              .patience = 0};
  std::int64_t calls = 0;
  const auto loss = [&calls](const posenc::LongRope& policy) {  // Least for linear scaling, which is always tried.
    ++calls;
    return std::abs(policy.long_factors.at(0) - 4) + std::abs(policy.long_factors.at(1) - 4);
  };
  const posenc::LongRopeFit fit = posenc::search_long_rope(options, loss).value();
  expect(fit.policy.long_factors == std::vector<double>{4.0, 4.0} && fit.loss == 0);
  expect(fit.rounds == 3 && fit.evaluations == calls);
  const auto one_round = [](const posenc::LongRopeFit& best) { return best.rounds < 1; };
  expect(posenc::search_long_rope(options, loss, one_round).value().rounds == 1);

  const std::string block = posenc::long_rope_json(fit.policy, 100).value();
  expect(block.find("longrope") != std::string::npos);
}

}  // namespace v0_1
