#pragma once

#include <cmath>
#include <cstdint>

#include "posenc/core/element.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/rounding.hpp"

namespace posenc {

/// How far a correct kernel that computes in `dtype` may be from the exact rotation, for inputs in [-1, 1]. It is the
/// greatest, over the pairs, of the bound to which diagnose holds each:
///
///     sqrt(2) * magnitude * (e + min(2, |position| * u * (8 + 1.5 i + 3 |ln t|) * max(|w|, |t|)))
///
/// w is the pair's frequency, t the same before scaling, and i its index. e is 2^-19, plus 2^-9 in f16 or 2^-6 in bf16.
/// u is 2^-24 for float32 angles, or 2^-53 with `exact_angles`. Pin a Rope that depends on the length first.
inline double rotation_tolerance(const Rope& rope, ElementType dtype, std::int64_t position,
                                 bool exact_angles = false) {
  namespace probing = detail::probing;
  double drift = 0;
  for (const probing::ExpectedPair& pair : probing::expected_pairs(rope)) {
    drift = std::fmax(drift, pair.drift(exact_angles ? probing::float64 : probing::float32, pair.frequency));
  }
  return probing::value_tolerance(rope.frequencies().magnitude, probing::format_of(dtype).value_error(),
                                  std::abs(static_cast<double>(position)) * drift);
}

}  // namespace posenc
