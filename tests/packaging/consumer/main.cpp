#include <cmath>
#include <cstdio>
#include <posenc/posenc.hpp>

static_assert(POSENC_VERSION >= 100);

float turned_by_one_radian(const posenc::Rope& rope);  // In a second file, to show that two link.

int main() {
  std::puts(posenc::instruction_set());
  return std::abs(turned_by_one_radian(posenc::Rope::create({.dim = 2}).value()) - std::cos(1.0F)) < 1e-6F ? 0 : 1;
}
