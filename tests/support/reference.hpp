// What posenc is judged against: plain scalar code in long double that shares nothing with it.
#pragma once

#include <cstdint>
#include <vector>

namespace posenc::testing {

using Exact = std::vector<long double>;

struct Reference {
  Exact frequencies;
  long double magnitude = 1;
  bool interleaved = false;
  std::size_t offset = 0;  // The first rotated channel.

  [[nodiscard]] Exact rotate(Exact head, long double position) const;
  [[nodiscard]] Exact rotate(Exact head, const Exact& position_of_pair) const;
};

Exact trained_frequencies(std::int64_t dim, long double base);

// Seeded, and uniform in [-1, 1].
std::vector<float> random_floats(std::int64_t count, std::uint32_t seed);

// Infinite if the sizes differ or a value is NaN.
double max_error(const Exact& actual, const Exact& expected);

// The value of a 16-bit float that has this many mantissa bits, by IEEE 754's definition.
double decode16(std::uint16_t bits, int mantissa_bits);

// Made at run time, where -ffast-math cannot reason about them.
extern const double not_a_number;
extern const double infinity;

}  // namespace posenc::testing
