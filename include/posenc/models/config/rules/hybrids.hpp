// The rules that tell attention layers from recurrent ones, in hybrid models. Not public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

inline void bamba(const TextModel& model, LayerPlans& layers) {
  if (!lists_types(model)) mark_layers(model["attn_layer_indices"], full_attention, layers);
}

// Its files count attention and MLP as a layer each.
inline void dory(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model) || !model["hybrid_override_pattern"].given()) return;
  for (LayerPlan& layer : layers) {
    layer.type = layer.index % 2 == 1 ? "mlp" : (layer.index % 8 == 6 ? full_attention : sliding_attention);
  }
}

inline void lara_mini(const TextModel& model, LayerPlans& layers) {
  constexpr std::array cycle{linear_attention, sliding_attention, linear_attention, full_attention, sliding_attention};
  if (lists_types(model)) return;
  for (LayerPlan& layer : layers) layer.type = cycle[to_size(layer.index) % cycle.size()];
}

inline void granite_hybrid(TextModel& model) {
  const Setting type = model["position_embedding_type"];
  if (!is_one_of(type.text().value_or("nope"), {"rope", "nope"})) type.fail(R"(it must be "rope" or "nope")");
  model.rotates = type.equals(Json("rope"));
}

inline void lfm2(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model) || !model["full_attn_idxs"].given()) return;
  for (LayerPlan& layer : layers) layer.type = linear_attention;
  mark_layers(model["full_attn_idxs"], full_attention, layers);
}

inline void lfm3(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model)) return;
  for (LayerPlan& layer : layers) {
    layer.type = layer.index % 4 == 2 ? full_attention : linear_attention;
    if (layer.index % 4 == 0 && layer.index > 0) layer.type = sliding_attention;
  }
}

// A share always means proportional RoPE here.
inline RopeBlock lfm3_block(const RopeBlocks& blocks, const LayerPlan& layer) {
  RopeBlock found = blocks.of(layer);
  found.is_proportional =
      canonical_type(type_setting(found.block.keys)) == "default" && found.block.keys["partial_rotary_factor"].given();
  return found;
}

// The files that were published with its own code mark softmax attention with 1.
inline void minimax(const TextModel& model, LayerPlans& layers) {
  if (!lists_types(model))
    mark_flagged_layers(model, model["attn_type_list"], full_attention, linear_attention, layers);
}

// The list of layer types gives their number.
inline void nemotron_h(TextModel& model) {
  const Setting pattern = model["hybrid_override_pattern"];
  model.sizes.layers = std::ssize(model["layers_block_type"].items(1, max_layers));
  if (model.sizes.layers == 0) model.sizes.layers = std::ssize(pattern.text().value_or(""));
  if (model.sizes.layers > max_layers) pattern.fail("it may list at most 10000 layers");
}

// A null base means NoPE.
inline void olmo_hybrid(TextModel& model) {
  const Setting inner = model[model["rope_scaling"].is_filled() ? "rope_scaling" : "rope_parameters"]["rope_theta"];
  model.rotates = !inner.is_null() && (inner.given() || !model["rope_theta"].is_null());
}

inline void olmo_hybrid_layers(const TextModel& model, LayerPlans& layers) {
  if (!lists_types(model) && model.sizes.layers < model.family.pattern.period) layers.back().type = full_attention;
}

// Attention layers slide unless full_attention_idx lists them, and may then have a base of their own.
inline void plamo2(const TextModel& model, LayerPlans& layers) {
  const std::int64_t step = model["mamba_step"].integer(2, max_layers).value_or(2);
  const bool has_mamba = model["mamba_enabled"].flag(true);
  const std::int64_t attention = model.sizes.layers <= step / 2 ? model.sizes.layers - 1 : step / 2;
  for (LayerPlan& layer : layers) {
    layer.type = has_mamba && layer.index % step != attention ? linear_attention : sliding_attention;
  }
  for (LayerPlan* layer : listed_layers(model["full_attention_idx"], layers)) {
    if (slides(*layer)) layer->type = full_attention;
  }
  for (LayerPlan& layer : layers) {
    if (slides(layer)) layer.base = model["rope_local_theta"].above(1).value_or(0);
  }
}

// block_types repeats through the layers.
inline void recurrent_gemma(const TextModel& model, LayerPlans& layers) {
  const std::vector<Setting> cycle = model[lists_types(model) ? "" : "block_types"].items(1, max_layers);
  const std::int64_t window = window_size(model["sliding_window"].or_else(model["attention_window_size"]), 2048);
  for (LayerPlan& layer : layers) {
    if (!cycle.empty()) layer.type = read_layer_type(cycle[to_size(layer.index) % cycle.size()]);
    layer.window = has_no_self_attention(layer.type) ? 0 : window;
  }
}

inline void zamba2(TextModel& model) {
  model.rotates = model["use_mem_rope"].flag(false);
  if (model["use_long_context"].flag(false)) model.sizes.length = 16384;
}

inline void zamba2_layers(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model)) return;
  if (layers.size() != 54) model["layers_block_type"].fail("only a zamba2 of 54 layers has a default for it");
  mark_layers(Setting::built_in("[6, 12, 18, 24, 30, 36, 42, 47, 51]", "the default list", model.findings), "hybrid",
              layers);
}

// Its first files count attention and MLP as a layer each, and have flat keys.
inline void zaya(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model)) return;
  const bool is_first_format =
      model["activation_func"].given() || model["swa_layers"].given() || model["zaya_layers"].given();
  const std::vector<Setting> windows = for_each_layer(model, model["swa_layers"]);
  for (LayerPlan& layer : layers) {
    layer.window = windows.empty() ? 0 : window_size(windows[to_size(layer.index)], 0);
    layer.type = is_first_format && layer.index % 2 == 1 ? "moe" : (layer.window > 0 ? "hybrid_sliding" : "hybrid");
  }
}

// Laguna and ZAYA may have flat keys in place of a block for each type of layer.
inline RopeBlock flat_or_by_type(const RopeBlocks& blocks, const LayerPlan& layer) {
  const TextModel& model = blocks.model();
  const Setting own = model["swa_rope_parameters"];
  const Setting share = model["swa_partial_rotary_factor"];
  const Setting base = model["swa_rotary_base"];
  const Setting whole = blocks.whole_block().is_default() ? blocks.nothing() : blocks.whole_block();
  if (is_by_type(whole) || !model["rope_theta"].or_else(whole["rope_theta"]).given()) return blocks.of(layer);
  RopeBlock found{block_of(slides(layer) ? own.or_else(whole) : whole), model["rope_theta"], blocks.outer_share(), 0,
                  !slides(layer)};
  if (model.name() == "zaya")
    found.outer_share = found.outer_share.or_else(Setting::built_in("0.5", "the default share", model.findings));
  if (slides(layer)) found.outer_share = share.or_else(found.outer_share);
  if (slides(layer) && base.given())
    found = {block_of(own.or_else(blocks.nothing())), base, found.outer_share, 0, false};
  return found;
}

}  // namespace posenc::detail::rules
