// QK-norm, the rotation and an int8 quantiser in one loop, while each head is in the nearest cache.
#include <algorithm>
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace {

constexpr std::int64_t tokens = 6;
constexpr std::int64_t heads = 4;
constexpr std::int64_t dim = 128;

void rms_norm(std::span<float> head) {
  float squares = 0;
  for (const float value : head) squares += value * value;
  for (float& value : head) value /= std::sqrt(squares / dim + 1e-6F);
}

struct Quantised {
  std::vector<std::int8_t> values;
  std::vector<float> scales;  // One a head.

  void append(std::span<const float> head) {
    float greatest = 1e-30F;
    for (const float value : head) greatest = std::max(greatest, std::abs(value));
    scales.push_back(greatest / 127);
    for (const float value : head) values.push_back(static_cast<std::int8_t>(std::lround(value / scales.back())));
  }
};

}  // namespace

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = dim, .base = 1000000}).value();
  const posenc::Range positions{.first = 30000, .count = tokens};
  std::vector<float> keys = activations(tokens * heads * dim);
  std::vector<float> unfused = keys;
  posenc::Angles angles;
  check(rope.angles(positions, angles));
  Quantised cache;

  for (std::int64_t index = 0; index < tokens * heads; ++index) {
    const std::span<float> head(keys.data() + index * dim, dim);
    rms_norm(head);
    check(posenc::rotate_head(angles, index / heads, rope.layout(), head));
    cache.append(head);
  }

  for (std::int64_t index = 0; index < tokens * heads; ++index) rms_norm({unfused.data() + index * dim, dim});
  check(rope.apply(positions, posenc::Heads<float>(unfused.data(), {tokens, heads, dim})));
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<float>(cache.values[i]) * cache.scales[i / dim];
  return report("the int8 cache against three separate passes", keys, unfused, 0.01F);
}
