#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/rotation.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/options.hpp"
#include "posenc/rope/plan.hpp"
#include "posenc/scaling/frequencies.hpp"
#include "posenc/scaling/magnitude.hpp"

namespace posenc {
namespace detail {
struct RopeAccess;
}

/// Rotary position embedding. A token at position p has pair i of every head turned by p * frequency[i] radians and
/// multiplied by the magnitude. A Rope is immutable, cheap to copy and safe to share between threads.
///
/// Calls that return a Status allocate nothing (unless an Angles must grow), and write nothing if they fail. They
/// fail on a bad view or position, a count of positions that is not the count of tokens, heads narrower than dim(),
/// or views that overlap.
class Rope {
 public:
  static Result<Rope> create(const RopeOptions& options);

  /// From the caller's own frequencies, one a pair.
  static Result<Rope> from_frequencies(const Frequencies& frequencies, const Layout& layout = {},
                                       const Axes& axes = {});

  /// NoPE, for a layer without positions: a Rope of dim 0, which makes the same checks and rotates nothing.
  static Rope none() { return Rope({}); }

  // Moving copies, so that no Rope is ever empty.
  Rope(const Rope&) = default;
  Rope& operator=(const Rope&) = default;

  [[nodiscard]] std::int64_t dim() const noexcept { return plan_->options.dim; }
  [[nodiscard]] Layout layout() const noexcept { return plan_->options.layout; }
  [[nodiscard]] const Axes& axes() const& noexcept { return plan_->options.axes; }

  /// At the pinned length; if none has been given, at the shortest.
  [[nodiscard]] const Frequencies& frequencies() const& noexcept { return plan_->frequencies; }

  /// Before scaling, and before Axes::frequency_of_pair reorders them.
  [[nodiscard]] std::span<const double> trained_frequencies() const& noexcept { return plan_->trained; }

  // A temporary gives copies, so that for_length(n).value().frequencies() does not dangle.
  [[nodiscard]] Axes axes() const&& { return plan_->options.axes; }
  [[nodiscard]] Frequencies frequencies() const&& { return plan_->frequencies; }
  [[nodiscard]] std::vector<double> trained_frequencies() const&& { return plan_->trained; }

  // Scaling that depends on the length.

  [[nodiscard]] bool depends_on_length() const noexcept { return plan_->options.scaling.depends_on_length(); }

  /// This Rope, pinned to a sequence of `length` tokens (its last position + 1). One that depends on the length must
  /// be pinned before use, and then refuses positions that only a length with another mapping has. Any other is just
  /// copied, so generic code always calls this. It allocates, and can re-pin.
  [[nodiscard]] Result<Rope> for_length(std::int64_t length) const;

  /// The least length above `length` that has another mapping; nothing if there is none.
  [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const noexcept {
    return plan_->options.scaling.next_change(length);
  }

  /// Whether keys that were rotated at one length are still right at the other.
  [[nodiscard]] bool same_mapping(std::int64_t length, std::int64_t other_length) const noexcept {
    const std::optional<std::int64_t> change = next_change(length < other_length ? length : other_length);
    return !change || (length < *change && other_length < *change);
  }

  // Rotation.

  /// Rotates in place. Q and K may differ in head count, head width and element type.
  template <Element Q, Element K>
  Status apply(const Positions& positions, const Heads<Q>& q, const Heads<K>& k) const noexcept {
    return turn(plan_->forward(), positions, std::array{detail::in_place("q", q), detail::in_place("k", k)});
  }
  template <Element T>
  Status apply(const Positions& positions, const Heads<T>& heads) const noexcept {
    return turn(plan_->forward(), positions, std::array{detail::in_place("view", heads)});
  }

  /// Rotates and stores in one pass; see rotate_into.
  template <class In, Element Out>
  Status apply_into(const Positions& positions, const Heads<In>& source, const Heads<Out>& destination) const noexcept {
    return turn(plan_->forward(), positions, std::array{detail::out_of_place(source, destination, nullptr)});
  }
  template <class In, Element Out>
  Status apply_into(const Positions& positions, const Heads<In>& source, const Heads<Out>& cache,
                    const Slots& slots) const noexcept {
    return turn(plan_->forward(), positions, std::array{detail::out_of_place(source, cache, &slots)});
  }

  /// Replaces the contents of `angles` with those of these positions, for posenc::rotate.
  Status angles(const Positions& positions, Angles& angles) const noexcept {
    POSENC_TRY(plan_->check_positions(positions));
    return fill(plan_->forward(), positions, 0, angles);
  }

  /// Adds one sequence of a ragged batch to `angles`, with the bits that for_length(length) would give it. This Rope
  /// need not be pinned. Call Angles::clear before the first sequence.
  Status append_angles(const Positions& positions, std::int64_t length, Angles& angles) const noexcept;

  // Keys that are already rotated.

  /// Moves token t from its position p to p + deltas[t]. The magnitude is not applied again, and a token whose delta
  /// is zero is not written.
  template <Element T>
  Status shift(const Positions& deltas, const Heads<T>& keys) const noexcept {
    return shift_each(deltas, detail::in_place("view", keys));
  }

  /// Moves every token by one delta.
  template <class Number, Element T>
    requires detail::PositionNumber<Number>
  Status shift(const Number& delta, const Heads<T>& keys) const noexcept {
    return shift_all(std::span(&delta, 1), detail::in_place("view", keys));
  }

  /// The inverse of apply: turns back, and divides by the magnitude.
  template <Element T>
  Status invert(const Positions& positions, const Heads<T>& heads) const noexcept {
    return turn(plan_->turn(1 / frequencies().magnitude, -1), positions, std::array{detail::in_place("view", heads)});
  }

  /// The transpose of apply, for gradients: turns back, and multiplies by the magnitude.
  template <Element Q, Element K>
  Status transpose(const Positions& positions, const Heads<Q>& q, const Heads<K>& k) const noexcept {
    return turn(plan_->turn(frequencies().magnitude, -1), positions,
                std::array{detail::in_place("q", q), detail::in_place("k", k)});
  }
  template <Element T>
  Status transpose(const Positions& positions, const Heads<T>& heads) const noexcept {
    return turn(plan_->turn(frequencies().magnitude, -1), positions, std::array{detail::in_place("view", heads)});
  }

 private:
  friend struct detail::RopeAccess;

  explicit Rope(detail::RopePlan plan) : plan_(new detail::RopePlan(std::move(plan))) {}

  static Result<Rope> from_trained(const RopeOptions& options, std::vector<double> trained);

  Status turn(const detail::Turn& turn, const Positions& positions,
              std::span<const detail::Operand> operands) const noexcept {
    POSENC_TRY(plan_->check_positions(positions));
    POSENC_TRY(detail::check_operands(operands, plan_->pairs(), positions.size(), "positions"));
    detail::turn_tokens(operands, layout(), turn, positions, 0, positions.size());
    return {};
  }

  static Status fill(const detail::Turn& turn, const Positions& positions, std::int64_t kept, Angles& angles) noexcept {
    return detail::AnglesAccess::fill(angles, kept, positions.size(), turn.rates.pairs,
                                      [&](float* rows) { turn.fill_rows(positions, 0, positions.size(), rows); });
  }

  Status shift_each(const Positions& deltas, const detail::Operand& keys) const noexcept;
  Status shift_all(const Positions& delta, const detail::Operand& keys) const noexcept;

  std::shared_ptr<const detail::RopePlan> plan_;
};

inline Result<Rope> Rope::create(const RopeOptions& options) {
  POSENC_TRY(detail::check_rotary_dim("dim", options.dim));
  POSENC_TRY(detail::check_base(options.base));
  const std::int64_t pairs = options.dim / 2;
  return from_trained(options, detail::geometric_frequencies(options.base, pairs, static_cast<double>(pairs)));
}

inline Result<Rope> Rope::from_frequencies(const Frequencies& frequencies, const Layout& layout, const Axes& axes) {
  const std::int64_t pairs = std::ssize(frequencies.values);
  POSENC_TRY(detail::check_between("the number of frequencies", pairs, 1, max_rotary_dim / 2));
  POSENC_TRY(detail::check_frequencies(frequencies.values, frequencies.magnitude));
  return from_trained({.dim = 2 * pairs, .scaling = Magnitude{frequencies.magnitude}, .layout = layout, .axes = axes},
                      frequencies.values);
}

inline Result<Rope> Rope::from_trained(const RopeOptions& options, std::vector<double> trained) {
  detail::RopePlan plan{
      .options = options, .trained = std::move(trained), .needs_length = options.scaling.depends_on_length()};
  POSENC_TRY(detail::check_axes(options.axes, plan.pairs()));
  POSENC_TRY(detail::ScalingAccess::check(options.scaling, plan.spectrum()));
  POSENC_TRY(plan.set_length(1));
  return Rope(std::move(plan));
}

inline Result<Rope> Rope::for_length(std::int64_t length) const {
  POSENC_TRY(detail::check_length("length", length, 0));
  if (!depends_on_length()) return *this;
  detail::RopePlan plan{.options = plan_->options, .trained = plan_->trained};
  POSENC_TRY(plan.set_length(length));
  return Rope(std::move(plan));
}

inline Status Rope::append_angles(const Positions& positions, std::int64_t length, Angles& angles) const noexcept {
  POSENC_TRY(detail::check_length("length", length, 0));
  POSENC_TRY(plan_->check_offsets(positions));
  POSENC_TRY(detail::check_before_change(positions, length, next_change(length)));
  if (same_mapping(length, plan_->length)) return fill(plan_->forward(), positions, angles.tokens(), angles);

  detail::TransientMapping mapping;
  POSENC_TRY(mapping.set(*plan_, length));
  return fill(mapping.forward(), positions, angles.tokens(), angles);
}

inline Status Rope::shift_each(const Positions& deltas, const detail::Operand& keys) const noexcept {
  POSENC_TRY(plan_->check_pinned());
  POSENC_TRY(plan_->check_offsets(deltas));
  POSENC_TRY(detail::check_operands({&keys, 1}, plan_->pairs(), deltas.size(), "deltas"));
  const auto moves = [&deltas](std::int64_t token) {
    bool any = false;
    for (std::int64_t axis = 0; axis < deltas.axes(); ++axis) any = any || deltas.at(token, axis) != 0;
    return any;
  };
  for (std::int64_t first = 0, end = 0; first < deltas.size(); first = end + 1) {
    for (end = first; end < deltas.size() && moves(end);) ++end;
    detail::turn_tokens({&keys, 1}, layout(), plan_->turn(1), deltas, first, end);
  }
  return {};
}

inline Status Rope::shift_all(const Positions& delta, const detail::Operand& keys) const noexcept {
  const std::int64_t tokens = keys.source->tokens;
  POSENC_TRY(plan_->check_pinned());
  POSENC_TRY(delta.check());
  POSENC_TRY(detail::check_operands({&keys, 1}, plan_->pairs(), tokens, "deltas"));
  if (delta.at(0) == 0) return {};
  alignas(64) float row[detail::tile_floats];
  plan_->turn(1).fill_rows(delta, 0, 1, row);
  detail::turn_tile({&keys, 1}, layout(), {row, 0, plan_->pairs(), 0, tokens});
  return {};
}

namespace detail {

struct RopeAccess {
  static const RopePlan& plan(const Rope& rope) noexcept { return *rope.plan_; }
};

}  // namespace detail
}  // namespace posenc
