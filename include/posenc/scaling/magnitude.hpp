#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// Multiplies the magnitude and leaves the frequencies alone, as GGUF's attn_factor does.
struct Magnitude {
  double factor = 1;

  Status check(const Spectrum& /*trained*/) const { return detail::check_positive("Magnitude.factor", factor); }

  [[nodiscard]] static double multiplier(const Spectrum& /*trained*/, std::int64_t /*pair*/) { return 1; }
  [[nodiscard]] double magnitude() const { return factor; }
};

}  // namespace posenc
