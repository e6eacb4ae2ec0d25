#pragma once

#include <optional>
#include <span>

#include "posenc/layer/norm.hpp"

namespace posenc {

/// The norm and the factors of a call on a single view. They mean what they do in a QkvPart.
struct NormAndScale {
  std::optional<RmsNorm> norm{};
  float factor = 1;                        ///< On every channel, such as 1 / sqrt(dim) for queries. Finite.
  std::span<const float> token_factors{};  ///< A further factor for each token, as from QueryTemperature::factors.
};

}  // namespace posenc
