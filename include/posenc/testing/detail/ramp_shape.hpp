// Reads the ramp of YaRN or Llama 3 from the multipliers on the frequencies, and says how two differ. Not public.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "posenc/testing/detail/angle_fit.hpp"
#include "posenc/testing/detail/rounding.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

// The multiplier is 1 up to `start`, falls in a straight line, and is `lowest` from `end` on.
struct RampShape {
  bool in_turns = false;  // The line is straight in the trained frequency, not in the pair's index.
  double start = 0;
  std::optional<double> end{};  // Nothing if the pairs end first.
  Interval lowest{};
};

// `usual_lowest` is taken for the lowest multiplier if it fits, since that of the slow pairs is measured roughly.
inline std::optional<RampShape> find_ramp(const std::vector<Interval>& multipliers,
                                          const std::vector<ExpectedPair>& pairs, double usual_lowest) {
  RampShape ramp;
  std::size_t end = multipliers.size();
  while (end > 0 && ramp.lowest.narrow(multipliers[end - 1])) --end;
  std::size_t first = 0;
  while (first < end && multipliers[first].holds(1)) ++first;
  if (end < first + 3) return std::nullopt;  // Any two points are in line.

  const Interval top = multipliers[first];
  const Interval bottom = multipliers[end - 1];
  if (top.middle - top.radius <= bottom.middle + bottom.radius) return std::nullopt;
  for (const bool in_turns : {false, true}) {
    const auto place = [&](std::size_t pair) { return in_turns ? pairs[pair].trained : static_cast<double>(pair); };
    const double run = (place(end - 1) - place(first)) / (bottom.middle - top.middle);
    bool straight = run != 0;
    for (std::size_t pair = first; straight && pair < end; ++pair) {
      straight = multipliers[pair].holds(top.middle + (place(pair) - place(first)) / run, top.radius + bottom.radius);
    }
    if (!straight) continue;
    const double lowest = ramp.lowest.holds(usual_lowest) ? usual_lowest : ramp.lowest.middle;
    ramp.in_turns = in_turns;
    ramp.start = place(first) + (1 - top.middle) * run;
    if (end + 1 < multipliers.size()) ramp.end = place(first) + (lowest - top.middle) * run;
    return ramp;
  }
  return std::nullopt;
}

inline constexpr double ramp_error = 0.02;  // In pairs, or as a share of a frequency.

inline bool is_rounding_of(const RampShape& whole, const RampShape& exact) {
  const auto is_widened = [](double rounded, double outwards) {
    return std::abs(rounded - std::round(rounded)) < ramp_error && outwards > -ramp_error && outwards < 1 + ramp_error;
  };
  return is_widened(whole.start, exact.start - whole.start) &&
         (!whole.end || !exact.end || is_widened(*whole.end, *whole.end - *exact.end));
}

inline std::string ramp_ends(const RampShape& ramp) {
  const auto place = [&](double at) {
    return ramp.in_turns ? words("a wavelength of {}", {number(full_turn / at, 4)})
                         : words("pair {}", {std::round(at * 10) / 10 + 0.0});
  };
  return words("from {} to {}", {place(ramp.start), ramp.end ? place(*ramp.end) : "the last pair or beyond"});
}

inline std::optional<std::string> ramp_cause(const std::vector<Interval>& frequencies,
                                             const std::vector<ExpectedPair>& pairs) {
  std::vector<Interval> found_multipliers;
  std::vector<Interval> expected_multipliers;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    if (pairs[pair].index != pair || pairs[pair].trained == 0) return std::nullopt;
    found_multipliers.push_back(frequencies[pair].times(1 / pairs[pair].trained));
    expected_multipliers.push_back({pairs[pair].multiplier(), 1e-9});
  }
  const double lowest = pairs.back().multiplier();
  const std::optional<RampShape> found = find_ramp(found_multipliers, pairs, lowest);
  const std::optional<RampShape> expected = find_ramp(expected_multipliers, pairs, lowest);
  if (!found) return std::nullopt;
  if (!expected) {
    return words("they are scaled along a ramp {}, as by {}",
                 {ramp_ends(*found), found->in_turns ? "Llama 3" : "YaRN"});
  }
  if (found->in_turns != expected->in_turns) {
    return found->in_turns ? "the ramp is linear in turns, as in Llama 3 and the YaRN paper, not in the pair's index"
                           : "the ramp is linear in the pair's index, as in YaRN's code, not in turns";
  }
  if (found->end && expected->end && !found->lowest.holds(lowest)) {
    return words("the scaling factor is {}, not {}", {number(1 / found->lowest.middle, 3), 1 / lowest});
  }
  const auto differ = [&](double a, double b) { return std::abs(a - b) > ramp_error * (found->in_turns ? b : 1); };
  const bool ends_differ = found->end && expected->end && differ(*found->end, *expected->end);
  if (!differ(found->start, expected->start) && !ends_differ) return std::nullopt;
  if (!found->in_turns && is_rounding_of(*expected, *found)) return "YaRN's ramp was not rounded to whole pairs";
  if (!found->in_turns && is_rounding_of(*found, *expected)) return "YaRN's ramp was rounded, though truncate is false";
  return words("the ramp runs {}, not {}; check the trained length, {}",
               {ramp_ends(*found), ramp_ends(*expected),
                found->in_turns ? "low_freq_factor and high_freq_factor" : "beta_fast and beta_slow"});
}

}  // namespace posenc::detail::probing
