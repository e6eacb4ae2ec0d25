#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/plain_rotation.hpp"
#include "posenc/layer/detail/run_plan.hpp"
#include "posenc/layer/qkv.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/detail/motion.hpp"
#include "posenc/rope/detail/rope_plan.hpp"
#include "posenc/rope/options.hpp"
#include "posenc/scaling/frequencies.hpp"
#include "posenc/scaling/magnitude.hpp"

namespace posenc {
namespace detail {
struct RopeAccess;
}

/// Rotary position embedding. A token at position p has pair i of every head rotated by p * frequency[i] radians and
/// multiplied by the magnitude. A Rope is immutable, cheap to copy and safe to share between threads.
///
/// Calls that return a Status allocate nothing (unless an Angles must grow), and write nothing if they fail. They
/// fail on a bad view or position, a count of positions that is not the count of tokens, heads narrower than dim(),
/// or views that overlap. A model's Rope also refuses heads wider than the model's. Up to dim 512 they take less than
/// 32 KiB of stack. Results need the floating-point rounding mode to be the default, to nearest.
class Rope {
 public:
  static Result<Rope> create(const RopeOptions& options);

  /// From the caller's own frequencies, one per pair, in the order before Axes::frequency_of_pair is applied.
  /// This does not copy a Rope: frequencies() has that order applied already, and holds one length's values only, so
  /// LongRoPE would lose its long factors. Use with_layout for that.
  static Result<Rope> from_frequencies(const Frequencies& frequencies, const Layout& layout = {},
                                       const Axes& axes = {});

  /// NoPE, for a layer without positions: a Rope of dim 0, which makes the same checks and rotates nothing.
  static Rope none() { return Rope({}); }

  // Moving copies, so that no Rope is ever empty.
  Rope(const Rope&) = default;
  Rope& operator=(const Rope&) = default;

  [[nodiscard]] std::int64_t dim() const noexcept { return 2 * plan_->pairs(); }
  [[nodiscard]] Layout layout() const noexcept { return plan_->layout; }
  [[nodiscard]] const Axes& axes() const& noexcept { return plan_->axes; }

  /// At the pinned length; if none has been given, at the shortest.
  [[nodiscard]] const Frequencies& frequencies() const& noexcept { return plan_->frequencies; }

  /// Before scaling, and before Axes::frequency_of_pair reorders them.
  [[nodiscard]] std::span<const double> trained_frequencies() const& noexcept { return plan_->trained; }

  // A temporary gives copies, so that for_length(n).value().frequencies() does not dangle.
  [[nodiscard]] Axes axes() const&& { return plan_->axes; }
  [[nodiscard]] Frequencies frequencies() const&& { return plan_->frequencies; }
  [[nodiscard]] std::vector<double> trained_frequencies() const&& { return plan_->trained; }

  /// This Rope with another layout, for an engine that permutes its Q and K weights. The scaling, the axes and the
  /// pinned length stay. It allocates, and fails only on a value that is not of its enum.
  [[nodiscard]] Result<Rope> with_layout(const Layout& new_layout) const;

  // Scaling that depends on the length.

  [[nodiscard]] bool depends_on_length() const noexcept { return plan_->scaling.depends_on_length(); }

  /// This Rope, pinned to a sequence of `length` tokens (its last position + 1). One that depends on the length must
  /// be pinned before use, and then refuses positions that would need other frequencies. Any other Rope is just
  /// copied, so generic code always calls this. It allocates, and can re-pin.
  [[nodiscard]] Result<Rope> for_length(std::int64_t length) const;

  /// The least length above `length` that has other frequencies or another magnitude; nothing if there is none.
  POSENC_ISA_TAG [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const noexcept {
    return plan_->scaling.next_change(length);
  }

  /// Whether keys that were rotated at one length are still right at the other.
  POSENC_ISA_TAG [[nodiscard]] bool same_mapping(std::int64_t length, std::int64_t other_length) const noexcept {
    const std::optional<std::int64_t> change = next_change(length < other_length ? length : other_length);
    return !change || (length < *change && other_length < *change);
  }

  // Rotation.

  /// A layer's whole step: normalises, rotates, scales and stores Q, K and V. See Qkv.
  template <Element T>
  POSENC_ISA_TAG Status apply(const Positions& positions, const Qkv<T>& qkv) const noexcept {
    return detail::with_motion(*plan_, Motion::apply, positions,
                               [&](const detail::Rotation& by) { return detail::run_qkv(by, qkv); });
  }

  /// Rotates in place. Q and K may differ in head count, head width and element type.
  template <Element Q, Element K>
  POSENC_ISA_TAG Status apply(const Positions& positions, const Heads<Q>& q, const Heads<K>& k) const noexcept {
    return only_rotate(Motion::apply, positions, std::array{detail::in_place("q", q), detail::in_place("k", k)});
  }
  template <Element T>
  POSENC_ISA_TAG Status apply(const Positions& positions, const Heads<T>& heads) const noexcept {
    return only_rotate(Motion::apply, positions, std::array{detail::in_place("view", heads)});
  }

  /// With QK-norm, and factors on the result.
  template <Element T>
  POSENC_ISA_TAG Status apply(const Positions& positions, const Heads<T>& heads,
                              const NormAndScale& options) const noexcept {
    return detail::run_motion<T, T>(*plan_, Motion::apply, positions, detail::operand("view", heads), {}, options);
  }

  /// Rotates and stores in one pass; see rotate_into for each form. These apply the magnitude, so they are for keys
  /// that are not yet rotated; shift_into moves those that are.
  template <class In, Element Out>
  POSENC_ISA_TAG Status apply_into(const Positions& positions, const Heads<In>& source, const Heads<Out>& destination,
                                   const NormAndScale& options = {}) const noexcept {
    return detail::run_motion<In, Out>(*plan_, Motion::apply, positions, detail::operand("source", source),
                                       detail::operand("destination", destination), options);
  }
  template <class In, Element Out>
  POSENC_ISA_TAG Status apply_into(const Positions& positions, const Heads<In>& source, const Heads<Out>& cache,
                                   const Slots& cache_slots) const noexcept {
    return detail::run_motion<In, Out>(*plan_, Motion::apply, positions, detail::operand("source", source),
                                       detail::operand("destination", cache, cache_slots));
  }
  template <class In>
  POSENC_ISA_TAG Status apply_into(const Positions& positions, const Heads<In>& source, const Cache& cache,
                                   const Slots& cache_slots, const NormAndScale& options = {}) const noexcept {
    return detail::run_motion<In, Cache>(*plan_, Motion::apply, positions, detail::operand("source", source),
                                         detail::operand("the cache", cache, cache_slots), options);
  }
  template <Element Out>
  POSENC_ISA_TAG Status apply_into(const Positions& positions, const Cache& cache, const Slots& cache_slots,
                                   const Heads<Out>& destination) const noexcept {
    return detail::run_motion<Cache, Out>(*plan_, Motion::apply, positions,
                                          detail::operand("the cache", cache, cache_slots),
                                          detail::operand("destination", destination));
  }

  /// Replaces the contents of `angles` with those of these positions, for posenc::rotate.
  POSENC_ISA_TAG Status angles(const Positions& positions, Angles& angles) const noexcept {
    POSENC_TRY(plan_->check_positions(positions));
    return fill(plan_->forward(), positions, 0, angles);
  }

  /// Adds one sequence of a ragged batch to `angles`, with the bits that for_length(length) would give it. This Rope
  /// need not be pinned. Call Angles::clear before the first sequence.
  POSENC_ISA_TAG Status append_angles(const Positions& positions, std::int64_t length, Angles& angles) const noexcept;

  // Keys that are already rotated. `norm` is the layer's norm on K. If that comes after the rotation and has weights,
  // as in Hunyuan, they are divided out before the keys move and multiplied in again; any other norm is ignored. The
  // Rope of such a model refuses a shift without it.

  /// Moves token t from its position p to p + deltas[t], or every token by one delta. The magnitude is not applied
  /// again, and a token whose delta is zero is not written.
  template <Element T>
  POSENC_ISA_TAG Status shift(const detail::Deltas& deltas, const Heads<T>& keys,
                              const Norm& norm = {}) const noexcept {
    return detail::run_motion<T, T>(*plan_, deltas.motion(), deltas.positions(), detail::operand("view", keys), {},
                                    norm);
  }

  /// The same in a cache, for slot cache_slots[t]. It is quantised again, which adds a rounding error. A negative slot
  /// is skipped, and a slot that is named twice is an error.
  template <detail::IsCache C = Cache>
  POSENC_ISA_TAG Status shift(const detail::Deltas& deltas, const C& cache, const Slots& cache_slots,
                              const Norm& norm = {}) const noexcept {
    return detail::run_motion<C, detail::SameFormat>(*plan_, deltas.motion(), deltas.positions(),
                                                     detail::operand("the cache", cache, cache_slots), {}, norm);
  }

  /// Shifts into another place, and leaves the source as it was. A token whose delta is zero is copied.
  template <class In, Element Out>
  POSENC_ISA_TAG Status shift_into(const detail::Deltas& deltas, const Heads<In>& source, const Heads<Out>& destination,
                                   const Norm& norm = {}) const noexcept {
    return detail::run_motion<In, Out>(*plan_, deltas.motion(), deltas.positions(), detail::operand("source", source),
                                       detail::operand("destination", destination), norm);
  }

  /// The same from slots to slots, of one cache or of two, which may differ in all but heads and dim. A negative slot
  /// on either side skips the token. A destination slot may not be named twice, or be a source slot too.
  template <detail::IsCache C = Cache>
  POSENC_ISA_TAG Status shift_into(const detail::Deltas& deltas, const C& source, const Slots& source_slots,
                                   const Cache& destination, const Slots& destination_slots,
                                   const Norm& norm = {}) const noexcept {
    return detail::run_motion<C, C>(*plan_, deltas.motion(), deltas.positions(),
                                    detail::operand("source", source, source_slots),
                                    detail::operand("destination", destination, destination_slots), norm);
  }

  /// The inverse of apply: rotates back, and divides by the magnitude.
  template <Element T>
  POSENC_ISA_TAG Status invert(const Positions& positions, const Heads<T>& heads) const noexcept {
    return only_rotate(Motion::invert, positions, std::array{detail::in_place("view", heads)});
  }

  /// The transpose of apply, for gradients: rotates back, and multiplies by the magnitude.
  template <Element Q, Element K>
  POSENC_ISA_TAG Status transpose(const Positions& positions, const Heads<Q>& q, const Heads<K>& k) const noexcept {
    return only_rotate(Motion::transpose, positions, std::array{detail::in_place("q", q), detail::in_place("k", k)});
  }
  template <Element T>
  POSENC_ISA_TAG Status transpose(const Positions& positions, const Heads<T>& heads) const noexcept {
    return only_rotate(Motion::transpose, positions, std::array{detail::in_place("view", heads)});
  }

 private:
  friend struct detail::RopeAccess;
  using Motion = detail::Motion;

  explicit Rope(detail::RopePlan plan) : plan_(new detail::RopePlan(std::move(plan))) {}

  static Result<Rope> from_trained(const RopeOptions& options, std::vector<double> trained);

  POSENC_ISA_TAG Status only_rotate(Motion motion, const Positions& positions,
                                    std::span<const detail::InPlace> arrays) const noexcept {
    return detail::with_motion(*plan_, motion, positions,
                               [&](const detail::Rotation& by) { return detail::rotate_in_place<false>(by, arrays); });
  }

  POSENC_ISA_TAG static Status fill(const detail::AngleRule& rule, const Positions& positions, std::int64_t kept,
                                    Angles& angles) noexcept {
    return detail::AnglesAccess::fill(angles, kept, positions.size(), rule.rates.pairs, [&](float* rows) {
      detail::fill_angle_rows(rule, positions, 0, positions.size(), rows);
    });
  }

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
  POSENC_TRY(detail::check_layout(options.layout));
  POSENC_TRY(detail::check_axes(options.axes, options.dim / 2));
  const std::vector<std::int64_t>& axes = options.axes.axis_of_pair;
  detail::RopePlan plan;
  plan.scaling = options.scaling;
  plan.trained = std::move(trained);
  plan.base = options.base;
  plan.frequency_of_pair = options.axes.frequency_of_pair;
  plan.layout = options.layout;
  plan.axes = options.axes;
  plan.axis_of_pair.resize(axes.size());
  for (std::size_t pair = 0; pair < axes.size(); ++pair)
    plan.axis_of_pair[pair] = static_cast<std::uint32_t>(axes[pair]);
  POSENC_TRY(plan.start());
  return Rope(std::move(plan));
}

inline Result<Rope> Rope::with_layout(const Layout& new_layout) const {
  POSENC_TRY(detail::check_layout(new_layout));
  detail::RopePlan plan = *plan_;
  plan.layout = new_layout;
  return Rope(std::move(plan));
}

inline Result<Rope> Rope::for_length(std::int64_t length) const {
  POSENC_TRY(detail::check_length("length", length, 0));
  if (!depends_on_length()) return *this;
  detail::RopePlan plan = *plan_;
  POSENC_TRY(plan.pin(length));
  return Rope(std::move(plan));
}

inline Status Rope::append_angles(const Positions& positions, std::int64_t length, Angles& angles) const noexcept {
  POSENC_TRY(detail::check_length("length", length, 0));
  POSENC_TRY(plan_->check_offsets(positions));
  POSENC_TRY(detail::check_before_change(positions, length, next_change(length)));
  const auto append = [&](const detail::AngleRule& rule) { return fill(rule, positions, angles.tokens(), angles); };
  if (same_mapping(length, plan_->length)) return append(plan_->forward());
  constexpr std::int64_t narrow = 256;  // Pairs.
  return plan_->pairs() <= narrow ? detail::with_rule_at<narrow>(*plan_, length, append)
                                  : detail::with_rule_at<max_rotary_dim / 2>(*plan_, length, append);
}

namespace detail {

struct RopeAccess {
  static const RopePlan& plan(const Rope& rope) noexcept { return *rope.plan_; }

  static Rope for_model(const Rope& rope, const ModelHeads& heads) {
    RopePlan plan = *rope.plan_;
    plan.model = heads;
    return Rope(std::move(plan));
  }
};

}  // namespace detail
}  // namespace posenc
