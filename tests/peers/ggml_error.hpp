#pragma once

#include <cmath>

namespace posenc::testing {

// How far ggml may be from the exact rotation of values up to 1. It forms each angle in float32, as a running product
// over the pairs, so its error grows with the position.
inline double ggml_error(double position, double magnitude) { return magnitude * (1e-6 + 2e-7 * std::abs(position)); }

}  // namespace posenc::testing
