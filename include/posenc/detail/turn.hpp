// From checked positions to rows of angles.
#pragma once

#include <array>
#include <cstdint>

#include "posenc/core/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/detail/angle_kernel.hpp"
#include "posenc/detail/rates.hpp"

namespace posenc::detail {

// A token's row of angles is its cosines and then its sines, each padded.
constexpr std::int64_t angle_row_size(std::int64_t pairs) noexcept { return 2 * padded(pairs); }

// What a position does to a head. Applying, shifting, inverting and rescaling differ only here.
struct Turn {
  Rates rates;
  const Rates* minus = nullptr;
  float cos_gain = 1;
  float sin_gain = 1;

  void fill_row(const Positions& positions, std::int64_t token, float* row) const noexcept {
    std::array<Coordinate, max_axes> coordinates;
    for (std::int64_t axis = 0; axis < positions.axes(); ++axis) {
      coordinates[to_size(axis)] = Coordinate::of(positions.at(token, axis));
    }
    kernel<AngleKernel>()({.rates = &rates,
                           .minus = minus,
                           .coordinates = coordinates.data(),
                           .axes = positions.axes(),
                           .cos_gain = cos_gain,
                           .sin_gain = sin_gain,
                           .cos = row,
                           .sin = row + padded(rates.pairs)});
  }
};

}  // namespace posenc::detail
