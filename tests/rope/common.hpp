#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "posenc/posenc.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"
#include "support/tensor.hpp"

namespace posenc::testing {

inline Rope make(const RopeOptions& options) { return Rope::create(options).value(); }

// Takes the frequencies from `rope`, so it judges the rotation alone. The policies have their own tests.
inline Reference reference_for(const Rope& rope, std::int64_t head_dim) {
  const std::vector<double>& values = rope.frequencies().values;
  return {.frequencies = Exact(values.begin(), values.end()),
          .magnitude = rope.frequencies().magnitude,
          .interleaved = rope.layout().pairing == Pairing::interleaved,
          .offset = static_cast<std::size_t>(rope.layout().placement == Placement::back ? head_dim - rope.dim() : 0)};
}

// The largest error of `actual` against `before` turned by the reference.
template <class In, class Out>
double worst_error(const Reference& reference, const Positions& positions, Tensor<In> before,
                   const Tensor<Out>& actual) {
  double worst = 0;
  for (std::int64_t token = 0; token < positions.size(); ++token) {
    for (std::int64_t head = 0; head < before.view().heads(); ++head) {
      const double error =
          max_error(actual.head(token, head), reference.rotate(before.head(token, head), positions.at(token)));
      if (error > worst) worst = error;
    }
  }
  return worst;
}

inline LongRope two_regimes(std::size_t pairs, std::int64_t trained_length) {
  return {.factor = 32,
          .trained_length = trained_length,
          .short_factors = std::vector<double>(pairs, 1.25),
          .long_factors = std::vector<double>(pairs, 20)};
}

}  // namespace posenc::testing
