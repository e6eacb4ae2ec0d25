// The rules of Gemma 3 and 4. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "posenc/models/config/rules/others.hpp"

namespace posenc::detail::rules {

// In a model that looks both ways, the file's window is the width of both sides together.
inline void window_is_diameter(const TextModel& model, LayerPlans& layers) {
  resize_windows(model, layers, [](std::int64_t window) { return window / 2 + 1; });
}

inline void gemma3(const TextModel& model, LayerPlans& layers) {
  const Setting both_ways = model["use_bidirectional_attention"];
  if (both_ways.equals(Json(true)) || both_ways.equals(Json("all"))) window_is_diameter(model, layers);
  if (std::ranges::any_of(layers, [](const LayerPlan& layer) { return layer.type == chunked_attention; })) {
    type_list(model).doubt(
        "a chunked layer of Rnj-1 also sees the chunk before its own, which posenc does not describe");
  }
}

// Full layers have wider heads.
inline void gemma4_heads(const TextModel& model, LayerPlans& layers) {
  const Setting overrides = model["per_layer_config"];
  const Setting wide = model["global_head_dim"];
  for (LayerPlan& layer : layers) {
    if (!overrides.given() && layer.type == full_attention) layer.head_dim = wide.integer(1, max_width).value_or(512);
    layer.head_dim = layer_overrides(model, layer.index)["head_dim"].integer(1, max_width).value_or(layer.head_dim);
  }
}

// Full layers may have other KV heads. Files keep Gemma 3's scalar, which these models do not use.
inline void gemma4_attention(const TextModel& model, std::size_t, const LayerPositions& layer, Attention& attention) {
  model["query_pre_attn_scalar"].mark_as_read();
  const Setting heads = model["num_global_key_value_heads"];
  const bool is_embedder = model.name() == "embedding_gemma2_text";
  if (layer.type != full_attention || model["per_layer_config"].given()) return;
  if (is_embedder || model.name() == "diffusion_gemma_text" || model["attention_k_eq_v"].flag(false)) {
    attention.kv_heads = heads.integer(1, max_width).value_or(is_embedder ? 1 : attention.kv_heads);
  }
}

inline void gemma4(const TextModel& model, LayerPlans& layers) {
  layers.back().type = full_attention;
  gemma4_heads(model, layers);
  gemma3(model, layers);
}

inline void embedding_gemma2(const TextModel& model, LayerPlans& layers) {
  layers.back().type = full_attention;
  gemma4_heads(model, layers);
  window_is_radius(model, layers);
}

}  // namespace posenc::detail::rules
