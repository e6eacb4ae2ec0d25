// Faults that libraries have shipped, and the words that must lead to each.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "reports.hpp"
#include "ropes.hpp"
#include "wrappers.hpp"

namespace posenc::testing {
namespace {

using enum FaultKind;

const Settings long_rope{.dim = 32, .method = Method::long_rope, .factor = 32};
const Settings dynamic_ntk{.dim = 32, .method = Method::dynamic_ntk, .factor = 2};

// Diagnoses a kernel that was set up with one change.
Diagnosis with_setting(const Settings& right, void (*change)(Settings&), std::int64_t length = 131072) {
  Kernel kernel{.settings = right};
  change(kernel.settings);
  return diagnose_as(right, kernel, length);
}

TEST(Layout, Pairing) {
  EXPECT_TRUE(reports(with_setting(plain, [](Settings& m) { m.interleaved = true; }), {layout},
                      {"pairs are interleaved, not half-split"}));
  EXPECT_TRUE(reports(with_setting({.dim = 4, .interleaved = true}, [](Settings& m) { m.interleaved = false; }),
                      {layout}, {"pairs are half-split, not interleaved"}));
}

TEST(Layout, AWrongWidthIsOneFaultThoughItChangesTheFrequencies) {
  for (const Method method : {Method::none, Method::linear, Method::yarn, Method::llama3}) {
    for (const bool interleaved : {false, true}) {
      const Settings partial{.dim = 32, .method = method, .interleaved = interleaved, .head_dim = 80};
      EXPECT_TRUE(reports(with_setting(partial, [](Settings& m) { m.dim = 80; }), {layout},
                          {"the 80 from 0 to 79; they should be the 32 from 0 to 31"}));
      EXPECT_TRUE(reports(with_setting(partial, [](Settings& m) { m.dim = 16; }), {layout}, {"the 16 from 0 to 15"}));
      EXPECT_TRUE(reports(with_setting(partial, [](Settings& m) { m.dim = 16, m.base = 5e5; }), {layout, frequencies}));
    }
  }
}

TEST(Layout, MlaRotatesTheBackOfTheHead) {
  EXPECT_TRUE(reports(with_setting({.dim = 64, .head_dim = 192, .start = 128}, [](Settings& m) { m.start = 0; }),
                      {layout}, {"the 64 from 0 to 63; they should be the 64 from 128 to 191"}));
}

TEST(Layout, ProportionalIsNotPartialRotary) {
  const Settings gemma{.dim = 64, .method = Method::proportional};
  EXPECT_TRUE(reports(with_setting(gemma, [](Settings& m) { m.dim = 32, m.method = Method::none; }), {layout}));
  EXPECT_TRUE(
      reports(with_setting(gemma, [](Settings& m) { m.method = Method::none; }), {frequencies}, {"pairs 16 to 31"}));
}

TEST(Layout, MropeInBlocksForAnInterleavedModel) {
  const Settings qwen3_vl{.base = 5e6, .axis_of_pair = mrope_interleaved({24, 20, 20}).value().axis_of_pair};
  const auto in_blocks = [](Settings& m) { std::sort(m.axis_of_pair.begin(), m.axis_of_pair.end()); };
  EXPECT_TRUE(reports(with_setting(qwen3_vl, in_blocks), {layout}, {"the axes are 000000", "not 012012"}));
  EXPECT_TRUE(reports(with_setting(qwen3_vl, [](Settings& m) { m.axis_of_pair.clear(); }), {layout}));
  EXPECT_TRUE(reports(diagnose_as(qwen3_vl, Kernel{.settings = qwen3_vl, .offsets = {0, 1, 0}}), {offset},
                      {"positions on axis 1 are 1 too high"}));
}

TEST(Layout, TablesForTheOtherPairing) {
  const AnyKernel kernel = for_each_head([](float* x, double p) {
    for (int i = 0; i < 16; ++i) {
      const float a = x[i];
      x[i] = a * plain_cos(p, i / 2) - x[i + 16] * plain_sin(p, i / 2);
      x[i + 16] = x[i + 16] * plain_cos(p, 8 + i / 2) + a * plain_sin(p, 8 + i / 2);
    }
  });
  EXPECT_TRUE(reports(diagnose_as(plain, kernel), {layout}, {"cos and sin are laid out for interleaved pairs"}));
}

TEST(Layout, OutputInAnotherOrder) {
  const Settings interleaved{.dim = 32, .interleaved = true};
  const AnyKernel kernel = [&](PositionSpan positions, const Heads<float>& x) {
    Kernel{.settings = interleaved}(positions, x);
    for_each_head([](float* head, double /*position*/) {
      const std::vector<float> copy(head, head + 32);
      for (std::size_t c = 0; c < 32; ++c) head[c / 2 + c % 2 * 16] = copy[c];
    })(positions, x);
  };
  EXPECT_TRUE(reports(diagnose_as(interleaved, kernel), {layout}, {"channel 2 is written at 1"}));
}

TEST(Layout, EachHalfOfTheHeadPairedApart) {
  const AnyKernel kernel = for_each_head([](float* x, double p) {
    for (int i = 0; i < 16; ++i) {
      float* const pair = x + i + i / 8 * 8;
      const float a = pair[0];
      pair[0] = a * plain_cos(p, i) - pair[8] * plain_sin(p, i);
      pair[8] = pair[8] * plain_cos(p, i) + a * plain_sin(p, i);
    }
  });
  EXPECT_TRUE(reports(diagnose_as(plain, kernel), {layout}, {"channel 0 rotates with channel 8"}));
}

TEST(Magnitude, TwiceNeverOrByEachShift) {
  const auto with_gain = [](const Settings& m, double gain) {
    return diagnose_as(m, Kernel{.settings = m, .gain = gain});
  };
  const double m = 0.1 * std::log(4) + 1;
  EXPECT_TRUE(reports(with_gain(yarn, m), {magnitude}, {"the magnitude is 1.2965, which is 1.1386 applied twice"}));
  EXPECT_TRUE(reports(with_gain(yarn, 1 / m), {magnitude}, {"1, not 1.1386: it is not applied"}));
  EXPECT_TRUE(reports(with_gain(yarn, std::pow(m, 10)), {magnitude}, {"1.1386 applied 11 times"}));
  EXPECT_TRUE(reports(with_gain(plain, 1.0001), {magnitude}, {"1.0001, not 1"}));
}

TEST(Magnitude, MscaleAllDimIgnored) {
  const Yarn deepseek{.factor = 40, .trained_length = 4096, .mscale = 0.707, .mscale_all_dim = 0.707};
  const Kernel kernel{.settings = {.dim = 64, .method = Method::yarn, .factor = 40}};
  EXPECT_TRUE(reports(diagnose(kernel, Rope::create({.dim = 64, .scaling = deepseek}).value(), {64, 163840}),
                      {magnitude}, {"1.3689, not 1", "factor of 40", "mscale_all_dim"}));
}

TEST(Magnitude, OnSomePairsOnly) {
  const AnyKernel kernel = [](PositionSpan positions, const Heads<float>& x) {
    Kernel{.settings = plain}(positions, x);
    for_each_head([](float* head, double /*position*/) {
      for (const int c : {14, 15, 30, 31}) head[c] *= 1.25F;
    })(positions, x);
  };
  EXPECT_TRUE(reports(diagnose_as(plain, kernel), {magnitude}, {"pairs 14 to 15", "1.25, not 1"}));
}

TEST(Magnitude, OnCosAlone) {
  const AnyKernel kernel = for_each_head([](float* x, double p) {
    for (int i = 0; i < 16; ++i) {
      const float a = x[i];
      x[i] = a * 1.25F * plain_cos(p, i) - x[i + 16] * plain_sin(p, i);
      x[i + 16] = x[i + 16] * 1.25F * plain_cos(p, i) + a * plain_sin(p, i);
    }
  });
  const Rope rope = Rope::create({.dim = 32, .scaling = Magnitude{1.25}}).value();
  EXPECT_TRUE(reports(diagnose(kernel, rope, {32, 4096}), {magnitude}, {"to cos but not to sin"}));
}

TEST(Magnitude, AlsoOnChannelsThatDoNotRotate) {
  const Settings partial{.dim = 32, .method = Method::yarn, .head_dim = 40};
  const AnyKernel kernel = [&](PositionSpan positions, const Heads<float>& x) {
    Kernel{.settings = partial}(positions, x);
    for_each_head([](float* head, double /*position*/) {
      for (int c = 32; c < 40; ++c) head[c] *= 1.1386F;
    })(positions, x);
  };
  EXPECT_TRUE(reports(diagnose_as(partial, kernel), {magnitude}, {"do not rotate are multiplied by 1.1386"}));
}

TEST(Frequencies, BaseUnderAnyScaling) {
  for (const Method method : {Method::none, Method::linear, Method::yarn, Method::llama3, Method::long_rope}) {
    EXPECT_TRUE(reports(with_setting({.base = 5e5, .method = method}, [](Settings& m) { m.base = 1e4; }), {frequencies},
                        {"the frequencies fit base 10,000, not 500,000"}));
  }
  EXPECT_TRUE(reports(with_setting(plain, [](Settings& m) { m.base = 10001; }), {frequencies}, {"10,001, not 10,000"}));
}

TEST(Frequencies, PartialRotaryTakesItsExponentFromTheHead) {
  const auto from_head = [](Settings& m) { m.base = std::pow(m.base, 64.0 / 256); };
  EXPECT_TRUE(reports(with_setting({.dim = 64, .base = 1e7, .head_dim = 256}, from_head), {frequencies},
                      {"-2i/256, from the whole head"}));
}

TEST(Frequencies, APositiveExponent) {
  for (const double base : {100.0, 1e4, 1e6}) {
    const Settings right{.dim = 32, .base = base, .method = Method::linear};
    Kernel kernel{.settings = right};
    kernel.settings.base = 1 / base;
    EXPECT_TRUE(reports(diagnose_as(right, kernel), {frequencies}, {"base^(2i/dim), not base^(-2i/dim)"})) << base;
    kernel.sign = -1;
    kernel.offsets = {1};
    EXPECT_TRUE(reports(diagnose_as(right, kernel), {direction, frequencies, offset})) << base;
  }
}

TEST(Frequencies, Ramps) {
  EXPECT_TRUE(reports(with_setting(yarn, [](Settings& m) { m.truncate = false; }), {frequencies},
                      {"pairs 24 to 39 differ: YaRN's ramp was not rounded"}));
  const Settings gpt_oss{.dim = 64, .base = 150000, .method = Method::yarn, .factor = 32, .truncate = false};
  EXPECT_TRUE(reports(with_setting(gpt_oss, [](Settings& m) { m.truncate = true; }), {frequencies},
                      {"rounded, though truncate is false"}));
  EXPECT_TRUE(
      reports(with_setting(yarn, [](Settings& m) { m.ramp_in_turns = true; }), {frequencies}, {"linear in turns"}));
  EXPECT_TRUE(reports(with_setting(yarn, [](Settings& m) { m.trained_length = 131072; }), {frequencies},
                      {"not from pair 23 to pair 40; check the trained length"}));
  const Settings llama{.base = 5e5, .method = Method::llama3, .factor = 32, .trained_length = 8192};
  EXPECT_TRUE(reports(with_setting(llama, [](Settings& m) { m.factor = 8; }), {frequencies}, {"factor is 8, not 32"}));
  EXPECT_TRUE(
      reports(with_setting(llama, [](Settings& m) { m.method = Method::none; }), {frequencies}, {"not applied"}));
  EXPECT_TRUE(reports(with_setting(llama, [](Settings& m) { m.method = Method::linear; }), {frequencies},
                      {"divided by 32, as in linear scaling"}));
}

TEST(Frequencies, AnInvertedFactorIsNotMistakenForADirection) {
  const Settings linear{.dim = 32, .method = Method::linear, .factor = 8};
  EXPECT_TRUE(reports(with_setting(linear, [](Settings& m) { m.factor = 0.125; }), {frequencies}, {"should divide"}));
  EXPECT_TRUE(reports(with_setting(linear, [](Settings& m) { m.factor = 64; }), {frequencies}, {"applied twice"}));
}

TEST(Frequencies, LongRopeSwitchesAtTheWrongLength) {
  const auto switching_at = [](std::int64_t first_long) -> AnyKernel {
    return [=](PositionSpan positions, const Heads<float>& x) {
      const bool is_long = *std::max_element(positions.begin(), positions.end()) + 1 >= first_long;
      Kernel{.settings = long_rope, .length = is_long ? 8192 : 1}(positions, x);
    };
  };
  for (const std::int64_t length : {4096, 131072}) {
    EXPECT_TRUE(diagnose_as(long_rope, switching_at(4097), length));
    EXPECT_TRUE(reports(diagnose_as(long_rope, switching_at(4096), length), {frequencies}, {"a token early"}));
  }
  EXPECT_TRUE(reports(diagnose_as(long_rope, switching_at(4098)), {frequencies}, {"at length 4,097", "a token late"}));
  EXPECT_TRUE(reports(diagnose_as(long_rope, switching_at(1 << 30)), {frequencies}, {"has not switched"}));
}

TEST(Frequencies, DynamicNtkLeaksFromAnEarlierCall) {
  const auto remembering = [](bool resets) -> AnyKernel {
    return [resets, longest = std::int64_t{0}](PositionSpan positions, const Heads<float>& x) mutable {
      const std::int64_t length = *std::max_element(positions.begin(), positions.end()) + 1;
      longest = resets && length < 4096 ? length : std::max(longest, length);
      Kernel{.settings = dynamic_ntk, .length = longest}(positions, x);
    };
  };
  EXPECT_TRUE(reports(diagnose_as(dynamic_ntk, remembering(false), 8192), {frequencies}, {"an earlier call"}));
  EXPECT_TRUE(diagnose_as(dynamic_ntk, remembering(true), 8192)) << "as Transformers does";
}

TEST(Offset, SmallLargeOrHalf) {
  const auto moved_by = [](double by) { return diagnose_as(plain, Kernel{.settings = plain, .offsets = {by}}); };
  EXPECT_TRUE(reports(moved_by(1), {offset}, {"1 too high: position 0 rotates as position 1 should"}));
  EXPECT_TRUE(reports(moved_by(-2), {offset}, {"2 too low: position 2 rotates as position 0 should"}));
  EXPECT_TRUE(reports(moved_by(0.5), {offset}, {"0.5 too high"}));
  EXPECT_TRUE(reports(moved_by(4096), {offset}, {"4,096 too high"}));
  const auto clamped = [](PositionSpan given, std::size_t token) {
    return std::max<std::int64_t>(given[token] - 1, 0);
  };
  EXPECT_TRUE(reports(diagnose_as(plain, with_positions({.settings = plain}, clamped)), {offset}, {"1 too low"}));
}

TEST(Precision, SixteenBitPositionsFrequenciesAnglesAndTables) {
  const auto found = [](const Kernel& kernel) { return diagnose_as(kernel.settings, kernel, 131072); };
  EXPECT_TRUE(reports(found({.positions = Type::bf16}), {precision},
                      {"positions 256 and 257 rotate alike: they pass through bf16"}));
  EXPECT_TRUE(reports(found({.positions = Type::f16}), {precision}, {"2,048 and 2,049", "through f16"}));
  EXPECT_TRUE(reports(found({.frequencies = Type::bf16}), {precision}, {"the frequencies pass through bf16"}));
  EXPECT_TRUE(reports(found({.frequencies = Type::f16}), {precision}, {"the frequencies pass through f16"}));
  EXPECT_TRUE(reports(found({.angles = Type::bf16}), {precision}, {"times frequency passes through bf16"}));
  EXPECT_TRUE(reports(found({.arithmetic = Type::bf16}), {precision}, {"positions 256 and 257 rotate alike"}));
  EXPECT_TRUE(reports(found({.tables = Type::f16}), {precision}, {"cos and sin", "through f16"}));
}

TEST(Precision, Float32IsAFaultOnlyWhenExactAnglesAreDemanded) {
  const Kernel float_positions{.settings = plain, .arithmetic = Type::f64, .positions = Type::f32};
  EXPECT_TRUE(diagnose_as(plain, float_positions, 1 << 25));
  EXPECT_TRUE(reports(diagnose_as(plain, float_positions, 1 << 25, ElementType::f32, true), {precision},
                      {"positions 16,777,216 and 16,777,217 rotate alike"}));
  EXPECT_TRUE(
      reports(diagnose_as(plain, Kernel{.settings = plain}, 4096, ElementType::f32, true), {precision}, {"float32"}));
  EXPECT_TRUE(reports(diagnose_as(plain, Kernel{.settings = plain, .speed = 2}, 4096, ElementType::f32, true),
                      {frequencies, precision}));
}

TEST(Precision, IntegerDivision) {
  const auto divided = [](PositionSpan given, std::size_t token) { return given[token] / 4; };
  EXPECT_TRUE(reports(diagnose_as({.dim = 32, .method = Method::linear}, with_positions({.settings = plain}, divided)),
                      {precision}, {"as integers"}));
}

TEST(Precision, ShiftsDriftInASixteenBitCache) {
  const Settings tiny{.dim = 16};
  const AnyKernel kernel = [&](PositionSpan positions, const Heads<float>& x) {
    constexpr int shifts = 1000;
    Kernel{.settings = tiny, .values = Type::f16, .offsets = {shifts}}(positions, x);
    const std::vector<std::int64_t> back(positions.size(), -1);
    for (int shift = 0; shift < shifts; ++shift) Kernel{.settings = tiny, .length = 1, .values = Type::f16}(back, x);
  };
  EXPECT_TRUE(reports(diagnose_as(tiny, kernel, 40, ElementType::f16), {precision}, {"repeated shifts"}));
}

}  // namespace
}  // namespace posenc::testing
