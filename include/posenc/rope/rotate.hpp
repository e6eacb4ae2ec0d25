#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/plain_rotation.hpp"
#include "posenc/layer/detail/run_plan.hpp"
#include "posenc/layer/qkv.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/detail/one_head.hpp"

namespace posenc {
namespace detail {

POSENC_BEGIN_ISA

// Returns use(rotation), if the angles and the layout are good.
template <class Use>
POSENC_INLINE Status with_angles(const AnglesView& angles, const Layout& layout, const Use& use) noexcept {
  POSENC_TRY(AnglesAccess::check(angles));
  POSENC_TRY(check_layout(layout));
  return use(Rotation{layout, angles.dim() / 2, angles.tokens(), "tokens of angles", AnglesAccess::rows(angles)});
}

inline Status only_rotate(const AnglesView& angles, const Layout& layout, std::span<const InPlace> arrays) noexcept {
  return with_angles(angles, layout, [&](const Rotation& by) { return rotate_in_place<true>(by, arrays); });
}

template <class From, class To>
Status run_by_angles(const AnglesView& angles, const Layout& layout, const Operand& from, const Operand& to,
                     const NormAndScale& options = {}) noexcept {
  return with_angles(angles, layout, [&](const Rotation& by) { return run_one<From, To>(by, from, to, options); });
}

POSENC_END_ISA
}  // namespace detail

/// A layer's whole step, as Rope::apply does it, with angles that all layers share.
template <Element T>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Qkv<T>& qkv) noexcept {
  return detail::with_angles(angles, layout, [&](const detail::Rotation& by) { return detail::run_qkv(by, qkv); });
}

/// Rotates every head of token t in place by row t of the angles; the bits are those of Rope::apply. Q and K may differ
/// in head count, head width and element type. Fails, writing nothing, if a view is bad, has another number of
/// tokens, has heads narrower than angles.dim(), or overlaps the other.
template <Element Q, Element K>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Heads<Q>& q,
                             const Heads<K>& k) noexcept {
  return detail::only_rotate(angles, layout, std::array{detail::in_place("q", q), detail::in_place("k", k)});
}

template <Element T>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Heads<T>& heads) noexcept {
  return detail::only_rotate(angles, layout, std::array{detail::in_place("view", heads)});
}

/// With QK-norm, and factors on the result, all in f32. It also fails on a bad option, and on heads
/// wider than 4,096.
template <Element T>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Heads<T>& heads,
                             const NormAndScale& options) noexcept {
  return detail::run_by_angles<T, T>(angles, layout, detail::operand("view", heads), {}, options);
}

/// Rotates and stores in one pass, with one rounding to the destination's type. Channels that do not rotate are
/// copied. The views must match in shape and may not overlap.
template <class In, Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Heads<Out>& destination, const NormAndScale& options = {}) noexcept {
  return detail::run_by_angles<In, Out>(angles, layout, detail::operand("source", source),
                                        detail::operand("destination", destination), options);
}

/// The same into a paged cache: token t goes to token cache_slots[t] of `cache`. A slot past its end is an error.
template <class In, Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Heads<Out>& cache, const Slots& cache_slots) noexcept {
  return detail::run_by_angles<In, Out>(angles, layout, detail::operand("source", source),
                                        detail::operand("destination", cache, cache_slots));
}

/// The same into a Cache of any format and page order. It writes and fails as posenc::store does.
template <class In>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Cache& cache, const Slots& cache_slots,
                                  const NormAndScale& options = {}) noexcept {
  return detail::run_by_angles<In, Cache>(angles, layout, detail::operand("source", source),
                                          detail::operand("the cache", cache, cache_slots), options);
}

/// Rotate on read: posenc::load, with token t rotated by row t of the angles before it is rounded.
template <Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Cache& cache,
                                  const Slots& cache_slots, const Heads<Out>& destination) noexcept {
  return detail::run_by_angles<Cache, Out>(angles, layout, detail::operand("the cache", cache, cache_slots),
                                           detail::operand("destination", destination));
}

/// Rotates one head by one token's angles, for an engine's own fused loop. It is the kernel of rotate(), inlined with
/// the calling file's instruction set, so its results can differ in the last place from those of a dispatched rotate().
/// Only in a file that links posenc::dispatch and is built without AVX2 does it call the dispatched kernel.
template <Element T, std::size_t extent>
POSENC_ISA_TAG Status rotate_head(const AnglesView& angles, std::int64_t token, const Layout& layout,
                                  std::span<T, extent> head) noexcept {
  POSENC_TRY(detail::AnglesAccess::check(angles));
  POSENC_TRY(detail::check_layout(layout));
  if (token < 0 || token >= angles.tokens()) {
    return Status::error("token {} is outside angles of {} tokens", token, angles.tokens());
  }
  if (std::ssize(head) < angles.dim()) {
    return Status::error("the head has dim {}, narrower than the rotated width {}", head.size(), angles.dim());
  }
  const std::int64_t pairs = angles.dim() / 2;
  T* const first = head.data() + detail::first_rotated_channel(layout, std::ssize(head), pairs);
  detail::rotate_one_head<T>(reinterpret_cast<std::byte*>(first), pairs, layout.pairing, angles.cos(token).data(),
                             angles.sin(token).data());
  return {};
}

}  // namespace posenc
