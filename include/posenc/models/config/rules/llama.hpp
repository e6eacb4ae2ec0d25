// The rules of Llama 3.2 Vision and Llama 4. Not public.
#pragma once

#include <cstdint>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Layers that rotate attend in chunks. The others see everything, and have a query temperature.
inline void describe_llama4_layers(const TextModel& model, ModelPositions& positions, bool tunes_by_default,
                                   std::int64_t default_chunk) {
  const bool tunes = model["attn_temperature_tuning"].flag(tunes_by_default);
  for (LayerPositions& layer : positions.layers) {
    const bool rotates = layer.rope.dim() > 0;
    if (layer.type.empty() ? rotates : layer.type == chunked_attention) {
      layer.attention_chunk = window_size(model["attention_chunk_size"], default_chunk);
    }
    if (!rotates && tunes) {
      layer.query_temperature = read_temperature(model["attn_scale"], 0.1, model["floor_scale"], 8192, 1);
    }
  }
}

inline void llama4(const TextModel& model, ModelPositions& positions) {
  describe_llama4_layers(model, positions, true, 8192);
}

inline void llama4_norms(const TextModel&, std::size_t, const LayerPositions& layer, Attention& attention) {
  if (layer.rope.dim() == 0) attention.q_norm = attention.k_norm = {};
}

inline void mllama(const TextModel& model, LayerPlans& layers) {
  const Setting usual = Setting::built_in("[3, 8, 13, 18, 23, 28, 33, 38]", "the default list", model.findings);
  mark_layers(model["cross_attention_layers"].or_else(usual), cross_attention, layers);
}

}  // namespace posenc::detail::rules
