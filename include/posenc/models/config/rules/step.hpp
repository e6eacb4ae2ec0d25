// The rules of Step 3.5 and later. Not public.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

inline void step3p5_heads(const TextModel& model, std::size_t, const LayerPositions& layer, Attention& attention) {
  attention.kv_heads = model["num_attention_groups"].integer(1, max_width).value_or(attention.kv_heads);
  const Setting heads =
      model["num_sliding_attention_heads"].or_else(model["attention_other_setting"]["num_attention_heads"]);
  if (layer.type == sliding_attention) attention.q_heads = heads.integer(1, max_width).value_or(attention.q_heads);
}

// The base and the share may be lists, one entry a layer. Transformers drops use_rope_layers.
inline void step3p5_layers(const TextModel& model, LayerPlans& layers) {
  const std::vector<Setting> bases = for_each_layer(model, model[model["rope_theta"].is_list() ? "rope_theta" : ""]);
  const std::vector<Setting> shares = for_each_layer(model, model["partial_rotary_factors"]);
  const std::vector<Setting> rotating = for_each_layer(model, model["use_rope_layers"]);
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (!bases.empty()) layers[layer].listed_base = bases[layer];
    if (!shares.empty()) layers[layer].listed_share = shares[layer];
    if (!rotating.empty() && !rotating[layer].flag(true)) layers[layer].rotates = false;
  }
}

// yarn_only_types lists the types of layer that rope_scaling is for. Transformers always takes the full ones.
inline RopeBlock step3p5_block(const RopeBlocks& blocks, const LayerPlan& layer) {
  if (is_by_type(blocks.parameters()) && blocks.scaling().is_filled()) {
    blocks.scaling().fail("it conflicts with " + blocks.parameters().path());
  }
  RopeBlock found = blocks.of(layer);
  const Setting scaled_types = blocks.model()["yarn_only_types"];
  if (!scaled_types.is_filled() || !blocks.scaling().is_filled()) return found;
  found.takes_new_scaling = false;
  for (const Setting& type : scaled_types.items(1, max_layers)) found.takes_new_scaling |= type.text() == layer.type;
  found.block.keys = {{found.takes_new_scaling ? blocks.scaling() : blocks.nothing()}};
  return found;
}

}  // namespace posenc::detail::rules
