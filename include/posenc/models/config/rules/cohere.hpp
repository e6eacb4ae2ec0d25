// The rules of Cohere's models. Not public.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Leading dense layers have a pattern of their own. If all of them are full, they rotate all the same.
inline void cohere2_moe(const TextModel& model, LayerPlans& layers) {
  if (model["rope_scaling"].is_filled() && !is_by_type(model["rope_scaling"])) {
    model["rope_scaling"].fail(
        "Transformers does not apply it to cohere2_moe; if it is meant, name it rope_parameters");
  }
  const std::size_t leading = to_size(model["first_k_dense_replace"].integer(0, model.sizes.layers).value_or(0));
  const std::int64_t period = model["prefix_dense_sliding_window_pattern"].integer(1, max_layers).value_or(1);
  if (!lists_types(model)) {
    fill_by_pattern({Full::last_of_period, period}, layers);
    fill_by_pattern(read_pattern(model), std::span(layers).subspan(leading));
  }
  if (period != 1) return;
  const std::vector<Setting> kinds = for_each_layer(model, model["mlp_layer_types"]);
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (kinds.empty() ? layer < leading : kinds[layer].text() == "dense") layers[layer].rotates = true;
  }
}

// A null block marks a type of layer that does not rotate.
inline void cohere_compass(const TextModel& model, LayerPlans& layers) {
  const Setting blocks = model[model["rope_scaling"].is_filled() ? "rope_scaling" : "rope_parameters"];
  for (LayerPlan& layer : layers) {
    if (blocks.peek(layer.type).is_null()) layer.rotates = false;
  }
}

}  // namespace posenc::detail::rules
