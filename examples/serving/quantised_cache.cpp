// One layer of Qwen3 with an fp8 paged cache: one call for Q, K and V. Then a context shift, and a shared prefix.
#include <posenc/posenc.hpp>

#include "check.hpp"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 1000000}).value();
  constexpr std::int64_t tokens = 3;
  std::vector<float> projection = activations(tokens * 48 * 128);
  const posenc::Heads<float> fused(projection.data(), {.tokens = tokens, .heads = 32 + 8 + 8, .dim = 128});
  const posenc::Heads<float> q = fused.slice_heads(0, 32);
  const posenc::Heads<float> k = fused.slice_heads(32, 8);
  const posenc::Heads<float> v = fused.slice_heads(40, 8);
  const std::vector<posenc::BFloat16> q_weights(128, posenc::BFloat16(1.5F));
  const std::vector<posenc::BFloat16> k_weights(128, posenc::BFloat16(0.5F));
  posenc::Angles angles;

  // At start-up.
  posenc::Cache keys{.format = posenc::Format::f8_e4m3,
                     .pages = 64,
                     .page_size = 16,
                     .heads = 8,
                     .dim = 128,
                     .order = posenc::PageOrder::head_slot_channel,
                     .scale = 0.05F};
  posenc::Cache values = keys;
  std::vector<std::byte> key_pool(static_cast<std::size_t>(posenc::cache_bytes(keys).value()));
  std::vector<std::byte> value_pool(key_pool.size());
  keys.data = key_pool.data();
  values.data = value_pool.data();

  // Once a step.
  const std::vector<std::int32_t> slots{14, 15, 80};  // page * page_size + offset
  check(rope.angles(posenc::Range{.first = 1000, .count = tokens}, angles));

  // In every layer.
  const posenc::RmsNorm q_norm{.weights = q_weights};
  const posenc::RmsNorm k_norm{.weights = k_weights};
  const posenc::Qkv<float> qkv{.q = {.heads = q, .norm = q_norm, .factor = 1 / std::sqrt(128.F)},
                               .k = {.heads = k, .norm = k_norm, .cache = keys, .cache_only = true},
                               .v = {.heads = v, .cache = values},
                               .cache_slots = slots};
  check(posenc::rotate(angles, rope.layout(), qkv));

  // The keys move from positions 1000... to 400..., in their slots.
  check(rope.shift(-600, keys, slots));

  // Another sequence gets them 50 positions later, and the first keeps its own.
  const posenc::Range copies{.first = 96, .count = tokens};
  check(rope.shift_into(50, keys, slots, keys, copies));
  check(rope.shift_into(0, values, slots, values, copies));

  std::vector<float> found(tokens * 8 * 128);
  std::vector<float> expected(found.size());
  const posenc::Heads<float> loaded(found.data(), {tokens, 8, 128});
  const posenc::Heads<float> exact(expected.data(), {tokens, 8, 128});
  check(posenc::load(values, copies, loaded));
  check(rope.shift_into(0, v, exact));
  const int values_differ = report("the copied values", found, expected, 1.F / 16);
  check(posenc::load(keys, copies, loaded));
  check(rope.apply_into(posenc::Range{450, tokens}, k, exact, {.norm = k_norm}));
  return report("keys rounded to fp8 three times, against fresh ones", found, expected, 3.F / 16) + values_differ;
}
