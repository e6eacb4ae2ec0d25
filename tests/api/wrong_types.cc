// Each statement is an error. See CMakeLists.txt.
#include <posenc/posenc.hpp>
#include <vector>

struct Misspelt {
  double multiply(const posenc::Spectrum& trained, std::int64_t pair) const;
};

void misuse(const posenc::Rope& rope, const posenc::Heads<float>& q, const posenc::Heads<const float>& source,
            const std::vector<float>& floats, const std::vector<unsigned>& slots, double* doubles) {
  (void)rope.apply(floats, q);
  (void)rope.apply(5, q);
  (void)rope.apply_into(posenc::Range{}, source, q, slots);
  (void)posenc::Heads<float>(doubles, {});
  (void)posenc::Rope::create({.dim = 4, .scaling = Misspelt{}});
  (void)rope.apply(posenc::Range{}, source);
}
