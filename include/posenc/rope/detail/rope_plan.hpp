// The immutable state behind a Rope.
#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/angle_rows.hpp"
#include "posenc/layer/detail/rotation.hpp"
#include "posenc/rope/axes.hpp"
#include "posenc/scaling/detail/frequency_plan.hpp"

namespace posenc::detail {

inline Status check_rotary_dim(const char* field, std::int64_t dim) noexcept {
  if (dim >= 2 && dim <= max_rotary_dim && dim % 2 == 0) return {};
  return Status::error("{} is {}; it must be even and from 2 to {}", field, dim, max_rotary_dim);
}

struct RopePlan : FrequencyPlan {
  Layout layout{};
  Axes axes{};
  ModelHeads model{};

  POSENC_ISA_TAG Status check_coordinate_count(std::int64_t count) const noexcept {
    if (count == 1 || count == axes.count || pairs() == 0) return {};
    return Status::error("the positions have {} coordinates per token, but this Rope has {}", count, axes.count);
  }

  // For positions and shifts alike.
  POSENC_ISA_TAG Status check_offsets(const Positions& offsets) const noexcept {
    POSENC_TRY(check_coordinate_count(offsets.axes()));
    return offsets.check();
  }

  POSENC_ISA_TAG Status check_pinned() const noexcept { return FrequencyPlan::check_pinned("Rope"); }

  POSENC_ISA_TAG Status check_positions(const Positions& positions) const noexcept {
    POSENC_TRY(check_pinned());
    POSENC_TRY(check_offsets(positions));
    return check_before_change(positions, length, change);
  }

  // Rotates by gain * (cos, direction * sin).
  POSENC_ISA_TAG [[nodiscard]] AngleRule rule(double gain, float direction = 1) const noexcept {
    return {rates(), nullptr, static_cast<float>(gain), direction * static_cast<float>(gain)};
  }
  POSENC_ISA_TAG [[nodiscard]] AngleRule forward() const noexcept { return rule(frequencies.magnitude); }
};

POSENC_BEGIN_ISA

// Returns use(rule) for the plan's rule at another length. The rates live on the stack, in 32 bytes for each of
// `capacity` pairs; it is not inlined, so that a narrow Rope does not pay for the widest.
template <std::int64_t capacity, class Use>
POSENC_OUTLINE Status with_rule_at(const RopePlan& plan, std::int64_t length, const Use& use) noexcept {
  double values[capacity];
  double scratch[capacity];
  std::uint32_t words[2 * capacity];
  float floats[2 * capacity];
  double magnitude = 1;
  POSENC_TRY(plan.scale(length, {values, to_size(plan.pairs())}, magnitude, scratch));
  fill_rates({values, to_size(plan.pairs())}, words, floats);
  AngleRule rule = plan.rule(magnitude);
  rule.rates = rates_in(plan.pairs(), words, floats, rule.rates.axis);
  return use(rule);
}

POSENC_END_ISA
}  // namespace posenc::detail
