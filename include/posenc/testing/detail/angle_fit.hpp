// Recovers each pair's frequency from its measured angles, given what becomes of the positions. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <optional>
#include <tuple>
#include <vector>

#include "posenc/core/limits.hpp"
#include "posenc/testing/detail/pair_response.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/rounding.hpp"

namespace posenc::detail::probing {

inline constexpr double full_turn = 2 * std::numbers::pi;

// Into [-pi, pi].
inline double wrapped(double angle) { return angle - full_turn * std::nearbyint(angle / full_turn); }

// The values that a measurement allows. By default, any.
struct Interval {
  static constexpr double any = 1e30;

  double middle = 0;
  double radius = any;

  [[nodiscard]] bool known() const { return radius < any; }
  [[nodiscard]] bool holds(double value, double margin = 0) const {
    return std::abs(value - middle) <= radius + margin;
  }
  [[nodiscard]] Interval times(double factor) const {
    return known() ? Interval{middle * factor, radius * std::abs(factor)} : Interval{};
  }

  // Keeps what both allow. If that is nothing, changes nothing and returns false.
  bool narrow(const Interval& other) {
    const double distance = other.middle - middle;
    const double low = distance - other.radius > -radius ? distance - other.radius : -radius;
    const double high = distance + other.radius < radius ? distance + other.radius : radius;
    if (low > high) return false;
    if (other.known()) *this = {middle + (low + high) / 2, (high - low) / 2};
    return true;
  }
};

// One account of how a kernel forms its angles, all but the frequencies.
struct Hypothesis {
  PositionMap positions{};
  const FloatFormat* angles = &float32;

  // In a 16-bit type the position, the frequency and their product may each be rounded. Otherwise 0.
  [[nodiscard]] double coarse_error() const { return angles->bits < float32.bits ? 3 * angles->unit() : 0; }

  [[nodiscard]] double drift(const ExpectedPair& pair, double frequency) const {
    if (coarse_error() == 0) return pair.drift(*angles, frequency);
    return pair.drift(float32, frequency) + coarse_error() * std::abs(frequency) + angles->spacing(0);
  }
};

class AngleFitter {
 public:
  // Differences are taken from this position, which stays inside a table under a small negative offset.
  static constexpr std::size_t usual_anchor = 8;

  AngleFitter(const Response& measured, const std::vector<ExpectedPair>& expected_pairs, double value_error)
      : response(measured),
        expected(expected_pairs),
        noise(value_error / 2),
        anchor(measured.positions.size() > 4 * usual_anchor ? usual_anchor : 0) {}

  // The frequencies that give the first `samples` angles of every pair; nothing if some pair has none. With
  // `differences_only`, each pair may also have any constant angle, so that an unknown offset does not matter.
  [[nodiscard]] std::optional<std::vector<Interval>> fit(const Hypothesis& hypothesis, std::size_t samples,
                                                         bool differences_only = false) const {
    std::array<std::vector<Lever>, max_axes> levers;
    std::vector<Interval> frequencies(expected.size());
    for (std::size_t pair = 0; pair < expected.size(); ++pair) {
      if (!response.pairs[pair].rotates) continue;
      std::vector<Lever>& own = levers[expected[pair].axis];
      if (own.empty()) own = make_levers(hypothesis.positions, expected[pair].axis, samples, differences_only);
      if (!fit_pair(pair, own, hypothesis, frequencies[pair])) return std::nullopt;
    }
    return frequencies;
  }

  const Response& response;
  const std::vector<ExpectedPair>& expected;  // With the axes that the kernel has.
  const double noise;                         // Of one measured angle, in radians.
  const std::size_t anchor;                   // The index of a sample, and its position too.

 private:
  // A sample's angle, or its difference from the anchor's, is the frequency times `arm`.
  struct Lever {
    std::size_t sample;
    bool from_anchor;
    double arm;
    double reach;  // The positions whose drift it has, added up.
  };

  [[nodiscard]] std::vector<Lever> make_levers(const PositionMap& map, std::size_t axis, std::size_t samples,
                                               bool differences_only) const {
    std::vector<Lever> levers;
    const std::optional<double> origin = map(response.positions[anchor], axis);
    const bool with_differences = origin && (differences_only || map.offsets[axis] != 0);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const std::optional<double> position = map(response.positions[sample], axis);
      if (!position) continue;
      if (!differences_only) levers.push_back({sample, false, *position, std::abs(*position)});
      if (with_differences && sample > anchor) {
        levers.push_back({sample, true, *position - *origin, std::abs(*position) + std::abs(*origin)});
      }
    }
    // Not stable_sort, of which clang warns in g++ 12's library.
    std::ranges::sort(levers, {},
                      [](const Lever& one) { return std::tuple(std::abs(one.arm), one.sample, one.from_anchor); });
    return levers;
  }

  // Each lever narrows the frequency enough to count the whole turns of the next, longer one.
  bool fit_pair(std::size_t pair, const std::vector<Lever>& levers, const Hypothesis& hypothesis,
                Interval& frequency) const {
    const PairSample* const samples = response.pairs[pair].samples.data();
    double drift = hypothesis.drift(expected[pair], std::fmax(1, std::abs(expected[pair].frequency)));
    double drift_radius = Interval::any;  // That of the frequency, when the drift was last worked out.
    for (const Lever& lever : levers) {
      if (samples[lever.sample].radius == 0) continue;  // NaN or zeros say nothing of the angle.
      if (!samples[lever.sample].is_rotation(2 * noise)) return false;
      const double angle = samples[lever.sample].angle - (lever.from_anchor ? samples[anchor].angle : 0);
      const double angle_noise = lever.from_anchor ? 2 * noise : noise;
      const double arm = std::abs(lever.arm);
      if (arm == 0) {
        if (std::abs(wrapped(angle)) > angle_noise) return false;
        continue;
      }
      const double guess = frequency.known() ? frequency.middle : first_guess(pair, angle, lever.arm);
      const double estimate = guess + wrapped(angle - guess * lever.arm) / lever.arm;
      if (!frequency.known() || frequency.radius < drift_radius / 4) {
        drift_radius = frequency.known() ? frequency.radius : angle_noise;
        drift = hypothesis.drift(expected[pair], std::abs(frequency.known() ? guess : estimate) + drift_radius);
      }
      const double slack = angle_noise + lever.reach * drift;
      const bool turns_are_certain = frequency.known() ? frequency.radius * arm + slack < 3 : slack < 1;
      if (!turns_are_certain) continue;
      if (!frequency.known()) frequency.middle = estimate;
      if (!frequency.narrow({estimate, slack / arm})) return false;
    }
    return true;
  }

  // Frequencies a whole turn apart look alike, so start from the expected one or its opposite.
  [[nodiscard]] double first_guess(std::size_t pair, double angle, double arm) const {
    const double frequency = expected[pair].frequency;
    const bool backwards = std::abs(wrapped(angle + frequency * arm)) < std::abs(wrapped(angle - frequency * arm));
    return backwards ? -frequency : frequency;
  }
};

}  // namespace posenc::detail::probing
