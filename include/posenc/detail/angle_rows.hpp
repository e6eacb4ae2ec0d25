// From checked positions to rows of angles.
#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/phase_rates.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/detail/kernels/select.hpp"

namespace posenc::detail {

// What a position does to a head. Applying, shifting, inverting and rescaling differ only here.
struct AngleRule {
  PhaseRates rates;
  const PhaseRates* minus = nullptr;
  float cos_gain = 1;
  float sin_gain = 1;
};

POSENC_BEGIN_ISA

// A token's row of angles is its cosines and then its sines, each padded.
constexpr std::int64_t angle_row_size(std::int64_t pairs) noexcept { return 2 * padded(pairs); }

// Sets one coordinate of a zeroed point to a checked position. Returns whether it has a fraction.
inline bool set_coordinate(Point& point, std::int64_t axis, double position) noexcept {
  const auto whole = position < max_position ? static_cast<std::int32_t>(position) : INT32_MAX;
  point.whole[axis] = static_cast<std::uint32_t>(whole);
  if (position == whole) [[likely]]
    return false;
  const double ticks = (position - whole) * ticks_per_token;
  point.ticks[axis] = static_cast<std::uint32_t>(static_cast<std::int32_t>(ticks));
  point.rest[axis] = static_cast<float>(ticks - static_cast<std::int32_t>(ticks));
  return true;
}

// Writes the rows of tokens [first, first + count).
inline void fill_angle_rows(const AngleRule& rule, const Positions& positions, std::int64_t first, std::int64_t count,
                            float* rows) noexcept {
  constexpr std::int64_t most = 32;
  Point points[most];
  const std::int64_t stride = angle_row_size(rule.rates.pairs);
  for (std::int64_t done = 0; done < count; done += most) {
    const std::int64_t tokens = lesser(count - done, most);
    bool fractions = false;
    for (std::int64_t token = 0; token < tokens; ++token) {
      points[token] = {};
      for (std::int64_t axis = 0; axis < positions.axes(); ++axis) {
        fractions |= set_coordinate(points[token], axis, positions.at(first + done + token, axis));
      }
    }
    kernel<AngleKernel>()({.rates = &rule.rates,
                           .minus = rule.minus,
                           .points = points,
                           .several_axes = positions.axes() > 1,
                           .fractions = fractions,
                           .cos_gain = rule.cos_gain,
                           .sin_gain = rule.sin_gain,
                           .cos = rows + done * stride,
                           .sin = rows + done * stride + padded(rule.rates.pairs),
                           .tokens = tokens,
                           .row_stride = stride});
  }
}

POSENC_END_ISA
}  // namespace posenc::detail
