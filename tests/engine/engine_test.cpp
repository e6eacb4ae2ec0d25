#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <posenc/scaling/long_rope_json.hpp>
#include <string>
#include <vector>

#include "engine/fixtures.hpp"
#include "study/policies.hpp"
#include "study/requests.hpp"

namespace engine {
namespace {

using Json = nlohmann::json;

constexpr float logit_tolerance = 1e-3F;
constexpr std::array strategies{CacheStrategy::pin, CacheStrategy::rescale, CacheStrategy::rotate_on_read};

const Model& embedded() {
  static const Model model = load_model(embedded_folder());
  return model;
}

// Keys of the first layer do not depend on their context, so here a mended cache must equal a recomputed one.
Model first_layer_only() {
  Model model = embedded();
  model.layers.resize(1);
  return model;
}

std::vector<Token> text(std::size_t count) {
  return byte_tokens(read_file(embedded_folder() / "evaluation.txt").substr(0, count));
}

Matrix prefill(const Model& model, const posenc::Rope& rope, const std::vector<Token>& tokens) {
  return logits(model, Session(model, rope, {.capacity = std::ssize(tokens)}).feed(tokens));
}

// Prefills the first `prompt` tokens, and returns the logits of decoding the others.
Matrix decode(Session& session, std::span<const Token> tokens, std::size_t prompt) {
  session.feed(tokens.first(prompt));
  Matrix result(static_cast<Index>(tokens.size() - prompt), session.model().embedding.rows());
  for (Index row = 0; const Token& token : tokens.subspan(prompt)) {
    result.row(row++) = logits(session.model(), session.feed({&token, 1}));
  }
  return result;
}

// NaN if either has one, which fails every comparison.
float difference(const Matrix& left, const Matrix& right) {
  return (left - right).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

Matrix row_of(const Json& list) {
  const auto values = list.get<std::vector<float>>();
  return Eigen::Map<const Matrix>(values.data(), 1, std::ssize(values));
}

class Parity : public ::testing::TestWithParam<const char*> {};

TEST_P(Parity, LogitsMatchTransformers) {
  const Json recorded = Json::parse(read_file(test_data() / "logits.json"));
  int compared = 0;
  for (const Json& run : recorded.at("cases")) {
    if (run.at("name") != GetParam()) continue;
    const Model model = load_model(embedded_folder(), run.at("scaling").dump());
    const std::size_t length = run.at("length");
    const std::vector<Token> tokens = text(length + 1);
    const Matrix found = prefill(model, model.rope, text(length));
    Matrix next_byte(1, found.rows());
    for (Index row = 0; const Token next : std::span(tokens).subspan(1)) {
      next_byte(0, row) = found(row, next);
      ++row;
    }
    EXPECT_LT(difference(found.bottomRows(1), row_of(run.at("last_logits"))), logit_tolerance) << length;
    EXPECT_LT(difference(next_byte, row_of(run.at("next_byte_logits"))), logit_tolerance) << length;
    ++compared;
  }
  EXPECT_GE(compared, 4);
}

INSTANTIATE_TEST_SUITE_P(Scalings, Parity,
                         ::testing::Values("default", "linear", "dynamic", "yarn", "llama3", "longrope",
                                           "proportional"),
                         [](const auto& run) { return run.param; });

TEST(Checkpoints, ShardedUntiedHalfPrecisionMatchesTransformers) {
  const Model model = load_model(test_data() / "random");
  const Json expected = Json::parse(read_file(test_data() / "random/expected.json"));
  const Matrix found = prefill(model, model.rope, expected.at("tokens"));
  EXPECT_LT(difference(found.bottomRows(1), row_of(expected.at("logits"))), logit_tolerance);
}

TEST(Cache, DecodeMatchesPrefillAcrossTheTrainedLength) {
  const std::vector<Token> tokens = text(134);
  const auto expect_match = [&](const posenc::Rope& rope, CacheStrategy strategy) {
    Session session(embedded(), rope, {.capacity = 134, .strategy = strategy});
    EXPECT_LT(difference(decode(session, tokens, 122), prefill(embedded(), rope, tokens).bottomRows(12)),
              logit_tolerance);
  };
  for (const CacheStrategy strategy : strategies) expect_match(rope_for_policy(embedded(), "YaRN", 4), strategy);
  for (const char* name : {"none", "linear", "dynamic NTK", "Llama 3"}) {
    expect_match(rope_for_policy(embedded(), name, 4), CacheStrategy::pin);
  }
  expect_match(stored_long_rope(), CacheStrategy::pin);
}

TEST(Cache, FollowingTheLengthGivesTheKeysOfAFreshPrefill) {
  const Model model = first_layer_only();
  const std::vector<Token> tokens = text(140);
  for (const posenc::Rope& rope :
       {rope_for_policy(model, "dynamic NTK", 8), rope_for_policy(model, "dynamic YaRN", 1), stored_long_rope()}) {
    const Matrix expected = prefill(model, rope, tokens).bottomRows(1);
    const auto error = [&](CacheStrategy strategy) {
      Session session(model, rope, {.capacity = 512, .strategy = strategy});
      return difference(decode(session, tokens, 120).bottomRows(1), expected);
    };
    EXPECT_LT(error(CacheStrategy::rescale), logit_tolerance);
    EXPECT_LT(error(CacheStrategy::rotate_on_read), logit_tolerance);
    EXPECT_GT(error(CacheStrategy::leave_stale), 10 * logit_tolerance);
  }
}

TEST(Cache, ContextShiftEqualsNeverHavingSeenTheTokens) {
  const Model model = first_layer_only();
  const std::vector<Token> tokens = text(150);
  std::vector<Token> remaining = tokens;
  remaining.erase(remaining.begin() + 4, remaining.begin() + 104);
  const auto expect_match = [&](const char* policy, CacheStrategy strategy) {
    const posenc::Rope rope = rope_for_policy(model, policy, 4);
    Session session(model, rope, {.capacity = 149, .strategy = strategy});
    session.feed(std::span(tokens).first(149));
    session.forget(4, 70);
    session.forget(4, 30);
    const Matrix found = logits(model, session.feed(std::span(tokens).last(1)));
    EXPECT_LT(difference(found, prefill(model, rope, remaining).bottomRows(1)), logit_tolerance) << policy;
  };
  for (const CacheStrategy strategy : strategies) expect_match("YaRN", strategy);
  expect_match("dynamic NTK", CacheStrategy::rescale);
  expect_match("dynamic NTK", CacheStrategy::rotate_on_read);
}

TEST(Cache, EachFormatCostsAboutItsPrecision) {
  const std::vector<Token> tokens = text(24);
  const Matrix exact = prefill(embedded(), embedded().rope, tokens).bottomRows(4);
  // The greatest relative error of one stored value, in the order of cache_formats.
  constexpr std::array roundings{0.F, 0x1p-11F, 0x1p-8F, 0x1p-4F, 0x1p-3F, 0x1p-8F, 0x1p-8F, 0x1p-4F};
  for (std::size_t i = 1; i < cache_formats.size(); ++i) {
    Session session(embedded(), embedded().rope, {.capacity = 24, .format = cache_formats[i].second});
    const float error = (decode(session, tokens, 20) - exact).norm() / exact.norm();
    EXPECT_LT(error, 2 * roundings[i]) << cache_formats[i].first;
    EXPECT_GT(error, roundings[i] / 50) << cache_formats[i].first;
  }
}

TEST(Cache, SmallShiftsRuinFourBitKeysAndTheRemediesDoNot) {
  const auto measure = [](Index step, CacheStrategy strategy, posenc::Format format = posenc::Format::q4_0) {
    return sliding_perplexity(Session(embedded(), embedded().rope, {128, strategy, format}), text(512), step);
  };
  const double exact = measure(64, CacheStrategy::pin, posenc::Format::f32);
  EXPECT_GT(measure(1, CacheStrategy::pin), 1.2 * exact);
  EXPECT_LT(measure(64, CacheStrategy::pin), 1.1 * exact);
  EXPECT_LT(measure(1, CacheStrategy::rotate_on_read), 1.1 * exact);
}

TEST(Cache, BadCallsLeaveItUnchanged) {
  Session session(embedded(), embedded().rope, {.capacity = 4});
  session.feed(text(2));
  EXPECT_TRUE(throws([&] { session.feed(text(3)); }, "5 tokens do not fit a cache of 4"));
  EXPECT_TRUE(throws([&] { session.feed(std::vector<Token>{0, 256}); }, "token 256 is outside"));
  EXPECT_TRUE(throws([&] { session.forget(1, 2); }, "the cache holds 2"));
  EXPECT_TRUE(throws([&] { generate(session, {}, 1); }, "empty"));
  EXPECT_EQ(session.size(), 2);
}

TEST(Inference, GeneratesGreedilyAndShiftsWhenFull) {
  std::vector<Token> tokens = text(12);
  Session session(embedded(), embedded().rope, {.capacity = 16});
  const std::vector<Token> found = generate(session, tokens, 30, 2);
  ASSERT_EQ(found.size(), 30U);
  for (const Token token : std::span(found).first(5)) {  // Those before the first shift.
    const Matrix scores = prefill(embedded(), embedded().rope, tokens).bottomRows(1);
    EXPECT_EQ(scores(0, token), scores.maxCoeff());
    tokens.push_back(token);
  }
}

TEST(Inference, PerplexityMatchesTransformers) {
  const double expected = Json::parse(read_file(test_data() / "logits.json")).at("perplexity_of_two_windows_of_300");
  EXPECT_NEAR(perplexity(embedded(), embedded().rope, text(650), 300), expected, 1e-3);
  EXPECT_TRUE(throws([&] { perplexity(embedded(), embedded().rope, text(10), 11); }, "the window is 11"));
}

TEST(Inference, ASlidingWindowScoresEveryTokenOnce) {
  const Model model = first_layer_only();
  const std::vector<Token> tokens = text(14);
  double sum = 0;
  for (Index next = 1; next < 14; ++next) {
    const Index first = next <= 8 ? 0 : (next - 6) / 3 * 3;
    const std::span<const Token> seen(tokens.data() + first, tokens.data() + next);
    const Matrix states = Session(model, model.rope, {.capacity = 8}).feed(seen).bottomRows(1);
    sum += losses(model, states, {tokens.data() + next, 1})[0];
  }
  EXPECT_NEAR(std::log(sliding_perplexity(Session(model, model.rope, {.capacity = 8}), tokens, 3)), sum / 13, 1e-4);
}

TEST(StoredFactors, AreTheOnesThatTransformersWasGiven) {
  const Json stored = Json::parse(read_file(embedded_folder() / "long_rope.json"));
  const Json recorded = Json::parse(read_file(test_data() / "logits.json"));
  for (const Json& run : recorded.at("cases")) EXPECT_EQ(run.at("scaling") == stored, run.at("name") == "longrope");
}

TEST(StoredFactors, BeatLinearNtkAndYarnAtEightTimes) {
  const std::vector<Token> tokens = text(2048);
  const double searched = perplexity(embedded(), stored_long_rope(), tokens, 1024);
  for (const char* name : {"linear", "NTK", "YaRN"}) {
    EXPECT_LT(searched, perplexity(embedded(), rope_for_policy(embedded(), name, 8), tokens, 1024)) << name;
  }
}

TEST(SearchedBlock, ReadsBackAsTheSamePolicy) {
  const Model model = first_layer_only();
  const posenc::LongRope found =
      search_factors(model, text(256), {2, 1}, {.magnitude = 1.05, .population = 5, .rounds = 0});
  const Model reloaded = load_model(embedded_folder(), posenc::long_rope_json(found, model.base).value());
  EXPECT_EQ(reloaded.warnings, std::vector<std::string>());
  for (const Index length : {128, 129}) {
    const posenc::Frequencies read = reloaded.rope.for_length(length).value().frequencies();
    EXPECT_EQ(read.values, rope_with(model, found).for_length(length).value().frequencies().values);
    EXPECT_EQ(read.magnitude, 1.05);
  }
}

TEST(Requests, GiveLogitsOrAContinuation) {
  const std::vector<Token> tokens = byte_tokens("And the LO");
  EXPECT_EQ(answer(embedded(), {{"tokens", tokens}, {"continuation", 3}}), Json(byte_tokens("RD ")));
  const Matrix last = row_of(answer(embedded(), {{"tokens", tokens}, {"logits", 1}}));
  EXPECT_LT(difference(last, prefill(embedded(), embedded().rope, tokens).bottomRows(1)), logit_tolerance);
  EXPECT_TRUE(throws([] { answer(embedded(), {{"tokens", Json::array()}}); }, "at least one token"));
}

}  // namespace
}  // namespace engine
