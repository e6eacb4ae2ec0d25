// The fused call and its pools, beside their twins in C++.
#include <algorithm>
#include <cstring>
#include <posenc/posenc.hpp>
#include <utility>
#include <vector>

#include "common.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

namespace posenc::testing {
namespace {

// One array holds 35 tokens of 4 + 2 + 2 heads, then a pool with K beside V, and then room for an fp8 Q.
class CLayer : public ::testing::Test {
 protected:
  static constexpr std::int64_t count = 35;
  static constexpr std::size_t pool_at = std::size_t{35} * 512;
  static constexpr std::size_t out_at = pool_at + std::size_t{48} * 256;

  // Runs both on the same memory.
  template <class InC, class InCpp>
  void expect_twins(const InC& in_c, const InCpp& in_cpp) {
    const std::vector<float> before = memory;
    ASSERT_EQ(in_c(), POSENC_OK) << error.message;
    const std::vector<float> from_c = memory;
    EXPECT_NE(from_c, before);
    std::ranges::copy(before, memory.begin());
    ASSERT_TRUE(succeeds(in_cpp()));
    EXPECT_EQ(std::memcmp(from_c.data(), memory.data(), memory.size() * sizeof(float)), 0);
  }

  posenc_pool c_pool(std::size_t index) {
    return {.data = &memory[pool_at + index * 64],
            .order = POSENC_PAGE_ORDER_HEAD_SLOT_CHANNEL,
            .pages = 3,
            .page_size = 16,
            .heads = 2,
            .dim = 64,
            .slot_stride_bytes = 512,
            .hadamard = 32};
  }
  Cache cpp_pool(std::size_t index) {
    return {.data = &memory[pool_at + index * 64],
            .pages = 3,
            .page_size = 16,
            .heads = 2,
            .dim = 64,
            .order = PageOrder::head_slot_channel,
            .slot_stride_bytes = 512,
            .hadamard = 32};
  }

  std::vector<float> memory = random_floats(out_at + std::size_t{35} * 64, 1);
  const std::vector<float> weights = random_floats(256, 2);
  const std::span<const float> all = weights;
  const std::array<float, 1> scale{0.02F};
  posenc_error error{};
  const std::unique_ptr<posenc_rope, Free> c_rope =
      own(posenc_rope_create(64, 10000, POSENC_PAIRING_HALF, nullptr, nullptr));
  const Rope rope = Rope::create({.dim = 64}).value();
  const posenc_positions c_at{.first = 7, .count = count};
  const Range at{7, count};

  posenc_pool keys = c_pool(0);
  posenc_pool values = c_pool(1);
  posenc_pool fp8_q{.data = &memory[out_at],
                    .format = POSENC_F8_E4M3,
                    .pages = 1,
                    .page_size = count,
                    .heads = 4,
                    .dim = 64,
                    .scales = scale.data(),
                    .scale_count = 1};
  posenc_qkv c_qkv{.tokens = count,
                   .q = {.data = &memory[0],
                         .heads = 4,
                         .dim = 64,
                         .token_stride = 512,
                         .norm = {.kind = POSENC_NORM_RMS,
                                  .weights = weights.data(),
                                  .count = 256,
                                  .weight_offset = 1,
                                  .across_heads = 1},
                         .factor = 0.5F,
                         .token_factors = weights.data(),
                         .destination = &fp8_q},
                   .k = {.data = &memory[256],
                         .heads = 2,
                         .dim = 64,
                         .token_stride = 512,
                         .norm = {.kind = POSENC_NORM_RMS, .weights = weights.data(), .count = 64, .after_rotation = 1},
                         .cache_only = 1,
                         .cache = &keys},
                   .v = {.data = &memory[384],
                         .heads = 2,
                         .dim = 64,
                         .token_stride = 512,
                         .norm = {.kind = POSENC_NORM_LAYER,
                                  .weights = weights.data(),
                                  .bias = &weights[128],
                                  .count = 128,
                                  .per_head = 1},
                         .cache = &values},
                   .cache_slots = {.first = 3, .count = count}};

  const Heads<float> heads{memory.data(), {count, 8, 64}};
  const Qkv<float> qkv{.q = {.heads = heads.slice_heads(0, 4),
                             .norm = RmsNorm{.weights = all, .weight_offset = 1, .across_heads = true},
                             .factor = 0.5F,
                             .token_factors = all.first(count),
                             .destination = Cache{.data = &memory[out_at],
                                                  .format = Format::f8_e4m3,
                                                  .page_size = count,
                                                  .heads = 4,
                                                  .dim = 64,
                                                  .scale = 0.02F}},
                       .k = {.heads = heads.slice_heads(4, 2),
                             .norm = RmsNorm{.weights = all.first(64), .after_rotation = true},
                             .cache = cpp_pool(0),
                             .cache_only = true},
                       .v = {.heads = heads.slice_heads(6, 2),
                             .norm = LayerNorm{.weights = all.first(128), .bias = all.last(128), .per_head = true},
                             .cache = cpp_pool(1)},
                       .cache_slots = Range{3, count}};
};

TEST_F(CLayer, ByPositionsAnglesOrATable) {
  const std::vector<float> start = memory;
  const auto in_cpp = [&] { return rope.apply(at, qkv); };
  expect_twins([&] { return posenc_rope_apply_qkv(c_rope.get(), &c_at, &c_qkv, &error); }, in_cpp);

  const posenc_layout layout{};
  const auto angles = own(posenc_angles_create(count, 64, nullptr));
  ASSERT_EQ(posenc_rope_angles(c_rope.get(), &c_at, angles.get(), nullptr), POSENC_OK);
  std::ranges::copy(start, memory.begin());
  expect_twins([&] { return posenc_rotate_qkv(angles.get(), nullptr, &layout, &c_qkv, &error); }, in_cpp);

  std::vector<float> table(std::size_t{50} * 64);
  const posenc_heads cosines{.data = &table[0], .tokens = 50, .dim = 32, .token_stride = 64};
  const posenc_heads sines{.data = &table[32], .tokens = 50, .dim = 32, .token_stride = 64};
  const posenc_positions rows{.count = 50};
  ASSERT_EQ(posenc_export_table(c_rope.get(), &rows, &cosines, &sines, nullptr), POSENC_OK);
  std::ranges::copy(start, memory.begin());
  expect_twins([&] { return posenc_rotate_qkv_by_table(&cosines, &sines, &c_at, nullptr, &layout, &c_qkv, &error); },
               in_cpp);
}

TEST_F(CLayer, EveryStrideOfAPoolIsTaken) {
  const posenc_pool pool{.format = POSENC_F16,
                         .order = POSENC_PAGE_ORDER_HEAD_CHANNEL_SLOT,
                         .pages = 2,
                         .page_size = 2,
                         .heads = 2,
                         .dim = 16,
                         .page_stride_bytes = 100'000,
                         .slot_stride_bytes = 100,
                         .head_stride_bytes = 10'000,
                         .group_stride_bytes = 1000,
                         .channel_group = 8};
  std::int64_t bytes = 0;
  ASSERT_EQ(posenc_pool_bytes(&pool, &bytes, &error), POSENC_OK) << error.message;
  EXPECT_EQ(bytes, 111'100 + 16);  // One step along each axis, and a group.
}

TEST_F(CLayer, CallsOnAPool) {
  const Cache& cache = *qkv.k.cache;
  const posenc_slots* const list = &c_qkv.cache_slots;
  const posenc_norm* const norm = &c_qkv.k.norm;
  const std::vector<std::int32_t> deltas(count, 9);
  const posenc_positions c_deltas{.count = count, .data = deltas.data(), .type = POSENC_INT32};
  const auto other = own(posenc_rope_create(64, 500, POSENC_PAIRING_HALF, nullptr, nullptr));
  const posenc_heads loaded{.data = &memory[256], .tokens = count, .heads = 2, .dim = 64, .token_stride = 512};
  expect_twins([&] { return posenc_rope_shift_pool(c_rope.get(), &c_deltas, &keys, list, norm, &error); },
               [&] { return rope.shift(deltas, cache, qkv.cache_slots, qkv.k.norm); });
  expect_twins([&] { return posenc_rope_shift_all_pool(c_rope.get(), -4, &keys, list, norm, &error); },
               [&] { return rope.shift(-4, cache, qkv.cache_slots, qkv.k.norm); });
  expect_twins([&] { return posenc_rescale_pool(c_rope.get(), other.get(), &c_at, &keys, list, norm, &error); },
               [&] {
                 return rescale(rope, Rope::create({.dim = 64, .base = 500}).value(), at, cache, qkv.cache_slots,
                                qkv.k.norm);
               });
  expect_twins([&] { return posenc_load_pool(&keys, list, &loaded, &error); },
               [&] { return load(cache, qkv.cache_slots, qkv.k.heads); });
  std::int64_t bytes = 0;
  EXPECT_EQ(posenc_pool_bytes(&keys, &bytes, &error), POSENC_OK);
  EXPECT_EQ(bytes, 48 * 1024 - 256);
}

TEST_F(CLayer, NoSizeHasADefault) {
  const std::vector<float> before = memory;
  const auto expect_refused = [&](auto& member, auto value, const char* words) {
    const auto kept = std::exchange(member, value);
    EXPECT_EQ(posenc_rope_apply_qkv(c_rope.get(), &c_at, &c_qkv, &error), POSENC_INVALID_ARGUMENT);
    EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, words));
    member = kept;
  };
  expect_refused(c_qkv.tokens, 0, "q has 0 tokens");
  expect_refused(c_qkv.v.heads, 0, "v has heads 0");
  expect_refused(c_qkv.k.dim, 0, "no size has a default");
  for (std::int64_t* size : {&values.pages, &values.page_size, &values.heads, &values.dim})
    expect_refused(*size, 0, "v.cache has pages");
  expect_refused(fp8_q.scale_count, 0, "q.destination.scale_count is 0");
  expect_refused(c_qkv.k.norm.count, 0, "k.norm.count is 0");
  expect_refused(c_qkv.k.norm.kind, POSENC_NORM_NONE, "its kind must be");
  expect_refused(c_qkv.k.norm.kind, 3, "k.norm.kind is 3");
  expect_refused(c_qkv.v.norm.after_rotation, 1, "only POSENC_NORM_RMS");
  expect_refused(c_qkv.v.data, nullptr, "v has 35 tokens, but its pointer is null");
  expect_refused(c_qkv.cache_slots.count, 0, "0 slots for k.cache");
  EXPECT_EQ(posenc_rope_apply_qkv(c_rope.get(), &c_at, nullptr, &error), POSENC_INVALID_ARGUMENT);
  EXPECT_EQ(memory, before);
}

}  // namespace
}  // namespace posenc::testing
