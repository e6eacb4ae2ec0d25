#pragma once

#include <array>

#include "posenc/cache/cache.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/detail/rope_transfers.hpp"
#include "posenc/rope/detail/tiles.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {
namespace detail {

// Returns use(plan, rule), for the plan of `to` and the rule that leads there.
template <class Use>
POSENC_ISA_TAG Status with_rescaling(const Rope& from, const Rope& to, const Positions& positions,
                                     const Use& use) noexcept {
  if (from.dim() != to.dim()) return Status::error("`from` has dim {}, but `to` has dim {}", from.dim(), to.dim());
  if (from.layout() != to.layout()) return Status::error("`from` and `to` differ in layout: pairing or placement");
  if (from.axes().axis_of_pair != to.axes().axis_of_pair) return Status::error("`from` and `to` differ in axes");

  const RopePlan& old_plan = RopeAccess::plan(from);
  const RopePlan& new_plan = RopeAccess::plan(to);
  POSENC_TRY(old_plan.check_positions(positions));
  POSENC_TRY(new_plan.check_positions(positions));

  const PhaseRates old_rates = old_plan.rates();
  AngleRule rule = new_plan.rule(to.frequencies().magnitude / from.frequencies().magnitude);
  rule.minus = &old_rates;
  return use(new_plan, rule);
}

}  // namespace detail

/// Changes keys that `from` rotated at these positions into the keys that `to` would have made, in one pass and with
/// one rounding. The two must agree in dim, layout and axes, and both must accept the positions.
///
/// This is not recomputing: past the first layer, the keys still carry what attention saw under `from`.
template <Element T>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const Positions& positions,
                              const Heads<T>& keys) noexcept {
  return detail::with_rescaling(from, to, positions, [&](const detail::RopePlan& plan, const detail::AngleRule& rule) {
    const std::array operands{detail::in_place("view", keys)};
    POSENC_TRY(detail::check_operands(operands, plan.pairs(), positions.size(), "positions"));
    detail::rotate_tokens(operands, plan.layout, rule, positions, 0, positions.size());
    return Status();
  });
}

/// The same in a cache, where slot cache_slots[t] holds the key at positions[t]. A negative slot is skipped, and a slot
/// that is named twice is an error.
template <detail::IsCache C = Cache>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const Positions& positions, const C& cache,
                              const Slots& cache_slots) noexcept {
  return detail::with_rescaling(from, to, positions, [&](const detail::RopePlan& plan, const detail::AngleRule& rule) {
    return detail::transfer(detail::rotation_at(plan, rule, positions), cache, cache_slots);
  });
}

}  // namespace posenc
