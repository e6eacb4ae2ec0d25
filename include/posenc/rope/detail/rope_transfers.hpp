// Gives a Rope's angles to the transfers of cache/detail/calls.hpp, whose other arguments are `ends`.
#pragma once

#include "posenc/cache/detail/calls.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/detail/rope_plan.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

inline Rotation rotation_at(const RopePlan& plan, const AngleRule& rule, const Positions& positions) noexcept {
  return {plan.layout, plan.pairs(), positions.size(), "positions", nullptr, &rule, &positions};
}

template <class... Ends>
Status apply_between(const RopePlan& plan, const Positions& positions, const Ends&... ends) noexcept {
  POSENC_TRY(plan.check_positions(positions));
  return transfer(rotation_at(plan, plan.forward(), positions), ends...);
}

// `counted` is "deltas", or null if one delta moves every token.
template <class... Ends>
Status shift_between(const RopePlan& plan, const Positions& deltas, const char* counted, const Ends&... ends) noexcept {
  POSENC_TRY(plan.check_pinned());
  POSENC_TRY(plan.check_offsets(deltas));
  const AngleRule rule = plan.rule(1);
  return transfer({plan.layout, plan.pairs(), deltas.size(), counted, nullptr, &rule, &deltas, true}, ends...);
}

POSENC_END_ISA
}  // namespace posenc::detail
