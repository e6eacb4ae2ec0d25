#include "posenc/rope/analysis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "posenc/posenc.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

std::vector<PairBand> bands_at(const Scaling& scaling, std::int64_t length) {
  const Rope rope = Rope::create({.dim = 128, .scaling = scaling}).value();
  return analyze_bands(rope, {.trained_length = 4096, .length = length}).value();
}

using Counts = std::array<int, 4>;  // Kept, blended, interpolated and still.

Counts counts_of(const std::vector<PairBand>& pairs) {
  Counts counts{};
  for (const PairBand& pair : pairs) ++counts.at(static_cast<std::size_t>(pair.band));
  return counts;
}

TEST(Analysis, Wavelengths) {
  const std::vector<PairBand> pairs = bands_at(Linear{4}, 4096);
  EXPECT_NEAR(pairs[0].trained_wavelength, 6.283, 1e-3);
  EXPECT_NEAR(pairs[63].trained_wavelength, 54410, 1);
  EXPECT_NEAR(pairs[63].wavelength, 4 * 54410, 4);
  EXPECT_NEAR(pairs[63].stretch, 4, 1e-12);
}

TEST(Analysis, Bands) {
  EXPECT_EQ(counts_of(bands_at({}, 4096)), (Counts{64, 0, 0, 0}));
  EXPECT_EQ(counts_of(bands_at(Linear{4}, 4096)), (Counts{0, 0, 64, 0}));
  EXPECT_EQ(counts_of(bands_at(Ntk{4}, 4096)), (Counts{1, 62, 1, 0}));
  // YaRN's ramp runs from floor(20.9) to ceil(45.03).
  EXPECT_EQ(counts_of(bands_at(Yarn{.factor = 4, .trained_length = 4096}, 4096)), (Counts{21, 25, 18, 0}));
  EXPECT_EQ(counts_of(bands_at(Proportional{0.25}, 4096)), (Counts{16, 0, 0, 48}));
  EXPECT_EQ(counts_of(bands_at(DynamicNtk{.trained_length = 4096}, 4096)), (Counts{64, 0, 0, 0}));
  EXPECT_EQ(counts_of(bands_at(DynamicNtk{.trained_length = 4096}, 8192)), (Counts{1, 62, 1, 0}));
}

// Pairs 46 to 63 make less than one turn in 4,096 tokens.
TEST(Analysis, UnseenAngles) {
  const auto unseen = [](const Scaling& scaling, std::int64_t length) {
    return std::ranges::count_if(bands_at(scaling, length), &PairBand::reaches_unseen_angles);
  };
  EXPECT_EQ(unseen({}, 4096), 0);
  EXPECT_EQ(unseen({}, 4097), 18);
  EXPECT_EQ(unseen(Linear{4}, 16384), 0);
  EXPECT_EQ(unseen(Linear{4}, 16385), 18);
  EXPECT_EQ(unseen(Ntk{4}, 16384), 17);  // Only its last pair is stretched by the whole factor.
}

// The same frequencies have the same bands, whether they are spelled as a larger base or as NTK.
TEST(Analysis, ARaisedBaseCountsAsScaling) {
  const double ratio = std::pow(4.0, 128.0 / 126);
  const Rope raised = Rope::create({.dim = 128, .base = 1e4 * ratio}).value();
  const auto pairs = analyze_bands(raised, {.trained_length = 4096, .length = 16384, .base_ratio = ratio}).value();
  EXPECT_EQ(counts_of(pairs), (Counts{1, 62, 1, 0}));
  EXPECT_EQ(std::ranges::count_if(pairs, &PairBand::reaches_unseen_angles), 17);
  EXPECT_NEAR(pairs[63].trained_wavelength, 54410, 1);
  EXPECT_NEAR(pairs[63].stretch, 4, 1e-12);
  EXPECT_TRUE(refused(analyze_bands(raised, {1, 1, 0, 0}), {"base_ratio is 0"}));
}

TEST(Analysis, NopeAndBadOptions) {
  EXPECT_TRUE(analyze_bands(Rope::none(), {.trained_length = 1, .length = 1}).value().empty());
  EXPECT_TRUE(refused(analyze_bands(Rope::none(), {.length = 1}), {"trained_length is 0"}));
  EXPECT_TRUE(refused(analyze_bands(Rope::none(), {1, 1, -2}), {"factor is -2"}));
}

}  // namespace
}  // namespace posenc::testing
