#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

namespace posenc::testing {

Exact Reference::rotate(Exact head, const Exact& position_of_pair) const {
  const std::size_t pairs = frequencies.size();
  for (std::size_t i = 0; i < pairs; ++i) {
    const long double angle = position_of_pair[i] * frequencies[i];
    long double& x = head[offset + (interleaved ? 2 * i : i)];
    long double& y = head[offset + (interleaved ? 2 * i + 1 : i + pairs)];
    const long double turned_x = x * std::cos(angle) - y * std::sin(angle);
    y = magnitude * (x * std::sin(angle) + y * std::cos(angle));
    x = magnitude * turned_x;
  }
  return head;
}

Exact Reference::rotate(Exact head, long double position) const {
  return rotate(std::move(head), Exact(frequencies.size(), position));
}

Exact trained_frequencies(std::int64_t dim, long double base) {
  Exact frequencies;
  for (std::int64_t i = 0; i < dim / 2; ++i) {
    frequencies.push_back(std::pow(base, -2 * static_cast<long double>(i) / static_cast<long double>(dim)));
  }
  return frequencies;
}

std::vector<float> random_floats(std::int64_t count, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& value : values) value = static_cast<float>(static_cast<double>(random()) * 0x1p-31 - 1);
  return values;
}

double max_error(const Exact& actual, const Exact& expected) {
  if (actual.size() != expected.size()) return infinity;
  long double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i] - expected[i])) return infinity;
    worst = std::max(worst, std::abs(actual[i] - expected[i]));
  }
  return static_cast<double>(worst);
}

double decode16(std::uint16_t bits, int mantissa_bits) {
  const int all_ones = (1 << (15 - mantissa_bits)) - 1;
  const int exponent = (bits >> mantissa_bits) & all_ones;
  const int mantissa = bits & ((1 << mantissa_bits) - 1);
  double size = mantissa == 0 ? infinity : not_a_number;
  if (exponent != all_ones) {
    const int leading_one = exponent == 0 ? 0 : 1 << mantissa_bits;
    size = std::ldexp(leading_one + mantissa, std::max(exponent, 1) - all_ones / 2 - mantissa_bits);
  }
  return (bits & 0x8000) != 0 ? -size : size;
}

const double not_a_number = std::numeric_limits<double>::quiet_NaN();
const double infinity = std::numeric_limits<double>::infinity();

}  // namespace posenc::testing
