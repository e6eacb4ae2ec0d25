#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"
#include "posenc/scaling/dynamic_yarn.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/llama3.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/proportional.hpp"
#include "posenc/scaling/yarn.hpp"
#include "posenc/testing/diagnose.hpp"

namespace posenc::testing {

inline Scaling scaling_for(const Settings& settings) {
  const double factor = settings.factor;
  const std::int64_t trained = settings.trained_length;
  LongRope long_rope{factor, trained};
  switch (settings.method) {
    case Method::linear:
      return Linear{factor};
    case Method::ntk:
      return Ntk{factor};
    case Method::dynamic_ntk:
      return DynamicNtk{factor, trained};
    case Method::yarn:
      return Yarn{.factor = factor, .trained_length = trained, .truncate = settings.truncate};
    case Method::dynamic_yarn:
      return DynamicYarn{.trained_length = trained, .truncate = settings.truncate};
    case Method::llama3:
      return Llama3{factor, trained};
    case Method::long_rope:
      for (int pair = 0; pair < settings.dim / 2; ++pair) {
        long_rope.short_factors.push_back(settings.long_rope_divisor(pair, false));
        long_rope.long_factors.push_back(settings.long_rope_divisor(pair, true));
      }
      return long_rope;
    case Method::proportional:
      return Proportional{0.5};
    case Method::none:
      break;
  }
  return {};
}

inline Rope rope_for(const Settings& settings) {
  const auto& axes = settings.axis_of_pair;
  return Rope::create({.dim = settings.dim,
                       .base = settings.base,
                       .scaling = scaling_for(settings),
                       .layout = {settings.interleaved ? Pairing::interleaved : Pairing::half,
                                  settings.start > 0 ? Placement::back : Placement::front},
                       .axes = {axes.empty() ? 1 : *std::max_element(axes.begin(), axes.end()) + 1, axes}})
      .value();
}

// With few heads, which keeps the tests quick.
template <class AnyKernel>
Diagnosis diagnose_as(const Settings& right, const AnyKernel& kernel, std::int64_t length = 16384,
                      ElementType dtype = ElementType::f32, bool exact_angles = false) {
  return diagnose(kernel, rope_for(right), {right.head_dim, length, dtype, exact_angles, 3});
}

}  // namespace posenc::testing
