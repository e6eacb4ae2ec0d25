#pragma once

#include "posenc/cache/cache.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/run_plan.hpp"
#include "posenc/rope/detail/motion.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {
namespace detail {

template <class From, class To>
POSENC_ISA_TAG Status run_rescale(const Rope& from, const Rope& to, const Positions& positions, const Operand& keys,
                                  const Norm& norm) noexcept {
  RuledRotation rotation(RopeAccess::plan(to), Motion::apply, positions.size());
  POSENC_TRY(rotation.rescale(RopeAccess::plan(from), RopeAccess::plan(to), norm));
  POSENC_TRY(RopeAccess::plan(from).check_positions(positions));
  POSENC_TRY(rotation.take(RopeAccess::plan(to), positions));
  return run_one<From, To>(rotation, keys, {}, norm);
}

}  // namespace detail

/// Changes keys that `from` rotated at these positions into the keys that `to` would have made, in one pass and with
/// one rounding. The two must agree in dim, layout and axes, and both must accept the positions. `norm` is as in
/// Rope::shift. Keys that were normalised after the rotation keep their size, whatever the two magnitudes.
///
/// This is not recomputing: past the first layer, the keys still carry what attention saw under `from`.
template <Element T>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const Positions& positions, const Heads<T>& keys,
                              const Norm& norm = {}) noexcept {
  return detail::run_rescale<T, T>(from, to, positions, detail::operand("view", keys), norm);
}

/// The same in a cache, where slot cache_slots[t] holds the key at positions[t]. A negative slot is skipped, and a slot
/// that is named twice is an error.
template <detail::IsCache C = Cache>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const Positions& positions, const C& cache,
                              const Slots& cache_slots, const Norm& norm = {}) noexcept {
  return detail::run_rescale<C, detail::SameFormat>(from, to, positions,
                                                    detail::operand("the cache", cache, cache_slots), norm);
}

}  // namespace posenc
