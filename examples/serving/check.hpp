// What the examples use in place of an engine's error handling and its projections.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <posenc/core/status.hpp>
#include <span>
#include <vector>

inline void check(const posenc::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::exit(1);
}

inline std::vector<float> activations(std::int64_t count) {
  std::vector<float> values(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
  return values;
}

// Prints the greatest difference, and gives the exit status.
inline int report(const char* what, std::span<const float> a, std::span<const float> b, float allowed) {
  float worst = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const float difference = std::abs(a[i] - b[i]);
    if (difference > worst || std::isnan(difference)) worst = difference;
  }
  std::printf("%s: within %.2g\n", what, static_cast<double>(worst));
  return worst <= allowed ? 0 : 1;
}
