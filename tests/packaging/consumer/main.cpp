#include <cmath>
#include <cstdio>
#include <posenc/posenc.hpp>

static_assert(POSENC_VERSION >= 100);
#ifdef EXPECTED_XSIMD
static_assert(XSIMD_VERSION_MAJOR == EXPECTED_XSIMD);
#endif

float rotated_by_one_radian(const posenc::Rope& rope);  // In a second file, to show that two link.

int main() {
  std::puts(posenc::instruction_set());
  return std::abs(rotated_by_one_radian(posenc::Rope::create({.dim = 2}).value()) - std::cos(1.0F)) < 1e-6F ? 0 : 1;
}
