// Qwen3 8B: settings from its config, QK-norm, and an fp8 paged cache whose K and V share a pool.
#include <cstdint>
#include <posenc/adapters/read.hpp>
#include <posenc/posenc.hpp>
#include <vector>

#include "check.hpp"

namespace v0_2 {

TEST(Engine, Qwen3WithAnFp8Cache) {
  const ModelFolder folder("config.json", R"({"model_type": "qwen3", "hidden_size": 4096, "num_attention_heads": 32,
    "num_key_value_heads": 8, "num_hidden_layers": 36, "head_dim": 128, "max_position_embeddings": 40960,
    "rope_theta": 1000000, "rope_scaling": null})");
  const posenc::ModelPositions model = posenc::read(folder.path, {.strict = true}).value();
  const posenc::Rope rope = model.layers.at(0).rope.for_length(model.configured_length).value();

  // Each page of the pool holds its keys, then its values.
  posenc::Cache keys{.format = posenc::Format::f8_e4m3,
                     .page_size = 16,
                     .heads = 8,
                     .dim = model.layers.at(0).head_dim,
                     .order = posenc::PageOrder::head_slot_channel,
                     .scale = 0.05F};
  const std::int64_t page_bytes = posenc::cache_bytes(keys).value();
  expect(page_bytes == 16384);
  std::vector<std::uint8_t> pool(static_cast<std::size_t>(8 * page_bytes));
  keys.data = pool.data();
  keys.pages = 4;
  keys.page_stride_bytes = 2 * page_bytes;
  posenc::Cache values = keys;
  values.data = pool.data() + page_bytes;

  // A step of two requests, and a token of padding.
  const std::vector<std::int64_t> positions{30000, 7, 0};
  const std::vector<std::int32_t> slots{50, 7, -1};
  Floats qkv = known_heads(144, 128);
  const posenc::Heads<float> all(qkv.data(), {.tokens = 3, .heads = 48, .dim = 128});
  const std::vector<posenc::BFloat16> weights(128, posenc::BFloat16(0.5F));
  const posenc::RmsNorm norm{.weights = weights, .epsilon = 1e-6F};

  posenc::Angles angles;
  expect_ok(rope.angles(positions, angles));
  expect_ok(posenc::rotate(angles, rope.layout(), all.slice_heads(0, 32), {.norm = norm, .factor = 0.25F}));
  expect_ok(posenc::rotate_into(angles, rope.layout(), all.slice_heads(32, 8), keys, slots, {.norm = norm}));
  expect_ok(posenc::store(all.slice_heads(40, 8), values, slots));

  const Floats head = known_heads(1, 128);
  const Floats key = times(normalised(head), 0.5);
  expect_head(qkv.data(), times(rotated(key, 1e6, 30000), 0.25));

  // fp8 keeps four bits, and these values are below 1.25.
  Floats read(1024);
  const posenc::Heads<float> out(read.data(), {.tokens = 1, .heads = 8, .dim = 128});
  const posenc::Range slot{.first = 50, .count = 1};
  expect_ok(posenc::load(keys, slot, out));
  expect_head(&read[896], rotated(key, 1e6, 30000), 0.08);
  expect_ok(posenc::load(values, slot, out));
  expect_head(&read[896], head, 0.05);

  // The first request drops 1,000 tokens from its start.
  expect_ok(rope.shift(-1000, keys, slot));
  expect_ok(posenc::load(keys, slot, out));
  expect_head(read.data(), rotated(key, 1e6, 29000), 0.16);
}

}  // namespace v0_2
