// The reader of config.json, and every member of what it gives.
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <posenc/adapters/hugging_face.hpp>
#include <posenc/adapters/model_positions.hpp>
#include <random>
#include <string>

#include "check.hpp"

namespace v0_1 {

TEST(Names, ModelPositions) {
  const posenc::ModelPositions model = posenc::hugging_face::read_text(R"({
    "model_type": "deepseek_v3", "hidden_size": 7168, "num_attention_heads": 128, "num_hidden_layers": 61,
    "max_position_embeddings": 163840, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "rope_theta": 10000,
    "rope_scaling": {"type": "yarn", "factor": 40, "original_max_position_embeddings": 4096,
                     "mscale": 1.0, "mscale_all_dim": 1.0}})")
                                           .value();
  expect(model.family == "deepseek_v3" && model.layers.size() == 61 && model.warnings.empty());
  expect(model.trained_length == 4096 && model.configured_length == 163840);
  expect(!model.added.learned && !model.added.sinusoidal && !model.added.alibi && !model.encoder);

  const posenc::LayerPositions& layer = model.layers.at(0);
  expect(layer.head_dim == 192 && layer.rotary_offset() == 128 && layer.query_temperature.options().beta == 0);
  expect(layer.base == 10000 && layer.scaling == "yarn" && layer.factor == 40 && layer.type.empty());
  expect_near(layer.softmax_scale_factor, 1.87385421);
  Floats head = known_heads(1, 192);
  const posenc::Heads<float> q(head.data(), {.tokens = 1, .dim = layer.head_dim});
  expect_ok(layer.rope.for_length(1001).value().apply(posenc::Range{.first = 1000, .count = 1}, q));
  expect_record(head.data(), {{5, 0.703125}, {131, 0.669618}, {160, -0.197308}, {177, 0.722041}});
}

TEST(Names, HuggingFaceReaders) {
  const nlohmann::json config = nlohmann::json::parse(R"({"model_type": "t5", "relative_attention_num_buckets": 16})");
  const posenc::ModelPositions t5 = posenc::hugging_face::read_json(config).value();
  const posenc::AddedPositions& encoder = t5.encoder.value();
  expect(encoder.buckets.value().bidirectional && t5.added.buckets.value().buckets == 16);

  const std::filesystem::path file = testing::TempDir() + std::to_string(std::random_device()()) + ".json";
  const std::string text = R"({"model_type": "our_own", "head_dim": 8})";
  std::ofstream(file) << text;
  const posenc::hugging_face::Options options{.family = "llama", .scaling = R"({"rope_type": "linear", "factor": 4})"};
  expect(!posenc::hugging_face::read_file(file).ok());
  for (const auto& model :
       {posenc::hugging_face::read_file(file, options), posenc::hugging_face::read_text(text, options),
        posenc::hugging_face::read_json(nlohmann::json::parse(text), options)}) {
    expect_near(model.value().layers.at(0).rope.frequencies().values.at(0), 0.25);
  }
  std::filesystem::remove(file);
}

}  // namespace v0_1
