// Diagnoses a kernel that was copied from an engine for GPT-J, and is now meant to run Llama 3.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <posenc/testing/diagnose.hpp>
#include <span>

namespace {

void my_rope(float* x, const std::int64_t* positions, std::int64_t tokens, std::int64_t heads) {
  for (std::int64_t row = 0; row < tokens * heads; ++row) {
    const std::int64_t position = positions[row / heads];
    for (int channel = 0; channel < 128; channel += 2, x += 2) {
      const float angle = static_cast<float>(position) * std::pow(10000.0F, static_cast<float>(-channel) / 128);
      const float first = x[0];
      x[0] = first * std::cos(angle) - x[1] * std::sin(angle);
      x[1] = first * std::sin(angle) + x[1] * std::cos(angle);
    }
  }
}

}  // namespace

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 500000}).value();
  const auto kernel = [](std::span<const std::int64_t> positions, posenc::Heads<float> x) {
    my_rope(x.data(), positions.data(), x.tokens(), x.heads());
  };
  std::cout << posenc::diagnose(kernel, rope, {.head_dim = 128, .length = 8192}) << '\n';
}
