#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/rotation.hpp"
#include "posenc/rope/angles.hpp"

namespace posenc {
namespace detail {

inline Status rotate_operands(const AnglesView& angles, const Layout& layout,
                              std::span<const Operand> operands) noexcept {
  const std::int64_t pairs = angles.dim() / 2;
  POSENC_TRY(AnglesAccess::check(angles));
  POSENC_TRY(check_operands(operands, pairs, angles.tokens(), "tokens of angles"));

  constexpr std::int64_t tile = 32;  // Keeps the angles in cache from Q to K, and from head to head.
  const std::int64_t stride = angle_row_size(pairs);
  for (std::int64_t first = 0; first < angles.tokens(); first += tile) {
    const std::int64_t count = angles.tokens() - first < tile ? angles.tokens() - first : tile;
    turn_tile(operands, layout, {AnglesAccess::rows(angles) + first * stride, stride, pairs, first, count});
  }
  return {};
}

}  // namespace detail

/// Turns every head of token t in place by row t of the angles; the bits are those of Rope::apply. Q and K may differ
/// in head count, head width and element type. Fails, writing nothing, if a view is bad, has another number of
/// tokens, has heads narrower than angles.dim(), or overlaps the other.
template <Element Q, Element K>
Status rotate(const AnglesView& angles, const Layout& layout, const Heads<Q>& q, const Heads<K>& k) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::in_place("q", q), detail::in_place("k", k)});
}

template <Element T>
Status rotate(const AnglesView& angles, const Layout& layout, const Heads<T>& heads) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::in_place("view", heads)});
}

/// Rotates and stores in one pass, with one rounding to the destination's type. Channels that do not rotate are
/// copied. The views must match in shape and may not overlap.
template <class In, Element Out>
Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source,
                   const Heads<Out>& destination) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::out_of_place(source, destination, nullptr)});
}

/// The same into a paged cache: token t goes to token slots[t] of `cache`. A slot past its end is an error.
template <class In, Element Out>
Status rotate_into(const AnglesView& angles, const Layout& layout, const Heads<In>& source, const Heads<Out>& cache,
                   const Slots& slots) noexcept {
  return detail::rotate_operands(angles, layout, std::array{detail::out_of_place(source, cache, &slots)});
}

/// Turns one head by one token's angles, for an engine's own fused loop. It is the kernel of rotate(), open to
/// inlining, so it always uses the including file's instruction set.
template <Element T, std::size_t extent>
Status rotate_head(const AnglesView& angles, std::int64_t token, const Layout& layout,
                   std::span<T, extent> head) noexcept {
  POSENC_TRY(detail::AnglesAccess::check(angles));
  if (token < 0 || token >= angles.tokens()) {
    return Status::error("token {} is outside angles of {} tokens", token, angles.tokens());
  }
  if (std::ssize(head) < angles.dim()) {
    return Status::error("the head has dim {}, narrower than the rotated width {}", head.size(), angles.dim());
  }
  const std::int64_t pairs = angles.dim() / 2;
  auto* first =
      reinterpret_cast<std::byte*>(head.data() + detail::first_rotated_channel(layout, std::ssize(head), pairs));
  using Kernel = detail::Kernel<detail::RotateKernel<T, T>>;
  const float* cos = angles.cos(token).data();
  const float* sin = angles.sin(token).data();
  if (layout.pairing == Pairing::half) {
    Kernel::template turn_head<Pairing::half>(first, first, pairs, cos, sin);
  } else {
    Kernel::template turn_head<Pairing::interleaved>(first, first, pairs, cos, sin);
  }
  return {};
}

}  // namespace posenc
