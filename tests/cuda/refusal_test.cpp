// Bad input: what the host refuses, and what only a kernel can find.
#include <array>
#include <cstdint>
#include <posenc/scaling/dynamic_ntk.hpp>
#include <span>
#include <type_traits>
#include <vector>

#include "fixture.hpp"

namespace posenc::testing {
namespace {

template <class List>
constexpr bool is_refused_by_the_compiler =
    !std::is_constructible_v<cuda::DevicePositions, List> && !std::is_constructible_v<cuda::DeviceList, List>;

static_assert(is_refused_by_the_compiler<std::vector<std::int32_t>&> &&
              is_refused_by_the_compiler<std::span<const std::int64_t>> &&
              is_refused_by_the_compiler<std::array<std::int64_t, 3>> && is_refused_by_the_compiler<Positions> &&
              is_refused_by_the_compiler<Slots> && is_refused_by_the_compiler<const std::int32_t*>);
static_assert(!std::is_constructible_v<cuda::DeviceList, const float*, std::int64_t>);

static_assert(std::is_same_v<decltype(Heads(static_cast<__half*>(nullptr), Shape())), Heads<Float16>>);
static_assert(
    std::is_same_v<decltype(Heads(static_cast<const __nv_bfloat16*>(nullptr), Shape())), Heads<const BFloat16>>);
static_assert(!std::is_constructible_v<Heads<BFloat16>, __half*, Shape> &&
              !std::is_constructible_v<Heads<Float16>, __nv_bfloat16*, Shape>);

// It changes at length 101, so its last position is 99.
Rope unpinned_rope() { return Rope::create({.dim = 16, .scaling = DynamicNtk{2, 100}}).value(); }

class BadToken : public BothWays {};

INSTANTIATE_TEST_SUITE_P(On, BadToken, ::testing::Bool(), name_of_way);

TEST_P(BadToken, IsLeftUnwrittenAndReported) {
  struct Case {
    Rope rope;
    std::int64_t good_position;
    std::int64_t position;
    std::int64_t slot;
    const char* cause;
  };
  const Rope plain = Rope::create({.dim = 16}).value();
  const Case cases[] = {{plain, max_position, max_position + 1, 1, "beyond ±2^31"},
                        {plain, -max_position, -max_position - 1, 1, "beyond ±2^31"},
                        {plain, 0, INT64_MIN, 1, "beyond ±2^31"},
                        {unpinned_rope().for_length(50).value(), 99, 100, 1, "past the pinned length"},
                        {plain, 0, 0, 8, "slot is past the end"},
                        {plain, 0, 0, INT64_MAX, "slot is past the end"}};
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  for (const Case& bad : cases) {
    const Ropes ropes(bad.rope);
    const MirroredHeads source(Format::f32, {3, 2, 24});
    const MirroredCache cache({.format = Format::f16, .pages = 2, .page_size = 4, .heads = 2, .dim = 24});
    const Lists positions({{bad.good_position, bad.position, 3}});
    const Lists slot_list({{7, bad.slot, 0}});
    ASSERT_TRUE(succeeds(
        cpu_apply_into(ropes.cpu, Numbers{bad.good_position, 0, 3}, source.cpu, cache.cpu, Numbers{7, -1, 0})));
    ASSERT_TRUE(succeeds(run([&](const Queue& on) {
      return gpu_apply_into(ropes.gpu, positions.gpu(), source.gpu, cache.gpu, slot_list.list(), {on.stream, &flag});
    })));
    EXPECT_TRUE(cache.memory.is_same_on_both());
    EXPECT_TRUE(refused(flag.check(queue.stream), {"token 1 was not written", bad.cause}));
    EXPECT_TRUE(succeeds(flag.check(queue.stream)));

    if (bad.slot == 1) continue;
    const Lists source_slot({Numbers{bad.slot}});
    ASSERT_TRUE(succeeds(run([&](const Queue& on) {
      return gpu_shift(ropes.gpu, Range{1, 1}, cache.gpu, source_slot.list(), {on.stream, &flag});
    })));
    EXPECT_TRUE(cache.memory.is_same_on_both());
    EXPECT_TRUE(refused(flag.check(queue.stream), {"token 0 was not written", bad.cause}));
  }
}

TEST_P(BadToken, AScaleThatWasNeverFilledIsReported) {
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  const Ropes ropes(16);
  queue.flag = &flag;
  for (const std::int64_t misalignment : {0, 1}) {
    const MirroredHeads source(Format::f32, {1, 2, 16}, misalignment);
    MirroredCache cache({.format = Format::f8_e4m3, .page_size = 1, .heads = 2, .dim = 16}, true);
    for (const float scale : {0.0F, -1.0F, static_cast<float>(infinity), static_cast<float>(not_a_number)}) {
      cache.scales.host<float>()[1] = scale;
      cache.scales.upload();
      ASSERT_TRUE(succeeds(run([&](const Queue& on) {
        return gpu_apply_into(ropes.gpu, Range{0, 1}, source.gpu, cache.gpu, Range{0, 1}, on);
      })));
      EXPECT_TRUE(refused(flag.check(queue.stream), {"token 0", "head_scales"}));
    }
  }
}

TEST_P(BadToken, OnAnyAxisSparesBothQAndK) {
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  const Ropes ropes(16, {}, mrope_blocks({4, 4}).value());
  const MirroredHeads q(Format::f32, {1, 2, 16});
  const MirroredHeads k(Format::f32, {1, 1, 16});
  const Lists positions({Numbers{1}, Numbers{max_position + 1}});
  queue.flag = &flag;
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, positions.gpu(), q.gpu, k.gpu, on); })));
  EXPECT_TRUE(refused(flag.check(queue.stream), {"token 0"}));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, positions.gpu(), k.gpu, on); })));
  EXPECT_TRUE(refused(flag.check(queue.stream), {"token 0"}));
  EXPECT_TRUE(q.memory.is_same_on_both());
  EXPECT_TRUE(k.memory.is_same_on_both());
}

TEST_P(BadToken, IsNoErrorIfItsSlotIsNegative) {
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  const Ropes ropes(16);
  const MirroredCache cache({.page_size = 4, .dim = 16});
  const Lists deltas({Numbers{INT64_MAX}});
  queue.flag = &flag;
  ASSERT_TRUE(
      succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, deltas.gpu(), cache.gpu, Range{-1, 1}, on); })));
  EXPECT_TRUE(succeeds(flag.check(queue.stream)));
  EXPECT_TRUE(cache.memory.is_same_on_both());
}

TEST_P(BadToken, ADeltaMayBePastThePinnedLength) {
  const Ropes ropes(unpinned_rope().for_length(50).value());
  const MirroredHeads keys(Format::f32, {1, 1, 16});
  const Lists deltas({Numbers{100}});
  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, deltas.cpu(), keys.cpu)));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, deltas.gpu(), keys.gpu, on); })));
  EXPECT_TRUE(keys.memory.is_same_on_both());
}

using Refusal = OnDevice;

TEST_F(Refusal, ShapesAndRangesGetTheCpusMessage) {
  const Ropes ropes(unpinned_rope().for_length(50).value());
  MirroredHeads heads(Format::f32, {4, 2, 16});
  const struct {
    Range range;
    Shape shape;
  } cases[] = {{{0, 3}, {4, 2, 16}},
               {{0, 4}, {4, 2, 14}},
               {{0, 4}, {4, 2, 16, 16}},
               {{0, 4}, {4, 2, 16, -32}},
               {{0, -1}, {4, 2, 16}},
               {{97, 4}, {4, 2, 16}},
               {{-max_position - 1, 4}, {4, 2, 16}},
               {{0, 4}, {4, -2, 16}}};
  for (const auto& bad : cases) {
    const Status expected = cpu_apply(ropes.cpu, bad.range, view_over(heads.memory.host(), Format::f32, bad.shape));
    ASSERT_FALSE(expected.ok());
    const detail::View view = view_over(heads.memory.device(), Format::f32, bad.shape);
    EXPECT_EQ(run_in_graph([&](const Queue& on) { return gpu_apply(ropes.gpu, bad.range, view, on); }).message(),
              expected.message());
  }
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 4}, heads.gpu, heads.gpu, queue), {"q and k overlap"}));
  EXPECT_TRUE(refused(gpu_shift(ropes.gpu, max_position + 1, heads.gpu, queue), {"beyond ±2^31"}));
  EXPECT_TRUE(refused(cuda::Rope::create(unpinned_rope()), {"for_length"}));
}

TEST_F(Refusal, BadLists) {
  const Ropes ropes(16, {}, mrope_blocks({4, 4}).value());
  const MirroredHeads heads(Format::f32, {2, 1, 16});
  const Mirror memory(Bytes(64));
  const auto apply = [&](const cuda::DevicePositions& positions) {
    return gpu_apply(ropes.gpu, positions, heads.gpu, queue);
  };
  const std::int32_t* const numbers = memory.device<std::int32_t>();
  const cuda::DeviceList two(numbers, 2);
  EXPECT_TRUE(refused(apply({two, two, two}), {"3 coordinates", "has 2"}));
  EXPECT_TRUE(refused(apply({two, Range{0, 3}}), {"different lengths"}));
  EXPECT_TRUE(refused(apply(cuda::DeviceList(numbers, -1)), {"negative"}));
  EXPECT_TRUE(refused(apply(cuda::DeviceList(numbers, 2, -1)), {"stride", "negative"}));
  EXPECT_TRUE(refused(apply(cuda::DeviceList(numbers, 2, INT64_MAX)), {"overflow"}));
  EXPECT_TRUE(refused(apply(cuda::DeviceList(static_cast<std::int32_t*>(nullptr), 2)), {"null"}));
  EXPECT_TRUE(refused(apply(cuda::DeviceList(reinterpret_cast<const std::int64_t*>(numbers + 1), 2)), {"not aligned"}));
}

TEST_F(Refusal, BadCaches) {
  const Ropes ropes(32);
  const MirroredHeads source(Format::f32, {2, 1, 32});
  const MirroredCache good({.format = Format::f16, .page_size = 4, .dim = 32});
  const auto store_with = [&](auto member, auto value, const Range& slot_range = {0, 2}) {
    Cache cache = good.gpu;
    cache.*member = value;
    return gpu_apply_into(ropes.gpu, Range{0, 2}, source.gpu, cache, slot_range, queue);
  };
  EXPECT_TRUE(refused(store_with(&Cache::format, Format::q8_0), {"q8_0", "on a GPU"}));
  EXPECT_TRUE(refused(store_with(&Cache::format, Format::i8), {"i8", "on a GPU"}));
  EXPECT_TRUE(refused(store_with(&Cache::format, Format::q4_0), {"q4_0", "on a GPU"}));
  EXPECT_TRUE(refused(store_with(&Cache::hadamard, 32), {"Hadamard", "only the CPU"}));
  EXPECT_TRUE(refused(store_with(&Cache::scale, 2.0F), {"only the fp8 formats"}));
  EXPECT_TRUE(refused(store_with(&Cache::dim, 30), {"dim 32", "dim 30"}));
  EXPECT_TRUE(refused(store_with(&Cache::heads, 2), {"1 heads", "has 2"}));
  EXPECT_TRUE(refused(store_with(&Cache::data, nullptr), {"null"}));
  EXPECT_TRUE(refused(store_with(&Cache::data, source.gpu.data), {"overlap"}));
  EXPECT_TRUE(refused(store_with(&Cache::data, good.memory.device() + 1), {"not aligned"}));
  EXPECT_TRUE(refused(store_with(&Cache::row_stride_bytes, 65), {"not aligned"}));
  EXPECT_TRUE(refused(store_with(&Cache::pages, 1, {3, 2}), {"past the end"}));
  EXPECT_TRUE(refused(store_with(&Cache::pages, 1, {0, 3}), {"2 tokens", "3 slots"}));
  EXPECT_TRUE(refused(gpu_apply_into(ropes.gpu, Range{0, 3}, source.gpu, good.gpu, Range{0, 3}, queue), {"2 tokens"}));
  require(cudaStreamSynchronize(queue.stream));
  EXPECT_TRUE(good.memory.is_same_on_both());
}

TEST_F(Refusal, HostMemoryAndSplitValues) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {2, 1, 16});
  const MirroredHeads others(Format::f32, {2, 1, 16});
  const MirroredCache cache({.format = Format::f8_e4m3, .page_size = 2, .dim = 16}, true);
  const Numbers on_host{0, 1};
  const cuda::DeviceList host_list(on_host.data(), 2);
  const Range two{0, 2};
  Cache host_scales = cache.gpu;
  host_scales.head_scales = cache.cpu.head_scales;
  Cache host_data = cache.gpu;
  host_data.data = cache.cpu.data;
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, host_list, heads.gpu, queue), {"positions", "host memory"}));
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, two, heads.cpu, others.gpu, queue), {"q points to host memory"}));
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, two, heads.gpu, others.cpu, queue), {"k points to host memory"}));
  EXPECT_TRUE(refused(gpu_apply_into(ropes.gpu, two, heads.cpu, cache.gpu, two, queue), {"source", "host memory"}));
  EXPECT_TRUE(refused(gpu_shift(ropes.gpu, two, cache.gpu, host_list, queue), {"slots", "host memory"}));
  EXPECT_TRUE(refused(gpu_shift(ropes.gpu, two, host_scales, two, queue), {"head_scales", "host memory"}));
  EXPECT_TRUE(refused(gpu_shift(ropes.gpu, two, host_data, two, queue), {"the cache", "host memory"}));

  detail::View split = heads.gpu;
  split.data += 2;
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, two, split, queue), {"not aligned", "4 bytes"}));
  EXPECT_TRUE(refused(gpu_apply_into(ropes.gpu, two, split, cache.gpu, two, queue), {"source is not aligned"}));
}

TEST_F(Refusal, TheFlagCannotBeReadInAGraph) {
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  EXPECT_TRUE(refused(run_in_graph([&](const Queue& on) { return flag.check(on.stream); }), {"graph"}));
}

}  // namespace
}  // namespace posenc::testing
