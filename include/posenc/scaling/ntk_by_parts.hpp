#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// What the blend between kept and interpolated pairs is linear in.
enum class Ramp : std::uint8_t {
  pairs,  ///< The pair's index, as in the code that checkpoints were trained with.
  turns,  ///< The turns that the pair makes over the trained length, as in the YaRN paper.
};

/// NTK-by-parts: w_i * (1 - r_i) + (w_i / factor) * r_i. The ramp r_i is 0 for pairs that make more than beta_fast
/// turns over the trained length, 1 for those that make fewer than beta_slow, and linear in between.
struct NtkByParts {
  double factor = 1;
  std::int64_t trained_length = 0;
  double beta_fast = 32;
  double beta_slow = 1;
  bool truncate = true;  ///< Widens Ramp::pairs to start and end on whole pairs.
  Ramp ramp = Ramp::pairs;

  Status check(const Spectrum& trained) const;
  [[nodiscard]] double multiplier(const Spectrum& trained, std::int64_t pair) const;
};

namespace detail {

inline double ramp_in_pairs(const NtkByParts& policy, const Spectrum& trained, std::int64_t pair) {
  const auto dim = static_cast<double>(trained.dim);
  const auto pair_that_makes = [&](double turns) {
    return dim * std::log(static_cast<double>(policy.trained_length) / (2 * std::numbers::pi * turns)) /
           (2 * std::log(trained.base));
  };
  double low = pair_that_makes(policy.beta_fast);
  double high = pair_that_makes(policy.beta_slow);
  if (policy.truncate) {
    low = std::floor(low);
    high = std::ceil(high);
  }
  low = std::fmax(low, 0);
  high = std::fmin(high, dim - 1);  // Not the last pair, dim/2 - 1: checkpoints were trained with this bound.
  const double width = low == high ? 0.001 : high - low;
  return std::fmin(std::fmax((static_cast<double>(pair) - low) / width, 0), 1);
}

inline double ramp_in_turns(const NtkByParts& policy, const Spectrum& trained, std::int64_t pair) {
  const double turns = static_cast<double>(policy.trained_length) * trained.frequency(pair) / (2 * std::numbers::pi);
  if (turns >= policy.beta_fast) return 0;
  if (turns <= policy.beta_slow) return 1;
  return (policy.beta_fast - turns) / (policy.beta_fast - policy.beta_slow);
}

// Four policies are built on this one, and each names the settings in its own words.
struct BandNames {
  const char* policy;
  const char* fast = "beta_fast";
  const char* slow = "beta_slow";
};

inline Status check_bands(const NtkByParts& bands, const BandNames& names) {
  constexpr const char* positive = "{}.{} is {}; it must be finite and above 0";
  if (!is_positive(bands.factor)) return Status::error(positive, names.policy, "factor", bands.factor);
  if (!is_positive(bands.beta_fast)) return Status::error(positive, names.policy, names.fast, bands.beta_fast);
  if (!is_positive(bands.beta_slow)) return Status::error(positive, names.policy, names.slow, bands.beta_slow);
  if (bands.beta_fast < bands.beta_slow) {
    return Status::error("{}.{} is {}; it may not be below {}, which is {}", names.policy, names.fast, bands.beta_fast,
                         names.slow, bands.beta_slow);
  }
  if (bands.trained_length < 1 || bands.trained_length > max_length) {
    return Status::error("{}.trained_length is {}; it must be from 1 to 2^53", names.policy, bands.trained_length);
  }
  return check_enum("ramp", bands.ramp, Ramp::turns);
}

}  // namespace detail

inline Status NtkByParts::check(const Spectrum& /*trained*/) const {
  return detail::check_bands(*this, {.policy = "NtkByParts"});
}

inline double NtkByParts::multiplier(const Spectrum& trained, std::int64_t pair) const {
  const double r =
      ramp == Ramp::turns ? detail::ramp_in_turns(*this, trained, pair) : detail::ramp_in_pairs(*this, trained, pair);
  return (1 - r) + r / factor;
}

}  // namespace posenc
