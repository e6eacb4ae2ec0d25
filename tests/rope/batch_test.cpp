// Ragged batches and paged stores.
#include <array>
#include <utility>

#include "common.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {
namespace {

TEST(Ragged, EachSequenceGetsTheBitsItWouldGetAlone) {
  const std::array<Range, 5> sequences{{{100, 1}, {8190, 2}, {4090, 6}, {0, 0}, {4094, 3}}};
  for (const Scaling& scaling :
       std::array<Scaling, 4>{DynamicNtk{2, 4096}, DynamicYarn{4096}, two_regimes(20, 4096), Linear{2}}) {
    const Rope rope = make({.dim = 40, .scaling = scaling, .axes = image_axes(40, ImageFrequencies::shared).value()});
    Tensor<float> batch({.tokens = 12, .heads = 2, .dim = 40});
    Tensor<float> alone = batch;
    Angles angles;
    for (const Range& sequence : sequences) {
      const std::int64_t length = sequence.first + sequence.count;
      ASSERT_TRUE(succeeds(
          rope.for_length(length).value().apply(sequence, alone.view().slice_tokens(angles.tokens(), sequence.count))));
      ASSERT_TRUE(succeeds(rope.append_angles(sequence, length, angles)));
    }
    ASSERT_TRUE(succeeds(rotate(angles, rope.layout(), batch.view())));
    EXPECT_TRUE(batch == alone);
  }
}

TEST(Ragged, NothingLeaksFromABatchMateOrAPin) {
  const Rope rope = make({.dim = 128, .scaling = DynamicNtk{2, 4096}}).for_length(20000).value();
  Angles angles;
  ASSERT_TRUE(succeeds(rope.append_angles(Range{8191, 1}, 8192, angles)));
  ASSERT_TRUE(succeeds(rope.append_angles(Range{100, 1}, 101, angles)));
  EXPECT_NEAR(angles.cos(1)[32], 0.540302306, 2e-7);
}

TEST(Ragged, ARefusedSequenceAddsNothing) {
  const Rope rope = make({.dim = 8, .scaling = DynamicNtk{2, 16}});
  Angles angles;
  ASSERT_TRUE(succeeds(rope.append_angles(Range{0, 2}, 2, angles)));
  EXPECT_TRUE(refused(rope.append_angles(Range{19, 2}, 20, angles), {"position 20"}));
  EXPECT_TRUE(refused(make({.dim = 4}).append_angles(Range{0, 1}, 1, angles), {"dim 8", "dim 4"}));
  EXPECT_EQ(angles.tokens(), 2);
}

TEST(Angles, AreEmptyOnceMoved) {
  std::array<Angles, 2> both;
  ASSERT_TRUE(succeeds(make({.dim = 2}).angles(Range{0, 3}, both[0])));
  both[1] = std::move(both[0]);
  EXPECT_EQ(both[0].tokens(), 0);
  EXPECT_EQ(both[1].cos(0)[0], 1);
  EXPECT_TRUE(both[1].cos(3).empty());
}

template <class T>
struct Store : ::testing::Test {};
TYPED_TEST_SUITE(Store, ElementTypes, );

TYPED_TEST(Store, FillsTheNamedSlotsAndNoOthers) {
  const Rope rope = make({.dim = 24, .layout = {Pairing::half, Placement::back}});
  const std::array positions{3, 1000, 77, 12};
  const std::array<std::int64_t, 4> slots{6, -1, 0, 2};
  Tensor<float> source({.tokens = 4, .heads = 2, .dim = 43, .token_stride = 100});
  const Tensor<float> source_before = source;
  const Tensor<TypeParam> empty({.tokens = 7, .heads = 2, .dim = 43, .token_stride = 43, .head_stride = 301}, 9);
  Tensor<TypeParam> cache = empty;
  Tensor<TypeParam> by_angles = empty;
  Angles angles;
  ASSERT_TRUE(succeeds(rope.apply_into(positions, Heads<const float>(source.view()), cache.view(), slots)));
  ASSERT_TRUE(succeeds(rope.angles(positions, angles)));
  ASSERT_TRUE(succeeds(rotate_into(angles, rope.layout(), source.view(), by_angles.view(), std::array{6, -5, 0, 2})));
  EXPECT_TRUE(source == source_before);
  EXPECT_TRUE(cache == by_angles);

  for (std::int64_t head = 0; head < 2; ++head) {
    for (const std::size_t token : {0U, 2U, 3U}) {
      const Exact expected =
          reference_for(rope, 43).rotate(source.head(static_cast<std::int64_t>(token), head), positions[token]);
      EXPECT_LE(max_error(cache.head(slots[token], head), expected), 1e-6 + rounding<TypeParam>);
    }
    for (const std::int64_t slot : {1, 3, 4, 5}) EXPECT_EQ(cache.head(slot, head), empty.head(slot, head));
  }
}

TEST(Store, RefusesBeforeWriting) {
  const Rope rope = make({.dim = 8});
  const Range two{0, 2};
  Tensor<float> source({.tokens = 2, .heads = 2, .dim = 8});
  const Tensor<float> before({.tokens = 4, .heads = 2, .dim = 8});
  Tensor<float> cache = before;
  EXPECT_TRUE(refused(rope.apply_into(two, source.view(), cache.view(), std::array{0, 4}), {"slot 4 of token 1"}));
  EXPECT_TRUE(refused(rope.apply_into(two, source.view(), cache.view(), std::array{0}), {"1 slots"}));
  EXPECT_TRUE(refused(rope.apply_into(two, source.view(), cache.view()), {"destination has 4"}));
  EXPECT_TRUE(
      refused(rope.apply_into(two, source.view(), cache.view().slice_heads(0, 1), std::array{0, 1}), {"2 heads"}));
  EXPECT_TRUE(
      refused(rope.apply_into(two, cache.view().slice_tokens(0, 2), cache.view().slice_tokens(1, 2)), {"overlap"}));
  EXPECT_TRUE(cache == before);
}

TEST(PerStepCalls, AllocateNothing) {
  const Rope dynamic = make({.dim = 64, .scaling = DynamicNtk{2, 16} | two_regimes(32, 16)});
  const Rope rope = dynamic.for_length(100).value();
  const Rope longer = dynamic.for_length(200).value();
  const QueryTemperature temperature = QueryTemperature::create({.beta = 0.1, .trained_length = 8}).value();
  Tensor<float> q({.tokens = 2, .heads = 2, .dim = 64});
  Tensor<Float16> k({.tokens = 2, .heads = 2, .dim = 64});
  std::array<float, 128> memory{};
  const auto table = CosSinTable<float>::concatenated(memory.data(), 2, 64);
  std::array positions{0, 1};
  Angles angles;
  const std::int64_t at_start = allocations();
  ASSERT_TRUE(succeeds(angles.reserve(6, 64)));
  ASSERT_EQ(allocations(), at_start + 1);  // The counter works.

  const std::array outcomes{
      rope.apply(positions, q.view(), k.view()),
      rope.apply_into(positions, q.view(), k.view(), positions),
      rope.shift(positions, k.view()),
      rope.shift(3, k.view()),
      rope.invert(positions, k.view()),
      rope.transpose(positions, q.view()),
      rescale(rope, longer, positions, k.view()),
      export_table(rope, positions, table),
      rotate(table, positions, {}, q.view()),
      look_up(table, positions, angles),
      rope.angles(positions, angles),
      rotate(angles, {}, q.view(), k.view()),
      rotate_head(angles, 0, {}, std::span(memory)),
      dynamic.append_angles(positions, 50, angles),
      dynamic.append_angles(positions, 51, angles),
      temperature.factors(positions, std::span(memory).first(2)),
      positions_from_mask(std::array{1, 1}, positions),
  };
  const Status failure = rope.apply(Range{500, 2}, q.view());
  EXPECT_EQ(allocations(), at_start + 1);
  EXPECT_FALSE(failure.ok());
  for (const Status& outcome : outcomes) EXPECT_TRUE(succeeds(outcome));
}

}  // namespace
}  // namespace posenc::testing
