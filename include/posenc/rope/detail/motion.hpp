// The ways in which a Rope moves heads. Each gives a plan its Rotation.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/rotation.hpp"
#include "posenc/layer/detail/run_plan.hpp"
#include "posenc/layer/norm.hpp"
#include "posenc/rope/detail/rope_plan.hpp"

namespace posenc::detail {

enum class Motion : std::uint8_t { apply, invert, transpose, shift_each, shift_all };

// The deltas of a shift: whatever makes Positions, or one number for all tokens. It lives only as long as the call.
class Deltas {
 public:
  template <class... Lists>
    requires std::is_constructible_v<Positions, const Lists&...>
  POSENC_ISA_TAG Deltas(const Lists&... lists) noexcept : each_(lists...) {}
  POSENC_ISA_TAG Deltas(const Range& range) noexcept : each_(range) {}

  template <PositionNumber Number>
  POSENC_ISA_TAG Deltas(const Number& delta) noexcept : each_(std::span(&delta, 1)), motion_(Motion::shift_all) {}

  [[nodiscard]] const Positions& positions() const noexcept { return each_; }
  [[nodiscard]] Motion motion() const noexcept { return motion_; }

 private:
  Positions each_;
  Motion motion_ = Motion::shift_each;
};

// A Rotation, with the rule that it points to.
struct RuledRotation : Rotation {
  // Reads no position, so it serves a GPU too. There are `count` of them.
  POSENC_ISA_TAG RuledRotation(const RopePlan& plan, Motion motion, std::int64_t entries) noexcept
      : Rotation{.layout = plan.layout,
                 .pairs = plan.pairs(),
                 .count = entries,
                 .noun = motion == Motion::shift_all    ? nullptr
                         : motion == Motion::shift_each ? "deltas"
                                                        : "positions",
                 .rule = &rule_,
                 .model = plan.model,
                 .is_shift = motion == Motion::shift_each || motion == Motion::shift_all,
                 .moves_keys = motion == Motion::shift_each || motion == Motion::shift_all},
        rule_(motion == Motion::apply       ? plan.rule(plan.frequencies.magnitude)
              : motion == Motion::transpose ? plan.rule(plan.frequencies.magnitude, -1)
              : motion == Motion::invert    ? plan.rule(1 / plan.frequencies.magnitude, -1)
                                            : plan.rule(1)) {}

  RuledRotation(const RuledRotation&) = delete;
  RuledRotation& operator=(const RuledRotation&) = delete;

  // Checks positions or deltas in the CPU's memory, and takes them.
  POSENC_ISA_TAG POSENC_INLINE Status take(const RopePlan& plan, const Positions& given) noexcept {
    positions = &given;
    if (!is_shift) return plan.check_positions(given);
    POSENC_TRY(plan.check_pinned());
    POSENC_TRY(plan.check_offsets(given));
    if (noun == nullptr && given.at(0) == 0) model.key_norm = KeyNorm::none;  // Only a copy, as of values.
    return {};
  }

  // Makes Motion::apply of `to` lead there from keys that `from` rotated. `norm` is the one that those keys have had.
  POSENC_ISA_TAG Status rescale(const RopePlan& from, const RopePlan& to, const Norm& norm) noexcept {
    if (from.pairs() != to.pairs()) {
      return Status::error("`from` has dim {}, but `to` has dim {}", 2 * from.pairs(), 2 * to.pairs());
    }
    if (from.layout != to.layout) return Status::error("`from` and `to` differ in layout: pairing or placement");
    if (from.axes.axis_of_pair != to.axes.axis_of_pair) return Status::error("`from` and `to` differ in axes");
    if (model.dim == 0) model = from.model;

    // A norm after the rotation has divided the magnitude out again.
    const bool normalised = NormAccess::of(norm).after_rotation || model.key_norm != KeyNorm::none;
    const double ratio = to.frequencies.magnitude / from.frequencies.magnitude;
    moves_keys = true;
    needs_whole_head = normalised && ratio != 1;
    old_rates_ = from.rates();
    rule_ = to.rule(normalised ? 1 : ratio);
    rule_.minus = &old_rates_;
    return {};
  }

 private:
  AngleRule rule_;
  PhaseRates old_rates_;
};

POSENC_BEGIN_ISA

// Returns use(rotation), if the positions are good.
template <class Use>
POSENC_INLINE Status with_motion(const RopePlan& plan, Motion motion, const Positions& positions,
                                 const Use& use) noexcept {
  RuledRotation rotation(plan, motion, positions.size());
  POSENC_TRY(rotation.take(plan, positions));
  return use(rotation);
}

template <class From, class To, class... Options>
Status run_motion(const RopePlan& plan, Motion motion, const Positions& positions, const Operand& from,
                  const Operand& to, const Options&... options) noexcept {
  return with_motion(plan, motion, positions,
                     [&](const Rotation& by) { return run_one<From, To>(by, from, to, options...); });
}

POSENC_END_ISA
}  // namespace posenc::detail
