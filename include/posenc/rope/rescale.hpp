#pragma once

#include <array>

#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/detail/tiles.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

/// Changes keys that `from` rotated at these positions into the keys that `to` would have made, in one pass and with
/// one rounding. The two must agree in dim, layout and axes, and both must accept the positions.
///
/// This is not recomputing: past the first layer, the keys still carry what attention saw under `from`.
template <Element T>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const Positions& positions,
                              const Heads<T>& keys) noexcept {
  if (from.dim() != to.dim()) return Status::error("`from` has dim {}, but `to` has dim {}", from.dim(), to.dim());
  if (from.layout() != to.layout()) return Status::error("`from` and `to` differ in layout: pairing or placement");
  if (from.axes().axis_of_pair != to.axes().axis_of_pair) return Status::error("`from` and `to` differ in axes");

  const detail::RopePlan& old_plan = detail::RopeAccess::plan(from);
  const detail::RopePlan& new_plan = detail::RopeAccess::plan(to);
  const std::array operands{detail::in_place("view", keys)};
  POSENC_TRY(old_plan.check_positions(positions));
  POSENC_TRY(new_plan.check_positions(positions));
  POSENC_TRY(detail::check_operands(operands, new_plan.pairs(), positions.size(), "positions"));

  const detail::PhaseRates old_rates = old_plan.rates();
  detail::AngleRule rule = new_plan.rule(to.frequencies().magnitude / from.frequencies().magnitude);
  rule.minus = &old_rates;
  detail::rotate_tokens(operands, to.layout(), rule, positions, 0, positions.size());
  return {};
}

}  // namespace posenc
