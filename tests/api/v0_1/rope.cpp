// The calls of RoPE that the five engines leave out.
#include <array>
#include <numbers>
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

// One token of one pair, (1, 0), and a Rope that turns it by half a radian a position and doubles it.
struct OnePair : testing::Test {
  // Checks a head, and puts it back.
  static void expect_turned(Floats& head, double angle, double length, Where where = Where::current()) {
    expect_values(head, {length * std::cos(angle), length * std::sin(angle)}, where);
    head[0] = 1;
    head[1] = 0;
  }

  const posenc::Rope rope = posenc::Rope::from_frequencies({.values = {0.5}, .magnitude = 2}).value();
  const posenc::Range three{.first = 3, .count = 1};
  Floats query{1, 0};
  Floats key{1, 0};
  const posenc::Heads<float> q{query.data(), {.tokens = 1, .dim = 2}};
  const posenc::Heads<float> k{key.data(), {.tokens = 1, .dim = 2}};
};

TEST_F(OnePair, Turns) {
  expect_ok(rope.apply(std::array{2.5}, q));
  expect_turned(query, 1.25, 2);
  expect_ok(rope.apply_into(three, q, k, std::array{0}));
  expect_turned(key, 1.5, 2);
  expect_ok(rope.shift(std::array{-4}, k));
  expect_turned(key, -2, 1);
  expect_ok(rope.shift(0.5, k));
  expect_turned(key, 0.25, 1);
  expect_ok(rope.invert(three, k));
  expect_turned(key, -1.5, 0.5);
  expect_ok(rope.transpose(three, k));
  expect_turned(key, -1.5, 2);
  expect_ok(rope.transpose(three, q, k));
  expect_turned(query, -1.5, 2);
  expect_ok(posenc::Rope::none().apply(three, q));
  expect_turned(query, 0, 1);
}

TEST_F(OnePair, Angles) {
  posenc::Angles filled;
  expect_ok(rope.angles(posenc::Range{.first = 2, .count = 2}, filled));
  posenc::Angles angles = std::move(filled);
  expect(angles.tokens() == 2 && angles.dim() == 2);
  expect_values(angles.cos(0), {2 * std::cos(1.0)});
  expect_values(angles.sin(0), {2 * std::sin(1.0)});

  const posenc::AnglesView all = angles;
  const posenc::AnglesView last = all.slice_tokens(1, 1);
  expect(last.tokens() == 1 && last.dim() == 2);
  expect_values(last.cos(0), {2 * std::cos(1.5)});
  expect_values(last.sin(0), {2 * std::sin(1.5)});
  expect_ok(posenc::rotate_into(angles.slice_tokens(1, 1), rope.layout(), q, k));
  expect_turned(key, 1.5, 2);
  expect_ok(posenc::rotate_head(angles, 1, rope.layout(), std::span(query)));
  expect_turned(query, 1.5, 2);
  angles.clear();
  expect(angles.tokens() == 0);
}

TEST_F(OnePair, Tables) {
  Floats rows(8);
  const auto table = posenc::CosSinTable<float>::concatenated(rows.data(), 4, 2);
  expect_ok(posenc::export_table(rope, posenc::Range{.first = 0, .count = 4}, table));
  expect_near(rows[7], 2 * std::sin(1.5));
  expect_ok(posenc::rotate(table, three, rope.layout(), q, k));
  expect_turned(key, 1.5, 2);

  const posenc::CosSinTable<const float> read_only{.cos = table.cos, .sin = table.sin};
  posenc::Angles angles;
  expect_ok(posenc::look_up(read_only, three, angles));
  expect_values(angles.cos(0), {2 * std::cos(1.5)});

  const Floats cos{1, 1, 1, 0};
  const Floats sin{0, 0, 0, 1};
  expect_ok(posenc::rotate(posenc::CosSinTable<const float>::separate(cos.data(), sin.data(), 4, 2), three, {}, k));
  expect_turned(key, std::numbers::pi / 2, 1);
}

TEST(Names, RopeSettings) {
  const posenc::Layout layout{.pairing = posenc::Pairing::interleaved, .placement = posenc::Placement::front};
  const posenc::Axes axes{.count = 2, .axis_of_pair = {0, 1}, .frequency_of_pair = {1, 0}};
  const posenc::RopeOptions options{.dim = 4, .base = 16, .scaling = posenc::Linear{2}, .layout = layout, .axes = axes};
  const posenc::Rope rope = posenc::Rope::create(options).value();
  expect(rope.dim() == 4 && rope.layout() == layout && rope.axes() == axes);
  const posenc::Frequencies& frequencies = rope.frequencies();
  const std::span<const double> trained = rope.trained_frequencies();
  expect(frequencies.values == std::vector<double>{0.125, 0.5} && frequencies.magnitude == 1 && trained[1] == 0.25);

  const auto own = [&] { return posenc::Rope::from_frequencies(frequencies, layout, axes).value(); };
  for (const double frequency : own().frequencies().values) expect(frequency == 0.5 || frequency == 0.125);
  expect(own().axes() == axes && own().trained_frequencies()[0] == 0.125);

  using List = std::vector<std::int64_t>;
  expect(posenc::mrope_interleaved({3, 1, 1}).value().axis_of_pair == List{0, 1, 2, 0, 0});
  expect(posenc::image_axes(8, posenc::ImageFrequencies::alternating).value().frequency_of_pair == List{0, 2, 1, 3});
}

TEST(Names, QueryTemperature) {
  const posenc::QueryTemperatureOptions options{.beta = 0.1, .trained_length = 8, .offset = 1};
  const posenc::QueryTemperature temperature = posenc::QueryTemperature::create(options).value();
  Floats factors(2);
  expect_ok(temperature.factors(std::array{6, 7}, factors));
  expect_values(factors, {1, 1 + 0.1 * std::log(2.0)});
  expect(temperature.options().trained_length == 8);
  expect_ok(posenc::QueryTemperature::none().factors(std::array{6, 7}, factors));
  expect_values(factors, {1, 1});
}

TEST(Names, Bands) {
  const posenc::Scaling scaling = posenc::Divisors{{1, 2, 4, 4}} | posenc::Proportional{0.75};
  const posenc::Rope rope = posenc::Rope::create({.dim = 8, .scaling = scaling}).value();
  const posenc::BandOptions options{.trained_length = 32, .length = 128, .factor = 4};
  const std::vector<posenc::PairBand> pairs = posenc::analyze_bands(rope, options).value();
  expect(pairs.at(0).band == posenc::Band::kept && pairs.at(1).band == posenc::Band::blended);
  expect(pairs.at(2).band == posenc::Band::interpolated && pairs.at(3).band == posenc::Band::still);
  expect_near(pairs[1].trained_wavelength, 20 * std::numbers::pi);
  expect_near(pairs[1].wavelength, 40 * std::numbers::pi);
  expect_near(pairs[1].stretch, 2);
  expect(pairs[1].reaches_unseen_angles && !pairs[2].reaches_unseen_angles);
}

}  // namespace v0_1
