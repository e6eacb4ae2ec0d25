#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// Position interpolation: w_i / factor.
struct Linear {
  double factor = 1;

  Status check(const Spectrum& /*trained*/) const { return detail::check_positive("Linear.factor", factor); }

  [[nodiscard]] double multiplier(const Spectrum& /*trained*/, std::int64_t /*pair*/) const { return 1 / factor; }
};

}  // namespace posenc
