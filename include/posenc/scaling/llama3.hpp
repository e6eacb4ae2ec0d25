#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/ntk_by_parts.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// Llama 3: w_i / factor for pairs that make fewer than low_freq_factor turns over the trained length, w_i for those
/// that make more than high_freq_factor, and a blend that is linear in turns between. The two may be equal.
struct Llama3 {
  double factor = 1;
  std::int64_t trained_length = 0;
  double low_freq_factor = 1;
  double high_freq_factor = 4;

  Status check(const Spectrum& /*trained*/) const {
    return detail::check_bands(by_parts(), {.policy = "Llama3", .fast = "high_freq_factor", .slow = "low_freq_factor"});
  }

  [[nodiscard]] double multiplier(const Spectrum& trained, std::int64_t pair) const {
    return by_parts().multiplier(trained, pair);
  }

 private:
  [[nodiscard]] NtkByParts by_parts() const {
    return {factor, trained_length, high_freq_factor, low_freq_factor, false, Ramp::turns};
  }
};

}  // namespace posenc
