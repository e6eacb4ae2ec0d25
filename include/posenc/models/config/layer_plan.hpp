// Reads the type of each layer, and whether it rotates. Not public.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/models/config/text_model.hpp"

namespace posenc::detail {

inline constexpr std::string_view cross_attention = "cross_attention";
inline constexpr std::string_view chunked_attention = "chunked_attention";

// A family's rules may fill in any of it. The optional members that they leave follow from the family's row.
struct LayerPlan {
  std::int64_t index = 0;
  std::string type{};
  std::int64_t head_dim = 0;
  std::optional<bool> rotates{};
  std::optional<std::int64_t> window{};
  std::optional<bool> has_indexer{};
  std::optional<std::int64_t> rotated{};
  std::optional<Layout> layout{};
  double base = 0;  // If the layer has its own, which beats any block's.
  bool is_unscaled = false;
  // Entries of lists that stand in for rope_theta and partial_rotary_factor.
  std::optional<Setting> listed_base{};
  std::optional<Setting> listed_share{};
};

using LayerPlans = std::vector<LayerPlan>;

inline bool slides(const LayerPlan& layer) {
  return contains(layer.type, "sliding") && !contains(layer.type, "reference");
}

inline bool has_no_self_attention(std::string_view type) {
  return is_one_of(type, {linear_attention, cross_attention, "moe", "mlp"});
}

inline std::string read_layer_type(const Setting& entry) {
  std::string type = entry.text().value_or("");
  if (is_one_of(type, {"mamba", "conv", "conv_mixer", "recurrent"})) return std::string(linear_attention);
  if (type == "attention") return std::string(full_attention);
  if (!has_no_self_attention(type) &&
      !is_one_of(type, {full_attention, sliding_attention, chunked_attention, "hybrid", "hybrid_sliding",
                        "compressed_sparse_attention", "heavily_compressed_attention", "deepseek_sparse_attention",
                        "qwen_sparse_attention", "minimax_m3_sparse", "indexed_attention", "sparse_attention",
                        "reference_sliding_attention"})) {
    entry.fail("that is not a known type of layer");
  }
  return type;
}

// A list with an entry for each layer. It may go on, with multi-token prediction layers or those that were cut off.
inline std::vector<Setting> for_each_layer(const TextModel& model, const Setting& list) {
  const std::int64_t layers = model.sizes.layers;
  if (list.is_list() && !list.is_filled()) return {};
  std::vector<Setting> entries = list.items(layers, max_layers, ", one for each layer");
  if (!entries.empty()) entries.erase(entries.begin() + layers, entries.end());
  return entries;
}

inline Setting entry_of_layer(const TextModel& model, std::string_view key, std::size_t layer) {
  if (model[key].given() && !model[key].at(layer).given()) model[key].fail("it must have an entry for each layer");
  return model[key].given() ? model[key].at(layer) : model[key];
}

// The layer that a key of per_layer_config names, or -1.
inline std::int64_t layer_of_key(std::string_view key, std::int64_t layers) {
  std::int64_t layer = -1;
  const std::from_chars_result parsed = std::from_chars(key.data(), key.data() + key.size(), layer);
  return parsed.ptr == key.data() + key.size() && layer >= 0 && layer < layers ? layer : -1;
}

// What per_layer_config says of a layer. Transformers pads its keys with zeros.
inline Setting layer_overrides(const TextModel& model, std::int64_t layer) {
  std::string key = std::to_string(layer);
  while (key.size() < 5 && !model["per_layer_config"].peek(key).given()) key.insert(0, "0");
  return model["per_layer_config"][key];
}

// The layers whose numbers are in the list.
inline std::vector<LayerPlan*> listed_layers(const Setting& list, LayerPlans& layers) {
  std::vector<LayerPlan*> listed;
  for (const Setting& entry : list.items(0, max_layers)) {
    const std::size_t layer = to_size(entry.integer(0, max_layers).value_or(0));
    if (layer < layers.size()) listed.push_back(&layers[layer]);
  }
  return listed;
}

inline void mark_layers(const Setting& list, std::string_view type, LayerPlans& layers) {
  for (LayerPlan* layer : listed_layers(list, layers)) layer->type = type;
}

// From a list of 0 and 1, one a layer.
inline void mark_flagged_layers(const TextModel& model, const Setting& list, std::string_view if_set,
                                std::string_view if_clear, LayerPlans& layers) {
  const std::vector<Setting> flags = for_each_layer(model, list);
  for (std::size_t layer = 0; layer < flags.size(); ++layer) {
    layers[layer].type = flags[layer].flag(false) ? if_set : if_clear;
  }
}

inline void fill_by_pattern(const Pattern& pattern, std::span<LayerPlan> layers) {
  for (std::int64_t layer = 0; layer < std::ssize(layers); ++layer) {
    layers[to_size(layer)].type = pattern.is_full(layer, std::ssize(layers)) ? full_attention : pattern.other;
  }
}

inline Pattern read_pattern(const TextModel& model) {
  Pattern pattern = model.family.pattern;
  const Setting period = model[pattern.period_key];
  // EXAONE spells a period of 4 as "LLLG": three local layers and a global one.
  const std::string letters = period.text_or_empty();
  const bool is_spelt = letters.ends_with('G') && letters.find_first_not_of('L') == letters.size() - 1;
  pattern.period = is_spelt ? std::ssize(letters) : period.integer(1, max_layers).value_or(pattern.period);
  return pattern;
}

inline Setting type_list(const TextModel& model) { return model["layer_types"].or_else(model["layers_block_type"]); }
inline bool lists_types(const TextModel& model) { return type_list(model).is_filled(); }

// The layers with their types, from the file's list or the family's pattern.
inline LayerPlans start_layers(const TextModel& model) {
  LayerPlans layers;
  for (std::int64_t index = 0; index < model.sizes.layers; ++index) {
    layers.push_back({.index = index, .head_dim = model.sizes.head_dim});
  }
  if (model.family.encoding != Encoding::rotary && model.family.pattern.full == Full::irrelevant) return layers;
  const std::vector<Setting> listed = for_each_layer(model, type_list(model));
  for (std::size_t layer = 0; layer < listed.size(); ++layer) layers[layer].type = read_layer_type(listed[layer]);
  if (listed.empty() && model.family.pattern.full != Full::irrelevant && model.family.rotating != Rotating::listed) {
    fill_by_pattern(read_pattern(model), layers);
  }
  return layers;
}

inline bool is_rotary(const Family& family) {
  return family.encoding == Encoding::rotary || family.encoding == Encoding::rotary_unscaled;
}

inline void settle_rotation(const TextModel& model, LayerPlans& layers) {
  const Rotating rule = model.family.rotating;
  if (rule == Rotating::sliding && model["sliding_window"].is_null()) {
    model["sliding_window"].fail("only the sliding layers of " + model.name() + " rotate");
  }
  if (rule == Rotating::sliding && layers.front().type.empty()) {
    type_list(model).fail("only the sliding layers of " + model.name() + " rotate");
  }
  const Pattern pattern = rule == Rotating::listed ? read_pattern(model) : Pattern{};
  const std::vector<Setting> marks =
      for_each_layer(model, model[rule == Rotating::listed ? model.family.keys.rotating : ""]);
  for (LayerPlan& layer : layers) {
    bool by_row = !has_no_self_attention(layer.type) && (rule != Rotating::sliding || layer.type == sliding_attention);
    if (rule == Rotating::listed) {
      by_row &=
          marks.empty() ? !pattern.is_full(layer.index, model.sizes.layers) : marks[to_size(layer.index)].flag(true);
    }
    layer.rotates = model.rotates && is_rotary(model.family) && layer.rotates.value_or(by_row);
  }
}

// Several layers may reuse the keys that one indexer picked, and then have none of their own.
inline void settle_indexers(const TextModel& model, LayerPlans& layers) {
  if (model.family.indexer.head_dim == 0) return;
  const Setting pattern = model["index_topk_pattern"];
  const std::string letters = pattern.text_or_empty();
  const std::vector<Setting> kinds =
      for_each_layer(model, model["indexer_types"].or_else(letters.empty() ? pattern : model[""]));
  const std::int64_t period = model["index_topk_freq"].integer(0, max_layers).value_or(model.family.indexer.period);
  const std::int64_t offset = model["index_skip_topk_offset"].integer(0, max_layers).value_or(2);
  for (LayerPlan& layer : layers) {
    const std::size_t index = to_size(layer.index);
    bool has_own = period <= 1 || layer.index < offset || (layer.index - offset + 1) % period == 0;
    if (!letters.empty()) has_own = index >= letters.size() || letters[index] != 'S';
    if (!kinds.empty()) has_own = kinds[index].text() != "shared";
    layer.has_indexer = layer.has_indexer.value_or(has_own && !slides(layer));
  }
}

}  // namespace posenc::detail
