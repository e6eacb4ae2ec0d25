#include <cstdio>
#include <posenc/adapters/read.hpp>
#include <posenc/posenc.hpp>
#include <vector>

int main() {
  const posenc::LayerPositions layer = posenc::read("examples/models/qwen3-8b").value().layers[0];
  const posenc::Attention& attention = layer.attention.value();

  // The engine's memory: 16 tokens of 32 + 8 + 8 heads, the norms' weights, and 64 pages of K and of V.
  std::vector<float> projected(98304, 1), q_weights(128, 1), k_weights(128, 1);
  std::vector<posenc::Float16> key_pool(1 << 20), value_pool(1 << 20);
  const posenc::Heads<float> all(projected.data(), {.tokens = 16, .heads = 48, .dim = 128});
  const auto paged = [](void* pool) {
    return posenc::Cache{
        .data = pool, .format = posenc::Format::f16, .pages = 64, .page_size = 16, .heads = 8, .dim = 128};
  };

  const posenc::Qkv<float> qkv{.q = {.heads = all.slice_heads(0, 32), .norm = attention.q_norm.with_weights(q_weights)},
                               .k = {.heads = all.slice_heads(32, 8),
                                     .norm = attention.k_norm.with_weights(k_weights),
                                     .cache = paged(key_pool.data())},
                               .v = {.heads = all.slice_heads(40, 8), .cache = paged(value_pool.data())},
                               .cache_slots = posenc::Range{.first = 32, .count = 16}};
  const posenc::Status status = layer.rope.apply(posenc::Range{.first = 30000, .count = 16}, qkv);
  std::puts(status.ok() ? "normalised, rotated and stored" : status.message().c_str());
  return status.ok() ? 0 : 1;
}
