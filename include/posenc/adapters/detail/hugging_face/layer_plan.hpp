// Reads the type of each layer, and whether it rotates. Not public.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/adapters/detail/hugging_face/text_model.hpp"

namespace posenc::detail {

inline constexpr std::string_view cross_attention = "cross_attention";
inline constexpr std::string_view compressed_attention = "compressed_attention";

struct LayerPlan {
  std::string type;
  std::int64_t head_dim = 0;
  bool rotates = true;
  double base = 0;  // If the layer has its own.
};

inline bool has_no_self_attention(std::string_view type) {
  return is_one_of(type, {linear_attention, cross_attention, "moe", "mlp"});
}

inline std::string read_layer_type(const Setting& entry) {
  std::string type = entry.text().value_or("");
  if (is_one_of(type, {"mamba", "conv", "recurrent"})) return std::string(linear_attention);
  if (type == "attention") return std::string(full_attention);
  if (!has_no_self_attention(type) &&
      !is_one_of(type, {full_attention, sliding_attention, "chunked_attention", "hybrid", "hybrid_sliding",
                        "compressed_sparse_attention", "heavily_compressed_attention", "deepseek_sparse_attention",
                        "qwen_sparse_attention", "minimax_m3_sparse"})) {
    entry.fail("that is not a known type of layer");
  }
  return type;
}

// A list with an entry for each layer. Some families list their multi-token prediction layers after them.
inline std::vector<Setting> for_each_layer(const TextModel& model, const Setting& list, bool may_be_longer) {
  const std::int64_t layers = model.sizes.layers;
  if (list.is_list() && !list.is_filled()) return {};
  std::vector<Setting> entries = list.items(layers, may_be_longer ? max_layers : layers, ", one for each layer");
  if (!entries.empty()) entries.erase(entries.begin() + layers, entries.end());
  return entries;
}

// Gives `type` to the layers whose numbers are in the list.
inline void mark_layers(const Setting& list, std::string_view type, std::vector<LayerPlan>& layers) {
  for (const Setting& entry : list.items(0, max_layers)) {
    const std::size_t layer = to_size(entry.integer(0, max_layers).value_or(0));
    if (layer < layers.size()) layers[layer].type = type;
  }
}

inline void fill_by_pattern(const Pattern& pattern, std::span<LayerPlan> layers) {
  for (std::int64_t layer = 0; layer < std::ssize(layers); ++layer) {
    layers[to_size(layer)].type = pattern.is_full(layer, std::ssize(layers)) ? full_attention : pattern.other;
  }
}

inline Pattern read_pattern(const TextModel& model) {
  Pattern pattern = model.family.pattern;
  pattern.period = model[pattern.period_key].integer(1, max_layers).value_or(pattern.period);
  return pattern;
}

inline std::size_t cohere2_dense_layers(const TextModel& model) {
  return to_size(model["first_k_dense_replace"].integer(0, model.sizes.layers).value_or(0));
}

inline std::int64_t cohere2_dense_period(const TextModel& model) {
  return model["prefix_dense_sliding_window_pattern"].integer(1, max_layers).value_or(1);
}

inline void fill_deepseek_v4_types(const TextModel& model, std::vector<LayerPlan>& layers) {
  const std::vector<Setting> ratios = for_each_layer(model, model["compress_ratios"], true);
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    const bool slides = !ratios.empty() && ratios[layer].integer(0, max_width) == 0;
    layers[layer].type = slides ? sliding_attention : compressed_attention;
  }
}

// The types in a file without layer_types.
inline void fill_implied_types(const TextModel& model, std::vector<LayerPlan>& layers) {
  const Pattern pattern = read_pattern(model);
  if (pattern.full != Full::irrelevant && model.family.rotating != Rotating::listed) fill_by_pattern(pattern, layers);
  switch (model.family.quirk) {
    case Quirk::bamba:
      mark_layers(model["attn_layer_indices"], full_attention, layers);
      break;
    case Quirk::cohere2_moe:
      fill_by_pattern({Full::last_of_period, cohere2_dense_period(model)}, layers);
      fill_by_pattern(pattern, std::span(layers).subspan(cohere2_dense_layers(model)));
      break;
    case Quirk::deepseek_v4:
      fill_deepseek_v4_types(model, layers);
      break;
    case Quirk::lfm2:
      if (model["full_attn_idxs"].given()) fill_by_pattern(table::recurrent_layers, layers);
      mark_layers(model["full_attn_idxs"], full_attention, layers);
      break;
    case Quirk::mllama:
      mark_layers(model["cross_attention_layers"].or_else(
                      Setting::built_in("[3, 8, 13, 18, 23, 28, 33, 38]", "the default list", model.findings)),
                  cross_attention, layers);
      break;
    case Quirk::olmo_hybrid:
      if (model.sizes.layers < pattern.period) layers.back().type = full_attention;
      break;
    case Quirk::recurrent_gemma: {
      const std::vector<Setting> cycle = model["block_types"].items(1, max_layers);
      for (std::size_t layer = 0; !cycle.empty() && layer < layers.size(); ++layer) {
        layers[layer].type = read_layer_type(cycle[layer % cycle.size()]);
      }
      break;
    }
    case Quirk::zamba2:
      if (layers.size() != 54) model["layers_block_type"].fail("only a zamba2 of 54 layers has a default for it");
      mark_layers(Setting::built_in("[6, 12, 18, 24, 30, 36, 42, 47, 51]", "the default list", model.findings),
                  "hybrid", layers);
      break;
    case Quirk::zaya:
      for (LayerPlan& layer : layers) layer.type = "hybrid";
      break;
    default:
      break;
  }
}

inline void read_types(const TextModel& model, std::vector<LayerPlan>& layers) {
  const bool may_be_longer = model.has(Quirk::deepseek_v4) || model.has(Quirk::step3p5);
  const Setting list = model["layer_types"].or_else(model["layers_block_type"]);
  const std::vector<Setting> listed = for_each_layer(model, list, may_be_longer);
  for (std::size_t layer = 0; layer < listed.size(); ++layer) layers[layer].type = read_layer_type(listed[layer]);
  if (listed.empty() || model.has(Quirk::mllama)) fill_implied_types(model, layers);
  if (model.has(Quirk::gemma4)) layers.back().type = full_attention;
}

// Whether the file's switch for the whole model, if its family has one, turns the rotation on.
inline bool model_rotates(const TextModel& model) {
  switch (model.family.quirk) {
    case Quirk::esm:
      return model["position_embedding_type"].equals(Json("rotary"));
    case Quirk::falcon:
      return !model["alibi"].flag(false);
    case Quirk::granite_hybrid: {
      const Setting type = model["position_embedding_type"];
      if (!is_one_of(type.text().value_or("nope"), {"rope", "nope"})) type.fail(R"(it must be "rope" or "nope")");
      return type.equals(Json("rope"));
    }
    case Quirk::olmo_hybrid: {
      const Setting inner = model[model["rope_scaling"].is_filled() ? "rope_scaling" : "rope_parameters"]["rope_theta"];
      return !inner.is_null() && (inner.given() || !model["rope_theta"].is_null());
    }
    case Quirk::roformer:
      if (model["rotary_value"].flag(false)) model["rotary_value"].fail("posenc does not describe rotated values");
      return true;
    case Quirk::zamba2:
      return model["use_mem_rope"].flag(false);
    default:
      return model.family.encoding == Encoding::rotary || model.family.encoding == Encoding::rotary_unscaled;
  }
}

inline void keep_sliding_layers(const TextModel& model, std::vector<LayerPlan>& layers) {
  const bool has_window = !model["sliding_window"].is_null();
  if (!has_window && model.has(Quirk::exaone4)) return;
  if (!has_window) model["sliding_window"].fail("only the sliding layers of " + model.name() + " rotate");
  for (LayerPlan& layer : layers) layer.rotates = layer.type == sliding_attention;
  if (!model.has(Quirk::cohere2_moe) || cohere2_dense_period(model) != 1) return;
  const std::vector<Setting> kinds = for_each_layer(model, model["mlp_layer_types"], false);
  const std::size_t leading = cohere2_dense_layers(model);
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (kinds.empty() ? layer < leading : kinds[layer].text() == "dense") layers[layer].rotates = true;
  }
}

inline void keep_listed_layers(const TextModel& model, std::vector<LayerPlan>& layers) {
  const Pattern pattern = read_pattern(model);
  const Setting list = model[model.has(Quirk::muse_glimmer) ? "layer_rope_theta" : "no_rope_layers"];
  const std::vector<Setting> marks = for_each_layer(model, list, true);
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    layers[layer].rotates = marks.empty() ? !pattern.is_full(static_cast<std::int64_t>(layer), model.sizes.layers)
                                          : marks[layer].flag(true);
  }
}

inline void read_layer_bases(const TextModel& model, std::vector<LayerPlan>& layers) {
  const std::vector<Setting> bases = for_each_layer(model, model["layer_rope_theta"], true);
  for (std::size_t layer = 0; layer < bases.size(); ++layer) {
    layers[layer].rotates = bases[layer].number() != 0;
    if (layers[layer].rotates) layers[layer].base = bases[layer].above(1).value_or(0);
  }
}

// Only Gemma 4 takes position settings from per_layer_config, and only the head's width.
inline void read_layer_overrides(const TextModel& model, std::vector<LayerPlan>& layers) {
  const Setting overrides = model["per_layer_config"];
  if (model.has(Quirk::gemma4) && !overrides.given()) {
    const std::int64_t wide = model["global_head_dim"].integer(1, max_width).value_or(512);
    for (LayerPlan& layer : layers) layer.head_dim = layer.type == full_attention ? wide : layer.head_dim;
  }
  for (const std::string_view number : overrides.keys()) {
    const Setting changes = overrides[number];
    std::size_t layer = layers.size();
    const std::from_chars_result parsed = std::from_chars(number.data(), number.data() + number.size(), layer);
    if (parsed.ptr != number.data() + number.size() || layer >= layers.size()) {
      return changes.fail("its key must be the number of a layer");
    }
    for (const std::string_view key : changes.keys()) {
      const bool sets_width = is_one_of(key, {"hidden_size", "num_attention_heads"}) &&
                              model.family.sizes.head_dim == 0 && !model["head_dim"].given();
      if (key == "head_dim" && model.has(Quirk::gemma4)) {
        layers[layer].head_dim = changes[key].integer(1, max_width).value_or(model.sizes.head_dim);
      } else if ((is_position_key(key) || key == "head_dim" || sets_width) && !changes[key].equals(model[key])) {
        changes[key].fail(model.name() + " cannot change it for one layer");
      }
    }
  }
}

inline std::vector<LayerPlan> plan_layers(const TextModel& model) {
  std::vector<LayerPlan> layers(to_size(model.sizes.layers), {.type = {}, .head_dim = model.sizes.head_dim});
  if (model.family.encoding == Encoding::rotary) {
    read_types(model, layers);
    read_layer_overrides(model, layers);
  }
  if (model.family.rotating == Rotating::sliding) keep_sliding_layers(model, layers);
  if (model.family.rotating == Rotating::listed) keep_listed_layers(model, layers);
  if (model.has(Quirk::granite_swa)) read_layer_bases(model, layers);
  const bool rotates = model_rotates(model);
  for (LayerPlan& layer : layers) layer.rotates = layer.rotates && rotates && !has_no_self_attention(layer.type);
  return layers;
}

}  // namespace posenc::detail
