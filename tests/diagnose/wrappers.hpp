// Pieces from which a test makes a kernel with a fault that Kernel has no setting for.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "kernels.hpp"
#include "reports.hpp"

namespace posenc::testing {

using AnyKernel = std::function<void(PositionSpan, const Heads<float>&)>;

inline const Settings plain{.dim = 32};
inline const Settings yarn{.base = 1e6, .method = Method::yarn, .trained_length = 32768};

inline AnyKernel with_positions(const Kernel& kernel, std::int64_t (*taken)(PositionSpan, std::size_t)) {
  return [=](PositionSpan given, const Heads<float>& x) {
    std::vector<std::int64_t> positions(given.size());
    for (std::size_t token = 0; token < given.size(); ++token) positions[token] = taken(given, token);
    kernel(positions, x);
  };
}

// Runs `body(head, position)` on each head.
inline AnyKernel for_each_head(void (*body)(float*, double)) {
  return [=](PositionSpan positions, const Heads<float>& x) {
    for (std::int64_t row = 0; row < x.tokens() * x.heads(); ++row) {
      body(x.data() + row * x.dim(), static_cast<double>(positions[static_cast<std::size_t>(row / x.heads())]));
    }
  };
}

inline float plain_cos(double position, int pair) {
  return static_cast<float>(std::cos(position * std::pow(1e4, -pair / 16.0)));
}
inline float plain_sin(double position, int pair) {
  return static_cast<float>(std::sin(position * std::pow(1e4, -pair / 16.0)));
}

}  // namespace posenc::testing
