// Floating-point formats, and how much error each may bring to a rotation. Not public.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/element.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc::detail::probing {

struct FloatFormat {
  const char* name;
  int bits;            // Significant ones.
  int least_exponent;  // Of a normal number.
  double largest;

  // The greatest relative error of rounding to nearest.
  [[nodiscard]] double unit() const { return std::ldexp(1.0, -bits); }

  // The distance between its numbers around `value`.
  [[nodiscard]] double spacing(double value) const {
    const int exponent = value == 0 ? least_exponent : std::ilogb(value);
    return std::ldexp(2.0, (exponent < least_exponent ? least_exponent : exponent) - bits);
  }

  [[nodiscard]] double round(double value, bool truncate = false) const {
    const double step = spacing(value);
    return step * (truncate ? std::trunc(value / step) : std::nearbyint(value / step));
  }

  // The error of a rotated pair, over its length: a rounding each for the table, the magnitude, the products and the
  // sum, and room for a float32 sine.
  [[nodiscard]] double value_error() const { return 0x1p-19 + (bits < 24 ? 4 * unit() : 0); }
};

inline constexpr FloatFormat float64{"float64", 53, -900, 1e300};
inline constexpr FloatFormat float32{"float32", 24, -126, 3.4e38};
inline constexpr FloatFormat float16{"f16", 11, -14, 65504};
inline constexpr FloatFormat bfloat16{"bf16", 8, -126, 3.3e38};

inline const FloatFormat& format_of(ElementType type) {
  if (type == ElementType::f16) return float16;
  return type == ElementType::bf16 ? bfloat16 : float32;
}

// A pair as the Rope has it.
struct ExpectedPair {
  double frequency = 0;
  double trained = 0;     // Before scaling.
  std::size_t index = 0;  // Of its frequency, which Axes::frequency_of_pair may have moved.
  std::size_t axis = 0;

  [[nodiscard]] double multiplier() const { return trained == 0 ? 1 : frequency / trained; }

  // How many roundings its angle may be off by. ggml forms the frequencies as a running product, hence the index; a
  // rounded exponent is multiplied by the logarithm.
  [[nodiscard]] double roundings() const {
    return 8 + 1.5 * static_cast<double>(index) + (trained == 0 ? 0 : 3 * std::abs(std::log(std::abs(trained))));
  }

  // The error of the angle, in radians per token. A ramp blends in the trained frequency, and so its error too.
  [[nodiscard]] double drift(const FloatFormat& angles, double actual_frequency) const {
    return angles.unit() * roundings() * std::fmax(std::abs(actual_frequency), std::abs(trained));
  }
};

inline std::vector<ExpectedPair> expected_pairs(const Rope& rope) {
  const Axes& axes = rope.axes();
  std::vector<ExpectedPair> pairs;
  for (const double frequency : rope.frequencies().values) {
    const std::size_t pair = pairs.size();
    const std::size_t index = axes.frequency_of_pair.empty() ? pair : to_size(axes.frequency_of_pair[pair]);
    const std::size_t axis = axes.axis_of_pair.empty() ? 0 : to_size(axes.axis_of_pair[pair]);
    pairs.push_back({frequency, rope.trained_frequencies()[index], index, axis});
  }
  return pairs;
}

// For values in [-1, 1], whose pairs are up to sqrt(2) long. No error of angle moves a pair by over twice its length.
inline double value_tolerance(double magnitude, double value_error, double angle_error) {
  return 1.4142135623730951 * magnitude * (value_error + (angle_error < 2 ? angle_error : 2));
}

}  // namespace posenc::detail::probing
