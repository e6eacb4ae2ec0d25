#pragma once

#include <cmath>
#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// Proportional RoPE (Gemma 4): the first floor(share * dim / 2) pairs keep w_i, and the rest stand still.
/// Unlike partial rotary, the exponents and the pairing are those of the whole head.
struct Proportional {
  double share = 1;

  Status check(const Spectrum& /*trained*/) const {
    if (detail::is_within(share, 1) && share >= 0) return {};
    return Status::error("Proportional.share is {}; it must be from 0 to 1", share);
  }

  [[nodiscard]] double multiplier(const Spectrum& trained, std::int64_t pair) const {
    return static_cast<double>(pair) < std::floor(share * static_cast<double>(trained.pairs())) ? 1 : 0;
  }
};

}  // namespace posenc
