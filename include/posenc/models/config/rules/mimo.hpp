// The rules of MiMo-V2, whose published files have flat keys where Transformers has a block for each type of layer. Not
// public.
#pragma once

#include <cstdint>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

inline bool has_flat_mimo_keys(const TextModel& model) {
  const bool has_own_keys = model["swa_rope_theta"].given() || model["hybrid_layer_pattern"].given();
  return !is_by_type(model["rope_parameters"]) && (has_own_keys || model.family.default_block.empty());
}

inline void mimo_v2_layers(const TextModel& model, LayerPlans& layers) {
  if (!lists_types(model))
    mark_flagged_layers(model, model["hybrid_layer_pattern"], sliding_attention, full_attention, layers);
  const Setting size = model["sliding_window_size"];
  if (size.given())
    size.doubt("posenc counts the query's own key in it, as vLLM does, but Transformers and SGLang add that key");
  for (LayerPlan& layer : layers) {
    if (!slides(layer)) continue;
    layer.head_dim = model["swa_head_dim"].integer(1, max_width).value_or(layer.head_dim);
    layer.window = window_size(size.or_else(model["sliding_window"]), model.family.windows.size);
  }
}

inline void mimo_v2_heads(const TextModel& model, std::size_t, const LayerPositions& layer, Attention& attention) {
  const Setting heads = model["swa_num_attention_heads"];
  const Setting kv_heads = model["swa_num_key_value_heads"];
  const Setting width = model["swa_v_head_dim"];
  attention.v_head_dim = model["v_head_dim"].integer(1, max_width).value_or(128);
  if (layer.type != sliding_attention) return;
  attention.q_heads = heads.integer(1, max_width).value_or(attention.q_heads);
  attention.kv_heads = kv_heads.integer(1, max_width).value_or(2 * attention.kv_heads);
  attention.v_head_dim = width.integer(1, max_width).value_or(attention.v_head_dim);
}

inline RopeBlock mimo_v2_block(const RopeBlocks& blocks, const LayerPlan& layer) {
  const TextModel& model = blocks.model();
  if (!has_flat_mimo_keys(model)) return blocks.of(layer);
  const bool has_block = blocks.scaling().is_filled() || blocks.parameters().is_filled();
  const Setting flat = has_block ? blocks.whole_block() : blocks.nothing();
  const double usual_base = model.family.default_block.empty() ? model.family.base : 5e6;
  if (!slides(layer)) return {block_of(flat), model["rope_theta"], blocks.outer_share(), usual_base};
  const Setting base = model["swa_rope_theta"].or_else(flat["rope_theta"]).or_else(model["rope_theta"]);
  return {block_of(blocks.nothing()), base, flat["partial_rotary_factor"].or_else(blocks.outer_share()), 1e4, false};
}

}  // namespace posenc::detail::rules
