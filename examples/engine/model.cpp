#include "model.hpp"

#include <cmath>
#include <fstream>
#include <stdexcept>
#include <string>

#include <nlohmann/json.hpp>
#include <posenc/adapters/hugging_face.hpp>

#include "checkpoint.hpp"
#include "errors.hpp"

namespace engine {
namespace {

using Json = nlohmann::json;

/// The keys of config.json that are not about positions. Those that are, posenc reads.
class Config {
 public:
  explicit Config(const std::filesystem::path& file) : file_(file.string()) {
    try {
      json_ = Json::parse(std::ifstream(file), nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    } catch (const Json::exception& error) {
      fail(error.what());
    }
  }

  [[noreturn]] void fail(const std::string& cause) const { throw std::runtime_error(file_ + ": " + cause); }

  template <class T>
  [[nodiscard]] T get(const std::string& key, const T& fallback) const {
    try {
      return json_.contains(key) && !json_.at(key).is_null() ? json_.at(key).get<T>() : fallback;
    } catch (const Json::exception& error) {
      fail(key + ": " + error.what());
    }
  }

  [[nodiscard]] Index size(const std::string& key, Index fallback = 0) const {
    const double value = get(key, static_cast<double>(fallback));
    if (value < 1 || value > 1e6 || value != std::floor(value)) fail(key + " must be a whole number from 1 to 1000000");
    return static_cast<Index>(value);
  }

  template <class T>
  void require(const std::string& key, const T& supported) const {
    if (const T value = get(key, supported); value != supported) {
      fail(key + " is " + Json(value).dump() + "; this engine runs only " + Json(supported).dump());
    }
  }

 private:
  std::string file_;
  Json json_;
};

void load_weights(const Config& config, const Checkpoint& checkpoint, Model& model) {
  const Index width = config.size("hidden_size");
  const Index mlp_width = config.size("intermediate_size");
  const Index vocabulary = config.size("vocab_size");
  const Index heads = config.size("num_attention_heads");
  const Index key_heads = config.size("num_key_value_heads", heads);
  if (heads % key_heads != 0) config.fail("num_attention_heads must be a multiple of num_key_value_heads");

  model.embedding = checkpoint.read("model.embed_tokens.weight", {vocabulary, width});
  for (Index index = 0; index < config.size("num_hidden_layers"); ++index) {
    const auto read = [&](const std::string& name, const std::vector<Index>& shape) {
      return checkpoint.read("model.layers." + std::to_string(index) + "." + name + ".weight", shape);
    };
    model.layers.push_back({.attention_gain = read("input_layernorm", {width}),
                            .query = read("self_attn.q_proj", {heads * model.head_dim, width}),
                            .key = read("self_attn.k_proj", {key_heads * model.head_dim, width}),
                            .value = read("self_attn.v_proj", {key_heads * model.head_dim, width}),
                            .output = read("self_attn.o_proj", {width, heads * model.head_dim}),
                            .mlp_gain = read("post_attention_layernorm", {width}),
                            .gate = read("mlp.gate_proj", {mlp_width, width}),
                            .up = read("mlp.up_proj", {mlp_width, width}),
                            .down = read("mlp.down_proj", {width, mlp_width})});
  }
  if (checkpoint.contains("model.layers." + std::to_string(model.layers.size()) + ".input_layernorm.weight")) {
    config.fail("the weights have more layers than num_hidden_layers");
  }
  model.final_gain = checkpoint.read("model.norm.weight", {width});
  if (!config.get("tie_word_embeddings", false)) {
    model.unembedding = checkpoint.read("lm_head.weight", {vocabulary, width});
  }
}

}  // namespace

Model load_model(const std::filesystem::path& folder, const std::string& scaling) {
  if (!std::filesystem::is_directory(folder)) throw std::runtime_error(folder.string() + " is not a folder");
  const posenc::ModelPositions positions = checked(posenc::hugging_face::read_file(folder, {.scaling = scaling}));
  const Config config(folder / "config.json");
  config.require<std::string>("model_type", "llama");
  config.require<std::string>("hidden_act", "silu");
  config.require("attention_bias", false);
  config.require("mlp_bias", false);

  const posenc::LayerPositions& layer = positions.layers.at(0);  // A Llama's layers are all alike.
  Model model{.rope = layer.rope,
              .base = layer.base,
              .trained_length = positions.trained_length,
              .head_dim = layer.head_dim,
              .softmax_scale = static_cast<float>(layer.softmax_scale_factor / std::sqrt(layer.head_dim)),
              .warnings = positions.warnings,
              .norm_epsilon = config.get("rms_norm_eps", 1e-6F)};
  if (model.norm_epsilon <= 0) config.fail("rms_norm_eps must be above 0");
  load_weights(config, Checkpoint(folder), model);
  return model;
}

}  // namespace engine
