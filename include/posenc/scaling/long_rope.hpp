#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/divisors.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

namespace detail {

// One of LongRope's two regimes. It borrows the list, so that choosing it allocates nothing.
struct LongRopeRegime {
  std::span<const double> divisors;
  double scale;

  [[nodiscard]] double multiplier(const Spectrum& /*trained*/, std::int64_t pair) const {
    return 1 / divisors[to_size(pair)];
  }
  [[nodiscard]] double magnitude() const { return scale; }
};

}  // namespace detail

/// LongRoPE: w_i / short_factors[i] while the length is at most the trained length L, and w_i / long_factors[i]
/// past it. The magnitude is sqrt(1 + ln(factor) / ln(L)), or 1 for a factor up to 1, unless it is given.
struct LongRope {
  double factor = 0;  ///< The configured length over the trained one. Needed unless both magnitudes are given.
  std::int64_t trained_length = 0;
  std::vector<double> short_factors{};
  std::vector<double> long_factors{};
  std::optional<double> short_magnitude{};
  std::optional<double> long_magnitude{};

  Status check(const Spectrum& trained) const {
    if (!short_magnitude || !long_magnitude || detail::absolute_bits(factor) != 0) {
      POSENC_TRY(detail::check_positive("LongRope.factor", factor));
    }
    POSENC_TRY(detail::check_length("LongRope.trained_length", trained_length, 2));
    if (short_magnitude) POSENC_TRY(detail::check_positive("LongRope.short_magnitude", *short_magnitude));
    if (long_magnitude) POSENC_TRY(detail::check_positive("LongRope.long_magnitude", *long_magnitude));
    POSENC_TRY(detail::check_divisors("LongRope.short_factors", short_factors, trained));
    return detail::check_divisors("LongRope.long_factors", long_factors, trained);
  }

  [[nodiscard]] detail::LongRopeRegime at_length(std::int64_t length) const {
    const double usual =
        factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(static_cast<double>(trained_length)));
    if (length <= trained_length) return {short_factors, short_magnitude.value_or(usual)};
    return {long_factors, long_magnitude.value_or(usual)};
  }

  [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const {
    if (length > trained_length) return std::nullopt;
    if (short_factors == long_factors && short_magnitude == long_magnitude) return std::nullopt;
    return trained_length + 1;
  }
};

}  // namespace posenc
