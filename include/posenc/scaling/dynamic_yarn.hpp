#pragma once

#include <cstdint>
#include <optional>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/ntk_by_parts.hpp"
#include "posenc/scaling/policy.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc {

/// Dynamic YaRN: at length n, Yarn with a factor of max(1, n / trained_length). The other settings are Yarn's.
struct DynamicYarn {
  std::int64_t trained_length = 0;
  double beta_fast = 32;
  double beta_slow = 1;
  bool truncate = true;
  Ramp ramp = Ramp::pairs;
  std::optional<double> attention_factor{};
  double mscale = 0;
  double mscale_all_dim = 0;

  Status check(const Spectrum& trained) const {
    POSENC_TRY(detail::check_bands({1, trained_length, beta_fast, beta_slow}, {.policy = "DynamicYarn"}));
    return at_length(trained_length).check(trained);
  }

  [[nodiscard]] Yarn at_length(std::int64_t length) const {
    const double factor =
        length <= trained_length ? 1 : static_cast<double>(length) / static_cast<double>(trained_length);
    return {factor, trained_length, beta_fast, beta_slow, truncate, ramp, attention_factor, mscale, mscale_all_dim};
  }

  [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const {
    return (length > trained_length ? length : trained_length) + 1;
  }
};

}  // namespace posenc
