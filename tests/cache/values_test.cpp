// The norm against its formula, and the values that need care: zeros, extremes, infinities and NaNs.
#include <algorithm>
#include <cmath>
#include <limits>

#include "common.hpp"
#include "posenc/rope/query_temperature.hpp"

namespace posenc::testing {
namespace {

constexpr float float_infinity = std::numeric_limits<float>::infinity();
constexpr float float_nan = std::numeric_limits<float>::quiet_NaN();

std::vector<float> round_trip(const std::vector<float>& values, Format format, std::int64_t dim) {
  return loaded_values(stored_bytes(values, format, dim), format, std::ssize(values), dim);
}

TEST(CacheValues, AHeadOfZerosStaysZero) {
  for (const Format format : all_formats) {
    const std::vector<float> zeros(64);
    EXPECT_EQ(stored_bytes(zeros, format, 64), quantise(format, zeros));
    EXPECT_EQ(round_trip(zeros, format, 64), zeros);
  }
}

TEST(CacheValues, TinyValuesLoadAsZeroOrNearly) {
  for (const Format format : all_formats) {
    for (const float size : {1e-45F, 1e-39F, 3e-38F, 1e-36F, 1e-20F}) {
      std::vector<float> values = random_floats(64, 1);
      for (float& value : values) value *= size;
      for (const float value : round_trip(values, format, 64)) ASSERT_LE(std::abs(value), 2 * size);
    }
  }
}

TEST(CacheValues, I8KeepsTheLargestFloats) {
  std::vector<float> values = random_floats(40, 1);
  for (float& value : values) value *= 3e38F;
  EXPECT_EQ(stored_bytes(values, Format::i8, 40), quantise(Format::i8, values));
}

// In three heads of 64, whichever channel of the second it is in.
TEST(CacheValues, ANonFiniteValueSpoilsOnlyWhatSharesItsScale) {
  for (const Format format : all_formats) {
    const std::size_t shared = format == Format::i8 ? 64 : has_blocks(format) ? 32 : 1;
    const std::vector<float> clean = round_trip(random_floats(192, 1), format, 64);
    for (const float bad : {float_infinity, -float_infinity, float_nan, -float_nan}) {
      const float largest = format == Format::f8_e4m3 ? 448 : format == Format::f8_e5m2 ? 57344 : float_infinity;
      for (std::size_t at = 64; at < 128; ++at) {
        std::vector<float> values = random_floats(192, 1);
        values[at] = bad;
        const std::vector<float> found = round_trip(values, format, 64);
        for (std::size_t i = 0; i < found.size(); ++i) {
          const bool right = i / shared != at / shared       ? found[i] == clean[i]
                             : shared > 1 || std::isnan(bad) ? std::isnan(found[i])
                                                             : found[i] == std::copysign(largest, bad);
          ASSERT_TRUE(right) << "format " << static_cast<int>(format) << ", " << bad << " at " << at << ": " << i;
        }
      }
    }
  }
}

TEST(NormAndScale, MatchesItsFormulaAtEveryWidthAndAcrossTiles) {
  for (const auto& [heads, dim] :
       {std::array<std::int64_t, 2>{1, 2}, {5, 7}, {70, 24}, {3, 45}, {33, 128}, {2, 4096}}) {
    const std::int64_t rotated = std::min<std::int64_t>(dim / 2 * 2, 32);
    const Rope rope = Rope::create({.dim = rotated}).value();
    const Reference reference{trained_frequencies(rotated, 10000)};
    const std::vector<float> weights = random_floats(dim, 2);
    const std::array<float, 3> factors{1.5F, -1, 0.25F};
    FloatHeads before(3, heads, dim);
    FloatHeads found = before;
    const RmsNorm norm{.weights = weights, .epsilon = 0.01F, .weight_offset = 1};
    ASSERT_TRUE(
        succeeds(rope.apply(Range{5, 3}, found.view(), {.norm = norm, .factor = 0.5F, .token_factors = factors})));

    for (std::int64_t row = 0; row < 3 * heads; ++row) {
      const std::int64_t token = row / heads;
      const std::span<float> input = before.head(token, row % heads);
      const std::span<float> result = found.head(token, row % heads);
      Exact head(input.begin(), input.end());
      long double mean = 0;
      for (const long double value : head) mean += value * value / static_cast<long double>(dim);
      const long double gain = 0.5L * factors[static_cast<std::size_t>(token)] / std::sqrt(mean + norm.epsilon);
      for (std::size_t channel = 0; channel < head.size(); ++channel) head[channel] *= gain * (1.0L + weights[channel]);
      ASSERT_LT(max_error({result.begin(), result.end()}, reference.rotate(head, static_cast<long double>(5 + token))),
                2e-6)
          << "dim " << dim << ", row " << row;
    }

    FloatHeads alone = before;  // A head's bits do not depend on its neighbours.
    ASSERT_TRUE(succeeds(rope.apply(Range{5, 3}, alone.view().slice_heads(heads - 1, 1),
                                    {.norm = norm, .factor = 0.5F, .token_factors = factors})));
    EXPECT_TRUE(std::ranges::equal(alone.head(2, heads - 1), found.head(2, heads - 1))) << dim;
  }
}

TEST(NormAndScale, ZerosStayZeroAndANaNStaysInItsHead) {
  FloatHeads heads(1, 4, 40);
  std::ranges::fill(heads.head(0, 0), 0.F);
  heads.head(0, 1)[39] = float_nan;
  heads.head(0, 2)[3] = float_infinity;
  ASSERT_TRUE(succeeds(Rope::none().apply(Range{0, 1}, heads.view(), {.norm = RmsNorm{}})));
  const auto nans = [&](std::int64_t head) {
    return std::ranges::count_if(heads.head(0, head), [](float value) { return std::isnan(value); });
  };
  EXPECT_EQ(std::ranges::count(heads.head(0, 0), 0.F), 40);
  EXPECT_EQ(nans(1), 40);
  EXPECT_EQ(nans(2), 1);  // As in Transformers, the other channels are divided by infinity.
  EXPECT_EQ(std::ranges::count(heads.head(0, 2), 0.F), 39);
  EXPECT_EQ(nans(3), 0);
}

TEST(NormAndScale, AppliesAQueryTemperatureInALayerWithoutPositions) {
  const QueryTemperature temperature = QueryTemperature::create({.beta = 0.1, .trained_length = 8}).value();
  const std::array positions{3, 24};
  std::array<float, 2> factors{};
  ASSERT_TRUE(succeeds(temperature.factors(positions, factors)));
  std::vector<float> queries(2, 2);
  ASSERT_TRUE(
      succeeds(Rope::none().apply(positions, Heads<float>(queries.data(), {2, 1, 1}), {.token_factors = factors})));
  EXPECT_EQ(queries[0], 2);
  EXPECT_NEAR(queries[1], 2 * (1 + 0.1 * std::log(4.0)), 1e-6);
}

TEST(NormAndScale, NormalisesValuesAsTheyAreStored) {
  const std::vector<float> values{3, -4};
  std::vector<float> stored(2);
  ASSERT_TRUE(
      succeeds(store(Heads<const float>(values.data(), {1, 1, 2}), {.data = stored.data(), .page_size = 1, .dim = 2},
                     Range{0, 1}, {.norm = RmsNorm{.epsilon = 3.5F}, .factor = 2})));
  EXPECT_EQ(stored, (std::vector{1.5F, -2.F}));
}

}  // namespace
}  // namespace posenc::testing
