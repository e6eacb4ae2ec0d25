#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <posenc/rope/rope.hpp>

#include "matrix.hpp"

namespace engine {

using Token = std::int32_t;

struct Layer {
  Matrix attention_gain, query, key, value, output;
  Matrix mlp_gain, gate, up, down;
};

/// A Llama. It is immutable, so any number of sessions can share it.
struct Model {
  posenc::Rope rope;  ///< As config.json sets it, and not yet pinned to a length.
  double base = 0;
  Index trained_length = 0;
  Index head_dim = 0;
  float softmax_scale = 0;
  std::vector<std::string> warnings{};  ///< About position settings that look like mistakes.
  float norm_epsilon = 0;
  Matrix embedding{};
  std::vector<Layer> layers{};
  Matrix final_gain{};
  Matrix unembedding{};  ///< Empty if it is tied to the embedding.
};

/// Loads config.json and the safetensors beside it. Throws std::runtime_error with the file and the cause.
/// `scaling`, a JSON block such as {"rope_type": "yarn", "factor": 4}, replaces the scaling of config.json.
Model load_model(const std::filesystem::path& folder, const std::string& scaling = {});

}  // namespace engine
