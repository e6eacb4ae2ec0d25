// Rotation into a cache, and within one.
#include <cstdint>
#include <numeric>
#include <vector>

#include "fixture.hpp"

namespace posenc::testing {
namespace {

struct CacheGeometry {
  const char* name;
  std::int64_t rotated;
  Placement placement;
  std::int64_t dim;
  PageOrder order = PageOrder::slot_head_channel;
  std::int64_t channel_group = 1;
  std::int64_t row_gap = 0;  // These three count values.
  std::int64_t page_gap = 0;
  std::int64_t misalignment = 0;

  [[nodiscard]] MirroredCache make(Format format) const {
    Cache cache{.format = format, .pages = 3, .page_size = 5, .heads = 3, .dim = dim, .order = order};
    cache.channel_group = channel_group;
    if (row_gap > 0) cache.row_stride_bytes = (dim + row_gap) * size_in(format);
    if (page_gap > 0) cache.page_stride_bytes = (15 * (dim + row_gap) + page_gap) * size_in(format);
    return MirroredCache(cache, order != PageOrder::slot_head_channel, misalignment);
  }
};

constexpr CacheGeometry cache_geometries[] = {
    {"NHD", 64, Placement::front, 64},
    {"HND, partial, with gaps", 32, Placement::front, 48, PageOrder::head_slot_channel, 1, 16, 32},
    {"groups of 16, MLA", 32, Placement::back, 48, PageOrder::head_channel_slot, 16},
    {"groups of 4", 32, Placement::front, 32, PageOrder::head_channel_slot, 4},
    {"transposed", 6, Placement::back, 9, PageOrder::head_channel_slot},
    {"a rest that is no whole vector", 32, Placement::front, 34, PageOrder::slot_head_channel, 1, 14},
    {"an odd row stride", 32, Placement::front, 32, PageOrder::slot_head_channel, 1, 1},
    {"an odd page stride", 32, Placement::front, 32, PageOrder::head_slot_channel, 1, 0, 1},
    {"misaligned", 32, Placement::front, 32, PageOrder::slot_head_channel, 1, 0, 0, 1},
};

class InCache : public BothWays {
 protected:
  void check_store(const Ropes& ropes, const Lists& positions, const MirroredHeads& source, const MirroredCache& cache,
                   const Lists& slot_list) {
    const Numbers& numbers = slot_list.axes()[0];
    ASSERT_TRUE(succeeds(cpu_apply_into(ropes.cpu, positions.cpu(), source.cpu, cache.cpu, numbers)));
    ASSERT_TRUE(succeeds(run([&](const Queue& on) {
      return gpu_apply_into(ropes.gpu, positions.gpu(), source.gpu, cache.gpu, slot_list.list(), on);
    })));
    EXPECT_TRUE(cache.memory.is_same_on_both());
    const std::int64_t last = source.cpu.tokens - 1;
    EXPECT_TRUE(is_rotated(last_head(cache, cache.memory.download(), numbers.back()),
                           last_head(source, source.original, last), ropes.cpu, positions, last, Ropes::magnitude));
  }
};

INSTANTIATE_TEST_SUITE_P(On, InCache, ::testing::Bool(), name_of_way);

TEST_P(InCache, StoreInEveryFormatAndOrder) {
  const Lists positions = Lists::anywhere(4);
  const Lists slot_list({{14, -1, 0, 7}}, true);
  for (const CacheGeometry& geometry : cache_geometries) {
    for (const Pairing pairing : pairings) {
      const Ropes ropes(geometry.rotated, {pairing, geometry.placement});
      for (const Format in : element_formats) {
        const MirroredHeads source(in, {4, 3, geometry.dim, packed, 80});
        for (const Format out : cache_formats) {
          SCOPED_TRACE(describe(in, pairing) + ", into " + detail::name_of(out) + ", " + geometry.name);
          check_store(ropes, positions, source, geometry.make(out), slot_list);
        }
        EXPECT_TRUE(source.memory.is_same_on_both());
      }
    }
  }
}

TEST_P(InCache, StoreFromAMisalignedSourceAndOnSeveralAxes) {
  const Ropes ropes(64, {}, mrope_interleaved({12, 10, 10}).value());
  for (const std::int64_t misalignment : {0, 1}) {
    check_store(ropes, Lists::anywhere(3, 3), MirroredHeads(Format::bf16, {3, 3, 64}, misalignment),
                cache_geometries[0].make(Format::f8_e4m3), Lists({{4, 5, 9}}));
  }
}

TEST_P(InCache, ThreadsTakeSeveralHeadsWithTheirOwnScales) {
  std::int64_t resident = 0;
  ASSERT_TRUE(succeeds(detail::gpu::count_resident_threads(0, resident)));
  const std::int64_t tokens = resident;
  Numbers backwards(static_cast<std::size_t>(tokens));
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const Lists slot_list({backwards});
  const Lists positions = Lists::anywhere(tokens);
  const Ropes ropes(32);
  const MirroredCache cache(
      {.format = Format::f8_e4m3, .pages = tokens / 16 + 1, .page_size = 16, .heads = 5, .dim = 48}, true);
  check_store(ropes, positions, MirroredHeads(Format::f16, {tokens, 5, 48}), cache, slot_list);

  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, positions.cpu(), cache.cpu, backwards)));
  ASSERT_TRUE(succeeds(
      run([&](const Queue& on) { return gpu_shift(ropes.gpu, positions.gpu(), cache.gpu, slot_list.list(), on); })));
  EXPECT_TRUE(cache.memory.is_same_on_both());
}

// These hold every tie of both fp8 formats, the values on either side of it, and values that saturate.
TEST_P(InCache, EveryFiniteFloat16IsStoredWithoutRotating) {
  const Ropes none(Rope::none());
  const Range all{0, 62};
  MirroredHeads source(Format::f16, {all.count, 1, 1024});
  for (int index = 0; index < 2 * 0x7C00; ++index) {
    source.memory.host<std::uint16_t>()[index] = static_cast<std::uint16_t>(index / 2 | index % 2 << 15);
  }
  source.memory.upload();
  for (const Format format : {Format::bf16, Format::f8_e4m3, Format::f8_e5m2}) {
    MirroredCache cache({.format = format, .page_size = all.count, .dim = 1024});
    cache.cpu.scale = cache.gpu.scale = 1;
    ASSERT_TRUE(succeeds(cpu_apply_into(none.cpu, all, source.cpu, cache.cpu, all)));
    ASSERT_TRUE(
        succeeds(run([&](const Queue& on) { return gpu_apply_into(none.gpu, all, source.gpu, cache.gpu, all, on); })));
    EXPECT_TRUE(cache.memory.is_same_on_both()) << detail::name_of(format);
  }
}

TEST_P(InCache, ShiftInEveryFormatAndOrder) {
  const Lists deltas({{max_position, 5, 0, -4096}});
  const Lists slot_list({{14, -1, 0, 7}});
  for (const CacheGeometry& geometry : cache_geometries) {
    for (const Pairing pairing : pairings) {
      const Ropes ropes(geometry.rotated, {pairing, geometry.placement});
      for (const Format format : cache_formats) {
        SCOPED_TRACE(describe(format, pairing) + ", " + geometry.name);
        const MirroredCache cache = geometry.make(format);
        ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, deltas.cpu(), cache.cpu, slot_list.axes()[0])));
        ASSERT_TRUE(succeeds(
            run([&](const Queue& on) { return gpu_shift(ropes.gpu, deltas.gpu(), cache.gpu, slot_list.list(), on); })));
        EXPECT_TRUE(cache.memory.is_same_on_both());
        EXPECT_TRUE(is_rotated(last_head(cache, cache.memory.download(), 7), last_head(cache, cache.original, 7),
                               ropes.cpu, deltas, 3, 1));
      }
    }
  }
}

TEST_P(InCache, ShiftARangeOfSlotsByOneDelta) {
  const Ropes ropes(64);
  const MirroredCache cache = cache_geometries[0].make(Format::bf16);
  const Range to_the_end{3, 12};
  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, Numbers(12, -300), cache.cpu, to_the_end)));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, -300, cache.gpu, to_the_end, on); })));
  EXPECT_TRUE(cache.memory.is_same_on_both());
}

}  // namespace
}  // namespace posenc::testing
