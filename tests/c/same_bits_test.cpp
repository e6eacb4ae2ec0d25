// Each call writes the very bytes that its twin in posenc::dispatch does.
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <posenc/multimodal/prompt.hpp>
#include <posenc/posenc.hpp>
#include <thread>
#include <vector>

#include "common.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

class Twins : public ::testing::Test {
 protected:
  static constexpr std::int64_t tokens = 70;  // More than two tiles.

  void SetUp() override {
    // Every 16 bits are a modest number in f16 and bf16, and every 32 in f32.
    for (std::size_t i = 0; i < start.size(); ++i) start[i] = static_cast<std::uint16_t>(0x3C00 + i * 7919 % 0x400);
    for (std::size_t i = 0; i < narrow.size(); ++i) {
      wide[i] = narrow[i] = static_cast<std::int32_t>(i * 37 % 101) - 3;
      real[i] = narrow[i] * 1000.25;
      factors[i] = 1 + static_cast<float>(i) / 64;
    }
    ASSERT_EQ(posenc_rope_angles(c_rope, &c_at, c_angles.get(), nullptr), POSENC_OK);
    ASSERT_TRUE(succeeds(rope.angles(at, angles)));
  }

  void expect_same(const std::function<posenc_status()>& in_c, const std::function<Status()>& in_cpp) {
    std::ranges::copy(start, memory.begin());
    ASSERT_EQ(in_c(), POSENC_OK) << error.message;
    const std::vector<std::uint16_t> from_c = memory;
    EXPECT_TRUE(from_c != start);
    std::ranges::copy(start, memory.begin());
    ASSERT_TRUE(succeeds(in_cpp()));
    EXPECT_TRUE(from_c == memory);
  }

  std::vector<std::uint16_t> start = std::vector<std::uint16_t>(1 << 18);
  std::vector<std::uint16_t> memory = start;
  std::array<std::int32_t, 3 * tokens + 20> narrow{};
  std::array<std::int64_t, 3 * tokens + 20> wide{};
  std::array<double, 3 * tokens + 20> real{};
  std::array<float, 3 * tokens + 20> factors{};
  posenc_error error{};

  const Layout layout{Pairing::interleaved, Placement::back};
  const posenc_layout c_layout{POSENC_PAIRING_INTERLEAVED, POSENC_PLACEMENT_BACK};
  const Rope rope = Rope::create({48, 5e5, Yarn{.factor = 4, .trained_length = 4096}, layout}).value();
  const std::unique_ptr<posenc_rope, Free> yarn = laid_out(R"({"rope_type": "yarn", "factor": 4,
                                                               "original_max_position_embeddings": 4096})");
  const posenc_rope* const c_rope = yarn.get();
  const Rope plain = Rope::create({48, 5e5, {}, layout}).value();
  const std::unique_ptr<posenc_rope, Free> c_plain = laid_out(nullptr);

  const Range at{100'000, tokens};
  const posenc_positions c_at{100'000, tokens};
  const Positions deltas = std::span(real).first(tokens);
  const posenc_positions c_deltas{.count = tokens, .data = real.data(), .type = POSENC_DOUBLE};
  Angles angles;
  const std::unique_ptr<posenc_angles, Free> c_angles = own(posenc_angles_create(0, 0, nullptr));

  const Heads<float> q{reinterpret_cast<float*>(memory.data()), {tokens, 3, 64, 300, 80}};
  const posenc_heads c_q{q.data(), POSENC_F32, tokens, 3, 64, 300, 80};
  const Heads<Float16> k{&memory[50'000], {tokens, 3, 64}};
  const posenc_heads c_k{k.data(), POSENC_F16, tokens, 3, 64};
  const Heads<BFloat16> v{&memory[70'000], {tokens, 3, 64}};
  const posenc_heads c_v{v.data(), POSENC_BF16, tokens, 3, 64};

  const NormAndScale options{RmsNorm{{start.data(), ElementType::bf16, 64}, 1e-2F, 1}, 0.125F,
                             std::span(factors).first(tokens)};
  const posenc_rms_norm c_norm{
      .weights = start.data(), .type = POSENC_BF16, .count = 64, .epsilon = 1e-2F, .weight_offset = 1};
  const posenc_norm_and_scale c_options{&c_norm, 0.125F, factors.data()};

  std::unique_ptr<posenc_rope, Free> laid_out(const char* scaling) const {
    const auto half = own(posenc_rope_create(48, 5e5, POSENC_PAIRING_HALF, scaling, nullptr));
    return own(posenc_rope_with_layout(half.get(), &c_layout, nullptr));
  }
};

#define EXPECT_SAME(in_c, in_cpp)                                \
  do {                                                           \
    SCOPED_TRACE(#in_c);                                         \
    expect_same([&] { return (in_c); }, [&] { return in_cpp; }); \
  } while (false)

TEST_F(Twins, Library) {
  EXPECT_STREQ(posenc_instruction_set(), instruction_set());
  EXPECT_EQ(posenc_version(), POSENC_VERSION_MAJOR * 10000 + POSENC_VERSION_MINOR * 100 + POSENC_VERSION_PATCH);
}

TEST_F(Twins, Rope) {
  EXPECT_SAME(posenc_rope_apply(c_rope, &c_at, &c_q, &c_k, &error), rope.apply(at, q, k));
  EXPECT_SAME(posenc_rope_apply(c_rope, &c_at, &c_v, nullptr, &error), rope.apply(at, v));
  EXPECT_SAME(posenc_rope_apply_with_norm(c_rope, &c_at, &c_q, &c_options, &error), rope.apply(at, q, options));
  EXPECT_SAME(posenc_rope_apply_into(c_rope, &c_at, &c_q, &c_v, nullptr, &error), rope.apply_into(at, q, v));
  EXPECT_SAME(posenc_rope_apply_into(c_rope, &c_at, &c_q, &c_v, &c_options, &error),
              rope.apply_into(at, q, v, options));
  EXPECT_SAME(posenc_rope_shift(c_rope, &c_deltas, &c_k, &error), rope.shift(deltas, k));
  EXPECT_SAME(posenc_rope_shift_all(c_rope, -2.5, &c_k, &error), rope.shift(-2.5, k));
  EXPECT_SAME(posenc_rope_invert(c_rope, &c_at, &c_k, &error), rope.invert(at, k));
  EXPECT_SAME(posenc_rescale(c_plain.get(), c_rope, &c_at, &c_k, &error), rescale(plain, rope, at, k));

  const posenc_heads cosines{.data = q.data(), .tokens = tokens, .dim = 24, .token_stride = 48};
  const posenc_heads sines{.data = q.data() + 24, .tokens = tokens, .dim = 24, .token_stride = 48};
  EXPECT_SAME(posenc_export_table(c_rope, &c_at, &cosines, &sines, &error),
              export_table(rope, at, CosSinTable<float>::concatenated(q.data(), tokens, 48)));
}

TEST_F(Twins, Angles) {
  const posenc_angles* const all = c_angles.get();
  EXPECT_SAME(posenc_rotate(all, nullptr, &c_layout, &c_q, &c_k, &error), rotate(angles, layout, q, k));
  EXPECT_SAME(posenc_rotate_with_norm(all, nullptr, &c_layout, &c_q, &c_options, &error),
              rotate(angles, layout, q, options));
  EXPECT_SAME(posenc_rotate_into(all, nullptr, &c_layout, &c_q, &c_v, nullptr, &error),
              rotate_into(angles, layout, q, v));
  EXPECT_SAME(posenc_rotate_into(all, nullptr, &c_layout, &c_q, &c_v, &c_options, &error),
              rotate_into(angles, layout, q, v, options));
}

TEST_F(Twins, ThreadsShareHandles) {
  const auto in_parts = [&] {
    std::vector<std::jthread> threads;
    for (std::int64_t first = 0; first < tokens; first += 10) {
      threads.emplace_back([&, first] {
        const posenc_range part{first, 10};
        const posenc_positions part_at{at.first + first, 10};
        const posenc_heads part_k{k.slice_tokens(first, 10).data(), POSENC_F16, 10, 3, 64};
        const posenc_heads part_v{v.slice_tokens(first, 10).data(), POSENC_BF16, 10, 3, 64};
        EXPECT_EQ(posenc_rotate(c_angles.get(), &part, &c_layout, &part_k, nullptr, nullptr), POSENC_OK);
        EXPECT_EQ(posenc_rope_apply(c_rope, &part_at, &part_v, nullptr, nullptr), POSENC_OK);
      });
    }
    return POSENC_OK;
  };
  EXPECT_SAME(in_parts(), rope.apply(at, k, v));
}

TEST_F(Twins, LengthsAndRaggedBatches) {
  const Rope dynamic = Rope::create({48, 5e5, DynamicNtk{.factor = 2, .trained_length = 64}, layout}).value();
  const auto c_dynamic = laid_out(R"({"rope_type": "dynamic", "factor": 2, "max_position_embeddings": 64})");
  EXPECT_EQ(info_of(c_dynamic.get()).depends_on_length, 1);
  EXPECT_EQ(posenc_rope_apply(c_dynamic.get(), &c_at, &c_q, nullptr, &error), POSENC_INVALID_ARGUMENT);
  const auto pinned = own(posenc_rope_for_length(c_dynamic.get(), 200'000, nullptr));
  EXPECT_SAME(posenc_rope_apply(pinned.get(), &c_at, &c_q, nullptr, &error),
              dynamic.for_length(200'000).value().apply(at, q));

  std::int64_t change = 0;
  posenc_rope_next_change(c_dynamic.get(), 10, &change, nullptr);
  EXPECT_EQ(change, 65);
  posenc_rope_next_change(c_rope, 10, &change, nullptr);
  EXPECT_EQ(change, INT64_MAX);

  angles.clear();
  posenc_angles_clear(c_angles.get(), nullptr);
  for (const Range sequence : {Range{0, 40}, Range{500, 30}}) {
    const posenc_positions positions{sequence.first, sequence.count};
    const std::int64_t length = sequence.first + sequence.count;
    ASSERT_EQ(posenc_rope_append_angles(c_dynamic.get(), &positions, length, c_angles.get(), &error), POSENC_OK);
    ASSERT_TRUE(succeeds(dynamic.append_angles(sequence, length, angles)));
  }
  EXPECT_SAME(posenc_rotate(c_angles.get(), nullptr, &c_layout, &c_q, nullptr, &error), rotate(angles, layout, q));
}

TEST_F(Twins, ListsAndAxes) {
  const std::vector<double> frequencies{1, 0.3, 0.1, 0.01};
  const Axes axes{3, {2, 0, 1, 0}, {1, 0, 3, 2}};
  const posenc_axes c_axes{3, axes.axis_of_pair.data(), axes.frequency_of_pair.data()};
  const Rope own_rope = Rope::from_frequencies({frequencies, 1.5}, {Pairing::interleaved}, axes).value();
  const auto c_own =
      own(posenc_rope_from_frequencies(frequencies.data(), 4, 1.5, POSENC_PAIRING_INTERLEAVED, &c_axes, nullptr));
  EXPECT_TRUE(std::ranges::equal(std::span(info_of(c_own.get()).axis_of_pair, 4), axes.axis_of_pair));
  EXPECT_EQ(info_of(c_rope).axis_of_pair, nullptr);

  const auto check = [&](const auto& list, posenc_list_type type) {
    const auto row = [&](std::size_t first) { return std::span(list).subspan(first, tokens); };
    posenc_positions positions{.count = tokens, .data = list.data(), .type = type};
    const auto in_c = [&] { return posenc_rope_apply(c_own.get(), &positions, &c_q, nullptr, &error); };
    EXPECT_SAME(in_c(), own_rope.apply(row(0), q));
    positions.axes = 3;
    EXPECT_SAME(in_c(), own_rope.apply({row(0), row(70), row(140)}, q));
    positions.axis_stride = 75;
    EXPECT_SAME(in_c(), own_rope.apply({row(0), row(75), row(150)}, q));
  };
  check(narrow, POSENC_INT32);
  check(wide, POSENC_INT64);
  check(real, POSENC_DOUBLE);
}

TEST_F(Twins, FourAxes) {
  const std::vector<double> frequencies{1, 0.3, 0.1, 0.01};
  const Axes axes{4, {0, 1, 2, 3}};
  const posenc_axes c_axes{4, axes.axis_of_pair.data()};
  const Rope own_rope = Rope::from_frequencies({frequencies}, {}, axes).value();
  const auto c_own = own(posenc_rope_from_frequencies(frequencies.data(), 4, 1, POSENC_PAIRING_HALF, &c_axes, nullptr));
  std::vector<std::int32_t> list(4 * tokens);
  std::iota(list.begin(), list.end(), 0);
  const auto row = [&](std::size_t axis) { return std::span(list).subspan(axis * tokens, tokens); };
  const posenc_positions positions{.count = tokens, .data = list.data(), .type = POSENC_INT32, .axes = 4};
  EXPECT_SAME(posenc_rope_apply(c_own.get(), &positions, &c_q, nullptr, &error),
              own_rope.apply({row(0), row(1), row(2), row(3)}, q));
}

TEST_F(Twins, EveryCache) {
  float* const scales = reinterpret_cast<float*>(&memory[90'000]);
  const Slots to = std::span(narrow).first(tokens);  // Distinct, and a few are negative.
  const posenc_slots c_to{.count = tokens, .data = narrow.data(), .type = POSENC_INT32};
  const posenc_slots c_wide{.count = tokens, .data = wide.data(), .type = POSENC_INT64};
  const posenc_slots c_run{5, tokens};
  const std::array<Format, 8> formats{Format::f32,     Format::f16, Format::bf16, Format::f8_e4m3,
                                      Format::f8_e5m2, Format::i8,  Format::q8_0, Format::q4_0};
  for (posenc_format format = POSENC_F32; format <= POSENC_Q4_0; ++format) {
    for (posenc_page_order order = 0; order < (format < POSENC_Q8_0 ? 3 : 2); ++order) {
      SCOPED_TRACE("format " + std::to_string(format) + ", order " + std::to_string(order));
      Cache cache{&memory[100'000], formats[static_cast<std::size_t>(format)], 7, 16, 3, 64, PageOrder(order)};
      posenc_cache c_cache{cache.data, format, 7, 16, 3, 64, order};
      if (format == POSENC_F8_E4M3) cache.scale = c_cache.scale = 0.05F;
      if (format == POSENC_F8_E5M2) cache.head_scales = {c_cache.head_scales = factors.data(), 3};
      if (format == POSENC_I8 && order > 0) cache.token_scales = {c_cache.token_scales = scales, 7 * 16 * 3};
      if (order == 1) cache.row_stride_bytes = c_cache.row_stride_bytes = 272;
      if (order == 2) cache.channel_group = c_cache.channel_group = 8;
      if (order > 0) cache.page_stride_bytes = c_cache.page_stride_bytes = 20'000;

      EXPECT_SAME(posenc_store(&c_q, &c_cache, &c_run, &c_options, &error), store(q, cache, Range{5, tokens}, options));
      EXPECT_SAME(posenc_rope_apply_into_cache(c_rope, &c_at, &c_q, &c_cache, &c_wide, &c_options, &error),
                  rope.apply_into(at, q, cache, to, options));
      EXPECT_SAME(
          posenc_rotate_into_cache(c_angles.get(), nullptr, &c_layout, &c_k, &c_cache, &c_to, &c_options, &error),
          rotate_into(angles, layout, k, cache, to, options));

      // The rest read the cache, so they start from a full one.
      const std::vector<std::uint16_t> empty = start;
      std::ranges::copy(memory, start.begin());
      EXPECT_SAME(posenc_load(&c_cache, &c_to, &c_v, &error), load(cache, to, v));
      EXPECT_SAME(posenc_rope_shift_cache(c_rope, &c_deltas, &c_cache, &c_to, &error), rope.shift(deltas, cache, to));
      EXPECT_SAME(posenc_rope_shift_all_cache(c_rope, -7, &c_cache, &c_to, &error), rope.shift(-7.0, cache, to));
      EXPECT_SAME(posenc_rescale_cache(c_rope, c_plain.get(), &c_at, &c_cache, &c_to, &error),
                  rescale(rope, plain, at, cache, to));
      std::ranges::copy(empty, start.begin());
    }
  }
}

TEST_F(Twins, Prompts) {
  const std::vector<Segment> prompt{Text{3}, Image{2, 3}, Text{2}, Video{4, 2, 2, 0.7, 9}, Text{2}, Audio{3}};
  const posenc_segment segments[]{{.tokens = 3}, {.kind = POSENC_SEGMENT_IMAGE, .rows = 2, .columns = 3},
                                  {.tokens = 2}, {POSENC_SEGMENT_VIDEO, 0, 4, 2, 2, 0.7, 9},
                                  {.tokens = 2}, {.kind = POSENC_SEGMENT_AUDIO, .tokens = 3}};
  const auto check = [&]<class Number>(PromptStyle style, posenc_prompt_style c_style, Number, posenc_list_type type) {
    const PromptRule rule{style, 5, 1};
    const posenc_prompt_rule c_rule{c_style, 5, 1};
    const auto made = own(posenc_prompt_create(&c_rule, segments, 6, &error));
    posenc_prompt_info info{};
    ASSERT_EQ(posenc_prompt_describe(made.get(), &info, nullptr), POSENC_OK) << error.message;
    EXPECT_EQ(std::tuple(info.tokens, info.axes, info.next_position, info.fractional == 1),
              std::tuple(41, 3, measure_prompt(rule, prompt).value().next_position, rule.fractional()));
    std::vector<Number> from_c(150);
    std::vector<Number> from_cpp(150);
    for (const posenc_range part : {posenc_range{0, 41}, posenc_range{7, 20}}) {
      const std::int64_t stride = part.first == 0 ? 0 : 50;
      EXPECT_EQ(
          posenc_prompt_positions(made.get(), stride == 0 ? nullptr : &part, from_c.data(), type, 150, stride, nullptr),
          POSENC_OK);
      EXPECT_TRUE(succeeds(prompt_positions(rule, prompt, {part.first, part.count}, from_cpp, stride)));
      EXPECT_EQ(from_c, from_cpp);
    }
  };
  check(PromptStyle::qwen2_5_omni, POSENC_PROMPT_STYLE_QWEN2_5_OMNI, std::int32_t{}, POSENC_INT32);
  check(PromptStyle::qwen2_5_omni, POSENC_PROMPT_STYLE_QWEN2_5_OMNI, std::int64_t{}, POSENC_INT64);
  check(PromptStyle::qwen3_omni, POSENC_PROMPT_STYLE_QWEN3_OMNI, double{}, POSENC_DOUBLE);
}

TEST_F(Twins, AlibiSlopes) {
  const posenc_alibi_options c_alibi{12, 6, 0.5, 3, 1, 2};
  const Alibi alibi =
      Alibi::create({.heads = 12, .max_bias = 6, .scale = 0.5, .factor = 3, .shard = 1, .shards = 2}).value();
  std::array<float, 6> slopes{};
  ASSERT_EQ(posenc_alibi_slopes(&c_alibi, slopes.data(), 6, &error), POSENC_OK);
  EXPECT_TRUE(std::ranges::equal(slopes, alibi.slopes()));
}

}  // namespace
}  // namespace posenc::testing
