// The rules of DeepSeek's models, and of others with MLA. Not public.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

inline void deepseek_v2(TextModel& model) {
  Family& family = model.family;
  // DeepSeek-VL2's smallest model and DeepSeek-OCR have Llama's attention.
  const bool has_no_widths = model["qk_rope_head_dim"].equals(Json(0)) && model["qk_nope_head_dim"].equals(Json(0));
  if (!model["use_mla"].flag(true) || has_no_widths) {
    family.head = HeadWidth::derived;
    family.pairing = Pairing::half;
    family.latent = {};
    if (family.attention) family.attention = AttentionForm{};
  } else if (model["index_topk"].given()) {  // V3.2 as engines without its model type were given it.
    family.indexer = {.head_dim = 128};
  }
}

// Every layer has a sliding window. Compressed layers also attend to keys that each stand for several tokens.
inline void deepseek_v4_layers(const TextModel& model, LayerPlans& layers) {
  const bool is_listed = lists_types(model);
  const std::vector<Setting> ratios = for_each_layer(model, model["compress_ratios"]);
  for (LayerPlan& layer : layers) {
    const std::int64_t usual = layer.index > 2 && layer.index % 2 == 1 ? 4 : 128;
    const std::int64_t ratio = ratios.empty() ? usual : ratios[to_size(layer.index)].integer(0, max_width).value_or(0);
    layer.has_indexer = is_listed ? layer.type == "compressed_sparse_attention" : ratio == 4;
    if (!is_listed) layer.type = ratio == 0 ? sliding_attention : "compressed_attention";
    layer.window = window_size(model["sliding_window"], model.family.windows.size);
  }
}

inline void deepseek_v41_layers(const TextModel& model, LayerPlans& layers) {
  if (!model["compress_ratios"].is_filled()) model["compress_ratios"].fail("it tells which layers have which base");
  deepseek_v4_layers(model, layers);
  for (LayerPlan& layer : layers) layer.has_indexer = false;
  for (LayerPlan* layer : listed_layers(model["index_source_layer_ids"], layers)) layer->has_indexer = true;
}

// A flat block is for the compressed layers, whose base is always compress_rope_theta.
inline RopeBlock deepseek_v4_block(const RopeBlocks& blocks, const LayerPlan& layer) {
  RopeBlock found = blocks.outside_of_blocks(layer);
  if (is_by_type(blocks.parameters())) {
    if (blocks.scaling().is_filled()) blocks.scaling().fail("it conflicts with " + blocks.parameters().path());
    found.block.keys = {{blocks.parameters()[slides(layer) ? "main" : "compress"]}};
    return found;
  }
  const Setting flat = blocks.scaling().is_filled() ? blocks.scaling() : blocks.parameters();
  found.block = block_of(flat.is_filled() && !slides(layer) ? flat : blocks.nothing());
  found.block_gives_base = false;
  const Setting share = found.block.keys["partial_rotary_factor"];
  if (share.given()) {
    share.fail("Transformers overwrites it in deepseek_v4; give it at the top level, or for each type of layer");
  }
  return found;
}

inline void deepseek_v4_scaling(const TextModel& model, const ScalingBlock& block, ScalingContext& context) {
  if (canonical_type(type_setting(block.keys)) != "default") context.outer_length = model[""];
  if (block.origin != Origin::file_by_type) context.yarn_magnitude = 1;
}

// One head serves as both K and V.
inline void deepseek_v4_heads(const TextModel&, std::size_t, const LayerPositions&, Attention& attention) {
  attention.kv_heads = 1;
}

// Sliding layers have widths of their own.
inline void sliding_latent_widths(const TextModel& model, LayerPlans& layers) {
  const bool is_dots = model.name() == "dots3_note_text";
  if (is_dots && model["rope_scaling"].is_filled())
    model["rope_scaling"].doubt("Transformers applies it to the sliding layers too, but vLLM and posenc do not");
  const std::int64_t usual = is_dots ? 192 : model.sizes.head_dim - model.latent_rotated;
  for (LayerPlan& layer : layers) {
    if (is_dots && !lists_types(model) && model["use_sliding_window"].flag(true) && layer.index > 1 &&
        layer.index % 4 != 1)
      layer.type = sliding_attention;
    if (is_dots && !model["use_dsa"].flag(true)) layer.has_indexer = false;
    if (is_dots) layer.rotated = model.latent_rotated;
    if (!slides(layer)) continue;
    const Setting own = layer_overrides(model, layer.index);
    const std::int64_t plain =
        own["qk_nope_head_dim"].or_else(model["swa_qk_nope_head_dim"]).integer(0, max_width).value_or(usual);
    const std::int64_t whole = own["head_dim"].or_else(model["swa_head_dim"]).integer(1, max_width).value_or(256);
    layer.rotated = own["qk_rope_head_dim"]
                        .or_else(model["swa_qk_rope_head_dim"])
                        .integer(2, max_rotary_dim)
                        .value_or(is_dots ? whole - plain : model.latent_rotated);
    layer.head_dim = plain + *layer.rotated;
  }
}

inline void hy_v4_flash(TextModel& model) {
  model.findings.doubt("posenc does not describe the pooled indexer of hy_v4_flash");
}

inline void mistral_large4(TextModel& model) {
  model.findings.doubt(
      "each head of mistral_large4 multiplies its queries by a learned function of the position, and its indexer "
      "learns its RoPE; posenc describes neither");
}

// Its first files have DeepSeek's keys.
inline void unlimited_ocr(TextModel& model) {
  if (model["use_mla"].flag(false)) model["use_mla"].fail("unlimited_ocr has plain attention");
  for (const char* key : {"qk_nope_head_dim", "qk_rope_head_dim", "rswa_window"}) model[key].mark_as_read();
  const Setting window = model["sliding_window"].or_else(model["sliding_window_size"]);
  if (window.given())
    window.doubt("a query sees the prompt and that many later tokens, which posenc does not describe");
}

inline void kimi_linear(TextModel& model) {
  if (!model["mla_use_nope"].flag(true)) model["mla_use_nope"].fail("its code runs only without rotation");
}

// num_hidden_layers counts each layer's two attention blocks.
inline void longcat_flash(TextModel& model) {
  const std::int64_t blocks = model["num_hidden_layers"].integer(2, max_layers).value_or(2 * model.family.layers);
  model.sizes.layers = model.size(model["num_layers"], max_layers, blocks / 2);
}

}  // namespace posenc::detail::rules
