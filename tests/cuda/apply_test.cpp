// Rotation in place: apply, shift, and an engine's own kernel.
#include <cstdint>
#include <vector>

#include "fixture.hpp"

namespace posenc::testing {
namespace {

class InPlace : public EveryShape {
 protected:
  static void expect_rotated(const MirroredHeads& heads, const Ropes& ropes, const Lists& positions,
                             double magnitude = Ropes::magnitude) {
    EXPECT_TRUE(heads.memory.is_same_on_both());
    const Bytes result = heads.memory.download();
    for (std::int64_t token = heads.cpu.tokens - 1; token >= 0; token -= 1 + heads.cpu.tokens / 4) {
      EXPECT_TRUE(is_rotated(last_head(heads, result, token), last_head(heads, heads.original, token), ropes.cpu,
                             positions, token, magnitude));
    }
  }

  void check_apply(const Ropes& ropes, const Lists& positions, const MirroredHeads& q, const MirroredHeads& k) {
    ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, positions.cpu(), q.cpu)));
    ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, positions.cpu(), k.cpu)));
    ASSERT_TRUE(
        succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, positions.gpu(), q.gpu, k.gpu, on); })));
    expect_rotated(q, ropes, positions);
    expect_rotated(k, ropes, positions);
  }

  void check_apply(const Ropes& ropes, const Lists& positions, const MirroredHeads& heads) {
    ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, positions.cpu(), heads.cpu)));
    ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, positions.gpu(), heads.gpu, on); })));
    expect_rotated(heads, ropes, positions);
  }
};

INSTANTIATE_TEST_SUITE_P(On, InPlace, every_shape(), name_of_shape);

TEST_P(InPlace, EveryTypeLayoutAndStride) {
  struct Geometry {
    const char* name;
    std::int64_t rotated;
    Placement placement;
    Shape q;
    std::int64_t misalignment = 0;
  };
  const Geometry geometries[] = {
      {"whole heads", 128, Placement::front, {tokens, 3, 128}},
      {"partial", 32, Placement::front, {tokens, 3, 80}},
      {"MLA", 64, Placement::back, {tokens, 3, 192}},
      {"halves that are no whole 16-bit vectors", 24, Placement::front, {tokens, 3, 96}},
      {"rotated channels that start inside a vector", 16, Placement::back, {tokens, 3, 22, packed, 24}},
      {"one pair", 2, Placement::back, {tokens, 3, 3}},
      {"padded heads and tokens", 32, Placement::front, {tokens, 3, 32, 160, 40}},
      {"an odd token stride", 32, Placement::front, {tokens, 3, 32, 99}},
      {"an odd head stride", 32, Placement::front, {tokens, 3, 32, 128, 33}},
      {"head-major", 32, Placement::front, {tokens, 3, 32, 32, 32 * tokens}},
      {"misaligned", 32, Placement::front, {tokens, 3, 32}, 1},
  };
  const Lists positions = Lists::anywhere(tokens);
  for (const Geometry& geometry : geometries) {
    for (const Pairing pairing : pairings) {
      const Ropes ropes(geometry.rotated, {pairing, geometry.placement});
      for (const Format format : element_formats) {
        if (tokens > 17 && format == (pairing == Pairing::half ? Format::f16 : Format::bf16)) continue;  // For time.
        SCOPED_TRACE(describe(format, pairing) + ", " + geometry.name);
        check_apply(ropes, positions, MirroredHeads(format, geometry.q, geometry.misalignment),
                    MirroredHeads(format, {tokens, 1, geometry.rotated}, 0, 3));
      }
    }
  }
}

TEST_P(InPlace, QAndKMayDifferInTypeAndAlignment) {
  for (const Pairing pairing : pairings) {
    for (const std::int64_t misalignment : {0, 2}) {
      check_apply(Ropes(64, {pairing}), Lists::anywhere(tokens), MirroredHeads(Format::f32, {tokens, 2, 64}),
                  MirroredHeads(Format::bf16, {tokens, 1, 96}, misalignment));
    }
  }
}

TEST_P(InPlace, AFusedBufferKeepsItsValues) {
  const Ropes ropes(64);
  const MirroredHeads qkv(Format::f16, {tokens, 8, 64});
  const auto heads = [](detail::View view, std::int64_t first, std::int64_t count) {
    view.data = view.at(0, first);
    view.heads = count;
    return view;
  };
  const Range range{.first = 100000, .count = tokens};
  ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, range, heads(qkv.cpu, 0, 6))));
  ASSERT_TRUE(succeeds(run(
      [&](const Queue& on) { return gpu_apply(ropes.gpu, range, heads(qkv.gpu, 0, 4), heads(qkv.gpu, 4, 2), on); })));
  EXPECT_TRUE(qkv.memory.is_same_on_both());
}

TEST_P(InPlace, TheWidestRope) {
  check_apply(Ropes(max_rotary_dim), Lists::anywhere(tokens), MirroredHeads(Format::bf16, {tokens, 1, max_rotary_dim}));
}

TEST_P(InPlace, PositionsAtBothLimits) {
  const Lists positions =
      repeated({{-max_position, 1 - max_position, -1, 0, 1, 16777217, max_position - 1, max_position}});
  for (const Pairing pairing : pairings) {
    for (const std::int64_t misalignment : {0, 1}) {
      for (const Format format : {Format::f32, Format::f16}) {
        check_apply(Ropes(128, {pairing}), positions, MirroredHeads(format, {tokens, 1, 128}, misalignment));
      }
    }
  }
  const Ropes ropes(128);
  for (const Range range : {Range{-max_position, tokens}, Range{max_position + 1 - tokens, tokens}}) {
    const MirroredHeads heads(Format::f32, {tokens, 1, 128});
    ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, range, heads.cpu)));
    ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, range, heads.gpu, on); })));
    EXPECT_TRUE(heads.memory.is_same_on_both());
  }
}

TEST_P(InPlace, SeveralAxes) {
  for (const Axes& axes :
       {mrope_blocks({13, 19}).value(), mrope_interleaved({12, 10, 10}).value(), mrope_blocks({5, 9, 7, 11}).value()}) {
    const auto count = static_cast<std::size_t>(axes.count);
    std::vector<Numbers> with_limit = Lists::anywhere(tokens, count).axes();
    with_limit.back()[1] = with_limit.front()[2] = max_position;
    for (const Pairing pairing : pairings) {
      const Ropes ropes(64, {pairing}, axes);
      check_apply(ropes, Lists::anywhere(tokens, count, true), MirroredHeads(Format::bf16, {tokens, 1, 64}));
      check_apply(ropes, Lists(with_limit), MirroredHeads(Format::f16, {tokens, 1, 64}));
      check_apply(ropes, Lists(with_limit), MirroredHeads(Format::f32, {tokens, 1, 64}, 1));
      check_apply(ropes, Lists::anywhere(tokens), MirroredHeads(Format::f32, {tokens, 1, 64}));
    }
  }
}

// On a GPU these kernels are compiled with --use_fast_math, which would flush such values.
TEST_P(InPlace, SubnormalsAndOverflow) {
  const Ropes ropes(32);
  const Lists positions = Lists::anywhere(tokens);
  for (const Format format : element_formats) {
    MirroredHeads heads(format, {tokens, 1, 32});
    const std::uint16_t exponent = format == Format::f16 ? 0x7C00 : 0x7F80;
    const std::int64_t words = size_in(format) / 2;
    for (std::int64_t value = 0; value < tokens * 32; ++value) {
      std::uint16_t& top = heads.memory.host<std::uint16_t>()[(value + 1) * words - 1];
      top = static_cast<std::uint16_t>((top & ~exponent) | (format == Format::f16 && value >= 128 ? 0x7800 : 0));
    }
    heads.memory.upload();
    ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, positions.cpu(), heads.cpu)));
    ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, positions.gpu(), heads.gpu, on); })));
    EXPECT_TRUE(heads.memory.is_same_on_both()) << detail::name_of(format);
  }
}

TEST_P(InPlace, TheTransposeRotatesBack) {
  const Ropes ropes(32, {Pairing::interleaved});
  const Lists positions = repeated({{1, -70000, 123456789}});
  const MirroredHeads heads(Format::f16, {tokens, 3, 48});
  ASSERT_TRUE(succeeds(cpu_transpose(ropes.cpu, positions.cpu(), heads.cpu)));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_transpose(ropes.gpu, positions.gpu(), heads.gpu, on); })));
  expect_rotated(heads, ropes, repeated({{-1, 70000, -123456789}}));
}

TEST_P(InPlace, RescalingGivesTheKeysOfTheOtherRope) {
  const Ropes from(Rope::create({.dim = 32, .base = 10000, .scaling = Magnitude{0.8}}).value());
  const Ropes to(32);
  const Lists positions = repeated({{0, 77, -70000, max_position}});
  for (const Format format : {Format::f32, Format::bf16}) {
    MirroredHeads keys(format, {tokens, 3, 48});
    ASSERT_TRUE(succeeds(cpu_apply(from.cpu, positions.cpu(), keys.cpu)));
    keys.memory.upload();
    ASSERT_TRUE(succeeds(cpu_rescale(from.cpu, to.cpu, positions.cpu(), keys.cpu)));
    ASSERT_TRUE(
        succeeds(run([&](const Queue& on) { return gpu_rescale(from.gpu, to.gpu, positions.gpu(), keys.gpu, on); })));
    EXPECT_TRUE(keys.memory.is_same_on_both());
    if (format == Format::f32) expect_rotated(keys, to, positions);
  }
}

TEST_P(InPlace, AShiftUndoesTheWeightsOfANormAfterTheRotation) {
  const Ropes ropes(32);
  const Lists deltas = repeated({{5, 0, -4096}});
  const MirroredHeads keys(Format::f32, {tokens, 2, 48});
  MirroredHeads weights(Format::bf16, {1, 2, 48}, 0, 5);
  const auto norm_with = [](const detail::View& values) {
    return RmsNorm{
        .weights = {values.data, values.type, 96}, .weight_offset = 2, .after_rotation = true, .per_head = true};
  };
  const auto shift = [&](const Queue& on) {
    return gpu_shift(ropes.gpu, deltas.gpu(), keys.gpu, on, norm_with(weights.gpu));
  };
  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, deltas.cpu(), keys.cpu, norm_with(weights.cpu))));
  ASSERT_TRUE(succeeds(run(shift)));
  EXPECT_TRUE(keys.memory.is_same_on_both());

  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  queue.flag = &flag;
  weights.memory.host<BFloat16>()[48 + 31] = BFloat16(-2.0F);
  weights.memory.upload();
  ASSERT_TRUE(succeeds(run(shift)));
  EXPECT_TRUE(refused(flag.check(queue.stream), {"cannot be undone"}));
}

TEST_P(InPlace, NothingToDo) {
  const MirroredHeads heads(Format::f32, {3, 2, 16});
  const Ropes ropes(16);
  const Ropes none(Rope::none());
  const detail::View no_tokens = view_over(nullptr, Format::f32, {0, 2, 16});
  const detail::View no_heads = view_over(nullptr, Format::f32, {3, 0, 16});
  const cuda::DeviceList empty(static_cast<const std::int32_t*>(nullptr), 0);
  EXPECT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, empty, no_tokens, no_tokens, on); })));
  EXPECT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(none.gpu, Range{5, 3}, heads.gpu, on); })));
  EXPECT_TRUE(heads.memory.is_same_on_both());

  ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, Range{5, 3}, heads.cpu)));
  EXPECT_TRUE(
      succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{5, 3}, no_heads, heads.gpu, on); })));
  EXPECT_TRUE(heads.memory.is_same_on_both());
}

TEST_P(InPlace, Shift) {
  const Lists each = repeated({{-4096, 0, 7, -max_position, max_position}});
  const Lists all = repeated({{-4096}});
  for (const Format format : element_formats) {
    for (const Pairing pairing : pairings) {
      SCOPED_TRACE(describe(format, pairing));
      const Ropes ropes(32, {pairing});
      const MirroredHeads keys(format, {tokens, 3, 48});
      ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, each.cpu(), keys.cpu)));
      ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, each.gpu(), keys.gpu, on); })));
      expect_rotated(keys, ropes, each, 1);

      const MirroredHeads others(format, {tokens, 3, 48});
      ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, all.cpu(), others.cpu)));
      ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, -4096, others.gpu, on); })));
      expect_rotated(others, ropes, all, 1);
    }
  }
}

// Rotating by zero would turn an infinity's partner into a NaN.
TEST_P(InPlace, AShiftByZeroWritesNothing) {
  const Ropes ropes(16, {}, mrope_blocks({4, 4}).value());
  MirroredHeads keys(Format::f32, {tokens, 1, 16});
  keys.memory.host<float>()[0] = static_cast<float>(infinity);
  keys.memory.upload();
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, 0, keys.gpu, on); })));
  EXPECT_TRUE(keys.memory.is_same_on_both());

  const Lists deltas = repeated({{0, 0}, {0, 9}});
  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, deltas.cpu(), keys.cpu)));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, deltas.gpu(), keys.gpu, on); })));
  EXPECT_TRUE(keys.memory.is_same_on_both());
}

TEST_P(InPlace, AShiftAlongAnyOneAxisIsMade) {
  const Ropes ropes(16, {}, mrope_blocks({2, 3, 3}).value());
  const Lists deltas = repeated({{5, 0, 0}, {0, 6, 0}, {0, 0, 7}});
  const MirroredHeads keys(Format::f32, {tokens, 2, 16});
  ASSERT_TRUE(succeeds(cpu_shift(ropes.cpu, deltas.cpu(), keys.cpu)));
  ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_shift(ropes.gpu, deltas.gpu(), keys.gpu, on); })));
  expect_rotated(keys, ropes, deltas, 1);
}

TEST_P(InPlace, AnEnginesOwnKernelGetsTheSameBits) {
  const Lists positions({{5, max_position, -77}, {max_position, 9, 1 << 30}, {-max_position, 1 << 20, 0}});
  Numbers by_axis;
  for (const Numbers& axis : positions.axes()) by_axis.insert(by_axis.end(), axis.begin(), axis.end());
  const Mirror coordinates(bytes_from(by_axis));
  for (const Pairing pairing : pairings) {
    for (const Placement placement : {Placement::front, Placement::back}) {
      const Ropes ropes(48, {pairing, placement}, mrope_interleaved({10, 7, 7}).value());
      const MirroredHeads heads(Format::f32, {3, 2, 70});
      ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, positions.cpu(), heads.cpu)));
      ASSERT_TRUE(succeeds(run([&](const Queue& on) {
        return detail::gpu::check_cuda(
            "launch",
            gpu_apply_through_view(ropes.gpu.view(), coordinates.device<std::int64_t>(), heads.gpu, on.stream));
      })));
      expect_rotated(heads, ropes, positions);
    }
  }
}

using Graph = OnDevice;

TEST_F(Graph, ReadsThePositionsOfEachReplay) {
  const Ropes ropes(32);
  Lists positions({{10, 20}});
  MirroredHeads heads(Format::f32, {2, 2, 32});
  ASSERT_TRUE(
      succeeds(run_in_graph([&](const Queue& on) { return gpu_apply(ropes.gpu, positions.gpu(), heads.gpu, on); })));

  heads.memory.upload();
  positions.memory().host<std::int64_t>()[1] = 21;
  positions.memory().upload();
  replay();
  EXPECT_TRUE(is_rotated(last_head(heads, heads.memory.download(), 1), last_head(heads, heads.original, 1), ropes.cpu,
                         Lists({{10, 21}}), 1, Ropes::magnitude));
}

}  // namespace
}  // namespace posenc::testing
