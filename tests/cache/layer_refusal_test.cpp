// A bad fused call names the part and the cause, and writes nothing in any part.
#include <cstring>
#include <functional>

#include "common.hpp"
#include "posenc/rope/table.hpp"

namespace posenc::testing {
namespace {

class LayerRefusals : public ::testing::Test {
 protected:
  void expect_refused(const std::function<void(Qkv<float>&)>& change, std::initializer_list<const char*> words) {
    Qkv<float> changed = qkv;
    change(changed);
    const std::vector<float> heads_before = projection.values;
    const std::vector<float> pool_before = pool;
    EXPECT_TRUE(refused(rope.apply(Range{5, 3}, changed), words));
    EXPECT_EQ(std::memcmp(heads_before.data(), projection.values.data(), heads_before.size() * sizeof(float)), 0);
    EXPECT_EQ(std::memcmp(pool_before.data(), pool.data(), pool.size() * sizeof(float)), 0);
  }

  // vLLM's pool for a CPU: [pages, heads, K or V, slots, dim].
  Cache half_of_pool(std::size_t index) {
    return {.data = &pool[index * 128],
            .pages = 2,
            .page_size = 4,
            .heads = 2,
            .dim = 32,
            .order = PageOrder::head_slot_channel,
            .head_stride_bytes = 1024};
  }

  const Rope rope = Rope::create({.dim = 32}).value();
  const std::vector<float> weights = random_floats(64, 1);
  FloatHeads projection{3, 8, 32};
  std::vector<float> pool = std::vector<float>(1024);
  const Qkv<float> qkv{.q = {.heads = projection.view().slice_heads(0, 4)},
                       .k = {.heads = projection.view().slice_heads(4, 2), .cache = half_of_pool(0)},
                       .v = {.heads = projection.view().slice_heads(6, 2), .cache = half_of_pool(1)},
                       .cache_slots = Range{3, 3}};
};

TEST_F(LayerRefusals, TheLayerItselfIsGood) {
  ASSERT_TRUE(succeeds(rope.apply(Range{5, 3}, qkv)));
  // Token 2 has slot 5: page 1, offset 1. These are head 1 of K and of V.
  EXPECT_TRUE(std::ranges::equal(std::span(pool).subspan(512 + 256 + 32, 32), projection.head(2, 5)));
  EXPECT_TRUE(std::ranges::equal(std::span(pool).subspan(512 + 256 + 128 + 32, 32), projection.head(2, 7)));
  EXPECT_EQ(cache_bytes(half_of_pool(0)).value(), 4096 - 512);
  EXPECT_TRUE(succeeds(rope.apply(Range{5, 3}, Qkv<float>{})));
}

TEST_F(LayerRefusals, PartsThatDoNotFit) {
  expect_refused([](auto& bad) { bad.v.heads = bad.v.heads.slice_tokens(0, 2); }, {"v has 2 tokens", "3 positions"});
  expect_refused([](auto& bad) { bad.v.cache->pages = 1; }, {"slot 4 of token 1", "v.cache"});
  expect_refused([](auto& bad) { bad.v.cache->heads = 1; }, {"v has 2 heads", "v.cache has 1"});
  expect_refused([](auto& bad) { bad.cache_slots = {}; }, {"k has 3 tokens", "0 slots"});
  expect_refused([](auto& bad) { bad.v.heads = {}; }, {"v is left out"});
  expect_refused([](auto& bad) { bad.q.cache_only = true; }, {"q is cache_only"});
  expect_refused([](auto& bad) { bad.v = {.heads = bad.v.heads, .norm = RmsNorm{}}; }, {"v is only read"});
  expect_refused([](auto& bad) { bad.q.destination = bad.k.heads; }, {"q has 4 heads", "q.destination has 2"});
  expect_refused([](auto& bad) { bad.k.cache->hadamard = 16; }, {"k.cache", "Hadamard", "from 32"});
  expect_refused([](auto& bad) { bad.k.cache->head_stride_bytes = 256; }, {"k.cache.head_stride_bytes is 256"});
  expect_refused([](auto& bad) { bad.k.cache->slot_stride_bytes = -128; }, {"k.cache.slot_stride_bytes is -128"});
}

TEST_F(LayerRefusals, ABorrowedScaleOfADestination) {
  std::vector<std::byte> codes(384);
  const std::array scales{1.F, 1.F, 0.F, 1.F};
  const Cache fp8{
      .data = codes.data(), .format = Format::f8_e4m3, .page_size = 3, .heads = 4, .dim = 32, .head_scales = scales};
  expect_refused([&](auto& bad) { bad.q.destination = fp8; }, {"q.destination.head_scales[2] is 0"});
}

TEST_F(LayerRefusals, Norms) {
  const std::span<const float> all = weights;
  expect_refused([&](auto& bad) { bad.k.norm = RmsNorm{all}; }, {"64 k.norm.weights", "across_heads"});
  expect_refused([&](auto& bad) { bad.q.norm = RmsNorm{.weights = all, .across_heads = true}; }, {"q has 4 heads"});
  expect_refused([&](auto& bad) { bad.v.norm = LayerNorm{all.first(32), all}; }, {"64 v.norm.bias"});
  expect_refused([&](auto& bad) { bad.v.norm = Norm().with_weights(all); }, {"v.norm has weights", "no such norm"});
  expect_refused([&](auto& bad) { bad.v.norm = Norm(RmsNorm{}).with_weights({}, all); }, {"only a LayerNorm"});
  expect_refused([](auto& bad) { bad.v.norm = LayerNorm{.epsilon = 0}; }, {"v.norm.epsilon"});
}

TEST_F(LayerRefusals, NoInputMayLieInMemoryThatIsWritten) {
  expect_refused([](auto& bad) { bad.k.heads = bad.q.heads.slice_heads(2, 2); }, {"q and k overlap"});
  expect_refused([](auto& bad) { bad.v.cache = bad.k.cache; }, {"k.cache and v.cache overlap"});
  expect_refused([&](auto& bad) { bad.v.heads = projection.view().slice_heads(5, 2); }, {"v and k overlap"});
  for (const std::span<float> written : {projection.head(2, 3), projection.head(0, 4), std::span(pool).last(32)}) {
    std::ranges::fill(written, 1.F);
    expect_refused([&](auto& bad) { bad.v.norm = RmsNorm{written}; }, {"v.norm.weights", "overlap"});
    expect_refused([&](auto& bad) { bad.q.norm = LayerNorm{.bias = written}; }, {"q.norm.bias", "overlap"});
    expect_refused([&](auto& bad) { bad.k.token_factors = written.last(3); }, {"k.token_factors", "overlap"});
    std::array<std::uint8_t, 512> codes{};
    const Cache fp8{.data = codes.data(),
                    .format = Format::f8_e4m3,
                    .page_size = 8,
                    .heads = 2,
                    .dim = 32,
                    .head_scales = written.last(1)};
    expect_refused([&](auto& bad) { bad.q.heads = bad.q.heads.slice_heads(2, 2), bad.q.cache = fp8; },
                   {"q.cache.head_scales", "overlap"});

    std::ranges::fill(written, 0.F);
    const std::span indices(reinterpret_cast<const std::int32_t*>(written.data()), 3);
    expect_refused([&](auto& bad) { bad.cache_slots = indices; }, {"slots", "overlap"});
    EXPECT_TRUE(refused(rope.apply(indices, qkv), {"positions", "overlap"}));
    EXPECT_TRUE(refused(rotate(CosSinTable<float>::concatenated(written.data(), 1, 32), std::array{0, 0, 0}, {}, qkv),
                        {"table.cos", "overlap"}));
  }
  const std::span indices(reinterpret_cast<const std::int32_t*>(projection.head(2, 3).data()), 3);
  EXPECT_TRUE(refused(rope.apply(indices, qkv.q.heads, qkv.k.heads), {"positions and q overlap"}));

  // V is only read, and lies between the tokens of Q.
  Qkv<float> good = qkv;
  good.q.norm = RmsNorm{{projection.head(0, 7).data(), ElementType::f32, 32}};
  EXPECT_TRUE(succeeds(rope.apply(Range{5, 3}, good)));
}

TEST_F(LayerRefusals, WhatAModelsRopeKnows) {
  const Rope of_model =
      detail::RopeAccess::for_model(rope, {.dim = 32, .latent_row = 96, .key_norm = detail::KeyNorm::weighted});
  const Heads<float> flat(projection.values.data(), {3, 1, 256});
  EXPECT_TRUE(refused(of_model.apply(Range{0, 3}, flat), {"dim 256", "this model's have 32"}));
  EXPECT_TRUE(refused(of_model.apply(Range{0, 3}, Qkv<float>{.k = {flat}}), {"k has heads of dim 256"}));
  EXPECT_TRUE(succeeds(of_model.apply(Range{0, 3}, flat.slice_channels(0, 96))));

  std::vector<float> ones(32, 1);
  const RmsNorm norm{.weights = ones, .after_rotation = true};
  EXPECT_TRUE(refused(of_model.shift(1, qkv.k.heads), {"after rotating", "give that norm"}));
  EXPECT_TRUE(refused(rescale(of_model, rope, Range{0, 3}, *qkv.k.cache, Range{0, 3}), {"give that norm"}));
  EXPECT_TRUE(succeeds(of_model.shift_into(0, *qkv.v.cache, Range{0, 3}, *qkv.v.cache, Range{3, 3})));
  EXPECT_TRUE(succeeds(of_model.shift(1, qkv.k.heads, norm)));
  ones[7] = 0;
  EXPECT_TRUE(refused(of_model.shift(1, qkv.k.heads, norm), {"channel 7 by 0"}));

  const Rope partial = Rope::create({.dim = 16}).value();
  const Rope louder = Rope::create({.dim = 16, .scaling = Magnitude{2}}).value();
  EXPECT_TRUE(
      refused(rescale(partial, louder, Range{0, 3}, qkv.k.heads, RmsNorm{.after_rotation = true}), {"16 of their 32"}));
}

}  // namespace
}  // namespace posenc::testing
