// Estimates the constant that a kernel adds to its positions. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "posenc/testing/detail/angle_fit.hpp"
#include "posenc/testing/detail/rotation_model.hpp"

namespace posenc::detail::probing {

// A pair's angle at the anchor: its frequency times the position that the kernel took the anchor for.
struct Dial {
  Interval frequency;
  double angle;
};

// Reads the dials as a gas meter is read, slowest first. `dials` has the fastest first.
inline double read_dials(const std::vector<Dial>& dials, double noise) {
  Interval position;
  for (std::size_t left = dials.size(); left > 0; --left) {
    const Dial& dial = dials[left - 1];
    const auto [frequency, radius] = dial.frequency;
    if (4 * radius >= std::abs(frequency) || (position.known() && position.radius * std::abs(frequency) > 2)) continue;
    const double estimate = position.middle + wrapped(dial.angle - frequency * position.middle) / frequency;
    const double error = (noise + std::abs(estimate) * radius) / std::abs(frequency);
    if (error < position.radius) position = {estimate, error};
  }
  return position.middle;
}

// The whole or half offset that is likeliest, near 0 or near the dials' reading. With few pairs many offsets fit, so
// small and whole ones are preferred.
inline std::optional<double> likeliest_offset(std::vector<Dial> dials, double anchor, double noise) {
  constexpr int half_steps = 2048;
  std::sort(dials.begin(), dials.end(),
            [](const Dial& a, const Dial& b) { return std::abs(a.frequency.middle) > std::abs(b.frequency.middle); });
  std::optional<double> best;
  double least_cost = unbounded;
  const auto consider = [&](double offset) {
    const double position = anchor + offset;
    double cost = std::log1p(std::abs(offset)) + (offset == std::floor(offset) ? 0 : 3);
    for (const Dial& dial : dials) {
      const double slack = noise + std::abs(position) * dial.frequency.radius;
      const double miss = std::abs(wrapped(dial.angle - dial.frequency.middle * position)) / slack;
      if (miss > 1) return;
      cost += 2 * miss * miss + std::log(std::fmin(slack, 3));
    }
    if (cost >= least_cost) return;
    least_cost = cost;
    best = offset;
  };
  const double reading = std::round(read_dials(dials, noise) - anchor);
  for (int step = -half_steps; step <= half_steps; ++step) {
    consider(step / 2.0);
    if (std::abs(reading) > half_steps / 4.0) consider(reading + step / 2.0);
  }
  return best;
}

// From the pairs of one axis, or of all.
inline std::optional<double> estimate_offset(const AngleFitter& fitter, const std::vector<Interval>& frequencies,
                                             const Hypothesis& hypothesis, std::optional<std::size_t> axis) {
  constexpr std::size_t most_dials = 32;
  std::vector<Dial> all;
  for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
    const ExpectedPair& expected = fitter.expected[pair];
    const auto [frequency, radius] = frequencies[pair];
    if (!fitter.response.pairs[pair].rotates || axis.value_or(expected.axis) != expected.axis) continue;
    if (!frequencies[pair].known()) continue;
    all.push_back({{frequency, radius + hypothesis.drift(expected, frequency)},
                   fitter.response.pairs[pair].samples[fitter.anchor].angle});
  }
  std::vector<Dial> dials;
  for (std::size_t i = 0; i < all.size(); i += 1 + all.size() / most_dials) dials.push_back(all[i]);
  return likeliest_offset(std::move(dials), static_cast<double>(fitter.anchor), fitter.noise);
}

// Offsets that are worth a whole fit, starting with none. They come from several readings of the frequencies, since
// another fault may spoil the far positions or round the angles.
inline std::vector<Offsets> offset_candidates(const AngleFitter& fitter, std::size_t axes) {
  std::vector<Offsets> candidates{Offsets{}};
  const auto add = [&](const Offsets& offsets) {
    if (std::find(candidates.begin(), candidates.end(), offsets) == candidates.end()) candidates.push_back(offsets);
  };
  const auto add_from = [&](const std::vector<Interval>& frequencies, const Hypothesis& hypothesis) {
    Offsets offsets{};
    if (const std::optional<double> common = estimate_offset(fitter, frequencies, hypothesis, std::nullopt)) {
      // A large offset may have been rounded, together with the anchor or in the angle.
      for (const int error : {0, -1, 1, -2, 2}) {
        offsets.fill(*common + error);
        if (error == 0 || std::abs(*common) > (hypothesis.coarse_error() == 0 ? 240 : 30)) add(offsets);
      }
    }
    if (axes == 1) return;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      offsets[axis] = estimate_offset(fitter, frequencies, hypothesis, axis).value_or(0);
    }
    add(offsets);
  };

  const std::vector<std::int64_t>& positions = fitter.response.positions;
  const auto up_to = [&](std::int64_t last) {
    return static_cast<std::size_t>(std::upper_bound(positions.begin(), positions.end(), last) - positions.begin());
  };
  const Hypothesis usual;
  for (const std::size_t samples : {positions.size(), up_to(129), up_to(33), up_to(16)}) {
    const std::optional<std::vector<Interval>> frequencies = fitter.fit(usual, samples, true);
    if (!frequencies) continue;
    add_from(*frequencies, usual);
    if (samples == positions.size() && samples > 1) return candidates;
    break;
  }
  for (const FloatFormat* format : {&float16, &bfloat16}) {
    // Their error grows with the offset. To assume one changes no difference, but allows for that.
    for (const double assumed : {0, 24, 128}) {
      Hypothesis coarse{.angles = format};
      coarse.positions.offsets.fill(assumed);
      const std::optional<std::vector<Interval>> frequencies = fitter.fit(coarse, up_to(4096), true);
      if (frequencies) add_from(*frequencies, coarse);
    }
  }
  for (const double sign : {1, -1}) {
    std::vector<Interval> frequencies;
    frequencies.reserve(fitter.expected.size());
    for (const ExpectedPair& pair : fitter.expected) frequencies.push_back({sign * pair.frequency, 0});
    add_from(frequencies, usual);
  }
  return candidates;
}

}  // namespace posenc::detail::probing
