#pragma once

#include <cstdint>

#include "posenc/core/layout.hpp"
#include "posenc/rope/axes.hpp"
#include "posenc/scaling/scaling.hpp"

namespace posenc {

struct RopeOptions {
  std::int64_t dim = 0;  ///< Rotated channels of a head: even, and at most 4,096. The head may be wider.
  double base = 10000;   ///< Pair i was trained at base^(-2i/dim) radians per token.
  Scaling scaling{};
  Layout layout{};
  Axes axes{};
};

}  // namespace posenc
