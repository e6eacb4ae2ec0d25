// The rules of Qwen's models. Not public.
#pragma once

#include <cstdint>
#include <string>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Qwen 1. Its code turns both on by default.
inline void qwen(TextModel& model) {
  const std::int64_t trained = model["seq_length"].integer(1, max_length).value_or(8192);
  model.implied_scaling = {.trained_length = trained};
  if (model["use_dynamic_ntk"].flag(true)) model.implied_scaling = {"stepped_ntk", SteppedNtk{trained}, 1, trained};
}

// Past the trained length L, the n-th query is multiplied by ln n / ln L.
inline void qwen_temperature(const TextModel& model, ModelPositions& positions) {
  if (!model["use_logn_attn"].flag(true)) return;
  for (LayerPositions& layer : positions.layers)
    layer.query_temperature = read_temperature(model[""], 1, model["seq_length"], 8192, 1, true);
}

// Here the layers below max_window_layers are the ones that slide, by turns.
inline void qwen2_moe(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model) || !model["use_sliding_window"].flag(false)) return;
  const std::int64_t end = model["max_window_layers"].integer(0, max_length).value_or(28);
  for (LayerPlan& layer : layers) {
    if (layer.index >= end) layer.window = 0;
  }
}

inline void qwen4_exp(TextModel& model) {
  model.family.indexer.head_dim =
      model["indexer_head_dim"].integer(1, max_width).value_or(model.family.indexer.head_dim);
}

}  // namespace posenc::detail::rules
