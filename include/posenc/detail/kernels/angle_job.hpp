// Cosines and sines, one row per token.
#pragma once

#include <cstdint>

#include "posenc/core/detail/phase_rates.hpp"
#include "posenc/core/limits.hpp"

namespace posenc::detail {

// A token's checked coordinates. Each is whole + (ticks + rest) / ticks_per_token; the words hold signed numbers.
// Nothing is initialised, so that a tile of them costs nothing to declare.
struct Point {
  std::uint32_t whole[max_axes];
  std::uint32_t ticks[max_axes];
  float rest[max_axes];
};

struct AngleJob {
  const PhaseRates* rates = nullptr;
  const PhaseRates* minus = nullptr;  // If set, the angles are those of `rates` less those of `minus`.
  const Point* points = nullptr;      // One per token.
  bool several_axes = false;          // Each pair follows rates->axis, and not the first coordinate.
  bool fractions = false;             // Some ticks or rest is not zero.
  float cos_gain = 1;
  float sin_gain = 1;
  float* cos = nullptr;  // Each takes padded(rates->pairs) values.
  float* sin = nullptr;
  std::int64_t tokens = 1;
  std::int64_t row_stride = 0;  // Floats from one token's values to the next's.
};

struct AngleKernel {
  using Job = AngleJob;
};

}  // namespace posenc::detail
