// What Ollama's files leave out or store in their own way. Ollama supplies the same when it loads them. Not public.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "posenc/models/gguf/model.hpp"

namespace posenc::detail::gguf::rules {

inline void gemma3(Model& model) {
  File& file = model.file;
  // llama.cpp's converter always writes the base, and puts the vision tower in a file of its own.
  const bool is_ollamas = !file.has(key::base) || file.has("rope.global.freq_base") ||
                          file.has("rope.local.freq_base") || file.has("mm.tokens_per_image") ||
                          file.has("vision.block_count");
  if (!file.has(key::base)) model.warn(key::base, "it is taken as 1,000,000, as in Ollama");
  file.assume(key::base, 1e6);
  // EmbeddingGemma, which has layers after the pooling.
  if (file.has_tensor("dense.0.weight")) model.architecture.sliding.is_symmetric = true;
  // The 4B, 12B and 27B are scaled. Ollama has known them by their layers, and knows them by their window.
  const bool is_scaled =
      model.positions.configured_length >= 131072 || model.layers == 34 || model.layers == 48 || model.layers == 62;
  if (!is_ollamas || !is_scaled || file.has(key::scaling_type) || file.has(key::factor)) return;
  model.warn(key::factor, "it is taken as 8, as in Ollama");
  file.assume(key::factor, 8);
}

// Here key_length is the width of a head, and key_length_mla that of the cache.
inline void glm4_moe_lite(Model& model, std::vector<LayerPlan>& plans) {
  const std::int64_t head_dim = model.required("attention.key_length", most_channels);
  for (LayerPlan& plan : plans) plan.head_dim = head_dim;
}

// The model has YaRN with an unrounded ramp. Ollama names no type, and older files have no key for the ramp.
inline void gpt_oss(Model& model) {
  if (model.file.has(key::factor)) model.file.assume(key::scaling_type, "yarn");
  model.file.assume("rope.scaling.yarn_truncate", 0.0);
}

// Layers that attend to the image have no positions.
inline void mllama(Model& model, std::vector<LayerPlan>& plans) {
  for (const std::int64_t layer : model.file.integers("attention.cross_attention_layers", 0, model.layers - 1)) {
    plans[to_size(layer)].rotates = false;
    plans[to_size(layer)].type = "cross_attention";
  }
}

}  // namespace posenc::detail::gguf::rules
