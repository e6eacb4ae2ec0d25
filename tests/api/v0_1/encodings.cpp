// The encodings other than RoPE.
#include <array>
#include <limits>
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

posenc::Heads<float> rows_of(Floats& values, std::int64_t dim) {
  return {values.data(), {.tokens = std::ssize(values) / dim, .dim = dim}};
}

TEST(Names, Sinusoidal) {
  posenc::SinusoidalOptions options{.dim = 4,
                                    .base = 100,
                                    .scaling = posenc::Linear{2},
                                    .layout = posenc::SinusoidalLayout::interleaved,
                                    .exponent = posenc::SinusoidalExponent::paper,
                                    .offset = 2,
                                    .padding_row = 1};
  const posenc::Sinusoidal sinusoid = posenc::Sinusoidal::create(options).value().for_length(8).value();
  expect(sinusoid.dim() == 4 && !sinusoid.depends_on_length() && sinusoid.frequencies().values.at(0) == 0.5);
  Floats values(8, 9);
  expect_ok(sinusoid.fill(std::array{-1, 0}, rows_of(values, 4)));
  expect_ok(posenc::Sinusoidal::none().add(std::array{-1, 0}, rows_of(values, 4)));
  expect_values(values, {0, 0, 0, 0, std::sin(1.0), std::cos(1.0), std::sin(0.1), std::cos(0.1)});

  options.exponent = posenc::SinusoidalExponent::fairseq;
  Floats sums(4);
  for (const auto layout : {posenc::SinusoidalLayout::sines_first, posenc::SinusoidalLayout::cosines_first}) {
    options.layout = layout;
    expect_ok(posenc::Sinusoidal::create(options).value().add(std::array{0}, rows_of(sums, 4)));
  }
  const double fast = std::sin(1.0) + std::cos(1.0);
  const double slow = std::sin(0.01) + std::cos(0.01);
  expect_values(sums, {fast, slow, fast, slow});
}

TEST(Names, Learned) {
  Floats table{9, 0, 12};
  const posenc::LearnedOptions options{.offset = 1, .rows = 3};
  const posenc::Learned learned = posenc::Learned::create(rows_of(table, 1), options).value();
  expect(learned.dim() == 1 && learned.length() == 2);
  Floats values{1, 1};
  expect_ok(learned.add(std::array{1, -1}, rows_of(values, 1)));
  expect_ok(posenc::Learned::none().add(std::array{1, -1}, rows_of(values, 1)));
  expect_values(values, {13, 10});
  expect(posenc::Learned::create(rows_of(table, 1)).value().length() == 3);

  Floats longer(5);
  posenc::ResizeOptions resize{.alignment = posenc::ResizeAlignment::corners, .offset = 1};
  expect_ok(posenc::resize_table(rows_of(table, 1), rows_of(longer, 1), resize));
  expect_values(longer, {9, 0, 4, 8, 12});
  resize.alignment = posenc::ResizeAlignment::edges;
  expect_ok(posenc::resize_table(rows_of(table, 1), rows_of(longer, 1), resize));
  expect_values(longer, {9, 0, 3, 9, 12});
  expect_ok(posenc::resize_table(rows_of(table, 1), rows_of(values, 1)));
  expect_values(values, {6.75, 9});
}

constexpr posenc::Range query_at_1{.first = 1, .count = 1};
constexpr posenc::Range keys_from_0{.first = 0, .count = 3};

TEST(Names, Alibi) {
  const posenc::Alibi alibi = posenc::Alibi::create({.heads = 12}).value();
  const float slope = alibi.slopes()[8];
  expect_near(slope, std::sqrt(0.5));

  posenc::AlibiOptions options{.heads = 2,
                               .max_bias = 4,
                               .scale = 8,
                               .factor = 2,
                               .form = posenc::AlibiForm::symmetric,
                               .shard = 1,
                               .shards = 2};
  expect_values(posenc::Alibi::create(options).value().slopes(), {0.25});
  Floats scores(3);
  expect_ok(posenc::Alibi::create(options).value().add(query_at_1, keys_from_0, rows_of(scores, 3)));
  expect_ok(posenc::Alibi::none().add(query_at_1, keys_from_0, rows_of(scores, 3)));
  expect_values(scores, {-0.25, 0, -0.25});
  options.form = posenc::AlibiForm::causal;
  expect_ok(posenc::Alibi::create(options).value().add(query_at_1, keys_from_0, rows_of(scores, 3), 0));
  expect(scores == Floats{-0.5, 0, -std::numeric_limits<float>::infinity()});
}

TEST(Names, Buckets) {
  const auto t5 = posenc::RelativeBuckets::create({.buckets = 32, .max_distance = 128, .bidirectional = true}).value();
  expect(t5.bucket(-3) == 3 && t5.bucket(3) == 19 && t5.bucket(1000) == 31);

  Floats table{10, 11, 12, 13};
  const posenc::RelativeBucketsOptions options{.buckets = 4, .max_distance = 8};
  const posenc::BucketBias bias = posenc::BucketBias::create(rows_of(table, 1), options).value();
  Floats scores(3);
  expect_ok(bias.add(query_at_1, keys_from_0, rows_of(scores, 3)));
  expect_ok(posenc::BucketBias::none().add(query_at_1, keys_from_0, rows_of(scores, 3), 0));
  expect_values(scores, {11, 10, 13});
}

TEST(Names, Shaw) {
  Floats table{1, 3};
  const posenc::ShawOptions options{.left = 1, .right = 0, .scale = 0.5};
  const posenc::Shaw shaw = posenc::Shaw::create(rows_of(table, 1), options).value();
  expect(shaw.dim() == 1 && posenc::Shaw::none().dim() == 0);
  Floats query{4};
  Floats scores(3);
  expect_ok(shaw.add_key_term(query_at_1, keys_from_0, rows_of(query, 1), rows_of(scores, 3)));
  expect_values(scores, {2, 6, 6});
  Floats output{0};
  expect_ok(shaw.add_value_term(query_at_1, keys_from_0, rows_of(scores, 3), rows_of(output, 1)));
  expect_values(output, {38});
}

}  // namespace v0_1
