#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

/// The result of a scaling. A token at position p rotates pair i by p * values[i] radians, and multiplies it by the
/// magnitude. Values may be zero, negative or unsorted, up to ±2^20; the magnitude lies from 1e-18 to 1e18.
struct Frequencies {
  std::vector<double> values{};
  double magnitude = 1;
};

namespace detail {
POSENC_BEGIN_ISA

inline Status check_base(const double& base) noexcept {
  if (is_finite(base) && base > 1) return {};
  return Status::error("base is {}; it must be finite and above 1", base);
}

// base^(-i / steps) for i below `count`. Position 2^31 turns a frequency's last bit into 2e-7 radians, so the
// exponent is kept from rounding where the machine has a wider type.
inline std::vector<double> geometric_frequencies(double base, std::int64_t count, double steps) {
  std::vector<double> frequencies(to_size(count), 1);
  for (std::size_t i = 1; i < frequencies.size(); ++i) {
    frequencies[i] =
        static_cast<double>(std::pow(static_cast<long double>(base), -static_cast<long double>(i) / steps));
  }
  return frequencies;
}

inline Status check_frequencies(std::span<const double> values, const double& magnitude) noexcept {
  for (std::size_t pair = 0; pair < values.size(); ++pair) {
    if (!is_within(values[pair], 0x1p20)) {
      return Status::error("the frequency of pair {} is {}; it must be finite and within ±2^20", pair, values[pair]);
    }
  }
  // The quotient of any two magnitudes must fit a float.
  if (is_within(magnitude, 1e18) && magnitude >= 1e-18) return {};
  return Status::error("the magnitude is {}; it must be from 1e-18 to 1e18", magnitude);
}

POSENC_END_ISA
}  // namespace detail
}  // namespace posenc
