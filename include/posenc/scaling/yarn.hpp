#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/ntk_by_parts.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// YaRN: the frequencies of NtkByParts, and a magnitude. With m(k) = 0.1 * k * ln(factor) + 1, or 1 for a factor up
/// to 1, the magnitude is attention_factor if given, else m(mscale) / m(mscale_all_dim) if neither is 0, else m(1).
struct Yarn {
  double factor = 1;
  std::int64_t trained_length = 0;
  double beta_fast = 32;
  double beta_slow = 1;
  bool truncate = true;
  Ramp ramp = Ramp::pairs;
  std::optional<double> attention_factor{};
  double mscale = 0;
  double mscale_all_dim = 0;

  Status check(const Spectrum& /*trained*/) const {
    POSENC_TRY(detail::check_bands(by_parts(), {.policy = "Yarn"}));
    if (attention_factor) POSENC_TRY(detail::check_positive("Yarn.attention_factor", *attention_factor));
    POSENC_TRY(detail::check_not_negative("Yarn.mscale", mscale));
    return detail::check_not_negative("Yarn.mscale_all_dim", mscale_all_dim);
  }

  [[nodiscard]] double multiplier(const Spectrum& trained, std::int64_t pair) const {
    return by_parts().multiplier(trained, pair);
  }

  [[nodiscard]] double magnitude() const {
    if (attention_factor) return *attention_factor;
    return mscale != 0 && mscale_all_dim != 0 ? m(mscale) / m(mscale_all_dim) : m(1);
  }

  /// m(mscale_all_dim)^2. MLA models multiply their softmax scale by it; posenc does not apply it.
  [[nodiscard]] double softmax_scale_factor() const { return m(mscale_all_dim) * m(mscale_all_dim); }

 private:
  [[nodiscard]] double m(double k) const { return factor <= 1 ? 1 : 0.1 * k * std::log(factor) + 1; }
  [[nodiscard]] NtkByParts by_parts() const { return {factor, trained_length, beta_fast, beta_slow, truncate, ramp}; }
};

}  // namespace posenc
