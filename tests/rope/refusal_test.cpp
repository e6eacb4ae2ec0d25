// Bad input gets its cause, and changes nothing. Also built with -ffast-math.
#include <array>

#include "common.hpp"

namespace posenc::testing {
namespace {

Result<Rope> scaled(const Scaling& scaling) { return Rope::create({.dim = 4, .scaling = scaling}); }

TEST(BadSettings, WidthAndBase) {
  for (const std::int64_t dim :
       {std::int64_t{0}, std::int64_t{-2}, std::int64_t{127}, std::int64_t{4098}, INT64_MAX - 1}) {
    EXPECT_TRUE(refused(Rope::create({.dim = dim}), {"dim", std::to_string(dim).c_str()}));
  }
  for (const double& base : {1.0, 0.5, -3.0, not_a_number, infinity}) {
    EXPECT_TRUE(refused(Rope::create({.dim = 4, .base = base}), {"base"}));
  }
  EXPECT_TRUE(refused(Rope::create({.dim = 4, .base = not_a_number}), {"nan"}));
}

TEST(BadSettings, EveryFactor) {
  for (const double& bad : {0.0, -1.0, not_a_number, infinity}) {
    EXPECT_TRUE(refused(scaled(Linear{bad}), {"Linear.factor"}));
    EXPECT_TRUE(refused(scaled(Linear{2} | Ntk{bad}), {"Ntk.factor"}));
    EXPECT_TRUE(refused(scaled(Magnitude{bad}), {"Magnitude.factor"}));
    EXPECT_TRUE(refused(scaled(DynamicNtk{bad, 64}), {"DynamicNtk.factor"}));
    EXPECT_TRUE(refused(scaled(NtkByParts{bad, 64}), {"NtkByParts.factor"}));
    EXPECT_TRUE(refused(scaled(Yarn{bad, 64}), {"Yarn.factor"}));
    EXPECT_TRUE(refused(scaled(Yarn{.trained_length = 64, .beta_slow = bad}), {"Yarn.beta_slow"}));
    EXPECT_TRUE(refused(scaled(Yarn{.trained_length = 64, .attention_factor = bad}), {"attention_factor"}));
    EXPECT_TRUE(refused(scaled(DynamicYarn{.trained_length = 64, .beta_fast = bad}), {"DynamicYarn.beta_fast"}));
    EXPECT_TRUE(refused(scaled(Llama3{bad, 64}), {"Llama3.factor"}));
    EXPECT_TRUE(refused(scaled(Llama3{8, 64, bad}), {"Llama3.low_freq_factor"}));
    EXPECT_TRUE(refused(scaled(Divisors{{1, bad}}), {"Divisors.factors[1]"}));
    EXPECT_TRUE(refused(scaled(LongRope{bad, 64, {1, 1}, {1, 1}}), {"LongRope.factor"}));
    EXPECT_TRUE(refused(scaled(LongRope{2, 64, {1, 1}, {bad, 1}}), {"long_factors[0]"}));
    EXPECT_TRUE(refused(scaled(LongRope{2, 64, {1, 1}, {1, 1}, 1, bad}), {"long_magnitude"}));
  }
  for (const double& bad : {-0.5, not_a_number, infinity}) {
    EXPECT_TRUE(refused(scaled(Proportional{bad}), {"share"}));
    EXPECT_TRUE(refused(scaled(Yarn{.trained_length = 64, .mscale = bad}), {"mscale"}));
    EXPECT_TRUE(refused(QueryTemperature::create({.beta = bad, .trained_length = 8}), {"beta"}));
  }
}

TEST(BadSettings, LengthsListsAndBands) {
  for (const Scaling& scaling :
       std::array<Scaling, 6>{DynamicNtk{}, NtkByParts{}, Yarn{}, DynamicYarn{}, Llama3{}, LongRope{2}}) {
    EXPECT_TRUE(refused(scaled(scaling), {"trained_length is 0"}));
  }
  EXPECT_TRUE(refused(scaled(Yarn{4, 64, 1, 32}), {"beta_fast is 1", "beta_slow"}));
  EXPECT_TRUE(refused(scaled(Llama3{8, 64, 4, 1}), {"high_freq_factor is 1", "low_freq_factor"}));
  EXPECT_TRUE(refused(scaled(Divisors{{1, 2, 3}}), {"3 entries", "2 pairs"}));
  EXPECT_TRUE(refused(scaled(LongRope{2, 64, {1}, {1, 1}}), {"short_factors has 1"}));
  EXPECT_TRUE(refused(scaled(Linear{1e-300} | Linear{1e-300}), {"frequency of pair 0"}));
  EXPECT_TRUE(refused(scaled(Magnitude{1e300} | Magnitude{1e300}), {"magnitude"}));
  EXPECT_TRUE(refused(make({.dim = 4}).for_length(-1), {"length is -1"}));
}

TEST(BadSettings, OwnFrequencies) {
  EXPECT_TRUE(refused(Rope::from_frequencies({}), {"number of frequencies is 0"}));
  EXPECT_TRUE(refused(Rope::from_frequencies({std::vector<double>(2049)}), {"2049"}));
  for (const double& bad : {not_a_number, infinity, 1e300}) {
    EXPECT_TRUE(refused(Rope::from_frequencies({{1, bad}}), {"pair 1"}));
    EXPECT_TRUE(refused(Rope::from_frequencies({{1}, bad}), {"magnitude"}));
  }
}

TEST(BadSettings, Axes) {
  EXPECT_TRUE(refused(mrope_blocks({1, -1, 2}), {"section is -1"}));
  EXPECT_TRUE(refused(mrope_interleaved({1, 1, 1, 1, 1}), {"sections is 5"}));
  EXPECT_TRUE(refused(image_axes(6, ImageFrequencies::shared), {"multiple of 4"}));
  EXPECT_TRUE(refused(Rope::create({.dim = 8, .axes = mrope_blocks({1, 1, 1}).value()}), {"3 entries", "4 pairs"}));
  EXPECT_TRUE(refused(Rope::create({.dim = 4, .axes = {2, {0, 2}}}), {"axis_of_pair[1] is 2"}));
  EXPECT_TRUE(refused(Rope::create({.dim = 4, .axes = {2, {0, 1}, {0, 2}}}), {"frequency_of_pair[1] is 2"}));
}

TEST(Limits, OfSettings) {
  EXPECT_TRUE(succeeds(Rope::create({.dim = 4096, .axes = mrope_interleaved({2048, 0, 0, 0}).value()})));
  EXPECT_TRUE(refused(mrope_blocks({2049}), {"section is 2049"}));
  EXPECT_TRUE(refused(Rope::create({.dim = 2, .axes = {5, {0}}}), {"axes.count is 5"}));
  EXPECT_TRUE(succeeds(image_axes(4096, ImageFrequencies::shared)));
  EXPECT_TRUE(refused(image_axes(4100, ImageFrequencies::shared), {"dim is 4100"}));

  EXPECT_TRUE(succeeds(Rope::from_frequencies({std::vector<double>(2048, 0x1p20), 1e18})));
  EXPECT_TRUE(succeeds(Rope::from_frequencies({{-0x1p20}, 1e-18})));
  EXPECT_TRUE(refused(Rope::from_frequencies({{-0x1p20 - 0.001}}), {"2^20"}));
  for (const double bad : {1.001e18, 0.999e-18}) EXPECT_TRUE(refused(Rope::from_frequencies({{1}, bad}), {"1e18"}));

  EXPECT_TRUE(succeeds(QueryTemperature::create({1e18, 1, max_position})));
  EXPECT_TRUE(refused(QueryTemperature::create({1.001e18, 1}), {"beta"}));
  EXPECT_TRUE(refused(QueryTemperature::create({1, 1, max_position + 1}), {"offset"}));

  Angles angles;
  EXPECT_TRUE(succeeds(angles.reserve(1, 4096)));
  EXPECT_TRUE(refused(angles.reserve(1, 4097), {"dim is 4097"}));
}

TEST(Limits, OfLengths) {
  constexpr std::int64_t longest = std::int64_t{1} << 53;
  EXPECT_TRUE(succeeds(scaled(Yarn{4, longest} | DynamicNtk{2, longest})));
  EXPECT_TRUE(refused(scaled(Yarn{4, longest + 1}), {"2^53"}));
  EXPECT_TRUE(refused(scaled(DynamicNtk{2, longest + 1}), {"2^53"}));
  const Rope dynamic = scaled(DynamicNtk{2, 8}).value();
  EXPECT_TRUE(succeeds(dynamic.for_length(longest)));
  EXPECT_TRUE(refused(dynamic.for_length(longest + 1), {"2^53"}));

  // The longest range is judged without a walk along it.
  const Range all{-max_position, 2 * max_position + 1};
  EXPECT_TRUE(refused(dynamic.for_length(max_position).value().apply(all, Heads<float>()), {"token 4294967296"}));
  EXPECT_TRUE(refused(dynamic.for_length(max_position + 1).value().apply(all, Heads<float>()), {"0 tokens"}));
}

struct BadCall : ::testing::Test {
  void TearDown() override { EXPECT_TRUE(buffer == before) << "a refused call wrote"; }

  const Rope rope = make({.dim = 8});
  const Range three{.first = 5, .count = 3};
  const Tensor<float> before{{.tokens = 3, .heads = 4, .dim = 8}};
  Tensor<float> buffer = before;
  const Heads<float> q = buffer.view().slice_heads(0, 3);
  const Heads<float> k = buffer.view().slice_heads(3, 1);
};

TEST_F(BadCall, Positions) {
  Angles angles;
  for (const double& bad : {not_a_number, infinity, -infinity, 2147483648.5, -2147483649.0, 1e300}) {
    const std::array positions{1.0, 2.0, bad};
    EXPECT_TRUE(refused(rope.apply(positions, q, k), {"token 2", "finite"}));
    EXPECT_TRUE(refused(rope.angles(positions, angles), {"token 2"}));
    EXPECT_TRUE(refused(rope.append_angles(positions, 9, angles), {"token 2"}));
    EXPECT_TRUE(refused(rope.shift(positions, k), {"token 2"}));
    EXPECT_TRUE(refused(rope.shift(bad, k), {"finite"}));
    EXPECT_TRUE(refused(rope.invert(positions, k), {"token 2"}));
    EXPECT_TRUE(refused(rescale(rope, rope, positions, k), {"token 2"}));
  }
  EXPECT_TRUE(refused(rope.apply(std::array<std::int64_t, 3>{1, max_position + 1, 2}, q), {"2147483649"}));
  EXPECT_TRUE(refused(rope.apply(std::array<std::int64_t, 3>{1, INT64_MIN, 2}, q), {"token 1"}));
  for (const std::int64_t first : {max_position - 1, -max_position - 1, INT64_MAX, INT64_MIN}) {
    EXPECT_TRUE(refused(rope.apply(Range{first, 3}, q), {"2^31"}));
  }
  EXPECT_TRUE(refused(rope.angles(Range{0, -1}, angles), {"negative"}));
  EXPECT_TRUE(refused(rope.angles(Range{0, INT64_MAX}, angles), {"2^31"}));
  EXPECT_TRUE(refused(rope.apply({std::array{1, 2, 3}, std::array{1, 2, 3}}, q), {"2 coordinates", "has 1"}));
}

TEST_F(BadCall, Counts) {
  Angles angles;
  EXPECT_TRUE(refused(rope.apply(Range{0, 2}, q), {"3 tokens", "2 positions"}));
  EXPECT_TRUE(refused(rope.apply(three, q, k.slice_tokens(0, 2)), {"k has 2 tokens"}));
  EXPECT_TRUE(refused(rope.shift(std::array{1}, k), {"1 deltas"}));
  EXPECT_TRUE(refused(rotate(angles, {}, q), {"0 tokens of angles"}));
  ASSERT_TRUE(succeeds(rope.angles(three, angles)));
  EXPECT_TRUE(refused(rotate(angles.slice_tokens(1, 3), {}, q), {"slice_tokens"}));
  EXPECT_TRUE(refused(rope.apply(three, q, k.slice_channels(0, 6)), {"k has heads of dim 6", "width 8"}));
}

TEST_F(BadCall, Geometry) {
  const auto with = [&](const Shape& shape) { return rope.apply(three, Heads<float>(q.data(), shape)); };
  EXPECT_TRUE(refused(with({3, -1, 8}), {"negative"}));
  EXPECT_TRUE(refused(with({3, 2, 8, -16}), {"token_stride -16"}));
  EXPECT_TRUE(refused(with({3, 2, 8, 16, -8}), {"head_stride -8"}));
  EXPECT_TRUE(refused(with({3, 2, 8, 15}), {"overlaps itself"}));
  EXPECT_TRUE(refused(with({3, 2, 8, 0}), {"overlaps itself"}));
  EXPECT_TRUE(refused(with({3, 2, 8, 32, 7}), {"overlaps itself"}));
  EXPECT_TRUE(refused(with({3, 2, 8, INT64_MAX}), {"overflows"}));
  EXPECT_TRUE(refused(with({3, INT64_MAX, 8}), {"overflows"}));
  EXPECT_TRUE(refused(with({3, std::int64_t{1} << 32, std::int64_t{1} << 32}), {"overflows"}));
  EXPECT_TRUE(refused(rope.apply(three, Heads<float>(nullptr, {3, 1, 8})), {"null"}));
  EXPECT_TRUE(refused(rope.apply(three, q, q), {"q and k overlap"}));
  EXPECT_TRUE(refused(rope.apply(three, q, buffer.view().slice_heads(2, 2)), {"q and k overlap"}));
}

TEST_F(BadCall, NoTokensIsFine) {
  Angles angles;
  const Heads<float> nothing(nullptr, {.tokens = 0, .heads = 4, .dim = 8});
  EXPECT_TRUE(succeeds(rope.apply(std::vector<double>{}, nothing, nothing)));
  EXPECT_TRUE(succeeds(rope.apply(three, q.slice_heads(1, 0))));
  EXPECT_TRUE(succeeds(rope.shift(4, nothing)));
  EXPECT_TRUE(succeeds(rope.angles(Range{}, angles)));
  EXPECT_TRUE(succeeds(rotate(angles, {}, nothing)));
}

TEST(BadSettings, ValuesOutsideAnEnum) {
  const Rope rope = make({.dim = 4});
  Tensor<float> heads({.tokens = 1, .dim = 4});
  Tensor<float> rows({.tokens = 1, .dim = 4});
  const auto table = CosSinTable<float>::concatenated(rows.view().data(), 1, 4);
  Angles angles;
  ASSERT_TRUE(succeeds(rope.angles(Range{0, 1}, angles)));
  for (const Layout& layout : {Layout{Pairing{2}}, Layout{Pairing::half, Placement{2}}}) {
    const char* field = layout.pairing == Pairing::half ? "layout.placement is 2" : "layout.pairing is 2";
    EXPECT_TRUE(refused(Rope::create({.dim = 4, .layout = layout}), {field}));
    EXPECT_TRUE(refused(Rope::from_frequencies({.values = {1}}, layout), {field}));
    EXPECT_TRUE(refused(rope.with_layout(layout), {field}));
    EXPECT_TRUE(refused(rotate(angles, layout, heads.view()), {field}));
    EXPECT_TRUE(refused(rotate_into(angles, layout, rows.view(), heads.view()), {field}));
    EXPECT_TRUE(refused(rotate_head(angles, 0, layout, std::span(heads.view().data(), 4)), {field}));
    EXPECT_TRUE(refused(rotate(table, Range{0, 1}, layout, heads.view()), {field}));
  }
  EXPECT_TRUE(refused(image_axes(8, ImageFrequencies{2}), {"frequencies is 2"}));
  EXPECT_TRUE(refused(Rope::create({.dim = 4, .scaling = Yarn{.trained_length = 8, .ramp = Ramp{2}}}), {"ramp is 2"}));
  EXPECT_TRUE(refused(Sinusoidal::create({.dim = 4, .layout = SinusoidalLayout{3}}), {"layout is 3"}));
  EXPECT_TRUE(refused(Sinusoidal::create({.dim = 4, .exponent = SinusoidalExponent{2}}), {"exponent is 2"}));
  EXPECT_TRUE(refused(Alibi::create({.heads = 1, .form = AlibiForm{2}}), {"form is 2"}));
  EXPECT_TRUE(refused(resize_table(rows.view(), heads.view(), {ResizeAlignment{2}}), {"alignment is 2"}));
}

}  // namespace
}  // namespace posenc::testing
