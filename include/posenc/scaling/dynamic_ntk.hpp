#pragma once

#include <cstdint>
#include <optional>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

/// Dynamic NTK: no scaling up to the trained length L; at a length n past it, Ntk by 1 + factor * (n - L) / L.
/// A factor of 1 gives n / L. Every length past L has its own frequencies.
struct DynamicNtk {
  double factor = 1;
  std::int64_t trained_length = 0;

  Status check(const Spectrum& /*trained*/) const {
    POSENC_TRY(detail::check_positive("DynamicNtk.factor", factor));
    return detail::check_length("DynamicNtk.trained_length", trained_length);
  }

  [[nodiscard]] Ntk at_length(std::int64_t length) const {
    if (length <= trained_length) return {};
    return {.factor = 1 + factor * static_cast<double>(length - trained_length) / static_cast<double>(trained_length)};
  }

  [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const {
    return (length > trained_length ? length : trained_length) + 1;
  }
};

}  // namespace posenc
