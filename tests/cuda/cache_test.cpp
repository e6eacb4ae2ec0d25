// Rotation into a cache, and within one.
#include <cstdint>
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

  [[nodiscard]] MirroredCache make(Format format, std::int64_t tokens) const {
    Cache cache{.format = format, .pages = tokens / 5 + 2, .page_size = 5, .heads = 3, .dim = dim, .order = order};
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

class InCache : public EveryShape {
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

INSTANTIATE_TEST_SUITE_P(On, InCache, every_shape(), name_of_shape);

// The pairing and the source's type take turns.
TEST_P(InCache, StoreInEveryFormatAndOrder) {
  const Lists positions = Lists::anywhere(tokens);
  const Lists slot_list = scattered_slots(true);
  std::size_t turn = GetParam();
  for (const CacheGeometry& geometry : cache_geometries) {
    for (const Format out : cache_formats) {
      const Pairing pairing = pairings[++turn % 2];
      const Format in = element_formats[turn % 3];
      SCOPED_TRACE(describe(in, pairing) + ", into " + detail::name_of(out) + ", " + geometry.name);
      const MirroredHeads source(in, {tokens, 3, geometry.dim, packed, 80});
      check_store(Ropes(geometry.rotated, {pairing, geometry.placement}), positions, source, geometry.make(out, tokens),
                  slot_list);
      EXPECT_TRUE(source.memory.is_same_on_both());
    }
  }
}

TEST_P(InCache, StoreFromAMisalignedSourceAndOnSeveralAxes) {
  const Ropes ropes(64, {}, mrope_interleaved({12, 10, 10}).value());
  for (const std::int64_t misalignment : {0, 1}) {
    check_store(ropes, Lists::anywhere(tokens, 3), MirroredHeads(Format::bf16, {tokens, 3, 64}, misalignment),
                cache_geometries[0].make(Format::f8_e4m3, tokens), scattered_slots());
  }
}

// These hold every tie of both fp8 formats, the values on either side of it, and values that saturate.
TEST_P(InCache, EveryFiniteFloat16IsStoredWithoutRotating) {
  const Ropes none(Rope::none());
  const Range all{0, tokens};
  const std::int64_t heads = 62 * 1024 / 256 / tokens + 1;
  MirroredHeads source(Format::f16, {tokens, heads, 256});
  for (int index = 0; index < 2 * 0x7C00; ++index) {
    source.memory.host<std::uint16_t>()[index] = static_cast<std::uint16_t>(index / 2 | index % 2 << 15);
  }
  source.memory.upload();
  for (const Format format : {Format::bf16, Format::f8_e4m3, Format::f8_e5m2}) {
    MirroredCache cache({.format = format, .page_size = tokens, .heads = heads, .dim = 256});
    // Three divides some values into ties too, and has no exact reciprocal.
    cache.cpu.scale = cache.gpu.scale = format != Format::bf16 && GetParam() >= 2 ? 3 : 1;
    ASSERT_TRUE(succeeds(cpu_apply_into(none.cpu, all, source.cpu, cache.cpu, all)));
    ASSERT_TRUE(
        succeeds(run([&](const Queue& on) { return gpu_apply_into(none.gpu, all, source.gpu, cache.gpu, all, on); })));
    EXPECT_TRUE(cache.memory.is_same_on_both()) << detail::name_of(format);
  }
}

TEST_P(InCache, ShiftInEveryFormatAndOrder) {
  const Lists deltas = repeated({{max_position, 5, -4096, 7, 99, 0, 1}});
  const Lists slot_list = scattered_slots();
  const std::int64_t slot = slot_list.axes()[0].back();
  std::size_t turn = GetParam() / 2;
  for (const CacheGeometry& geometry : cache_geometries) {
    for (const Format format : cache_formats) {
      const Pairing pairing = pairings[++turn % 2];
      SCOPED_TRACE(describe(format, pairing) + ", " + geometry.name);
      const Ropes ropes(geometry.rotated, {pairing, geometry.placement});
      const MirroredCache cache = geometry.make(format, tokens);
      ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, deltas.cpu(), cache.cpu, slot_list.axes()[0])));
      ASSERT_TRUE(succeeds(
          run([&](const Queue& on) { return gpu_shift(ropes.gpu, deltas.gpu(), cache.gpu, slot_list.list(), on); })));
      EXPECT_TRUE(cache.memory.is_same_on_both());
      EXPECT_TRUE(is_rotated(last_head(cache, cache.memory.download(), slot), last_head(cache, cache.original, slot),
                             ropes.cpu, deltas, tokens - 1, 1));
    }
  }
}

TEST_P(InCache, Rescale) {
  const Ropes from(Rope::create({.dim = 32, .base = 10000}).value());
  const Ropes to(32);
  const Lists positions = Lists::anywhere(tokens);
  const Lists slot_list = scattered_slots();
  const MirroredCache cache = cache_geometries[1].make(Format::f8_e4m3, tokens);
  ASSERT_TRUE(succeeds(cpu_rescale(from.cpu, to.cpu, positions.cpu(), cache.cpu, slot_list.axes()[0])));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) {
    return gpu_rescale(from.gpu, to.gpu, positions.gpu(), cache.gpu, slot_list.list(), on);
  })));
  EXPECT_TRUE(cache.memory.is_same_on_both());
}

TEST_P(InCache, ShiftARangeOfSlotsByOneDelta) {
  const Ropes ropes(64);
  const MirroredCache cache = cache_geometries[0].make(Format::bf16, tokens);
  const Range to_the_end{cache.cpu.pages * 5 - tokens, tokens};
  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, repeated({{-300}}).cpu(), cache.cpu, to_the_end)));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, -300, cache.gpu, to_the_end, on); })));
  EXPECT_TRUE(cache.memory.is_same_on_both());
}

}  // namespace
}  // namespace posenc::testing
