// Faults that no setting of a rotation explains.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "reports.hpp"
#include "ropes.hpp"
#include "wrappers.hpp"

namespace posenc::testing {
namespace {

using enum FaultKind;

TEST(Other, NothingZerosOrNan) {
  const auto filling = [](float value) -> AnyKernel {
    return [=](PositionSpan, const Heads<float>& x) { std::fill_n(x.data(), x.tokens() * x.token_stride(), value); };
  };
  const Settings right = yarn;
  EXPECT_TRUE(reports(diagnose_as(right, AnyKernel([](PositionSpan, const Heads<float>&) {})), {other}, {"nothing"}));
  EXPECT_TRUE(reports(diagnose_as(right, filling(0)), {other}, {"only zeros"}));
  EXPECT_TRUE(reports(diagnose_as(right, filling(1)), {other}));
  EXPECT_TRUE(reports(diagnose_as(right, filling(std::numeric_limits<float>::quiet_NaN())), {other}, {"only NaN"}));
}

TEST(Other, NamesTheOneWrongValue) {
  for (const float value : {7.0F, std::numeric_limits<float>::quiet_NaN()}) {
    const AnyKernel kernel = [&](PositionSpan positions, const Heads<float>& x) {
      Kernel{.settings = plain}(positions, x);
      for (std::size_t token = 0; token < positions.size(); ++token) {
        if (positions[token] == 1024) x.data()[(token * 3 + 1) * 32 + 5] = value;
      }
    };
    EXPECT_TRUE(reports(diagnose_as(plain, kernel), {other}, {"position 1,024, head 1, channel 5"}));
  }
}

TEST(Other, PositionsOutsideATable) {
  const auto clamped = [](PositionSpan given, std::size_t token) { return std::min<std::int64_t>(given[token], 2047); };
  const auto wrapped = [](PositionSpan given, std::size_t token) { return given[token] % 2048; };
  const auto late = [](PositionSpan given, std::size_t token) { return given[token] + (given[token] >= 4096 ? 1 : 0); };
  EXPECT_TRUE(reports(diagnose_as(plain, with_positions({.settings = plain}, clamped)), {other},
                      {"position 2,048 rotates like position 2,047"}));
  EXPECT_TRUE(reports(diagnose_as(plain, with_positions({.settings = plain, .speed = 0.5}, wrapped)),
                      {frequencies, other}, {"divided by 2", "position 2,048 rotates like position 0"}));
  EXPECT_TRUE(
      reports(diagnose_as(plain, with_positions({.settings = plain}, late)), {other}, {"from 4,096 to 16,383"}));
}

TEST(Other, TokensMixedUp) {
  const auto found = [](std::int64_t (*taken)(PositionSpan, std::size_t)) {
    return diagnose_as(plain, with_positions({.settings = plain}, taken));
  };
  using Index = std::size_t;
  EXPECT_TRUE(reports(found([](PositionSpan, Index t) { return static_cast<std::int64_t>(t); }), {other}, {"index"}));
  EXPECT_TRUE(reports(found([](PositionSpan p, Index t) { return p[0] + static_cast<std::int64_t>(t); }), {other},
                      {"only the first position"}));
  EXPECT_TRUE(reports(found([](PositionSpan p, Index t) { return p[t == 0 ? 0 : t - 1]; }), {other}));
  EXPECT_TRUE(reports(found([](PositionSpan p, Index t) { return p[t % 256]; }), {other}, {"in tokens 256 to"}));
  EXPECT_TRUE(
      reports(found([](PositionSpan p, Index t) { return p.size() == 1 ? 0 : p[t]; }), {other}, {"a single token"}));
}

TEST(Other, AStaleTable) {
  using List = std::vector<std::int64_t>;
  // It keeps the positions of each call for later ones with the same key: of the latest call, or of all.
  const auto keeping = [](const Kernel& kernel, List (*key_of)(PositionSpan), bool keeps_all) -> AnyKernel {
    return [=, kept = std::map<List, List>()](PositionSpan given, const Heads<float>& x) mutable {
      if (!keeps_all && !kept.contains(key_of(given))) kept.clear();
      kernel(kept.try_emplace(key_of(given), given.begin(), given.end()).first->second, x);
    };
  };
  const auto count = [](PositionSpan p) { return List{std::ssize(p)}; };
  const auto ends = [](PositionSpan p) { return List{std::ssize(p), p.front(), p.back()}; };
  const auto decoding = [](PositionSpan p) { return p.size() == 1 ? List{} : List(p.begin(), p.end()); };
  const auto first_axis = [](PositionSpan p) { return List(p.data(), p.data() + p.size() / 3); };
  const auto all = [](PositionSpan p) { return List(p.begin(), p.end()); };
  const Settings dynamic{.dim = 32, .method = Method::dynamic_ntk};
  const Settings mrope{.dim = 12, .axis_of_pair = {0, 0, 1, 1, 2, 2}};
  for (const bool keeps_all : {false, true}) {
    const auto found = [&](const Settings& settings, List (*key_of)(PositionSpan)) {
      return diagnose_as(settings, keeping({.settings = settings}, key_of, keeps_all));
    };
    EXPECT_TRUE(reports(found(plain, count), {other}, {"stale"}));
    EXPECT_TRUE(reports(found(plain, ends), {other}, {"stale", "19 tokens"}));
    EXPECT_TRUE(reports(found(plain, decoding), {other}, {"stale", "1 token,"}));
    EXPECT_TRUE(reports(found(dynamic, ends), {other}, {"stale"}));
    EXPECT_TRUE(reports(found(mrope, first_axis), {other}, {"stale"}));
    for (const Settings& settings : {plain, dynamic, mrope}) EXPECT_TRUE(found(settings, all));
  }
  EXPECT_TRUE(
      reports(diagnose_as(plain, keeping({.settings = plain, .gain = 2}, decoding, false)), {magnitude, other}));
  EXPECT_TRUE(reports(diagnose_as(plain, keeping({.settings = plain}, decoding, false), max_position), {other}));
}

TEST(Other, ASlightErrorIsNotBlamedOnASetting) {
  for (const double speed : {1 + 1.5e-6, 1 - 3e-6, 1 + 5e-5}) {
    const Kernel kernel{.settings = plain, .arithmetic = Type::f64, .speed = speed};
    EXPECT_TRUE(reports(diagnose_as(plain, kernel, 131072), {frequencies}, {"too few digits"})) << speed;
  }
}

TEST(Other, AValueOverwrittenTooSoon) {
  const AnyKernel kernel = for_each_head([](float* x, double p) {
    for (int i = 0; i < 16; ++i) {
      x[i] = x[i] * plain_cos(p, i) - x[i + 16] * plain_sin(p, i);
      x[i + 16] = x[i + 16] * plain_cos(p, i) + x[i] * plain_sin(p, i);
    }
  });
  EXPECT_TRUE(reports(diagnose_as(plain, kernel), {other}, {"overwritten"}));
}

TEST(Other, TheSameSignInBothChannelsAtAnyBase) {
  const AnyKernel kernel = for_each_head([](float* x, double p) {
    for (int i = 0; i < 16; ++i) {
      const float a = x[i];
      x[i] = a * plain_cos(p, i) + x[i + 16] * plain_sin(p, i);
      x[i + 16] = x[i + 16] * plain_cos(p, i) + a * plain_sin(p, i);
    }
  });
  EXPECT_TRUE(reports(diagnose_as(plain, kernel), {other}, {"sin is added in both", "from 1 to 16,383, in"}));
  EXPECT_TRUE(reports(diagnose_as({.dim = 32, .base = 5e5}, kernel), {other}, {"sin has the same sign"}));
}

TEST(Other, AddingToTheInputIsNotAMagnitude) {
  const AnyKernel kernel = [](PositionSpan positions, const Heads<float>& x) {
    const std::vector<float> input(x.data(), x.data() + x.tokens() * x.token_stride());
    Kernel{.settings = plain}(positions, x);
    for (std::size_t i = 0; i < input.size(); ++i) x.data()[i] += input[i];
  };
  EXPECT_TRUE(reports(diagnose_as(plain, kernel), {other}));
}

TEST(Other, CoordinatesReadTransposed) {
  const Settings mrope{.dim = 12, .axis_of_pair = {0, 0, 1, 1, 2, 2}};
  const auto transposed = [](PositionSpan p, std::size_t i) { return p[i % (p.size() / 3) * 3 + i / (p.size() / 3)]; };
  EXPECT_TRUE(
      reports(diagnose_as(mrope, with_positions({.settings = mrope}, transposed)), {other}, {"[tokens, axes]"}));
}

}  // namespace
}  // namespace posenc::testing
