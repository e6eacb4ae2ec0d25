// Each bad call names its cause and writes nothing.
#include <limits>

#include "common.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"

namespace posenc::testing {
namespace {

class CacheRefusals : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(pool.difference(ModelCache(pool.shape())), "");
    EXPECT_EQ(keys.values, FloatHeads(3, 2, 32).values);
  }

  // Every call that takes a cache must give the same cause.
  void expect_bad(const Cache& bad, std::initializer_list<const char*> words) {
    ModelCache other(pool.shape());
    const std::array statuses{store(keys.view(), bad, three),
                              load(bad, three, keys.view()),
                              rope.apply_into(three, keys.view(), bad, three),
                              rope.shift(1, bad, three),
                              rope.shift_into(1, bad, three, other.view(), three),
                              rope.shift_into(1, other.view(), three, bad, three),
                              rescale(rope, rope, three, bad, three)};
    for (const Status& status : statuses) EXPECT_TRUE(refused(status, words));
  }

  template <class Member, class Value>
  Cache with(Member Cache::* member, const Value& value, Format format = Format::f32,
             PageOrder order = PageOrder::slot_head_channel) {
    Cache changed = cache;
    changed.format = format;
    changed.order = order;
    changed.*member = Member(value);
    return changed;
  }

  Status store_with(const NormAndScale& options) { return store(keys.view(), cache, three, options); }

  static constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  static constexpr float inf = std::numeric_limits<float>::infinity();
  const Range three{0, 3};
  const Rope rope = Rope::create({.dim = 32}).value();
  ModelCache pool{{Format::f32, 2, 4, 2, 32}};
  const Cache cache = pool.view();
  FloatHeads keys{3, 2, 32};
};

TEST_F(CacheRefusals, BadShapes) {
  constexpr PageOrder transposed = PageOrder::head_channel_slot;
  expect_bad(with(&Cache::data, nullptr), {"pointer is null"});
  expect_bad(with(&Cache::pages, -1), {"pages -1", "negative"});
  expect_bad(with(&Cache::page_size, 0), {"past the end", "0 slots"});
  expect_bad(with(&Cache::pages, INT64_MAX), {"overflows"});
  expect_bad(with(&Cache::page_stride_bytes, INT64_MAX), {"overflows"});
  expect_bad(with(&Cache::dim, 4097), {"dim 4097", "at most 4096"});
  expect_bad(with(&Cache::dim, 48, Format::q8_0), {"dim 48", "q8_0", "multiple of 32"});
  expect_bad(with(&Cache::dim, 32, Format::q4_0, transposed), {"q4_0", "contiguous"});
  expect_bad(with(&Cache::dim, 32, Format::i8, transposed), {"i8 needs token_scales"});
  expect_bad(with(&Cache::format, 8), {"format is 8"});
  expect_bad(with(&Cache::order, 3), {"order is 3"});
  expect_bad(with(&Cache::page_stride_bytes, 1023), {"page_stride_bytes is 1023", "1024"});
  expect_bad(with(&Cache::page_stride_bytes, -1024), {"page_stride_bytes is -1024"});
  expect_bad(with(&Cache::row_stride_bytes, 35, Format::i8), {"row_stride_bytes is 35", "36"});
  expect_bad(with(&Cache::row_stride_bytes, 128, Format::f32, transposed), {"no rows"});
  expect_bad(with(&Cache::channel_group, 8), {"channel_group is 8", "head_channel_slot"});
  for (const int group : {0, -8, 5, 64}) {
    expect_bad(with(&Cache::channel_group, group, Format::f32, transposed), {"channel_group", "divide dim 32"});
  }
}

TEST_F(CacheRefusals, BadScales) {
  for (const float scale : {0.F, -1.F, 9e-31F, 1.1e30F, inf, nan}) {
    expect_bad(with(&Cache::scale, scale, Format::f8_e4m3), {"scale is", "from 1e-30 to 1e30"});
    expect_bad(with(&Cache::head_scales, std::array{1.F, scale}, Format::f8_e5m2), {"head_scales[1] is"});
  }
  for (const float scale : {1e-30F, 1e30F}) {
    EXPECT_TRUE(succeeds(store(keys.view(), ModelCache({Format::f8_e4m3, 1, 3, 2, 32, {}, scale}).view(), three)));
  }
  expect_bad(with(&Cache::scale, 2, Format::i8), {"a scale", "only the fp8 formats"});
  expect_bad(with(&Cache::head_scales, std::array{1.F, 1.F, 1.F}, Format::f8_e4m3), {"2 heads", "3 head_scales"});

  std::vector<float> floats(16, 1);
  const std::span<float> scales = floats;
  Cache both = with(&Cache::head_scales, scales.first(2), Format::f8_e4m3);
  both.scale = 2;
  expect_bad(both, {"both a scale and head_scales"});
  expect_bad(with(&Cache::token_scales, scales), {"token_scales", "only i8"});
  expect_bad(with(&Cache::token_scales, scales.first(15), Format::i8),
             {"15 token_scales", "2 pages x 4 slots x 2 heads"});
  Cache within = with(&Cache::token_scales, scales, Format::i8);
  within.data = floats.data() + 15;
  expect_bad(within, {"token_scales overlaps"});
}

TEST_F(CacheRefusals, ViewsSlotsAndAnglesThatDoNotFit) {
  EXPECT_TRUE(refused(store(keys.view(), cache, std::array{0, 1, 8}), {"slot 8 of token 2", "2 pages of 4 slots"}));
  EXPECT_TRUE(refused(load(cache, Range{6, 3}, keys.view()), {"slot 8 of token 2"}));
  EXPECT_TRUE(refused(rope.shift(1, cache, Range{INT64_MAX, 2}), {"past the end"}));
  EXPECT_TRUE(refused(rope.shift(1, cache, Range{0, -1}), {"count of slots is -1"}));
  EXPECT_TRUE(refused(store(keys.view(), cache, Range{0, 2}), {"3 tokens", "2 slots"}));
  EXPECT_TRUE(refused(store(keys.view().slice_heads(0, 1), cache, three), {"1 heads", "the cache has 2"}));
  EXPECT_TRUE(refused(load(cache, three, keys.view().slice_channels(0, 16)), {"dim 16", "dim 32"}));
  EXPECT_TRUE(refused(store(keys.view().slice_tokens(2, 3), cache, three), {"slice_tokens"}));
  EXPECT_TRUE(refused(load(cache, three, Heads<float>(keys.values.data(), {3, 2, 32, 32})), {"overlaps itself"}));
  EXPECT_TRUE(refused(rope.apply_into(Range{0, 2}, keys.view(), cache, three), {"3 tokens", "2 positions"}));
  EXPECT_TRUE(refused(rope.shift(Range{1, 2}, cache, three), {"3 tokens", "2 deltas"}));
  EXPECT_TRUE(refused(rope.shift(not_a_number, cache, three), {"nan"}));
  EXPECT_TRUE(refused(rope.shift_into(1, cache, three, cache, Range{4, 2}), {"3 source slots", "2 destination"}));
  EXPECT_TRUE(refused(rotate_into(Angles(), {}, keys.view(), cache, three), {"3 tokens", "0 tokens of angles"}));

  const Rope wide = Rope::create({.dim = 34}).value();
  EXPECT_TRUE(refused(wide.apply_into(three, keys.view(), cache, three), {"dim 32", "rotated width 34"}));
  EXPECT_TRUE(refused(wide.shift(1, cache, three), {"dim 32", "rotated width 34"}));
  const Rope unpinned = Rope::create({.dim = 32, .scaling = DynamicNtk{.factor = 2, .trained_length = 8}}).value();
  EXPECT_TRUE(refused(unpinned.shift(1, cache, three), {"for_length"}));
}

TEST_F(CacheRefusals, ASlotNamedTwiceInAShift) {
  const std::array twice{5, 2, 5};
  EXPECT_TRUE(refused(rope.shift(1, cache, twice), {"slot 5", "twice", "token 2"}));
  EXPECT_TRUE(refused(rescale(rope, rope, three, cache, twice), {"slot 5", "twice"}));
  EXPECT_TRUE(refused(rope.shift_into(1, cache, Range{6, 2}, cache, std::array{1, 1}), {"slot 1", "twice"}));
  EXPECT_TRUE(
      refused(rope.shift_into(1, cache, three, cache, Range{2, 3}), {"slot 2", "both a source and a destination"}));
  EXPECT_TRUE(succeeds(rope.shift(1, cache, std::array{-1, -1})));

  // Slots are marked in windows of 131,072.
  std::vector<std::uint8_t> bytes(800'000);
  const Cache vast{.data = bytes.data(), .format = Format::f8_e5m2, .page_size = 400'000, .dim = 2};
  const Rope narrow = Rope::create({.dim = 2}).value();
  EXPECT_TRUE(succeeds(narrow.shift(1, vast, std::array{399'999, 131'075, 3, 131'074, 262'147})));
  for (const int slot : {3, 131'074, 131'075, 399'999}) {
    EXPECT_TRUE(refused(narrow.shift(1, vast, std::array{399'999, 131'075, 3, 131'074, slot}), {"twice"})) << slot;
  }
}

TEST_F(CacheRefusals, Overlap) {
  std::vector<float> memory(2048, 1);
  const Cache even_pages{
      .data = memory.data(), .pages = 2, .page_size = 4, .heads = 2, .dim = 32, .page_stride_bytes = 2048};
  const auto heads_at = [&](std::int64_t start) { return Heads<float>(memory.data() + start, keys.shape); };
  for (const std::int64_t start : {0, 255, 321, 767}) {
    EXPECT_TRUE(refused(store(heads_at(start), even_pages, three), {"source and the cache overlap"})) << start;
    EXPECT_TRUE(refused(load(even_pages, three, heads_at(start)), {"the cache and destination overlap"})) << start;
  }
  EXPECT_TRUE(refused(rope.shift_into(1, heads_at(0), heads_at(191)), {"overlap"}));
  Cache other = even_pages;
  other.data = memory.data() + 255;
  EXPECT_TRUE(refused(rope.shift_into(1, even_pages, three, other, three), {"source and destination overlap"}));
  const std::span<float> scales(memory.data() + 191, 16);
  EXPECT_TRUE(refused(store(heads_at(0), with(&Cache::token_scales, scales, Format::i8), three), {"overlap"}));
  EXPECT_EQ(memory, std::vector<float>(2048, 1));

  other.data = memory.data() + 256;
  EXPECT_TRUE(succeeds(rope.shift_into(1, even_pages, three, other, three)));
  for (const std::int64_t start : {256, 320, 768}) EXPECT_TRUE(succeeds(store(heads_at(start), even_pages, three)));
}

TEST_F(CacheRefusals, TwoCachesThatShareTheirTokenScales) {
  std::vector<float> scales(16, 1);
  std::vector<std::int8_t> other_codes(512);
  const Cache source = with(&Cache::token_scales, std::span(scales), Format::i8);
  Cache destination = source;
  destination.data = other_codes.data();
  EXPECT_TRUE(refused(rope.shift_into(1, source, three, destination, three),
                      {"source.token_scales and destination.token_scales overlap"}));
  EXPECT_EQ(scales, std::vector<float>(16, 1));
}

TEST_F(CacheRefusals, BadNormsAndFactors) {
  const std::vector<float> weights(64, 1);
  EXPECT_TRUE(refused(store_with({.norm = RmsNorm{.weights = weights}}), {"64 norm.weights", "dim 32"}));
  EXPECT_TRUE(refused(store_with({.norm = RmsNorm{.weights = {nullptr, ElementType::f16, 32}}}), {"null"}));
  EXPECT_TRUE(refused(store_with({.norm = RmsNorm{.weight_offset = 1}}), {"weight_offset", "no weights"}));
  EXPECT_TRUE(refused(store_with({.norm = RmsNorm{.weight_offset = nan}}), {"weight_offset is nan"}));
  for (const float epsilon : {0.F, -1.F, 9e-31F, inf, nan}) {
    EXPECT_TRUE(refused(store_with({.norm = RmsNorm{.epsilon = epsilon}}), {"norm.epsilon"}));
  }
  EXPECT_TRUE(refused(store_with({.factor = inf}), {"factor is inf"}));
  EXPECT_TRUE(refused(store_with({.token_factors = weights}), {"3 tokens", "64 token_factors"}));
  const std::array factors{1.F, 1.F, nan};
  EXPECT_TRUE(refused(rope.apply(three, keys.view(), {.token_factors = factors}), {"token_factors[2] is nan"}));
  EXPECT_TRUE(refused(rope.apply(three, FloatHeads(3, 1, 4097).view(), {.factor = 2}), {"dim 4097", "at most 4096"}));
}

TEST_F(CacheRefusals, NoTokensAndNoHeadsAreNotErrors) {
  const Range none{0, 0};
  EXPECT_TRUE(succeeds(rope.apply_into(none, keys.view().slice_tokens(0, 0), cache, none)));
  EXPECT_TRUE(succeeds(rope.shift(1, cache, none)));
  for (const Format format : all_formats) {
    const Cache empty{.format = format, .page_size = 3, .heads = 0, .dim = 32};
    const Heads<float> no_heads = keys.view().slice_heads(0, 0);
    EXPECT_TRUE(succeeds(rope.apply_into(three, no_heads, empty, three, {.norm = RmsNorm{}})));
    EXPECT_TRUE(succeeds(load(empty, three, no_heads)));
    EXPECT_TRUE(succeeds(rope.shift(1, empty, three)));
  }
}

// A loop over the heads would never end.
TEST_F(CacheRefusals, SkippedSlotsOfAVastCacheTakeNoWork) {
  const Range skipped{-2, 2};
  const Cache vast{.data = cache.data, .format = Format::f8_e4m3, .page_size = 1, .heads = INT64_C(1) << 50, .dim = 32};
  EXPECT_TRUE(succeeds(rope.shift_into(1, vast, skipped, vast, skipped)));
}

}  // namespace
}  // namespace posenc::testing
