// Names the mistake behind measured frequencies, by trying the usual ones. Not public.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/core/result.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/angle_fit.hpp"
#include "posenc/testing/detail/ramp_shape.hpp"
#include "posenc/testing/detail/rounding.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

// Nothing unless the trained frequencies are base^(-2i/dim); a Rope made from a list has no base of its own.
inline std::optional<double> base_of(const Rope& rope) {
  const auto trained = rope.trained_frequencies();
  if (trained.size() == 1 && trained[0] == 1) return RopeAccess::plan(rope).base;
  if (trained.size() < 2 || trained.back() <= 0 || trained.back() >= 1) return std::nullopt;
  const auto pairs = static_cast<double>(trained.size());
  const double base = std::pow(trained.back(), -pairs / (pairs - 1));
  for (std::size_t i = 0; i < trained.size(); ++i) {
    if (std::abs(trained[i] * std::pow(base, static_cast<double>(i) / pairs) - 1) > 1e-6) return std::nullopt;
  }
  return base;
}

// The same scaling on another width or base, if it allows them.
inline Result<Rope> rebuilt(const Rope& rope, std::int64_t dim, double base) {
  const auto& plan = RopeAccess::plan(rope);
  const Result<Rope> other = Rope::create(
      {.dim = dim, .base = base, .scaling = plan.scaling, .axes = dim == rope.dim() ? rope.axes() : Axes{}});
  return other.ok() ? other.value().for_length(plan.length) : other;
}

// The number with the fewest digits in a positive interval.
inline double roundest(const Interval& interval) {
  double step = std::pow(10, std::floor(std::log10(interval.middle)));
  for (int digits = 1; digits < 8; ++digits, step /= 10) {
    if (const double value = step * std::round(interval.middle / step); interval.holds(value)) return value;
  }
  return interval.middle;
}

class FrequencyCauses {
 public:
  // `pairs` are the Rope's, unless the kernel rotates another width.
  FrequencyCauses(const std::vector<Interval>& found, const std::vector<ExpectedPair>& pairs, const Rope& rope,
                  std::size_t head_dim)
      : found_(found), pairs_(pairs), rope_(rope), base_(base_of(rope)), head_dim_(static_cast<double>(head_dim)) {}

  [[nodiscard]] std::optional<std::string> find() const {
    if (auto cause = slight_error()) return cause;
    if (auto cause = other_length()) return cause;
    if (auto cause = misapplied_scaling()) return cause;
    if (auto cause = wrong_exponent()) return cause;
    if (auto cause = wrong_base()) return cause;
    if (auto cause = common_ratio()) return cause;
    return ramp_cause(found_, pairs_);
  }

 private:
  // A kernel's own float32 frequencies are this far from those that it means.
  static constexpr double float_error = 2e-6;

  [[nodiscard]] double width() const { return 2 * static_cast<double>(pairs_.size()); }

  template <class Frequency>
  [[nodiscard]] bool fits(Frequency frequency_of) const {
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      const double frequency = frequency_of(pairs_[pair]);
      if (!found_[pair].holds(frequency, float_error * std::abs(frequency))) return false;
    }
    return true;
  }

  [[nodiscard]] bool fits_rope(const Result<Rope>& other) const {
    if (!other.ok() || other.value().frequencies().values.size() != pairs_.size()) return false;
    const double* next = other.value().frequencies().values.data();
    return fits([&](const ExpectedPair& /*pair*/) { return *next++; });
  }

  [[nodiscard]] bool fits_base(double base, bool scaled) const {
    const auto geometric = [&](const ExpectedPair& pair) {
      return std::pow(base, -2 * static_cast<double>(pair.index) / width()) * (scaled ? pair.multiplier() : 1);
    };
    // A ramp moves with the base.
    return fits(geometric) || (scaled && fits_rope(rebuilt(rope_, 2 * std::ssize(pairs_), base)));
  }

  // So near to the right frequencies, any mistake that changes little or nothing would seem to fit.
  [[nodiscard]] std::optional<std::string> slight_error() const {
    const std::optional<double> ratio = ratio_to(&ExpectedPair::frequency);
    const bool is_near = ratio && std::abs(*ratio - 1) < 1e-4;
    if (!is_near && !fits([](const ExpectedPair& pair) { return pair.frequency; })) return std::nullopt;
    return "the error is below 1 part in 10,000, as when a constant such as pi or ln(base) has too few digits";
  }

  [[nodiscard]] std::optional<std::string> other_length() const {
    const std::optional<std::int64_t> change = rope_.next_change(1);
    if (!change) return std::nullopt;
    const std::int64_t length = RopeAccess::plan(rope_).length;
    const auto fits_length = [&](std::int64_t other) {
      return other >= 1 && !rope_.same_mapping(length, other) && fits_rope(rope_.for_length(other));
    };
    if (length + 1 == *change && fits_length(*change)) {
      return words("they are those of length {}, so the scaling switches a token early, or always", {*change});
    }
    if (length == *change && fits_length(1)) {
      return words("they are those of length {}, so the scaling switches a token late, or never", {length - 1});
    }
    if (fits_length(1)) return words("they are those of lengths up to {}: the scaling has not switched", {*change - 1});
    for (const std::int64_t other : {*change, length - 1, length + 1}) {
      if (fits_length(other)) return words("they are those of length {}, not {}", {other, length});
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> misapplied_scaling() const {
    if (fits([](const ExpectedPair& /*pair*/) { return 0.0; })) return "they stand still at every position";
    if (fits([](const ExpectedPair& pair) { return pair.trained; })) return "the scaling is not applied";
    if (fits([](const ExpectedPair& pair) { return pair.frequency * pair.multiplier(); })) {
      return "the scaling is applied twice";
    }
    if (fits([](const ExpectedPair& pair) { return pair.frequency == 0 ? 0 : pair.trained / pair.multiplier(); })) {
      return "the scaling multiplies the frequencies where it should divide them";
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> wrong_exponent() const {
    if (!base_ || pairs_.size() < 2) return std::nullopt;
    const auto fits_divisor = [&](double divisor) { return fits_base(std::pow(*base_, width() / divisor), true); };
    if (head_dim_ != width() && fits_divisor(head_dim_)) {
      return words("the exponent is -2i/{}, from the whole head, not -2i/{}, from the channels that rotate",
                   {head_dim_, width()});
    }
    for (const double divisor : {2 * width(), width() / 2, width() - 2}) {
      if (!fits_divisor(divisor)) continue;
      return words("the frequencies fit base {}; the same comes of an exponent of -2i/{} for -2i/{}",
                   {contrast(std::pow(*base_, width() / divisor), *base_), divisor, width()});
    }
    return std::nullopt;
  }

  // Each pair narrows the base. A ramp that has moved spoils the later pairs, so the roundest base so far is tried
  // whenever it changes.
  [[nodiscard]] std::optional<double> find_base(bool scaled) const {
    Interval base;
    double tried = 0;
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      const double multiplier = scaled ? pairs_[pair].multiplier() : 1;
      if (pairs_[pair].index == 0 || multiplier <= 0) continue;
      const Interval trained = found_[pair].times(1 / multiplier);
      const double margin = trained.radius + float_error * trained.middle;
      if (trained.middle <= 2 * margin) continue;
      const double exponent = -width() / (2 * static_cast<double>(pairs_[pair].index));
      const double log_high = exponent * std::log(trained.middle - margin);
      if (std::abs(log_high) > 60) continue;
      const double high = std::exp(log_high);
      const double low = std::pow(trained.middle + margin, exponent);
      if (!base.narrow({(low + high) / 2, (high - low) / 2})) break;
      const double candidate = roundest(base);
      if (candidate != tried && fits_base(candidate, scaled)) return candidate;
      tried = candidate;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> wrong_base() const {
    if (!base_) return std::nullopt;
    const std::optional<double> scaled = find_base(true);
    const std::optional<double> unscaled = find_base(false);
    if (scaled && unscaled && std::abs(*scaled / *unscaled - 1) > 0.01) {  // NTK scaling is itself a change of base.
      return words("the frequencies fit base {}; or else base {} with no scaling",
                   {contrast(*scaled, *base_), *unscaled});
    }
    if (scaled) return words("the frequencies fit base {}", {contrast(*scaled, *base_)});
    if (unscaled) return words("the frequencies fit base {}, and are not scaled", {contrast(*unscaled, *base_)});
    return std::nullopt;
  }

  [[nodiscard]] std::optional<double> ratio_to(double ExpectedPair::* reference) const {
    Interval ratio;
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      const double frequency = pairs_[pair].*reference;
      if (frequency == 0 ? !found_[pair].holds(0) : !ratio.narrow(found_[pair].times(1 / frequency))) return {};
    }
    return ratio.middle > ratio.radius ? std::optional(roundest(ratio)) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> common_ratio() const {
    if (const std::optional<double> ratio = ratio_to(&ExpectedPair::frequency)) {
      return *ratio < 1 ? words("every frequency, or the position, is divided by {}", {1 / *ratio})
                        : words("every frequency, or the position, is multiplied by {}", {*ratio});
    }
    if (const std::optional<double> ratio = ratio_to(&ExpectedPair::trained)) {
      return words("every trained frequency is divided by {}, as in linear scaling", {1 / *ratio});
    }
    return std::nullopt;
  }

  const std::vector<Interval>& found_;
  const std::vector<ExpectedPair>& pairs_;
  const Rope& rope_;
  std::optional<double> base_;
  double head_dim_;
};

}  // namespace posenc::detail::probing
