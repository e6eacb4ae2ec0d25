#include <array>
#include <cmath>

#include "common.hpp"

namespace posenc::testing {
namespace {

template <class T>
struct Table : ::testing::Test {};
TYPED_TEST_SUITE(Table, ElementTypes, );

TYPED_TEST(Table, ExportsBothLayouts) {
  constexpr std::size_t rows = 3;
  constexpr std::size_t pairs = 21;
  const Rope rope = make({.dim = 2 * pairs, .scaling = Magnitude{1.25}});
  std::vector<TypeParam> cosines(rows * pairs);
  std::vector<TypeParam> sines(rows * pairs);
  std::vector<TypeParam> both(rows * 2 * pairs);
  const Range range{2'000'000, rows};
  ASSERT_TRUE(succeeds(
      export_table(rope, range, CosSinTable<TypeParam>::separate(cosines.data(), sines.data(), rows, 2 * pairs))));
  ASSERT_TRUE(succeeds(export_table(rope, range, CosSinTable<TypeParam>::concatenated(both.data(), rows, 2 * pairs))));
  const Exact frequencies = trained_frequencies(2 * pairs, 1e4);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const auto angle = static_cast<double>((2'000'000 + row) * frequencies[pair]);
      const auto cosine = static_cast<float>(cosines[row * pairs + pair]);
      const auto sine = static_cast<float>(sines[row * pairs + pair]);
      EXPECT_NEAR(cosine, 1.25 * std::cos(angle), 3e-7 + rounding<TypeParam>);
      EXPECT_NEAR(sine, 1.25 * std::sin(angle), 3e-7 + rounding<TypeParam>);
      EXPECT_EQ(static_cast<float>(both[row * 2 * pairs + pair]), cosine);
      EXPECT_EQ(static_cast<float>(both[(row * 2 + 1) * pairs + pair]), sine);
    }
  }
}

TYPED_TEST(Table, RotatesByTheCallersValues) {
  const std::array cosines{TypeParam(1.0F), TypeParam(0.5F)};
  const std::array sines{TypeParam(0.0F), TypeParam(2.0F)};
  const auto table = CosSinTable<const TypeParam>::separate(cosines.data(), sines.data(), 2, 2);
  std::array<float, 6> data{3, 4, 9, 3, 4, 9};
  ASSERT_TRUE(succeeds(rotate(table, std::array{1, 0}, {}, Heads<float>(data.data(), {.tokens = 2, .dim = 3}))));
  EXPECT_EQ(data, (std::array<float, 6>{-6.5, 8, 9, 3, 4, 9}));
}

TEST(Table, AFloatTableGivesTheBitsOfApply) {
  const Rope rope = make({.dim = 80, .scaling = Yarn{4, 16}, .layout = {Pairing::interleaved}});
  std::vector<float> memory(8000);
  const auto table = CosSinTable<float>::concatenated(memory.data(), 100, 80);
  ASSERT_TRUE(succeeds(export_table(rope, Range{0, 100}, table)));
  const Range ids{7, 93};
  Tensor<float> applied({.tokens = 93, .heads = 2, .dim = 80});
  Tensor<float> direct = applied;
  Tensor<float> looked_up = applied;
  Angles angles;
  ASSERT_TRUE(succeeds(rope.apply(ids, applied.view())));
  ASSERT_TRUE(
      succeeds(rotate(table, ids, rope.layout(), direct.view().slice_heads(0, 1), direct.view().slice_heads(1, 1))));
  ASSERT_TRUE(succeeds(look_up(table, ids, angles)));
  ASSERT_TRUE(succeeds(rotate(angles, rope.layout(), looked_up.view())));
  EXPECT_TRUE(direct == applied);
  EXPECT_TRUE(looked_up == applied);
}

TEST(Table, RefusesWhatIsNotARow) {
  std::vector<float> memory(8192, 0.5F);
  const auto table = CosSinTable<float>::concatenated(memory.data(), 2048, 4);
  const Tensor<float> before({.tokens = 2, .dim = 4});
  Tensor<float> head = before;
  for (const double bad : {2048.0, -1.0, 0.5}) {
    EXPECT_TRUE(refused(rotate(table, std::array{2047.0, bad}, {}, head.view()), {"token 1", "has 2048"}));
  }
  EXPECT_TRUE(head == before);
}

TEST(Table, RefusesABadShape) {
  const Rope rope = make({.dim = 4});
  std::array<float, 16> memory{};
  using Floats = CosSinTable<float>;
  const auto into = [&](const Floats& table) { return export_table(rope, Range{0, 2}, table); };
  EXPECT_TRUE(refused(into(Floats::concatenated(memory.data(), 3, 4)), {"3 rows", "2 positions"}));
  EXPECT_TRUE(refused(into(Floats::concatenated(memory.data(), 2, 8)), {"4 pairs"}));
  EXPECT_TRUE(refused(into(Floats::concatenated(memory.data(), 2, 5)), {"odd"}));
  EXPECT_TRUE(refused(into(Floats::separate(memory.data(), &memory[3], 2, 4)), {"overlap"}));
  EXPECT_TRUE(refused(into({Heads<float>(memory.data(), {2, 1, 2}), Heads<float>(&memory[8], {1, 1, 2})}),
                      {"table.sin has 1"}));
  EXPECT_EQ(memory, (std::array<float, 16>{}));
}

TEST(Table, MayNotOverlapTheHeads) {
  std::vector<float> memory = random_floats(64, 1);
  const std::vector<float> before = memory;
  const auto table = CosSinTable<const float>::separate(&memory[0], &memory[16], 4, 8);
  const Heads<float> apart(&memory[32], {.tokens = 1, .dim = 8});
  const Heads<float> on_sines(&memory[24], {.tokens = 1, .dim = 8});
  EXPECT_TRUE(refused(rotate(table, Range{0, 1}, {}, Heads<float>(&memory[8], {1, 1, 8})), {"table.cos", "overlap"}));
  EXPECT_TRUE(refused(rotate(table, Range{0, 1}, {}, apart, on_sines), {"table.sin and k overlap"}));
  EXPECT_EQ(memory, before);
  EXPECT_TRUE(succeeds(rotate(table, Range{0, 1}, {}, apart)));
}

TEST(Table, TakesEachPairFromTheRowOfItsAxis) {
  const std::array<float, 9> cosines{0, 1, 2, 10, 11, 12, 20, 21, 22};
  const std::array<float, 9> sines{};
  const auto table = CosSinTable<const float>::separate(cosines.data(), sines.data(), 3, 6);
  const Axes axes{.count = 2, .axis_of_pair = {1, 0, 1}};
  Angles angles;
  ASSERT_TRUE(succeeds(look_up(table, {std::array{1}, std::array{2}}, angles, axes)));
  EXPECT_EQ(std::vector(angles.cos(0).begin(), angles.cos(0).end()), (std::vector<float>{20, 11, 22}));
  EXPECT_TRUE(refused(look_up(table, {std::array{1}, std::array{3}}, angles, axes), {"position 3", "not a row"}));
  EXPECT_TRUE(refused(look_up(table, {std::array{1}, std::array{1}, std::array{1}}, angles, axes), {"axes have 2"}));
  EXPECT_TRUE(refused(look_up(table, {std::array{1}, std::array{1}}, angles, {2, {0, 1}}), {"axis_of_pair has 2"}));
}

}  // namespace
}  // namespace posenc::testing
