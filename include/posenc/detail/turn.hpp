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

  // Writes the rows of tokens [first, first + count).
  void fill_rows(const Positions& positions, std::int64_t first, std::int64_t count, float* rows) const noexcept {
    constexpr std::int64_t most = 32;
    std::array<Coordinate, most * max_axes> coordinates;
    const std::int64_t axes = positions.axes();
    const std::int64_t stride = angle_row_size(rates.pairs);
    for (std::int64_t done = 0; done < count; done += most) {
      const std::int64_t tokens = count - done < most ? count - done : most;
      for (std::int64_t axis = 0; axis < axes; ++axis) {
        for (std::int64_t token = 0; token < tokens; ++token) {
          coordinates[to_size(token * axes + axis)] = Coordinate::of(positions.at(first + done + token, axis));
        }
      }
      kernel<AngleKernel>()({.rates = &rates,
                             .minus = minus,
                             .coordinates = coordinates.data(),
                             .axes = axes,
                             .cos_gain = cos_gain,
                             .sin_gain = sin_gain,
                             .cos = rows + done * stride,
                             .sin = rows + done * stride + padded(rates.pairs),
                             .tokens = tokens,
                             .row_stride = stride});
    }
  }
};

}  // namespace posenc::detail
