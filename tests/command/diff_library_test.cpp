// posenc::diff, on models that differ in one thing.
#include "posenc/adapters/diff.hpp"

#include <gtest/gtest.h>

#include "posenc/posenc.hpp"

namespace posenc::testing {
namespace {

ModelPositions model_with(const RopeOptions& options) {
  return {.layers = std::vector<LayerPositions>(3, {.rope = Rope::create(options).value(), .head_dim = 64})};
}

// Everything that differs, whichever model comes first.
std::string subjects(const ModelPositions& a, const ModelPositions& b) {
  const ModelDiff found = diff(a, b).value();
  EXPECT_EQ(diff(b, a).value().differences.size(), found.differences.size());
  std::string text;
  for (const Difference& difference : found.differences) text += (text.empty() ? "" : ", ") + difference.subject;
  return text;
}

TEST(DiffLibrary, NamesWhatDiffersInARope) {
  const auto against_plain = [](const RopeOptions& options) {
    return subjects(model_with({.dim = 32}), model_with(options));
  };
  EXPECT_EQ(against_plain({.dim = 32, .scaling = Linear{1}}), "");
  EXPECT_EQ(against_plain({.dim = 32, .scaling = Linear{1.000009}}), "");
  EXPECT_EQ(against_plain({.dim = 32, .scaling = Linear{1.000011}}), "frequencies");
  EXPECT_EQ(against_plain({.dim = 32, .base = 10001}), "frequencies");
  EXPECT_EQ(against_plain({.dim = 32, .scaling = Magnitude{1.001}}), "magnitude");
  EXPECT_EQ(against_plain({.dim = 64}), "rotated channels");
  EXPECT_EQ(against_plain({.dim = 32, .layout = {.placement = Placement::back}}), "rotated channels");
  EXPECT_EQ(against_plain({.dim = 32, .layout = {.pairing = Pairing::interleaved}}), "pairing");
  std::vector<std::int64_t> axis_of_pair(16);
  axis_of_pair.back() = 1;
  EXPECT_EQ(against_plain({.dim = 32, .axes = {.count = 2, .axis_of_pair = axis_of_pair}}), "axes");
}

TEST(DiffLibrary, LooksAtEveryLength) {
  const ModelPositions plain = model_with({.dim = 2});
  const auto long_rope = [](std::int64_t window) {
    return model_with(
        {.dim = 2,
         .scaling = LongRope{.factor = 1, .trained_length = window, .short_factors = {1}, .long_factors = {4}}});
  };
  EXPECT_EQ(diff(plain, long_rope(4096)).value().text(),
            "A and B differ.\n  frequencies of layers 0-2: first at a length of 4,097, pair 0 is 4 "
            "times as slow in B\n");
  EXPECT_EQ(subjects(long_rope(4096), long_rope(4097)), "frequencies");
  // Just past the window these are within the tolerance, and they part only far beyond it.
  const auto dynamic = [](double factor) { return model_with({.dim = 32, .scaling = DynamicNtk{factor, 1 << 24}}); };
  EXPECT_EQ(subjects(dynamic(2), dynamic(2.01)), "frequencies");
  EXPECT_EQ(subjects(dynamic(2), dynamic(2)), "");
}

TEST(DiffLibrary, AStoppedPairIsTheSameHoweverItIsStopped) {
  ModelPositions a{.layers = {{.rope = Rope::from_frequencies({{1, 0}}).value(), .head_dim = 4}}};
  ModelPositions b{.layers = {{.rope = Rope::from_frequencies({{1, 1e-32}}).value(), .head_dim = 4}}};
  EXPECT_EQ(subjects(a, b), "");
  b.layers[0].rope = Rope::from_frequencies({{1, 1e-9}}).value();
  EXPECT_EQ(subjects(a, b), "frequencies");
}

TEST(DiffLibrary, PermutedWeightsSwapThePairing) {
  const ModelPositions half = model_with({.dim = 64});
  ModelPositions converted = model_with({.dim = 64, .layout = {.pairing = Pairing::interleaved}});
  converted.permuted_weights = true;
  EXPECT_EQ(subjects(half, converted), "");
  converted.layers = half.layers;
  EXPECT_EQ(subjects(half, converted), "pairing");
}

TEST(DiffLibrary, ATableCutAtPositionZeroIsTheSame) {
  const auto table = [](std::int64_t rows, std::int64_t offset) {
    return ModelPositions{.added = {.learned = LearnedOptions{.offset = offset, .rows = rows}}};
  };
  EXPECT_EQ(subjects(table(514, 2), table(512, 0)), "");
  EXPECT_EQ(subjects(table(514, 2), table(514, 0)), "learned positions");
  EXPECT_EQ(subjects(table(514, 2), table(513, 1)), "learned positions");
}

TEST(DiffLibrary, NamesWhatDiffersBesideTheRope) {
  const ModelPositions a = model_with({.dim = 32});
  const auto after = [&a](void (*change)(ModelPositions&)) {
    ModelPositions b = a;
    change(b);
    return subjects(a, b);
  };
  using M = ModelPositions;
  EXPECT_EQ(after([](M& b) { b.layers.pop_back(); }), "number of layers");
  EXPECT_EQ(after([](M& b) { b.layers[2].rope = Rope::none(); }), "rotation");
  EXPECT_EQ(after([](M& b) { b.layers[2].softmax_scale_factor = 1.01; }), "softmax factor");
  EXPECT_EQ(after([](M& b) { b.layers[2].query_temperature = QueryTemperature::create({0.1, 8192}).value(); }),
            "query temperature");
  EXPECT_EQ(after([](M& b) { b.layers[2].indexer = IndexerPositions{b.layers[2].rope, 64}; }), "indexer");
  EXPECT_EQ(after([](M& b) { b.added.alibi = AlibiOptions{.heads = 8}; }), "ALiBi");
  EXPECT_EQ(after([](M& b) { b.added.learned = LearnedOptions{.rows = 8}; }), "learned positions");
  EXPECT_EQ(after([](M& b) { b.configured_length = b.layers[2].sliding_window = 9; }), "");
}

}  // namespace
}  // namespace posenc::testing
