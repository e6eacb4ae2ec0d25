// One layer of Qwen3 with an fp8 paged cache: a call each for Q, K and V. Then a context shift, and a shared prefix.
#include <posenc/posenc.hpp>

#include "check.hpp"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 1000000}).value();
  constexpr std::int64_t tokens = 3;
  std::vector<float> qkv = activations(tokens * 48 * 128);
  const posenc::Heads<float> fused(qkv.data(), {.tokens = tokens, .heads = 32 + 8 + 8, .dim = 128});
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
  const posenc::NormAndScale for_q{.norm = posenc::RmsNorm{.weights = q_weights}, .factor = 1 / std::sqrt(128.F)};
  const posenc::NormAndScale for_k{.norm = posenc::RmsNorm{.weights = k_weights}};

  // Once a step.
  const std::vector<std::int32_t> slots{14, 15, 80};  // page * page_size + offset
  check(rope.angles(posenc::Range{.first = 1000, .count = tokens}, angles));

  // In every layer.
  check(posenc::rotate(angles, rope.layout(), q, for_q));
  check(posenc::rotate_into(angles, rope.layout(), k, keys, slots, for_k));
  check(posenc::store(v, values, slots));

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
  check(rope.apply_into(posenc::Range{450, tokens}, k, exact, for_k));
  return report("keys rounded to fp8 three times, against fresh ones", found, expected, 3.F / 16) + values_differ;
}
