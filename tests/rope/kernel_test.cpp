// The rotation at every width, layout and element type. Built for each instruction set.
#include <array>
#include <cmath>

#include "common.hpp"

namespace posenc::testing {
namespace {

constexpr std::array<Layout, 4> layouts{{{Pairing::half, Placement::front},
                                         {Pairing::half, Placement::back},
                                         {Pairing::interleaved, Placement::front},
                                         {Pairing::interleaved, Placement::back}}};
constexpr std::array<double, 5> mixed_positions{2147483648.0, -2147483648.0, 37, 1000003.625, 37};

template <class T>
struct Kernel : ::testing::Test {};
TYPED_TEST_SUITE(Kernel, ElementTypes, );

TYPED_TEST(Kernel, MatchesTheReferenceAndWritesNothingElse) {
  std::vector<std::int64_t> dims{160, 192, 254, 256, 258, 510, 512, 4094, 4096};
  for (std::int64_t dim = 2; dim <= 130; dim += 2) dims.push_back(dim);
  for (const std::int64_t dim : dims) {
    for (const Layout& layout : layouts) {
      const Rope rope = make({.dim = dim, .layout = layout});
      const std::int64_t width = dim + (dim % 3 == 0 ? 0 : 3);
      const Shape shape{.tokens = 5, .heads = 2, .dim = width, .token_stride = 2 * width + 7, .head_stride = width + 1};
      const Tensor<TypeParam> before(shape, 1, static_cast<std::size_t>(dim / 2 % 8));
      Tensor<TypeParam> after = before;
      ASSERT_TRUE(succeeds(rope.apply(mixed_positions, after.view())));
      const Reference reference = reference_for(rope, width);
      ASSERT_LE(worst_error(reference, mixed_positions, before, after), 1e-6 + rounding<TypeParam>) << dim;

      for (std::int64_t row = 0; row < 10; ++row) {
        const auto first = static_cast<std::int64_t>(reference.offset);
        for (std::int64_t channel = first; channel < first + dim; ++channel) {
          after.set(row / 2, row % 2, channel, TypeParam(before.get(row / 2, row % 2, channel)));
        }
      }
      ASSERT_TRUE(after == before) << "bytes outside the rotated channels changed at dim " << dim;
    }
  }
}

TYPED_TEST(Kernel, ServesEveryArrangementOfHeads) {
  constexpr std::int64_t tokens = 35;  // Over a tile.
  const Range range{.first = 123456, .count = tokens};
  for (const std::int64_t dim : {32, 64, 80, 96, 128, 256, 512}) {
    for (const Shape& shape : {Shape{tokens, 1, dim}, Shape{tokens, 5, dim}, Shape{tokens, 3, dim, 7 * dim},
                               Shape{tokens, 3, dim, dim, tokens * dim}, Shape{tokens, 5, dim, dim, tokens * dim},
                               Shape{tokens, 2, dim, 2 * dim, 3 * tokens * dim}}) {
      const Rope rope = make({.dim = dim, .layout = layouts[shape.heads == 3 ? 2 : 0]});
      const Tensor<TypeParam> before(shape);
      Tensor<TypeParam> applied = before;
      Tensor<TypeParam> rotated = before;
      Angles angles;
      ASSERT_TRUE(succeeds(rope.apply(range, applied.view())));
      ASSERT_TRUE(succeeds(rope.angles(range, angles)));
      ASSERT_TRUE(succeeds(rotate(angles, rope.layout(), rotated.view())));
      EXPECT_LE(worst_error(reference_for(rope, dim), range, before, applied), 1e-6 + rounding<TypeParam>);
      EXPECT_TRUE(applied == rotated);
    }
  }
}

TYPED_TEST(Kernel, TurnsQAndKOfOneBufferAsItTurnsEachAlone) {
  const Rope rope = make({.dim = 64});
  for (const Shape& shape : {Shape{5, 8, 64}, Shape{5, 8, 72}, Shape{5, 8, 64, 64, 320}}) {
    for (const std::int64_t first_of_k : {4, 5}) {  // Next to Q, and apart.
      Tensor<TypeParam> together(shape);
      Tensor<TypeParam> alone = together;
      ASSERT_TRUE(succeeds(
          rope.apply(mixed_positions, together.view().slice_heads(0, 4), together.view().slice_heads(first_of_k, 2))));
      ASSERT_TRUE(succeeds(rope.apply(mixed_positions, alone.view().slice_heads(0, 4))));
      ASSERT_TRUE(succeeds(rope.apply(mixed_positions, alone.view().slice_heads(first_of_k, 2))));
      EXPECT_TRUE(together == alone);
    }
  }
}

TEST(Kernel, KeepsTheGeometryOfAKThatStartsWhereQEnds) {
  const Rope rope = make({.dim = 32, .layout = layouts[1]});
  const Shape q{5, 2, 32, 512, 40};
  for (const Shape& k : {Shape{5, 2, 32, 520, 40}, Shape{5, 2, 32, 512, 48}, Shape{5, 2, 40, 512, 40}}) {
    std::vector<float> together = random_floats(2560, 1);
    std::vector<float> alone = together;
    ASSERT_TRUE(
        succeeds(rope.apply(mixed_positions, Heads<float>(together.data(), q), Heads<float>(&together[80], k))));
    ASSERT_TRUE(succeeds(rope.apply(mixed_positions, Heads<float>(alone.data(), q))));
    ASSERT_TRUE(succeeds(rope.apply(mixed_positions, Heads<float>(&alone[80], k))));
    EXPECT_EQ(together, alone);
  }
}

TYPED_TEST(Kernel, RoundsTheFloatResultOnce) {
  for (const std::int64_t dim : {2, 30, 32, 62, 64, 80, 96, 128, 254}) {
    for (const Layout& layout : layouts) {
      const Rope rope = make({.dim = dim, .scaling = Yarn{.factor = 4, .trained_length = 64}, .layout = layout});
      const Shape shape{.tokens = 5, .heads = 3, .dim = dim + 21};
      Tensor<TypeParam> in_place(shape);
      Tensor<TypeParam> stored(shape, 2);
      Tensor<float> widened(shape, 3);
      Tensor<float> result(shape, 4);
      ASSERT_TRUE(succeeds(Rope::none().apply_into(mixed_positions, in_place.view(), widened.view())));
      ASSERT_TRUE(succeeds(rope.apply_into(mixed_positions, in_place.view(), result.view())));
      ASSERT_TRUE(succeeds(rope.apply_into(mixed_positions, widened.view(), stored.view())));
      ASSERT_TRUE(succeeds(rope.apply(mixed_positions, in_place.view(), widened.view())));
      ASSERT_TRUE(result == widened);
      ASSERT_TRUE(stored == in_place) << dim;
      for (std::int64_t channel = 0; channel < shape.dim; ++channel) {
        ASSERT_EQ(in_place.get(3, 2, channel), static_cast<float>(TypeParam(result.get(3, 2, channel))));
      }
    }
  }
}

TEST(Kernel, FollowsEachPairsOwnAxis) {
  const Axes axes = mrope_interleaved({14, 9, 9, 9}).value();
  const Rope rope = make({.dim = 82, .axes = axes});
  const std::vector<std::array<double, 4>> points{{1, -20000, 2147483648.0, 7}, {0.5, 3, -1e9 - 0.25, 2e9}};
  const Tensor<float> before({.tokens = 2, .dim = 82});
  Tensor<float> after = before;
  ASSERT_TRUE(succeeds(rope.apply(points, after.view())));
  for (std::int64_t token = 0; token < 2; ++token) {
    Exact position_of_pair;
    for (const std::int64_t axis : axes.axis_of_pair) position_of_pair.push_back(Positions(points).at(token, axis));
    EXPECT_LE(max_error(after.head(token), reference_for(rope, 82).rotate(before.head(token), position_of_pair)), 1e-6);
  }
}

TEST(Kernel, HasAnglesAsExactAsFloatsAllRoundTheCircle) {
  const Rope rope = Rope::from_frequencies({.values = {0x1p-12}}).value();
  Angles angles;
  ASSERT_TRUE(succeeds(rope.angles(Range{.first = 0, .count = 26000}, angles)));
  EXPECT_EQ(angles.cos(0)[0], 1);
  EXPECT_EQ(angles.sin(0)[0], 0);
  for (std::int64_t token = 0; token < angles.tokens(); ++token) {
    ASSERT_NEAR(angles.cos(token)[0], std::cos(static_cast<double>(token) * 0x1p-12), 1.5e-7);
    ASSERT_NEAR(angles.sin(token)[0], std::sin(static_cast<double>(token) * 0x1p-12), 1.5e-7);
  }
}

TEST(Kernel, HasExactAnglesForFractionsAtAnyFrequency) {
  const std::vector<double> values{0x1p20, -1000003.7, 3.3, -1, 1e-3, 0};
  const std::vector<double> positions{0.5, -0.999999999, 1e-9, 0.3333333333333333, -7.123456789, 0x1p-24, 1 - 0x1p-53};
  Angles angles;
  ASSERT_TRUE(succeeds(Rope::from_frequencies({.values = values}).value().angles(positions, angles)));
  for (std::size_t token = 0; token < positions.size(); ++token) {
    for (std::size_t pair = 0; pair < values.size(); ++pair) {
      const double angle = positions[token] * values[pair];
      EXPECT_NEAR(angles.cos(static_cast<std::int64_t>(token))[pair], std::cos(angle), 1.5e-7) << token << ' ' << pair;
      EXPECT_NEAR(angles.sin(static_cast<std::int64_t>(token))[pair], std::sin(angle), 1.5e-7) << token << ' ' << pair;
    }
  }
}

// AVX512-BF16's instruction flushes them, so one subnormal or zero sends a head down another path.
TEST(Kernel, KeepsASubnormalBFloat16InAnyChannel) {
  for (const std::int64_t dim : {32, 64, 96, 128}) {
    for (const Layout& layout : {layouts[0], layouts[2]}) {
      const Rope rope = make({.dim = dim, .scaling = Magnitude{0.5}, .layout = layout});
      Tensor<BFloat16> heads({.tokens = 1, .heads = dim, .dim = dim});
      for (std::int64_t head = 0; head < dim; ++head)
        heads.set(0, head, head, BFloat16(head % 3 == 0 ? 0 : -0x1.8p-126F));
      const Tensor<BFloat16> before = heads;
      ASSERT_TRUE(succeeds(rope.apply(Range{0, 1}, heads.view())));
      for (std::int64_t at = 0; at < dim * dim; ++at) {
        ASSERT_EQ(heads.get(0, at / dim, at % dim), before.get(0, at / dim, at % dim) / 2) << dim << ' ' << at;
      }
    }
  }
}

}  // namespace
}  // namespace posenc::testing
