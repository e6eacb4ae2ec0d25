#pragma once

#include <cmath>
#include <cstdint>

#include "posenc/core/checks.hpp"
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

}  // namespace posenc
