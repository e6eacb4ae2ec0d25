// The rules of Gemma 3 and 4. Not public.
#pragma once

#include <cstdint>
#include <string_view>

#include "posenc/adapters/detail/hugging_face/rules.hpp"

namespace posenc::detail::rules {

// In a model that looks both ways, the file's window is the width of both sides together.
inline void gemma3(const TextModel& model, LayerPlans& layers) {
  const Setting both_ways = model["use_bidirectional_attention"];
  if (!both_ways.equals(Json(true)) && !both_ways.equals(Json("all"))) return;
  resize_windows(model, layers, [](std::int64_t window) { return window / 2 + 1; });
}

// Full layers have wider heads, and the last layer is one of them.
inline void gemma4(const TextModel& model, LayerPlans& layers) {
  layers.back().type = full_attention;
  const Setting overrides = model["per_layer_config"];
  const Setting wide = model["global_head_dim"];
  for (LayerPlan& layer : layers) {
    if (!overrides.given() && layer.type == full_attention) layer.head_dim = wide.integer(1, max_width).value_or(512);
  }
  for (const std::string_view number : overrides.keys()) {
    const std::int64_t layer = layer_of_key(number, model.sizes.layers);
    if (layer < 0) continue;
    layers[to_size(layer)].head_dim =
        overrides[number]["head_dim"].integer(1, max_width).value_or(model.sizes.head_dim);
  }
  gemma3(model, layers);
}

}  // namespace posenc::detail::rules
