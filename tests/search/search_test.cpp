#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <posenc/scaling/long_rope_json.hpp>
#include <posenc/scaling/long_rope_search.hpp>
#include <vector>

#include "support/expect.hpp"

namespace posenc {
namespace {

using testing::refused;
using testing::succeeds;
using List = std::vector<double>;

const LongRopeSearchOptions eightfold{.dim = 8, .trained_length = 128, .length = 1024};
const List best_long{1.5, 2, 7, 9.5};
const List ones(4, 1);

// Zero at `target`, and nowhere else.
double distance(const List& factors, const List& target) {
  double sum = 0;
  for (std::size_t pair = 0; pair < target.size(); ++pair) sum += std::abs(factors.at(pair) / target[pair] - 1);
  return sum;
}

double bowl(const LongRope& candidate) { return distance(candidate.long_factors, best_long); }

template <class Change>
LongRopeSearchOptions with(Change change) {
  LongRopeSearchOptions options = eightfold;
  change(options);
  return options;
}

// One type of loss for all tests, so that the search is compiled once or twice.
struct Recorder {
  double (*loss)(const LongRope&) = bowl;
  std::vector<LongRope> seen{};

  double operator()(const LongRope& candidate) { return loss(seen.emplace_back(candidate)); }
};

Result<LongRopeFit> search(const LongRopeSearchOptions& options, Recorder loss = {}) {
  return search_long_rope(options, loss);
}

TEST(Search, FindsAKnownMinimumFromAnySeed) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const LongRopeFit fit = search(with([&](auto& options) { options.seed = seed; })).value();
    EXPECT_LT(distance(fit.policy.long_factors, best_long), 0.1) << "the best founder is at 0.7";
    EXPECT_EQ(fit.loss, bowl(fit.policy));
    EXPECT_EQ(fit.policy.short_factors, ones);
    EXPECT_EQ(fit.policy.factor, 8);
    EXPECT_EQ(fit.policy.trained_length, 128);
  }
}

TEST(Search, StartsFromLinearNtkAndYarn) {
  Recorder loss;
  ASSERT_TRUE(succeeds(search_long_rope(with([](auto& options) { options.rounds = 0; }), loss)));
  EXPECT_LT(distance(loss.seen.at(0).long_factors, {8, 8, 8, 8}), 1e-12);
  EXPECT_LT(distance(loss.seen.at(1).long_factors, {1, 2, 4, 8}), 1e-12);
  // YaRN's ramp runs from pair 0 to pair 2 here, so pair 1 is at 1 / (1/2 + 1/16).
  EXPECT_LT(distance(loss.seen.at(2).long_factors, {1, 16.0 / 9, 8, 8}), 1e-12);
}

TEST(Search, CandidatesAreSortedAndInRangeAndTheBestIsReturned) {
  for (const std::int64_t dim : {2, 8, 128}) {
    Recorder loss{[](const LongRope& candidate) { return std::sin(100 * candidate.long_factors.back()); }};
    const LongRopeFit fit = search_long_rope(with([&](auto& options) { options.dim = dim; }), loss).value();
    EXPECT_EQ(fit.evaluations, std::ssize(loss.seen));
    EXPECT_LE(fit.evaluations, 1344);
    for (const LongRope& candidate : loss.seen) {
      const List& factors = candidate.long_factors;
      ASSERT_EQ(std::ssize(factors), dim / 2);
      ASSERT_TRUE(std::is_sorted(factors.begin(), factors.end()) && factors.front() >= 1 && factors.back() <= 10);
      ASSERT_LE(fit.loss, loss.loss(candidate));
    }
  }
}

TEST(Search, ASeedMeansOneSearch) {
  const List found = search(eightfold).value().policy.long_factors;
  EXPECT_EQ(search(eightfold).value().policy.long_factors, found);
  EXPECT_NE(search(with([](auto& options) { options.seed = 1; })).value().policy.long_factors, found);

  detail::SeededRandom random(0);  // SplitMix64's first outputs, as java.util.SplittableRandom(0) gives them.
  EXPECT_EQ(random.next(), 0xE220'A839'7B1D'CDAF);
  EXPECT_EQ(random.next(), 0x6E78'9E6A'A1B9'65F4);
}

TEST(Search, ASeedGivesWhatItGaveInRelease01) {
  const Recorder loss{[](const LongRope& candidate) {
    const List& found = candidate.long_factors;
    return std::abs(found[0] - 1.2) + 1.37 * std::abs(found[1] - 2.5) + 1.74 * std::abs(found[2] - 5) +
           2.11 * std::abs(found[3] - 9);
  }};
  const LongRopeFit fit = search(with([](auto& options) { options.seed = 7; }), loss).value();
  EXPECT_LT(distance(fit.policy.long_factors, {1.185, 2.538, 5.017, 9.054}), 1e-12);
}

TEST(Search, ReportsEachRoundAndStopsOnRequest) {
  Recorder loss;
  std::vector<LongRopeFit> reports;
  const auto stop_after_three = [&](const LongRopeFit& fit) { return reports.emplace_back(fit).rounds < 3; };
  const LongRopeFit fit = search_long_rope(eightfold, loss, stop_after_three).value();
  ASSERT_EQ(reports.size(), 4U);
  for (std::size_t round = 1; round < 4; ++round) EXPECT_LE(reports[round].loss, reports[round - 1].loss);
  EXPECT_EQ(fit.policy.long_factors, reports.back().policy.long_factors);
  EXPECT_EQ(reports.back().evaluations, std::ssize(loss.seen));
}

TEST(Search, StopsWhenPatienceRunsOut) {
  const Recorder flat{[](const LongRope& /*candidate*/) { return 1.0; }};
  EXPECT_EQ(search(with([](auto& options) { options.patience = 3; }), flat).value().rounds, 3);
  EXPECT_EQ(search(eightfold, flat).value().rounds, 40);
}

TEST(Search, SurvivesLossesThatAreNotFinite) {
  using Limits = std::numeric_limits<double>;
  // Each founder ends in 8, so none of them has a loss.
  const Recorder patchy{[](const LongRope& candidate) {
    if (candidate.long_factors.back() <= 8.5) return Limits::quiet_NaN();
    return candidate.long_factors.front() > 3 ? -Limits::infinity() : bowl(candidate);
  }};
  for (const std::int64_t population : {3, 64}) {
    const LongRopeFit fit = search(with([&](auto& options) { options.population = population; }), patchy).value();
    EXPECT_LT(distance(fit.policy.long_factors, best_long), 0.1);
  }
  const Recorder hopeless{[](const LongRope& /*candidate*/) { return Limits::quiet_NaN(); }};
  EXPECT_TRUE(refused(search(eightfold, hopeless), {"NaN", "all"}));
}

TEST(Search, ASecondStageMultipliesTheFirst) {
  LongRopeSearchOptions options = eightfold;
  options.previous = {.factor = 8, .trained_length = 128, .short_factors = {1, 1, 2, 2}, .long_factors = best_long};
  options.length = 4096;
  Recorder loss{[](const LongRope& candidate) { return distance(candidate.long_factors, {2, 5, 25, 45}); }};
  const LongRopeFit fit = search_long_rope(options, loss).value();
  EXPECT_EQ(loss.seen.at(0).long_factors, (List{6, 8, 28, 38}));  // Linear by 4, on top.
  EXPECT_LT(fit.loss, 0.1);
  EXPECT_EQ(fit.policy.factor, 32);
  EXPECT_EQ(fit.policy.short_factors, (List{1, 1, 2, 2}));
}

TEST(Search, TheTrainedLengthGivesShortFactors) {
  LongRopeSearchOptions options = eightfold;
  options.previous = {.factor = 8, .trained_length = 128, .short_factors = ones, .long_factors = best_long};
  options.length = 128;
  options.magnitude = 1.1;
  Recorder loss{[](const LongRope& candidate) { return distance(candidate.short_factors, {1, 1.1, 2, 3}); }};
  const LongRopeFit fit = search_long_rope(options, loss).value();
  EXPECT_EQ(loss.seen.at(0).short_factors, ones);
  EXPECT_EQ(loss.seen.at(0).short_magnitude, 1.1);
  EXPECT_LT(fit.loss, 0.1);
  EXPECT_EQ(fit.policy.factor, 8);
  EXPECT_EQ(fit.policy.long_factors, best_long);
}

TEST(Search, ShortFactorsReachTheMiddleOfAWideHead) {
  LongRopeSearchOptions options{.dim = 128, .trained_length = 4096, .length = 4096};
  options.previous = {.factor = 8, .trained_length = 4096, .short_factors = List(64, 1), .long_factors = List(64, 8)};
  const Recorder loss{[](const LongRope& candidate) { return std::abs(candidate.short_factors.at(24) - 1.5); }};
  EXPECT_LT(search(options, loss).value().loss, 0.05);
}

TEST(Search, RefusesBadOptionsBeforeAnyLoss) {
  Recorder loss;
  const auto names = [&](const char* field, void (*change)(LongRopeSearchOptions&)) {
    EXPECT_TRUE(refused(search_long_rope(with(change), loss), {field}));
  };
  names("dim is 7", [](auto& options) { options.dim = 7; });
  names("dim is 0", [](auto& options) { options.dim = 0; });
  names("base is 1", [](auto& options) { options.base = 1; });
  names("trained_length is 0", [](auto& options) { options.trained_length = 0; });
  names("length is 127", [](auto& options) { options.length = 127; });
  names("magnitude is 0", [](auto& options) { options.magnitude = 0; });
  names("population is 2", [](auto& options) { options.population = 2; });
  names("rounds is -1", [](auto& options) { options.rounds = -1; });
  names("survivors is 0", [](auto& options) { options.survivors = 0; });
  names("mutants is -1", [](auto& options) { options.mutants = -1; });
  names("crossovers is -1", [](auto& options) { options.crossovers = -1; });
  names("patience is -1", [](auto& options) { options.patience = -1; });
  names("mutation_probability is nan", [](auto& options) { options.mutation_probability = std::nan(""); });
  names("headroom is 0.5", [](auto& options) { options.headroom = 0.5; });
  names("population is 4097", [](auto& options) { options.population = 4097; });
  names("survivors is 4097", [](auto& options) { options.survivors = 4097; });
  names("mutants is 4097", [](auto& options) { options.mutants = 4097; });
  names("crossovers is 4097", [](auto& options) { options.crossovers = 4097; });
  names("rounds is 100001", [](auto& options) { options.rounds = 100001; });
  names("headroom is 1000.5", [](auto& options) { options.headroom = 1000.5; });
  names("long_factors has 1 entries", [](auto& options) { options.previous = {2, 128, ones, {1}}; });
  names("previous.trained_length is 64", [](auto& options) { options.previous = {2, 64, ones, ones}; });
  names("at least the 2048", [](auto& options) { options.previous = {16, 128, ones, ones}; });
  EXPECT_TRUE(loss.seen.empty());
}

TEST(Search, TakesTheGreatestOptions) {
  LongRopeSearchOptions options = eightfold;
  options.population = options.survivors = options.mutants = options.crossovers = 4096;
  options.rounds = options.patience = 100000;
  options.headroom = 1000;
  Recorder loss;
  EXPECT_TRUE(succeeds(search_long_rope(options, loss, [](const LongRopeFit& /*fit*/) { return false; })));
}

TEST(SearchJson, WritesEveryDigitThatMatters) {
  const LongRope policy{8, 128, {1, 1.25}, {16.0 / 9, 1e21}, 1.5, 1.5};
  EXPECT_EQ(long_rope_json(policy, 500000).value(), R"({
  "rope_type": "longrope",
  "rope_theta": 500000.0,
  "factor": 8.0,
  "original_max_position_embeddings": 128,
  "attention_factor": 1.5,
  "short_factor": [1.0, 1.25],
  "long_factor": [1.7777777777777777, 1e+21]
}
)");
}

TEST(SearchJson, RefusesWhatABlockCannotHold) {
  EXPECT_TRUE(refused(long_rope_json({8, 128, ones, ones, 1.0}, 10000), {"magnitude", "one for both"}));
  EXPECT_TRUE(refused(long_rope_json({8, 128, {1}, ones}, 10000), {"short_factors"}));
  EXPECT_TRUE(refused(long_rope_json({8, 128, {1}, {std::nan("")}}, 10000), {"long_factors[0]"}));
  EXPECT_TRUE(refused(long_rope_json({8, 128}, 10000), {"empty"}));
  EXPECT_TRUE(refused(long_rope_json({8, 128, ones, ones}, 0), {"base"}));
}

}  // namespace
}  // namespace posenc
