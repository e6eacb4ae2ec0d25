// Sinusoidal and learned embeddings against their definitions.
#include <array>
#include <cmath>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

constexpr double wave_error = 1e-6;  // At any position. Rounding a frequency to a double takes up to half.

template <class T>
class Absolute : public ::testing::Test {};
TYPED_TEST_SUITE(Absolute, ElementTypes, );

Exact filled(const Sinusoidal& sinusoid, double position) {
  Tensor<float> row({.tokens = 1, .dim = sinusoid.dim()});
  EXPECT_TRUE(succeeds(sinusoid.fill(std::array{position}, row.view())));
  return row.head(0);
}

template <class T>
void expect_sinusoid(std::int64_t dim, int layout, bool fairseq) {
  SCOPED_TRACE(::testing::Message() << "dim " << dim << ", layout " << layout << ", fairseq " << fairseq);
  const std::vector<double> positions{0, 257, -3.25, 16777217, 2147483648};
  const Sinusoidal sinusoid =
      Sinusoidal::create({.dim = dim,
                          .layout = static_cast<SinusoidalLayout>(layout),
                          .exponent = fairseq ? SinusoidalExponent::fairseq : SinusoidalExponent::paper})
          .value();
  Exact rows;
  for (const double position : positions) {
    const Exact row = sinusoid_row(position, sinusoid_frequencies(dim, fairseq), dim, "isc"[layout]);
    append(rows, row);
    append(rows, row);
  }
  Framed<T> embeddings(std::ssize(positions), 2, dim);
  const Exact sums = plus(embeddings.values(), rows);
  EXPECT_TRUE(succeeds(sinusoid.add(positions, embeddings.view())));
  EXPECT_TRUE(near(embeddings.values(), sums, wave_error, relative_rounding<T>));
  EXPECT_TRUE(succeeds(sinusoid.fill(positions, embeddings.view())));
  EXPECT_TRUE(near(embeddings.values(), rows, wave_error, relative_rounding<T>));
  EXPECT_TRUE(embeddings.frame_is_intact());
}

TYPED_TEST(Absolute, SinusoidsOfEveryLayoutAndWidthAreExactAtLongPositions) {
  for (int layout = 0; layout < 3; ++layout) {
    expect_sinusoid<TypeParam>(1, layout, false);
    for (const std::int64_t dim : {2, 3, 4, 5, 31, 62, 64, 127, 1024, 1025, 1027}) {
      expect_sinusoid<TypeParam>(dim, layout, false);
      expect_sinusoid<TypeParam>(dim, layout, true);
    }
  }
}

TEST(Sinusoidal, WidestRow) {
  const Exact expected = sinusoid_row(2147483647, sinusoid_frequencies(65536, false), 65536, 'i');
  EXPECT_TRUE(near(filled(Sinusoidal::create({.dim = 65536}).value(), 2147483647), expected, wave_error));
  EXPECT_TRUE(near(filled(Sinusoidal::create({.dim = 65536, .scaling = Linear{.factor = 2}}).value(), 8),
                   sinusoid_row(4, sinusoid_frequencies(65536, false), 65536, 'i'), wave_error));
}

TEST(Sinusoidal, WorkedValues) {
  EXPECT_TRUE(near(filled(Sinusoidal::create({.dim = 4}).value(), 1),
                   {0.841470985, 0.540302306, 0.00999983333, 0.99995}, 2e-7));
  const auto whisper =
      Sinusoidal::create({.dim = 4, .layout = SinusoidalLayout::sines_first, .exponent = SinusoidalExponent::fairseq});
  EXPECT_TRUE(near(filled(whisper.value(), 1), {0.841470985, 0.0001, 0.540302306, 1}, 2e-7));
  EXPECT_TRUE(near(filled(Sinusoidal::create({.dim = 4, .base = 4}).value(), 2),
                   {0.909297427, -0.416146837, 0.841470985, 0.540302306}, 2e-7));
}

TEST(Sinusoidal, PaddingRowAddsNothing) {
  const Sinusoidal sinusoid = Sinusoidal::create({.dim = 9, .offset = 2, .padding_row = 1}).value();
  Framed<float> embeddings(2, 1, 9);
  Exact rows(9);
  append(rows, sinusoid_row(2, sinusoid_frequencies(9, false), 9, 'i'));
  const Exact sums = plus(embeddings.values(), rows);
  EXPECT_TRUE(succeeds(sinusoid.add(Range{.first = -1, .count = 2}, embeddings.view())));
  EXPECT_TRUE(near(embeddings.values(), sums, wave_error));
}

TEST(Sinusoidal, TakesScalingPolicies) {
  Exact frequencies = sinusoid_frequencies(64, true);
  for (std::size_t i = 0; i < 32; ++i) frequencies[i] /= 2 * std::pow(4.0L, i / 31.0L);
  const auto scaled = Sinusoidal::create(
      {.dim = 64, .scaling = Linear{.factor = 2} | Ntk{.factor = 4}, .exponent = SinusoidalExponent::fairseq});
  EXPECT_TRUE(near(filled(scaled.value(), 24000), sinusoid_row(24000, frequencies, 64, 'i'), wave_error));

  const Sinusoidal yarn =
      Sinusoidal::create({.dim = 128, .scaling = Yarn{.factor = 32, .trained_length = 4096}}).value();
  EXPECT_NEAR(yarn.frequencies().values[40], 8.05773e-4, 1e-9);
  const long double magnitude = 1 + 0.1L * std::log(32.0L);
  const Exact row = filled(yarn, 1);
  EXPECT_TRUE(near({row[0], row[1]}, {magnitude * std::sin(1.0L), magnitude * std::cos(1.0L)}, wave_error));
}

TEST(Sinusoidal, DynamicScalingFollowsThePinnedLength) {
  const auto dynamic = Sinusoidal::create({.dim = 128, .scaling = DynamicNtk{.factor = 2, .trained_length = 4096}});
  const Sinusoidal longer = dynamic.value().for_length(8192).value();
  EXPECT_TRUE(
      near(filled(longer, 100), sinusoid_row(100, trained_frequencies(128, 30527.7367L), 128, 'i'), wave_error));
  EXPECT_TRUE(near(filled(longer.for_length(101).value(), 100),
                   sinusoid_row(100, trained_frequencies(128, 10000), 128, 'i'), wave_error));
}

template <class Stored, class T>
void expect_learned(std::int64_t dim) {
  SCOPED_TRACE(dim);
  Framed<Stored> table(12, 1, dim);
  const Learned learned = Learned::create(Heads<const Stored>(table.view()), {.offset = 2}).value();
  const std::vector<std::int32_t> positions{-1, -1, 0, 1, 2, 9, -2, 5, 6};
  Exact rows;
  for (const std::int32_t position : positions) {
    for (int head = 0; head < 2; ++head) append(rows, values_of(table.view().slice_tokens(position + 2, 1)));
  }
  Framed<T> embeddings(std::ssize(positions), 2, dim);
  Exact sums = plus(embeddings.values(), rows);
  for (long double& sum : sums) {
    const volatile auto narrow = static_cast<float>(sum);  // -ffast-math would drop this rounding.
    sum = static_cast<float>(T(narrow));
  }
  EXPECT_TRUE(succeeds(learned.add(positions, embeddings.view())));
  EXPECT_TRUE(near(embeddings.values(), sums));
  EXPECT_TRUE(embeddings.frame_is_intact());
}

TYPED_TEST(Absolute, LearnedRowsOfAnyTypeAreAddedWithOneRounding) {
  for (const std::int64_t dim : {1, 3, 4, 15, 16, 31, 32, 63, 64, 127, 200}) {
    expect_learned<float, TypeParam>(dim);
    expect_learned<Float16, TypeParam>(dim);
    expect_learned<BFloat16, TypeParam>(dim);
  }
}

TEST(Learned, BorrowsItsTable) {
  std::array<float, 3> table{1, 2, 3};
  const Learned learned = Learned::create(Heads<float>(table.data(), {.tokens = 3, .dim = 1}), {.offset = 1}).value();
  EXPECT_EQ(learned.length(), 2);
  table[2] = 30;
  std::array<float, 2> sums{};
  EXPECT_TRUE(succeeds(learned.add(Range{.count = 2}, Heads<float>(sums.data(), {.tokens = 2, .dim = 1}))));
  EXPECT_EQ(sums, (std::array<float, 2>{2, 30}));
}

TYPED_TEST(Absolute, ResizeKeepsTheRowsBeforeTheOffset) {
  const std::array<float, 4> table{9, -9, 0, 4};
  const Heads<const float> source(table.data(), {.tokens = 4, .dim = 1});
  Framed<TypeParam> longer(6, 1, 1);
  EXPECT_TRUE(succeeds(resize_table(source, longer.view(), {.offset = 2})));
  EXPECT_TRUE(near(longer.values(), {9, -9, 0, 1, 3, 4}));
  Framed<float> shorter(5, 1, 1);
  EXPECT_TRUE(
      succeeds(resize_table(longer.view(), shorter.view(), {.alignment = ResizeAlignment::corners, .offset = 2})));
  EXPECT_TRUE(near(shorter.values(), {9, -9, 0, 2, 4}));
  EXPECT_TRUE(longer.frame_is_intact() && shorter.frame_is_intact());
}

}  // namespace
}  // namespace posenc::testing
