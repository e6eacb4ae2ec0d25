// The layouts of docs/caches.md, each against the index that its engine computes.
#include "common.hpp"

namespace posenc::testing {
namespace {

constexpr std::int64_t page_count = 3;
constexpr std::int64_t slots_in_page = 4;
constexpr std::int64_t head_count = 2;
constexpr std::int64_t width = 16;
constexpr std::int64_t page_floats = slots_in_page * head_count * width;

using Place = std::int64_t (*)(std::int64_t page, std::int64_t slot, std::int64_t head, std::int64_t channel);

// `start` and the results of `place` count floats.
void expect_layout(Cache cache, std::int64_t start, Place place) {
  std::vector<float> pool(2 * page_count * page_floats, -9);
  std::vector<float> expected = pool;
  cache.data = pool.data() + start;
  cache.pages = page_count;
  cache.page_size = slots_in_page;
  cache.heads = head_count;
  cache.dim = width;
  const std::array<std::int32_t, 5> list{11, 3, 4, 0, 3};  // The later of two tokens stays.
  FloatHeads source(std::ssize(list), head_count, width);
  for (std::int64_t i = 0; i < std::ssize(source.values); ++i) {
    const std::int64_t slot = list[static_cast<std::size_t>(i / width / head_count)];
    const std::int64_t at = place(slot / slots_in_page, slot % slots_in_page, i / width % head_count, i % width);
    expected[static_cast<std::size_t>(at)] = source.values[static_cast<std::size_t>(i)];
  }
  ASSERT_TRUE(succeeds(store(source.view(), cache, list)));
  EXPECT_EQ(pool, expected);
}

TEST(CacheLayouts, FlashInfersValuesInAPoolWithItsKeys) {
  expect_layout({.page_stride_bytes = 2 * page_floats * 4}, page_floats,
                [](auto page, auto slot, auto head, auto channel) {
                  return (((page * 2 + 1) * slots_in_page + slot) * head_count + head) * width + channel;
                });
  expect_layout({.order = PageOrder::head_slot_channel, .page_stride_bytes = 2 * page_floats * 4}, page_floats,
                [](auto page, auto slot, auto head, auto channel) {
                  return (((page * 2 + 1) * head_count + head) * slots_in_page + slot) * width + channel;
                });
}

TEST(CacheLayouts, VllmsTransposedAndGroupedPages) {
  expect_layout({.order = PageOrder::head_channel_slot}, 0, [](auto page, auto slot, auto head, auto channel) {
    return ((page * head_count + head) * width + channel) * slots_in_page + slot;
  });
  expect_layout({.order = PageOrder::head_channel_slot, .channel_group = 4}, 0,
                [](auto page, auto slot, auto head, auto channel) {
                  return (((page * head_count + head) * (width / 4) + channel / 4) * slots_in_page + slot) * 4 +
                         channel % 4;
                });
}

TEST(CacheLayouts, ValuesBesideTheKeysOfEachHead) {
  expect_layout({.row_stride_bytes = 2 * width * 4}, width, [](auto page, auto slot, auto head, auto channel) {
    return (((page * slots_in_page + slot) * head_count + head) * 2 + 1) * width + channel;
  });
}

TEST(CacheLayouts, CacheBytesCountsToTheEndOfTheLastRow) {
  constexpr std::array<std::int64_t, 8> head_bytes{256, 128, 128, 64, 64, 68, 68, 36};
  for (std::size_t i = 0; i < all_formats.size(); ++i) {
    EXPECT_EQ(cache_bytes({nullptr, all_formats[i], 5, 16, 3, 64}).value(), 240 * head_bytes[i]);
  }
  EXPECT_EQ(
      cache_bytes({.pages = 3, .page_size = 2, .dim = 4, .page_stride_bytes = 100, .row_stride_bytes = 20}).value(),
      236);
  EXPECT_EQ(cache_bytes({.pages = 0, .page_size = 2, .dim = 4}).value(), 0);
  EXPECT_TRUE(refused(cache_bytes({.format = Format::q4_0, .page_size = 1, .dim = 80}), {"dim 80", "multiple of 32"}));
}

}  // namespace
}  // namespace posenc::testing
