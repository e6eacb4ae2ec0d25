#include "reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace posenc::testing {

::testing::AssertionResult near(const Exact& actual, const Exact& expected, double absolute, double relative) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const long double allowed = std::isinf(expected[i]) ? 0 : absolute + relative * std::abs(expected[i]);
    if (actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= allowed) continue;
    return ::testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return ::testing::AssertionSuccess();
}

Exact plus(Exact a, const Exact& b) {
  for (std::size_t i = 0; i < b.size(); ++i) a.at(i) += b[i];
  return a;
}

Exact sinusoid_frequencies(std::int64_t dim, bool fairseq) {
  const std::int64_t half = dim / 2;
  const auto steps = fairseq ? static_cast<long double>(half - 1) : static_cast<long double>(dim) / 2;
  Exact frequencies{1};
  for (std::int64_t i = 1; i < (fairseq ? half : dim - half); ++i) frequencies.push_back(std::pow(1e4L, -i / steps));
  return frequencies;
}

Exact sinusoid_row(long double row, const Exact& frequencies, std::int64_t dim, char layout, long double magnitude) {
  const auto cosines = static_cast<std::size_t>(dim / 2);
  Exact values(static_cast<std::size_t>(dim));
  for (std::size_t i = 0; i < frequencies.size(); ++i) {
    const std::size_t sine = layout == 'i' ? 2 * i : (layout == 's' ? i : cosines + i);
    const std::size_t cosine = layout == 'i' ? 2 * i + 1 : (layout == 's' ? frequencies.size() + i : i);
    values.at(sine) = magnitude * std::sin(row * frequencies[i]);
    if (i < cosines) values.at(cosine) = magnitude * std::cos(row * frequencies[i]);
  }
  return values;
}

Exact alibi_slopes(std::int64_t heads) {
  const auto count = static_cast<std::size_t>(heads);
  const std::size_t power = std::bit_floor(count);
  Exact slopes;
  for (std::size_t h = 1; h <= power; ++h) slopes.push_back(std::pow(2.0L, -8.0L * h / power));
  for (std::size_t h = 1; slopes.size() < count; h += 2) slopes.push_back(std::pow(2.0L, -8.0L * h / (2 * power)));
  return slopes;
}

long double alibi_bias(long double slope, long double distance, bool causal) {
  return causal && distance > 0 ? -infinity : -slope * std::abs(distance);
}

std::int64_t t5_bucket(long double distance, bool bidirectional) {
  const long double size = bidirectional ? std::abs(distance) : std::max(-distance, 0.0L);
  const long double exact = bidirectional ? 8 : 16;
  const long double bucket = size < exact ? size : exact + exact * std::log2(size / exact) / std::log2(128 / exact);
  return static_cast<std::int64_t>(std::min(bucket, 2 * exact - 1)) + (bidirectional && distance > 0 ? 16 : 0);
}

std::vector<std::int64_t> counting(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> positions(static_cast<std::size_t>(count));
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

namespace {

std::vector<std::int64_t> joined(std::initializer_list<std::vector<std::int64_t>> parts) {
  std::vector<std::int64_t> all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

std::vector<TilePositions> make_tile_positions() {
  std::vector<std::int64_t> shuffled = counting(400, 1100);
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  std::vector<TilePositions> all{
      {"two blocks", counting(1020, 7), counting(0, 1100)},
      {"diagonal through a whole block", counting(100, 70), counting(0, 331)},
      {"at a million", counting(1000100, 3), counting(1000000, 150)},
      {"a million apart", counting(1000000, 2), counting(0, 70)},
      {"either side of 2^22 apart", counting((1 << 22) - 1, 4), counting(0, 70)},
      {"past a float's whole numbers", counting(16777215, 4), counting(16777200, 70)},
      {"keys ahead", counting(-500, 2), counting(0, 70)},
      {"shuffled", {900, 901, 3, 900, 1499}, shuffled},
      {"pages", {70, 5000, 5001}, joined({counting(4990, 130), {7, 7, 9}, counting(0, 16), counting(60, 64)})},
      {"one misstep", {64, 65}, joined({counting(0, 100), {99}, counting(101, 99)})},
      {"wrapped", {INT32_MAX, INT32_MIN}, joined({counting(INT32_MAX - 39, 40), counting(INT32_MIN, 40)})},
      {"far apart", {0, 33554433}, {33554432, 0, INT32_MIN, 33554434, INT32_MAX}},
  };
  for (const std::int64_t keys : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129}) {
    all.push_back({std::to_string(keys) + " keys", {-200, -90, keys / 2, keys + 90}, counting(0, keys)});
  }
  return all;
}

}  // namespace

const std::vector<TilePositions>& tile_positions() {
  static const std::vector<TilePositions> all = make_tile_positions();
  return all;
}

}  // namespace posenc::testing
