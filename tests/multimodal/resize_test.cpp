#include "posenc/multimodal/resize_grid.hpp"
#include "recordings.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {
namespace {

Heads<float> table_view(std::vector<float>& values, std::int64_t dim = 1) {
  return {values.data(), {.tokens = std::ssize(values) / dim, .dim = dim}};
}

TEST(ResizeGrid, MatchesPyTorch) {
  const json recordings = recorded("resized");
  ASSERT_EQ(recordings.size(), 48U);
  for (const json& recording : recordings) {
    SCOPED_TRACE(recording.dump());
    const Grid from{recording["from"][0], recording["from"][1]};
    const Grid to{recording["to"][0], recording["to"][1]};
    const ResizeGridOptions options{
        .interpolation = recording["mode"] == "bicubic" ? Interpolation::bicubic : Interpolation::bilinear,
        .alignment = recording["align_corners"] == true ? ResizeAlignment::corners : ResizeAlignment::edges,
        .antialias = recording["antialias"]};
    std::vector<float> table = recorded_input(from.rows * from.columns);
    std::vector<float> resized(detail::to_size(to.rows * to.columns));
    ASSERT_TRUE(succeeds(resize_grid(table_view(table), from, table_view(resized), to, options)));
    EXPECT_TRUE(is_near(resized, recording["resized"], 0x1p-23));
  }
}

TEST(ResizeGrid, EachChannelOfAWideStridedTableIsResizedAloneAndOtherTokensAreKept) {
  constexpr std::int64_t dim = 1100;
  const ResizeGridOptions options{.leading_tokens = 2, .trailing_tokens = 1};
  std::vector<BFloat16> table;
  for (const float value : recorded_input(9 * (dim + 3))) table.emplace_back(value);
  const Heads<const BFloat16> source(table.data(), {.tokens = 9, .dim = dim, .token_stride = dim + 3});
  std::vector<float> resized(23 * dim);
  const std::int64_t before = allocations();
  const Status status = resize_grid(source, {2, 3}, table_view(resized, dim), {5, 4}, options);
  EXPECT_EQ(allocations(), before);
  ASSERT_TRUE(succeeds(status));

  for (const std::int64_t channel : {0, 511, 512, 1024, 1099}) {
    const auto old_value = [&](std::int64_t row) {
      return static_cast<float>(table[detail::to_size(row * (dim + 3) + channel)]);
    };
    std::vector<float> cells;
    for (std::int64_t row = 2; row < 8; ++row) cells.push_back(old_value(row));
    std::vector<float> expected(20);
    ASSERT_TRUE(succeeds(resize_grid(table_view(cells), {2, 3}, table_view(expected), {5, 4})));
    expected.insert(expected.begin(), {old_value(0), old_value(1)});
    expected.push_back(old_value(8));
    for (std::size_t row = 0; row < 23; ++row) EXPECT_EQ(resized[row * dim + detail::to_size(channel)], expected[row]);
  }
}

TEST(ResizeGrid, TheSameGridIsCopiedExactly) {
  std::vector<float> table = recorded_input(std::int64_t{37} * 37);
  for (const ResizeGridOptions& options :
       {ResizeGridOptions{}, {.alignment = ResizeAlignment::corners}, {.antialias = true}}) {
    std::vector<float> copy(table.size());
    ASSERT_TRUE(succeeds(resize_grid(table_view(table), {37, 37}, table_view(copy), {37, 37}, options)));
    EXPECT_EQ(copy, table);
  }
}

TEST(ResizeGrid, RefusesAndWritesNothing) {
  std::vector<float> table = recorded_input(5);
  std::vector<float> resized(10, -1);
  const Heads<float> source = table_view(table);
  const Heads<float> out = table_view(resized);
  const ResizeGridOptions with_class{.leading_tokens = 1};
  EXPECT_TRUE(refused(resize_grid(source, {2, 2}, out, {2, 5}), {"source has 5 rows", "2 by 2"}));
  EXPECT_TRUE(refused(resize_grid(source, {2, 2}, out, {2, 5}, with_class), {"destination has 10 rows"}));
  EXPECT_TRUE(refused(resize_grid(source, {-2, -2}, out, {3, 3}, with_class), {"old grid has -2 rows"}));
  EXPECT_TRUE(refused(resize_grid(source, {2, 2}, out, {3, 0}, with_class), {"new grid", "0 columns"}));
  EXPECT_TRUE(refused(resize_grid(source, {2, 2}, out, {INT64_MAX, INT64_MAX}, with_class), {"at most"}));
  EXPECT_TRUE(refused(resize_grid(source, {2, 3}, out, {1, 11}, {.leading_tokens = -1}), {"leading_tokens is -1"}));
  EXPECT_TRUE(refused(resize_grid(source, {2, 2}, table_view(resized, 2), {2, 2}, with_class), {"dim 1", "dim 2"}));
  EXPECT_TRUE(refused(resize_grid(out.slice_tokens(0, 5), {2, 2}, out, {3, 3}, with_class), {"overlap"}));
  EXPECT_EQ(resized, std::vector<float>(10, -1));
}

}  // namespace
}  // namespace posenc::testing
