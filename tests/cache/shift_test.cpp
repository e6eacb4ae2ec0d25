// What shifts promise beyond the bytes that transfer_test.cpp checks.
#include <algorithm>

#include "common.hpp"
#include "support/tensor.hpp"

namespace posenc::testing {
namespace {

// gpt-oss, whose magnitude is 1.35.
Rope yarn_rope() {
  return Rope::create({.dim = 64, .base = 150000, .scaling = Yarn{.factor = 32, .trained_length = 4096}}).value();
}

double largest_difference(const std::vector<float>& one, const std::vector<float>& other) {
  return max_error({one.begin(), one.end()}, {other.begin(), other.end()});
}

TEST(ShiftInto, GivesTheKeysOfTheNewPositionsAndLeavesTheSource) {
  const Rope rope = yarn_rope();
  for (const std::int64_t dim : {64, 80, 5000}) {
    FloatHeads prefix(3, 2, dim);
    FloatHeads expected = prefix;
    ASSERT_TRUE(succeeds(rope.apply(Range{10, 3}, prefix.view())));
    ASSERT_TRUE(succeeds(rope.apply(Range{1010, 3}, expected.view())));
    const std::vector<float> before = prefix.values;
    FloatHeads moved(3, 2, dim, 2);
    ASSERT_TRUE(succeeds(rope.shift_into(1000, prefix.view(), moved.view())));
    EXPECT_LT(largest_difference(moved.values, expected.values), 1e-6);
    EXPECT_EQ(prefix.values, before);

    const std::array deltas{7, 0, -2};
    Tensor<Float16> narrow({3, 2, dim});
    ASSERT_TRUE(succeeds(rope.shift_into(deltas, prefix.view(), moved.view())));
    ASSERT_TRUE(succeeds(rope.shift_into(deltas, prefix.view(), narrow.view())));
    ASSERT_TRUE(succeeds(rope.shift(deltas, prefix.view())));
    EXPECT_EQ(moved.values, prefix.values);
    for (std::int64_t i = 0; i < 6 * dim; ++i) {
      ASSERT_EQ(narrow.get(i / dim / 2, i / dim % 2, i % dim),
                static_cast<float>(Float16(prefix.values[static_cast<std::size_t>(i)])));
    }
  }
}

TEST(ShiftInto, ReusesAPrefixWithinOneCache) {
  const Rope rope = yarn_rope();
  for (const Format format : all_formats) {
    ModelCache cache({format, 3, 4, 2, 64, PageOrder::head_slot_channel});
    ModelCache expected = cache;
    const std::array from{1, 1, 6};  // One source may go to two places.
    const std::array to{11, 0, 4};
    for (std::size_t i = 0; i < 6; ++i) {
      const auto head = static_cast<std::int64_t>(i % 2);
      std::vector<float> key = cache.get(from[i / 2], head);
      ASSERT_TRUE(succeeds(rope.shift(50, Heads<float>(key.data(), {1, 1, 64}))));
      expected.put(to[i / 2], head, key);
    }
    ASSERT_TRUE(succeeds(rope.shift_into(50, cache.view(), from, cache.view(), to)));
    EXPECT_EQ(cache.difference(expected), "");
  }
}

TEST(ShiftInto, QuantisesAgainIfTheScaleOfAnyHeadDiffers) {
  const std::array source_scales{1.F, 1.F};
  const std::array destination_scales{1.F, 0.5F};
  std::array<std::uint8_t, 4> source{0x38, 0x38, 0x38, 0x38};  // 1 in e4m3, where 0x40 is 2.
  std::array<std::uint8_t, 4> destination{};
  const Cache from{source.data(), Format::f8_e4m3, 1, 1, 2, 2, PageOrder::slot_head_channel, 1, source_scales};
  Cache to = from;
  to.data = destination.data();
  to.head_scales = destination_scales;
  ASSERT_TRUE(succeeds(Rope::create({.dim = 2}).value().shift_into(0, from, Range{0, 1}, to, Range{0, 1})));
  EXPECT_EQ(destination, (std::array<std::uint8_t, 4>{0x38, 0x38, 0x40, 0x40}));
}

// Arbitrary bytes would not survive being decoded and encoded.
TEST(CacheShift, LeavesTokensWithoutADeltaAndBlocksThatDoNotRotate) {
  const Rope rope = Rope::create({.dim = 64, .layout = {.placement = Placement::back}}).value();
  for (const Format format : all_formats) {
    Cache cache{.format = format, .page_size = 3, .dim = 576};
    std::vector<std::uint8_t> bytes(static_cast<std::size_t>(cache_bytes(cache).value()));
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::uint8_t>(i * 37 + i / 256);
    const std::vector<std::uint8_t> before = bytes;
    cache.data = bytes.data();
    ASSERT_TRUE(succeeds(rope.shift(std::array{0, 9, 0}, cache, Range{0, 3})));
    const std::ptrdiff_t row = std::ssize(bytes) / 3;
    const std::ptrdiff_t kept = format == Format::i8 ? row : row + row * 512 / 576;
    EXPECT_TRUE(std::equal(bytes.begin(), bytes.begin() + kept, before.begin()));
    EXPECT_TRUE(std::equal(bytes.end() - row, bytes.end(), before.end() - row));
    EXPECT_NE(bytes, before);
  }
}

TEST(CacheShift, TakesADeltaForEachAxis) {
  const Rope rope = Rope::create({.dim = 32, .axes = mrope_blocks({4, 6, 6}).value()}).value();
  const std::vector<double> time{0, 0, 0, 2.5};
  const std::vector<double> rows{0, 3, 3, 0};
  const std::vector<double> columns{0, 1, 4, 0};
  FloatHeads expected(4, 1, 32);
  std::vector<float> keys = expected.values;
  ASSERT_TRUE(succeeds(rope.shift({time, rows, columns}, expected.view())));
  ASSERT_TRUE(
      succeeds(rope.shift({time, rows, columns}, {.data = keys.data(), .page_size = 4, .dim = 32}, Range{0, 4})));
  EXPECT_EQ(keys, expected.values);
}

}  // namespace
}  // namespace posenc::testing
