// One step of a ragged batch under dynamic NTK, with its keys stored into a paged float16 cache.
#include <array>
#include <posenc/posenc.hpp>

#include "check.hpp"

struct Sequence {
  std::int64_t cached;
  std::int64_t fresh;
};

int main() {
  const posenc::Rope rope =
      posenc::Rope::create({.dim = 64, .scaling = posenc::DynamicNtk{.factor = 2, .trained_length = 2048}}).value();
  const std::array<Sequence, 3> batch{
      {{.cached = 0, .fresh = 3}, {.cached = 5000, .fresh = 1}, {.cached = 70, .fresh = 1}}};
  const std::vector<std::int32_t> slots{16, 17, 18, 40, -1};  // The last token is not to be stored.

  std::vector<float> queries = activations(2560);
  std::vector<float> keys = activations(640);
  std::vector<posenc::Float16> pages(8192);
  const posenc::Heads<float> q(queries.data(), {.tokens = 5, .heads = 8, .dim = 64});
  const posenc::Heads<float> k(keys.data(), {.tokens = 5, .heads = 2, .dim = 64});
  const posenc::Cache cache{
      .data = pages.data(), .format = posenc::Format::f16, .page_size = 64, .heads = 2, .dim = 64};

  posenc::Angles angles;
  check(angles.reserve(512, rope.dim()));  // At start-up, so that no step allocates.

  // Once a step.
  angles.clear();
  for (const Sequence& sequence : batch) {
    const posenc::Range positions{.first = sequence.cached, .count = sequence.fresh};
    check(rope.append_angles(positions, sequence.cached + sequence.fresh, angles));
  }

  // In every layer.
  const posenc::Qkv<float> qkv{
      .q = {.heads = q}, .k = {.heads = k, .cache = cache, .cache_only = true}, .cache_slots = slots};
  check(posenc::rotate(angles, rope.layout(), qkv));

  std::vector<float> alone(&keys[384], &keys[512]);
  check(rope.for_length(5001).value().apply(posenc::Range{5000, 1}, posenc::Heads<float>(alone.data(), {1, 2, 64})));
  const std::vector<float> stored(&pages[5120], &pages[5248]);
  return report("slot 40 against its sequence rotated alone", alone, stored, 0x1p-11F);
}
