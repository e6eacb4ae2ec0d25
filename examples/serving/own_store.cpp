// A format that posenc::Cache does not have: rotate_head feeds the engine's own store, here int8 with its scales in a
// list. Each head goes through all the steps while it is in the nearest cache.
#include <algorithm>
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace {

constexpr std::int64_t tokens = 6;
constexpr std::int64_t heads = 4;
constexpr std::int64_t dim = 128;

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
  std::vector<float> expected = keys;
  posenc::Angles angles;
  check(rope.angles(positions, angles));
  Quantised cache;

  for (std::int64_t index = 0; index < tokens * heads; ++index) {
    const std::span<float> head(keys.data() + index * dim, dim);
    check(posenc::rotate_head(angles, index / heads, rope.layout(), head));
    cache.append(head);
  }

  check(rope.apply(positions, posenc::Heads<float>(expected.data(), {tokens, heads, dim})));
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<float>(cache.values[i]) * cache.scales[i / dim];
  return report("the engine's own cache, read back, against Rope::apply", keys, expected, 0.03F);
}
