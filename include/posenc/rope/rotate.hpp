#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/calls.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/detail/one_head.hpp"
#include "posenc/rope/detail/tiles.hpp"

namespace posenc {
namespace detail {

POSENC_ISA_TAG inline Status rotate_operands(const AnglesView& angles, const Layout& layout,
                                             std::span<const Operand> operands) noexcept {
  const std::int64_t pairs = angles.dim() / 2;
  POSENC_TRY(AnglesAccess::check(angles));
  POSENC_TRY(check_layout(layout));
  POSENC_TRY(check_operands(operands, pairs, angles.tokens(), "tokens of angles"));

  constexpr std::int64_t tile = 32;  // Keeps the angles in cache from Q to K, and from head to head.
  const std::int64_t stride = angle_row_size(pairs);
  for (std::int64_t first = 0; first < angles.tokens(); first += tile) {
    const std::int64_t count = lesser(angles.tokens() - first, tile);
    rotate_tile(operands, layout, {AnglesAccess::rows(angles) + first * stride, stride, pairs, first, count});
  }
  return {};
}

// `ends` are the other arguments of a transfer.
template <class... Ends>
POSENC_ISA_TAG Status rotate_between(const AnglesView& angles, const Layout& layout, const Ends&... ends) noexcept {
  POSENC_TRY(AnglesAccess::check(angles));
  POSENC_TRY(check_layout(layout));
  return transfer({layout, angles.dim() / 2, angles.tokens(), "tokens of angles", AnglesAccess::rows(angles)}, ends...);
}

}  // namespace detail

/// Rotates every head of token t in place by row t of the angles; the bits are those of Rope::apply. Q and K may differ
/// in head count, head width and element type. Fails, writing nothing, if a view is bad, has another number of
/// tokens, has heads narrower than angles.dim(), or overlaps the other.
template <Element Q, Element K>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Heads<Q>& q,
                             const Heads<K>& k) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::in_place("q", q), detail::in_place("k", k)});
}

template <Element T>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Heads<T>& heads) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::in_place("view", heads)});
}

/// With QK-norm before the rotation, and factors on the result, all in f32. It also fails on a bad option, and on heads
/// wider than 4,096.
template <Element T>
POSENC_ISA_TAG Status rotate(const AnglesView& angles, const Layout& layout, const Heads<T>& heads,
                             const NormAndScale& options) noexcept {
  return detail::rotate_between(angles, layout, heads, options);
}

/// Rotates and stores in one pass, with one rounding to the destination's type. Channels that do not rotate are
/// copied. The views must match in shape and may not overlap.
template <class In, Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Heads<Out>& destination) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::out_of_place(source, destination, nullptr)});
}

template <class In, Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Heads<Out>& destination, const NormAndScale& options) noexcept {
  return detail::rotate_between(angles, layout, source, destination, options);
}

/// The same into a paged cache: token t goes to token cache_slots[t] of `cache`. A slot past its end is an error.
template <class In, Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Heads<Out>& cache, const Slots& cache_slots) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::out_of_place(source, cache, &cache_slots)});
}

/// The same into a Cache of any format and page order. It writes and fails as posenc::store does.
template <class In>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                                  const Cache& cache, const Slots& cache_slots,
                                  const NormAndScale& options = {}) noexcept {
  return detail::rotate_between(angles, layout, source, cache, cache_slots, options);
}

/// Rotate on read: posenc::load, with token t rotated by row t of the angles before it is rounded.
template <Element Out>
POSENC_ISA_TAG Status rotate_into(const AnglesView& angles, const Layout& layout, const Cache& cache,
                                  const Slots& cache_slots, const Heads<Out>& destination) noexcept {
  return detail::rotate_between(angles, layout, cache, cache_slots, destination);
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
