#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <span>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// NTK-aware scaling: w_i * factor^(-2i/(dim-2)), the same as a base of base * factor^(dim/(dim-2)).
/// The first pair keeps its frequency and the last is divided by the factor.
struct Ntk {
  double factor = 1;

  Status check(const Spectrum& /*trained*/) const { return detail::check_positive("Ntk.factor", factor); }

  [[nodiscard]] double multiplier(const Spectrum& trained, std::int64_t pair) const {
    if (pair == 0) return 1;  // Also at dim 2, where the exponent is 0/0.
    return std::pow(factor, -static_cast<double>(pair) / static_cast<double>(trained.pairs() - 1));
  }
};

// Dynamic NTK needs new multipliers for every token. They are a geometric series, and in x87's 64 bits even 2,048
// products lose no more than a double's own rounding. Elsewhere long double is either too narrow or too slow.
#if LDBL_MANT_DIG == 64
template <>
struct detail::AllPairs<Ntk> {
  POSENC_ISA_TAG static void multiply(const Ntk& policy, const Spectrum& trained, std::span<double> multipliers) {
    if (trained.pairs() < 2) return;
    const long double ratio =
        std::exp(-std::log(static_cast<long double>(policy.factor)) / static_cast<long double>(trained.pairs() - 1));
    long double power = 1;
    for (double& multiplier : multipliers) {
      multiplier *= static_cast<double>(power);
      power *= ratio;
    }
  }
};
#endif

}  // namespace posenc
