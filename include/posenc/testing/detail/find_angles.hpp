// Finds the simplest account of a kernel's angles, and reports its offset and its rounding. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "posenc/testing/detail/angle_fit.hpp"
#include "posenc/testing/detail/find_offset.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

struct AngleFit {
  Hypothesis hypothesis{};
  std::vector<Interval> frequencies{};
};

// The most by which the scaling divides a frequency.
inline double scaling_factor(const std::vector<ExpectedPair>& pairs) {
  double factor = 1;
  for (const ExpectedPair& pair : pairs) {
    if (pair.multiplier() > 0) factor = std::fmax(factor, 1 / pair.multiplier());
  }
  return factor;
}

class AngleSearch {
 public:
  AngleSearch(const AngleFitter& fitter, bool exact_angles)
      : fitter_(fitter), positions_(fitter.response.positions), exact_angles_(exact_angles) {}

  std::optional<AngleFit> run(std::size_t axes) {
    if (auto fit = attempt({.angles = exact_angles_ ? &float64 : &float32})) return fit;
    offsets_ = offset_candidates(fitter_, axes);
    if (auto fit = exact_angles_ ? with_any_positions(float64) : std::nullopt) return fit;
    if (auto fit = with_any_positions(float32)) return fit;

    const auto [hypothesis, samples] = longest_plain_start();
    if (auto fit = with_coarse_angles(samples)) return fit;
    // The rest is left as unexplained. Its first errors may be small enough to have bent the fit, so stay well below.
    if (samples < lowest_positions - 4) return std::nullopt;
    const auto half_way = std::upper_bound(positions_.begin(), positions_.end(), positions_[samples - 1] / 2);
    return attempt(hypothesis, static_cast<std::size_t>(half_way - positions_.begin()));
  }

 private:
  [[nodiscard]] std::optional<AngleFit> attempt(const Hypothesis& hypothesis, std::size_t samples = 0) const {
    auto frequencies = fitter_.fit(hypothesis, samples == 0 ? positions_.size() : samples);
    if (!frequencies) return std::nullopt;
    return AngleFit{hypothesis, std::move(*frequencies)};
  }

  // A small offset takes a few positions out of a kernel's table, and what it reads there is part of the same fault.
  [[nodiscard]] PositionMap moved_by(const Offsets& offsets, PositionMap map = {}) const {
    map.offsets = offsets;
    const auto is_small = [&](double offset) { return std::abs(offset) <= static_cast<double>(fitter_.anchor); };
    if (std::all_of(offsets.begin(), offsets.end(), is_small)) {
      map.least = 0;
      map.end = std::fmin(map.end, static_cast<double>(positions_.back() + 1));
    }
    return map;
  }

  [[nodiscard]] std::optional<AngleFit> with_any_positions(const FloatFormat& angles) const {
    std::vector<PositionMap> maps{{}};
    for (const FloatFormat* format : {&float32, &float16, &bfloat16}) {
      if (format->bits >= angles.bits) continue;
      maps.push_back({.format = format});
      maps.push_back({.format = format, .rounds_before_offset = true});
    }
    maps.push_back({.format = &bfloat16, .truncates = true});
    if (const double step = std::round(scaling_factor(fitter_.expected)); step > 1) maps.push_back({.step = step});
    for (const PositionMap& map : maps) {
      for (const Offsets& offsets : offsets_) {
        if (auto fit = attempt({moved_by(offsets, map), &angles})) return fit;
      }
    }
    return std::nullopt;
  }

  // The most samples, from position 0 on, that fit with nothing but an offset.
  [[nodiscard]] std::pair<Hypothesis, std::size_t> longest_plain_start() const {
    std::pair<Hypothesis, std::size_t> best{{}, 0};
    for (const Offsets& offsets : offsets_) {
      const Hypothesis hypothesis{moved_by(offsets)};
      std::size_t fails = positions_.size();
      for (std::size_t next = best.second + 1; next < fails; next = (best.second + fails + 1) / 2) {
        if (fitter_.fit(hypothesis, next)) {
          best = {hypothesis, next};
        } else {
          fails = next;
        }
      }
    }
    return best;
  }

  [[nodiscard]] static bool has_twins(const PairResponse& pair) {
    const auto is_alike = [](const PairSample& a, const PairSample& b) { return a.radius > 0 && a.angle == b.angle; };
    return std::adjacent_find(pair.samples.begin(), pair.samples.end(), is_alike) != pair.samples.end();
  }

  // 16-bit angles excuse almost anything at a far position, so they are believed only if the errors start about where
  // theirs would; or a little later, if neighbouring positions then rotate alike.
  [[nodiscard]] std::optional<AngleFit> with_coarse_angles(std::size_t plain_samples) const {
    const auto onset = static_cast<double>(positions_[plain_samples]);
    for (const FloatFormat* format : {&float16, &bfloat16}) {
      for (const Offsets& offsets : offsets_) {
        // With a frequency above 1, the angle overflows before the position does.
        std::optional<AngleFit> fit = attempt({moved_by(offsets, {.end = format->largest / 8}), format});
        if (!fit) continue;
        const auto is_slower = [](const Interval& a, const Interval& b) {
          return std::abs(a.middle) < std::abs(b.middle);
        };
        const auto fastest = std::max_element(fit->frequencies.begin(), fit->frequencies.end(), is_slower);
        const double error = onset * format->unit();  // In positions.
        if (error <= 0.25 || error * std::abs(fastest->middle) <= 32 * fitter_.noise) return fit;
        if (error <= 2 && has_twins(fitter_.response.pairs[to_size(fastest - fit->frequencies.begin())])) return fit;
      }
    }
    return std::nullopt;
  }

  const AngleFitter& fitter_;
  const std::vector<std::int64_t>& positions_;
  bool exact_angles_;
  std::vector<Offsets> offsets_;
};

inline void report_offsets(const Offsets& offsets, std::size_t axes, std::vector<Fault>& faults) {
  const auto ends_alike = offsets.begin() + static_cast<std::ptrdiff_t>(axes);
  const bool common = std::all_of(offsets.begin(), ends_alike, [&](double offset) { return offset == offsets[0]; });
  for (std::size_t axis = 0; axis < (common ? 1 : axes); ++axis) {
    const double offset = offsets[axis];
    if (offset == 0) continue;
    add_fault(faults, FaultKind::offset,
              words("positions{} are {} too {}: position {} rotates as position {} should",
                    {common ? "" : words(" on axis {}", {axis}), std::abs(offset), offset > 0 ? "high" : "low",
                     std::fmax(0, std::ceil(-offset)), std::fmax(0, std::ceil(-offset)) + offset}));
  }
}

inline void report_rounding(const Hypothesis& hypothesis, const Response& response, bool exact_angles,
                            std::vector<Fault>& faults) {
  const auto report_twins = [&](double first, const FloatFormat& format) {
    add_fault(faults, FaultKind::precision,
              words("positions {} and {} rotate alike: they pass through {}", {first, first + 1, format.name}));
  };
  const PositionMap& map = hypothesis.positions;
  if (map.format != nullptr) {
    const double shift = map.rounds_before_offset ? 0 : std::floor(map.offsets[0]);
    double first = std::fmax(std::ldexp(1.0, map.format->bits), shift);
    while (map.format->round(first, map.truncates) != map.format->round(first + 1, map.truncates)) ++first;
    report_twins(first - shift, *map.format);
  }
  if (map.step != 1) {
    add_fault(faults, FaultKind::precision,
              words("each {} positions rotate alike: they are divided by the scaling factor as integers", {map.step}));
  }
  if (hypothesis.coarse_error() != 0) {
    const std::int64_t first = std::int64_t{1} << hypothesis.angles->bits;
    if (twin_position(response, first + 1) == first) report_twins(static_cast<double>(first), *hypothesis.angles);
    add_fault(faults, FaultKind::precision,
              words("the error grows with the angle, as if position times frequency passes through {}",
                    {hypothesis.angles->name}));
  } else if (exact_angles && hypothesis.angles->bits == float32.bits) {
    add_fault(faults, FaultKind::precision,
              "the angles are formed in float32, so their error grows with the position; exact_angles forbids that");
  }
}

}  // namespace posenc::detail::probing
