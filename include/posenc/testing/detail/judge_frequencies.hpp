// Parts the error of measured frequencies into direction, rounding and wrong values. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/angle_fit.hpp"
#include "posenc/testing/detail/frequency_causes.hpp"
#include "posenc/testing/detail/rounding.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

using Spectra = std::vector<std::vector<ExpectedPair>>;

// The frequencies that follow from rotating `count` pairs. If that is not the Rope's count, the wrong width is the one
// fault whether the kernel worked out the scaling, the exponents, or nothing anew for it.
inline Spectra spectra_for(const Rope& rope, std::size_t count) {
  const std::vector<ExpectedPair> own = expected_pairs(rope);
  if (count == own.size()) return {own};
  const std::optional<double> base = base_of(rope);
  Spectra spectra;
  if (const auto other = rebuilt(rope, 2 * static_cast<std::int64_t>(count), base.value_or(0)); other.ok()) {
    spectra.push_back(expected_pairs(other.value()));
  }
  std::vector<ExpectedPair> stretched;
  for (std::size_t pair = 0; pair < count; ++pair) {
    const double trained = std::pow(base.value_or(10000), -static_cast<double>(pair) / static_cast<double>(count));
    stretched.push_back({trained * (pair < own.size() ? own[pair].multiplier() : 1), trained, pair});
  }
  std::vector<ExpectedPair> cut = stretched;
  std::copy_n(own.begin(), (std::min)(count, own.size()), cut.begin());
  spectra.push_back(std::move(stretched));
  spectra.push_back(std::move(cut));
  return spectra;
}

// Frequencies of base^(2i/dim) are too high to be measured without a guess. If the step between two low positions bears
// that guess out, it becomes the only spectrum.
inline void find_positive_exponent(const Response& response, double value_error, Spectra& spectra,
                                   std::vector<Fault>& faults) {
  const std::size_t at = (std::min)(AngleFitter::usual_anchor + 1, response.positions.size() - 1);
  const auto fits = [&](const std::vector<ExpectedPair>& pairs) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const PairResponse& pair = response.pairs[i];
      const double step = std::abs(wrapped(pair.samples[at].angle - pair.samples[at - 1].angle));
      const double slack = value_error + 2 * static_cast<double>(at) * pairs[i].drift(float32, pairs[i].frequency);
      if (pair.rotates && std::abs(step - std::abs(wrapped(pairs[i].frequency))) > slack) return false;
    }
    return true;
  };
  std::vector<ExpectedPair> inverted = spectra.front();
  for (ExpectedPair& pair : inverted) {
    if (pair.trained != 0) pair = {pair.multiplier() / pair.trained, 1 / pair.trained, pair.index, pair.axis};
  }
  // With fewer pairs, all but pair 0 may be so fast that anything fits.
  if (at == 0 || inverted.size() < 4 || !fits(inverted) || fits(spectra.front())) return;
  spectra = {std::move(inverted)};
  add_fault(faults, FaultKind::frequencies,
            "the frequencies are base^(2i/dim), not base^(-2i/dim): they are not inverted");
}

// The first that fits the most of the Rope's pairs, in either direction. Of further pairs the Rope says nothing, so
// unless the first fits them, `found` forgets them.
inline const std::vector<ExpectedPair>& nearest_spectrum(const Spectra& spectra, std::size_t own_pairs,
                                                         std::vector<Interval>& found) {
  const auto fitting = [&](const std::vector<ExpectedPair>& spectrum) {
    std::size_t count = 0;
    for (std::size_t pair = 0; pair < (std::min)(own_pairs, found.size()); ++pair) {
      const double frequency = spectrum[pair].frequency;
      count += found[pair].holds(frequency, std::abs(frequency) / 100) ? 1 : 0;
      count += found[pair].holds(-frequency, std::abs(frequency) / 100) ? 1 : 0;
      count += found[pair].holds(frequency) || found[pair].holds(-frequency) ? 1 : 0;
    }
    return count;
  };
  const auto nearest =
      std::max_element(spectra.begin(), spectra.end(), [&](auto& a, auto& b) { return fitting(a) < fitting(b); });
  if (nearest != spectra.begin() || spectra.size() < 3) {
    for (std::size_t pair = own_pairs; pair < found.size(); ++pair) found[pair] = {};
  }
  return *nearest;
}

// Whole positions cannot tell frequencies a turn apart. Takes the one that is expected, or else the one that carries on
// from the slower pairs.
inline void count_whole_turns(std::vector<Interval>& found, const std::vector<ExpectedPair>& pairs) {
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return std::abs(pairs[a].frequency) < std::abs(pairs[b].frequency); });
  double ratio = 1;
  for (const std::size_t pair : order) {
    Interval& frequency = found[pair];
    const double expected = pairs[pair].frequency;
    if (!frequency.known() || expected == 0) continue;
    const double sign = ratio < 0 ? -1 : 1;
    const auto move_near = [&](double target, double margin) {
      const double distance = wrapped(frequency.middle - target);
      if (std::abs(distance) > frequency.radius + margin) return false;
      frequency.middle += full_turn * std::round((target - frequency.middle) / full_turn);
      return true;
    };
    if (!move_near(sign * expected, 0) && !move_near(-sign * expected, 0)) move_near(ratio * expected, 0.3);
    if (!frequency.holds(0)) ratio = frequency.middle / expected;
  }
}

// Turns the pairs that rotate backwards around in `found`, and returns the sign of each.
inline std::vector<double> find_direction(std::vector<Interval>& found, const std::vector<ExpectedPair>& pairs,
                                          std::vector<Fault>& faults) {
  const auto agreement = [&](std::size_t pair) {
    return found[pair].holds(0) ? 0 : found[pair].middle * pairs[pair].frequency;
  };
  std::int64_t votes = 0;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair)
    votes += agreement(pair) < 0 ? 1 : (agreement(pair) > 0 ? -1 : 0);
  std::vector<double> signs(pairs.size(), 1);
  std::vector<std::size_t> reversed;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    // A pair differs from the majority only if that makes it right.
    const bool forwards = found[pair].holds(pairs[pair].frequency);
    const bool backwards = found[pair].holds(-pairs[pair].frequency);
    if (forwards == backwards ? votes <= 0 : forwards) continue;
    signs[pair] = -1;
    reversed.push_back(pair);
  }
  for (const std::size_t pair : reversed) found[pair].middle = -found[pair].middle;
  if (reversed.empty()) return signs;
  add_fault(faults, FaultKind::direction,
            words("the rotation is backwards{}: the sign of sin is flipped, or a pair's two channels are swapped",
                  {reversed.size() == pairs.size() ? "" : words(" in {}", {listed("pair", reversed)})}));
  return signs;
}

// Whether the frequencies, right or wrong, are all numbers of `format`, beyond what chance would give.
inline bool lie_on_grid(const std::vector<Interval>& found, const std::vector<ExpectedPair>& pairs,
                        const FloatFormat& format) {
  bool all_as_expected = true;
  double log_chance = 0;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const double expected = pairs[pair].frequency;
    const double nearest = format.round(found[pair].middle);
    if (!found[pair].holds(nearest)) return false;
    const double error = pairs[pair].drift(float32, expected);
    all_as_expected = all_as_expected && (found[pair].holds(format.round(expected - error)) ||
                                          found[pair].holds(format.round(expected + error)));
    // A round number, or the one that was meant, is no evidence.
    constexpr FloatFormat round_numbers{"", 4, -126, 0};
    if (nearest == expected || nearest == round_numbers.round(nearest)) continue;
    log_chance += std::log(std::clamp(2 * found[pair].radius / format.spacing(nearest), 1e-3, 1.0));
  }
  return all_as_expected || log_chance < std::log(1e-4);
}

inline std::vector<std::size_t> differing_pairs(const std::vector<Interval>& found,
                                                const std::vector<ExpectedPair>& pairs) {
  std::vector<std::size_t> differing;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    if (!found[pair].holds(pairs[pair].frequency)) differing.push_back(pair);
  }
  return differing;
}

// Also allows what rounding to `format` may have done.
inline std::vector<Interval> widened(std::vector<Interval> found, const std::vector<ExpectedPair>& pairs,
                                     const FloatFormat& format) {
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    if (!found[pair].known()) continue;
    found[pair].radius += format.spacing(found[pair].middle) + pairs[pair].drift(float32, found[pair].middle);
  }
  return found;
}

// Rounding errs both ways, and in more than a pair or two.
inline bool is_scattered(const std::vector<Interval>& found, const std::vector<ExpectedPair>& pairs) {
  std::size_t above = 0;
  const std::vector<std::size_t> differing = differing_pairs(found, pairs);
  for (const std::size_t pair : differing) above += found[pair].middle > pairs[pair].frequency ? 1 : 0;
  return differing.size() > 2 && above > 0 && above < differing.size();
}

inline void judge_frequencies(std::vector<Interval> found, const std::vector<ExpectedPair>& pairs, const Rope& rope,
                              const DiagnoseOptions& options, std::vector<Fault>& faults) {
  const auto blame_rounding = [&](const FloatFormat& format) {
    const std::size_t pair = differing_pairs(found, pairs).front();
    add_fault(faults, FaultKind::precision,
              words("the frequencies pass through {}: that of pair {} is {}",
                    {format.name, pair, contrast(found[pair].middle, pairs[pair].frequency)}));
    found = widened(found, pairs, format);
  };
  const auto rounding_suffices = [&](const FloatFormat& format) {
    return differing_pairs(widened(found, pairs, format), pairs).empty();
  };
  if (differing_pairs(found, pairs).empty()) return;
  if (options.exact_angles && rounding_suffices(float32)) return blame_rounding(float32);
  for (const FloatFormat* format : {&bfloat16, &float16, &float32}) {
    if ((format == &float32 && !options.exact_angles) || !lie_on_grid(found, pairs, *format)) continue;
    blame_rounding(*format);
    break;
  }
  const std::vector<std::size_t> differing = differing_pairs(found, pairs);
  if (differing.empty()) return;

  const std::optional<std::string> cause = FrequencyCauses(found, pairs, rope, to_size(options.head_dim)).find();
  for (const FloatFormat* format : {&float16, &bfloat16}) {  // They were rounded, and then scaled.
    if (!cause && is_scattered(found, pairs) && rounding_suffices(*format)) return blame_rounding(*format);
  }
  const std::size_t first = differing.front();
  const std::string example =
      words("the frequency of pair {} is {}",
            {first, contrast(found[first].holds(0) ? 0 : found[first].middle, pairs[first].frequency)});
  add_fault(faults, FaultKind::frequencies,
            words("{} {}: {}",
                  {listed("pair", differing), differing.size() == 1 ? "differs" : "differ", cause.value_or(example)}));
}

}  // namespace posenc::detail::probing
