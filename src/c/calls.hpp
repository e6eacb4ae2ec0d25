// The library's calls on arrays whose types are known only at run time. Each is compiled once, and not once a type.
#pragma once

#include "arguments.hpp"
#include "handles.hpp"
#include "posenc/rope/rescale.hpp"
#include "posenc/rope/rotate.hpp"

namespace posenc::c {

using detail::Anything;
using detail::Motion;
using detail::operand;

inline const detail::RopePlan& plan_of(const posenc_rope* rope) noexcept {
  return detail::RopeAccess::plan(rope->rope);
}

inline AnglesView part_of(const posenc_angles* angles, const posenc_range* tokens) noexcept {
  return tokens == nullptr ? AnglesView(angles->angles) : angles->angles.slice_tokens(tokens->first, tokens->count);
}

// `options` is a NormAndScale, or the Norm that a shift undoes.
template <class Options>
Status move_heads(const posenc_rope* rope, Motion motion, const Positions& positions, const detail::Operand& from,
                  const detail::Operand& to, const Options& options) noexcept {
  return detail::run_motion<Anything, Cache>(plan_of(rope), motion, positions, from, to, options);
}

}  // namespace posenc::c
