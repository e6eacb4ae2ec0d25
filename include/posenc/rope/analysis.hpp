// What a scaling does to each pair, and where a sequence leaves the angles of the trained window.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/result.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

enum class Band : std::uint8_t {
  kept,          ///< At its trained frequency.
  blended,       ///< Stretched, by less than the full factor.
  interpolated,  ///< Stretched by the full factor or more.
  still,         ///< Its frequency is 0. Its wavelength and stretch are given as 0.
};

struct PairBand {
  Band band = Band::kept;
  double trained_wavelength = 0;  ///< Tokens per turn, 2π / |frequency|, before scaling.
  double wavelength = 0;          ///< The same after scaling.
  double stretch = 0;             ///< wavelength / trained_wavelength.
  /// It made less than one turn over the trained length, and goes further than that over the sequence's length.
  /// A model that was trained further with its scaling may have seen those angles all the same.
  bool reaches_unseen_angles = false;
};

struct BandOptions {
  std::int64_t trained_length = 0;
  std::int64_t length = 0;  ///< Of the sequence; a scaling that depends on the length is pinned to it.
  double factor = 0;        ///< The stretch of a fully interpolated pair; 0 for the largest that any pair has.
  /// The Rope's base over the base that the model was trained with. A raised base then counts as scaling:
  /// pair i of n was trained at base_ratio^(i / n) times the frequency that the Rope's own base gives it.
  double base_ratio = 1;
};

/// One entry per pair; none for Rope::none(). Fails on a length below 1, a negative factor, or a base_ratio that is not
/// above 0.
template <class = void>  // So that a file that never calls it does not compile it.
Result<std::vector<PairBand>> analyze_bands(const Rope& rope, const BandOptions& options) {
  POSENC_TRY(detail::check_length("trained_length", options.trained_length));
  POSENC_TRY(detail::check_length("length", options.length));
  POSENC_TRY(detail::check_not_negative("factor", options.factor));
  POSENC_TRY(detail::check_positive("base_ratio", options.base_ratio));
  const Result<Rope> pinned = rope.for_length(options.length);
  if (!pinned.ok()) return Error{pinned.message()};

  constexpr double turn = 2 * std::numbers::pi;
  constexpr double rounding = 1e-9;
  const std::vector<double>& scaled = pinned.value().frequencies().values;
  const std::vector<std::int64_t>& order = rope.axes().frequency_of_pair;
  std::vector<PairBand> pairs(scaled.size(), {.band = Band::still});
  double largest = 0;  // Stretches are compared as |ln|, so that a factor below 1 has bands too.
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const std::size_t source = order.empty() ? index : detail::to_size(order[index]);
    const double before = std::abs(rope.trained_frequencies()[source]) *
                          std::pow(options.base_ratio, static_cast<double>(source) / static_cast<double>(pairs.size()));
    const double after = std::abs(scaled[index]);
    if (before > 0) pairs[index].trained_wavelength = turn / before;
    if (after == 0) continue;
    const double trained_angle = before * static_cast<double>(options.trained_length);
    const double angle = after * static_cast<double>(options.length);
    pairs[index] = {Band::kept, turn / before, turn / after, before / after,
                    trained_angle < turn && angle > trained_angle * (1 + rounding)};
    largest = std::fmax(largest, std::abs(std::log(pairs[index].stretch)));
  }
  const double full = options.factor > 0 ? std::abs(std::log(options.factor)) : largest;
  for (PairBand& pair : pairs) {
    if (pair.band == Band::still) continue;
    const double change = std::abs(std::log(pair.stretch));
    if (change > rounding) pair.band = change > full - rounding ? Band::interpolated : Band::blended;
  }
  return pairs;
}

}  // namespace posenc
