#pragma once

#include <optional>
#include <span>

#include "posenc/layer/norm.hpp"

namespace posenc {

/// What a call on one view does beside rotating it. A Qkv has the same members for each of its parts.
struct NormAndScale {
  std::optional<RmsNorm> norm{};
  float factor = 1;                        ///< On every channel, such as 1 / sqrt(dim) for queries. Finite.
  std::span<const float> token_factors{};  ///< A further factor for each token, as from QueryTemperature::factors.
};

}  // namespace posenc
