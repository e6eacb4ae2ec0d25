// Caches, QK-norm, and what Rope and the tables have gained.
#include <array>
#include <cstdint>
#include <posenc/cache/cache.hpp>
#include <posenc/cache/cache_bytes.hpp>
#include <posenc/cache/norm_and_scale.hpp>
#include <posenc/cache/store.hpp>
#include <posenc/core/element.hpp>
#include <posenc/core/format.hpp>
#include <posenc/posenc.hpp>
#include <tuple>
#include <vector>

#include "check.hpp"

namespace v0_2 {

TEST(Names, CacheFormats) {
  using enum posenc::Format;
  const Floats head = known_heads(1, 32);
  const posenc::Heads<const float> source(head.data(), {.tokens = 1, .dim = 32});
  const std::vector<std::tuple<posenc::Format, std::int64_t, double>> cases{
      {f32, 128, 0},       {f16, 64, 0},    {bf16, 64, 0},     {f8_e4m3, 32, 0.04},
      {f8_e5m2, 32, 0.07}, {i8, 36, 0.004}, {q8_0, 34, 0.004}, {q4_0, 18, 0.1}};
  for (const auto& [format, row_bytes, tolerance] : cases) {
    Floats pool(128);
    const posenc::Cache cache{.data = pool.data(), .format = format, .pages = 2, .page_size = 2, .heads = 1, .dim = 32};
    expect(posenc::cache_bytes(cache).value() == 4 * row_bytes);
    Floats read(32);
    expect_ok(posenc::store(source, cache, std::array{3}));
    expect_ok(posenc::load(cache, std::array{3}, posenc::Heads<float>(read.data(), {.tokens = 1, .dim = 32})));
    expect_head(read.data(), head, tolerance);
    expect(!posenc::store(source, cache, std::array{4}).ok());
  }
}

TEST(Names, CacheLayouts) {
  using enum posenc::PageOrder;
  const Floats token{1, 2, 3, 4, 5, 6, 7, 8};
  const posenc::Heads<const float> source(token.data(), {.tokens = 1, .heads = 2, .dim = 4});
  const auto stored = [&](posenc::Cache cache, std::size_t floats) {
    Floats pool(floats);
    cache.data = pool.data();
    cache.page_size = 2;
    cache.heads = 2;
    cache.dim = 4;
    expect_ok(posenc::store(source, cache, std::array{1}));
    return pool;
  };
  expect_values(stored({.order = slot_head_channel}, 16), {0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8});
  expect_values(stored({.order = head_slot_channel}, 16), {0, 0, 0, 0, 1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8});
  expect_values(stored({.order = head_channel_slot}, 16), {0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8});
  expect_values(stored({.order = head_channel_slot, .channel_group = 2}, 16),
                {0, 0, 1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0, 7, 8});
  expect_values(stored({.row_stride_bytes = 20}, 19), {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 0, 5, 6, 7, 8});

  // In e4m3, 1 is 0x38, and each doubling adds 8.
  std::array<std::uint8_t, 8> codes{};
  const Floats head_scales{1, 4};
  posenc::Cache narrow{.data = codes.data(),
                       .format = posenc::Format::f8_e4m3,
                       .page_size = 1,
                       .heads = 2,
                       .dim = 4,
                       .head_scales = head_scales};
  expect_ok(posenc::store(source, narrow, std::array{0}));
  expect(codes[0] == 0x38 && codes[3] == 0x48 && codes[7] == 0x40);

  Floats token_scales(2);
  narrow.format = posenc::Format::i8;
  narrow.head_scales = {};
  narrow.token_scales = token_scales;
  expect_ok(posenc::store(source, narrow, std::array{0}));
  expect(codes[0] == 32 && codes[3] == 127 && codes[7] == 127);
  expect_values(token_scales, {4.0 / 127, 8.0 / 127});
}

TEST(Names, CacheCalls) {
  const posenc::Rope rope = posenc::Rope::create({.dim = 8, .base = 100}).value();
  const Floats head = known_heads(1, 8);
  const posenc::Heads<const float> source(head.data(), {.tokens = 1, .dim = 8});
  Floats pool(24);
  Floats read(8);
  const posenc::Cache cache{.data = pool.data(), .page_size = 3, .dim = 8};
  const posenc::Heads<float> out(read.data(), {.tokens = 1, .dim = 8});
  const std::array first{0};
  const std::array second{1};
  const std::array third{2};

  expect_ok(rope.apply_into(std::array{5}, source, cache, first));
  expect_ok(rope.shift(std::array{2}, cache, first));
  expect_ok(rope.shift_into(3, cache, first, cache, second));
  expect_ok(rope.shift_into(std::array{-4}, cache, second, cache, third));
  expect_head(&pool[0], rotated(head, 100, 7));
  expect_head(&pool[8], rotated(head, 100, 10));
  expect_head(&pool[16], rotated(head, 100, 6));

  const posenc::Rope slower = posenc::Rope::create({.dim = 8, .base = 100, .scaling = posenc::Linear{2}}).value();
  expect_ok(posenc::rescale(rope, slower, std::array{7}, cache, first));
  expect_head(pool.data(), rotated(head, 100, 3.5));

  posenc::Angles angles;
  expect_ok(rope.angles(std::array{9}, angles));
  expect_ok(posenc::store(source, cache, first, {.factor = 0.5F}));
  expect_ok(posenc::rotate_into(angles, rope.layout(), cache, first, out));
  expect_head(read.data(), times(rotated(head, 100, 9), 0.5));
  expect_ok(rope.apply_into(std::array{4}, cache, first, out));
  expect_head(read.data(), times(rotated(head, 100, 4), 0.5));

  expect_ok(rope.shift_into(6, source, out));
  expect_head(read.data(), rotated(head, 100, 6));
  expect_ok(rope.shift_into(std::array{8}, source, out));
  expect_head(read.data(), rotated(head, 100, 8));
}

TEST(Names, NormAndScale) {
  const std::vector<posenc::Float16> halves(8, posenc::Float16(0.5F));
  const posenc::NormWeights weights(halves.data(), posenc::ElementType::f16, 8);
  expect(weights.data() == halves.data() && weights.size() == 8 && weights.type() == posenc::ElementType::f16);
  expect(posenc::NormWeights().size() == 0);
  const Floats token_factors{0.25F};
  const posenc::NormAndScale options{.norm = posenc::RmsNorm{.weights = weights, .epsilon = 1e-6F, .weight_offset = 1},
                                     .factor = 2,
                                     .token_factors = token_factors};

  const posenc::Rope rope = posenc::Rope::create({.dim = 8, .base = 100}).value();
  const std::array at{5};
  posenc::Angles angles;
  expect_ok(rope.angles(at, angles));
  Floats rows = known_heads(4, 8);
  const Floats expected = times(rotated(normalised(known_heads(1, 8)), 100, 5), 0.75);
  const auto row = [&](std::size_t index) { return posenc::Heads<float>(&rows[8 * index], {.tokens = 1, .dim = 8}); };
  expect_ok(rope.apply_into(at, row(0), row(1), options));
  expect_ok(posenc::rotate_into(angles, rope.layout(), row(0), row(2), options));
  expect_ok(rope.apply_into(at, row(0), {.data = &rows[24], .page_size = 1, .dim = 8}, std::array{0}, options));
  expect_ok(rope.apply(at, row(0), options));
  for (std::size_t index = 0; index < 4; ++index) expect_head(&rows[8 * index], expected);
}

TEST(Names, LayoutsTablesAndBands) {
  const posenc::Rope rope = posenc::Rope::create({.dim = 4, .base = 100}).value();
  const posenc::Rope interleaved = rope.with_layout({.pairing = posenc::Pairing::interleaved}).value();
  Floats head{1, 0, 1, 0};
  const posenc::Heads<float> q(head.data(), {.tokens = 1, .dim = 4});
  expect_ok(interleaved.apply(std::array{2}, q));
  expect_values(head, {std::cos(2), std::sin(2), std::cos(0.2), std::sin(0.2)});

  // Each pair takes the table's row of its own coordinate.
  Floats rows(16);
  const auto table = posenc::CosSinTable<float>::concatenated(rows.data(), 4, 4);
  expect_ok(posenc::export_table(rope, posenc::Range{.count = 4}, table));
  const posenc::Axes axes = posenc::mrope_blocks({1, 1}).value();
  const std::array time{1};
  const std::array height{3};
  posenc::Angles angles;
  expect_ok(posenc::look_up(table, {time, height}, angles, axes));
  expect_values(angles.sin(0), {std::sin(1), std::sin(0.3)});
  Floats other{1, 1, 0, 0};
  head.assign({1, 1, 0, 0});
  expect_ok(
      posenc::rotate(table, {time, height}, {}, q, posenc::Heads<float>(other.data(), {.tokens = 1, .dim = 4}), axes));
  expect_ok(posenc::rotate(table, {time, height}, {}, q, axes));
  expect_values(other, {std::cos(1), std::cos(0.3), std::sin(1), std::sin(0.3)});
  expect_values(head, {std::cos(2), std::cos(0.6), std::sin(2), std::sin(0.6)});

  const auto bands = posenc::analyze_bands(rope, {.trained_length = 8, .length = 16, .base_ratio = 4}).value();
  expect_near(bands.at(1).stretch, 2);
}

}  // namespace v0_2
