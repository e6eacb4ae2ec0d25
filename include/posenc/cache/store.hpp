#pragma once

#include "posenc/cache/cache.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/run_plan.hpp"

namespace posenc {
POSENC_BEGIN_ISA

/// Stores token t of `source` in slot cache_slots[t], without rotating it: for values. Each stored value is the f32
/// result, quantised once. No other byte is written, so threads may fill different slots of one page.
///
/// Fails, writing nothing, on a bad view, cache or option, on heads, a dim or a count of slots that differ from the
/// source's, on a slot past the end of the cache, and if the source and the cache overlap.
template <class In>
Status store(const Heads<In>& source, const Cache& cache, const Slots& cache_slots,
             const NormAndScale& options = {}) noexcept {
  return detail::run_one<In, Cache, false>({}, detail::operand("source", source),
                                           detail::operand("the cache", cache, cache_slots), options);
}

/// Reads slot cache_slots[t] into token t of `destination`, with one rounding. A negative slot leaves that token as it
/// was. Fails as store does.
template <Element Out>
Status load(const Cache& cache, const Slots& cache_slots, const Heads<Out>& destination) noexcept {
  return detail::run_one<Cache, Out, false>({}, detail::operand("the cache", cache, cache_slots),
                                            detail::operand("destination", destination));
}

POSENC_END_ISA
}  // namespace posenc
