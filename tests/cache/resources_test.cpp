// The memory that calls take, and their use from several threads.
#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <thread>

#include "common.hpp"
#include "support/allocations.hpp"
#include "support/stack.hpp"

namespace posenc::testing {
namespace {

// Gives `check` every kind of call, on a cache of each format.
void for_each_call(std::int64_t dim, void (*check)(const std::function<bool()>&)) {
  const Rope rope = Rope::create({.dim = dim}).value();
  const std::array list{3, 0};
  const Range at{100, 2};
  const std::vector<BFloat16> weights(static_cast<std::size_t>(dim), BFloat16(1.F));
  const NormAndScale options{.norm = RmsNorm{.weights = weights}};
  FloatHeads keys(2, 3, dim);
  FloatHeads others(2, 3, dim);
  Angles angles;
  ASSERT_TRUE(succeeds(rope.angles(at, angles)));
  check([&] { return rope.apply(at, keys.view(), options).ok(); });
  check([&] { return rope.shift_into(at, keys.view(), others.view()).ok(); });
  for (const Format format : all_formats) {
    const PageOrder order = has_blocks(format) ? PageOrder::head_slot_channel : PageOrder::head_channel_slot;
    ModelCache model({format, 2, 2, 3, dim, order, 1, true});
    const Cache cache = model.view();
    ModelCache values = model;
    const Qkv<float> qkv{.q = {.heads = others.view(), .norm = LayerNorm{.bias = weights}},
                         .k = {.heads = keys.view(), .norm = options.norm, .cache = cache},
                         .v = {.heads = keys.view(), .norm = RmsNorm{.across_heads = true}, .cache = values.view()},
                         .cache_slots = list};
    check([&] { return rope.apply(at, qkv).ok(); });
    check([&] { return store(keys.view(), cache, list).ok(); });
    check([&] { return load(cache, list, others.view()).ok(); });
    check([&] { return rope.apply_into(at, keys.view(), cache, list, options).ok(); });
    check([&] { return rotate_into(angles, rope.layout(), cache, list, others.view()).ok(); });
    check([&] { return rope.shift(at, cache, list).ok(); });
    check([&] { return rope.shift_into(5, cache, list, cache, Range{1, 2}).ok(); });
    check([&] { return rescale(rope, rope, at, cache, list).ok(); });
    check([&] { return !store(keys.view(), cache, at).ok(); });
  }
}

TEST(CacheResources, NoCallAllocates) {
  for_each_call(256, [](const std::function<bool()>& call) {
    const std::int64_t before = allocations();
    const bool done = call();
    EXPECT_EQ(allocations(), before);
    EXPECT_TRUE(done);
  });
}

TEST(CacheResources, CallsKeepToTheirStack) {
#ifndef __OPTIMIZE__
  GTEST_SKIP() << "the bound is for optimised builds";
#endif
  for (const std::int64_t dim : {256, 1024}) {
    for_each_call(dim, [](const std::function<bool()>& call) { EXPECT_LT(stack_taken_by(call), 32 * 1024); });
  }
  for_each_call(4096, [](const std::function<bool()>& call) { EXPECT_LT(stack_taken_by(call), 72 * 1024); });
}

// In the transposed order, the threads' bytes alternate.
TEST(CacheResources, ThreadsFillDifferentSlotsOfOnePage) {
  for (const Format format : {Format::f8_e4m3, Format::q4_0}) {
    ModelCache cache(
        {format, 1, 2, 4, 32, has_blocks(format) ? PageOrder::head_slot_channel : PageOrder::head_channel_slot});
    const Cache view = cache.view();
    std::array<bool, 2> intact{true, true};
    const auto fill = [&](std::uint32_t slot) {
      std::array<FloatHeads, 2> keys{FloatHeads(1, 4, 32, slot), FloatHeads(1, 4, 32, slot + 2)};
      for (std::size_t round = 0; round < 300 && intact[slot]; ++round) {
        FloatHeads& key = keys[round % 2];
        intact[slot] = store(key.view(), view, Range{slot, 1}).ok() &&
                       cache.get(slot, 3) == dequantise(format, quantise(format, key.head(0, 3)));
      }
    };
    std::thread other(fill, 1);
    fill(0);
    other.join();
    EXPECT_TRUE(intact[0] && intact[1]);
  }
}

TEST(CacheResources, ReachesSlotsPast4GiB) {
  constexpr std::int64_t slot_count = 5'000'000;
  constexpr std::size_t size = slot_count * 1024;
  void* const pool = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pool, MAP_FAILED);
  FloatHeads key(1, 1, 256);
  const Cache cache{pool, Format::f32, slot_count / 10, 10, 1, 256, PageOrder::head_slot_channel};
  EXPECT_TRUE(succeeds(store(key.view(), cache, std::array{std::int32_t{slot_count - 1}})));
  const float* const last = static_cast<float*>(pool) + (slot_count - 1) * 256;
  EXPECT_EQ(std::vector(last, last + 256), key.values);
  munmap(pool, size);
}

}  // namespace
}  // namespace posenc::testing
