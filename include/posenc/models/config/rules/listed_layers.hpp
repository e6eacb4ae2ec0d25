// The rules of models whose files list, layer by layer, which rotate or slide. Not public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Sliding layers may have another number of heads, and so another width.
inline void baichuan_m1(const TextModel& model, LayerPlans& layers) {
  const std::int64_t heads =
      model["num_swa_attention_heads"].integer(1, model.sizes.hidden).value_or(model.sizes.heads);
  for (LayerPlan& layer : layers) layer.type = full_attention;
  for (LayerPlan* layer : listed_layers(model["sliding_window_layers"], layers)) {
    layer->type = sliding_attention;
    layer->head_dim = model.sizes.hidden / heads;
  }
}

inline void beam(const TextModel& model, LayerPlans& layers) {
  if (!lists_types(model)) layers.back().type = full_attention;
  for (LayerPlan& layer : layers) {
    if (model["rope_parameters"].peek(layer.type).is_object()) layer.rotates = true;
  }
  model.findings.doubt("beam scales the queries of its NoPE layers by the position, which posenc does not describe");
}

// A window is [left, right], without the query's own key.
inline void domyn_edge(const TextModel& model, LayerPlans& layers) {
  const std::vector<Setting> kinds = for_each_layer(model, model["position_layers"]);
  const std::vector<Setting> widths = for_each_layer(model, model["head_sizes"]);
  const std::vector<Setting> windows = model["window_sizes"].items_or_nulls(0, max_layers);
  if (kinds.empty()) return model["position_layers"].fail("it tells which layers rotate");
  for (std::size_t index = 0; index < layers.size(); ++index) {
    LayerPlan& layer = layers[index];
    if (!is_one_of(kinds[index].text_or_empty(), {"rope", "nope"})) kinds[index].fail(R"(it must be "rope" or "nope")");
    layer.rotates = kinds[index].equals(Json("rope"));
    if (!widths.empty()) layer.head_dim = widths[index].integer(1, max_width).value_or(1);
    layer.window = *layer.rotates ? window_size(model["sliding_window"], 0) : 0;
    if (index >= windows.size() || !windows[index].is_list() || !windows[index].is_filled()) continue;
    const std::int64_t left = window_size(windows[index].at(0), 0);
    layer.window = left > 0 ? left + 1 : 0;
  }
}

// Without a sliding window, every layer rotates.
inline void exaone4(TextModel& model) {
  if (model["sliding_window"].is_null()) model.family.rotating = Rotating::all;
}

inline void flint(const TextModel& model, LayerPlans& layers) {
  const Setting unrotated = model["no_rope_layer_indices"];
  for (LayerPlan& layer : layers) {
    const bool is_full = layer.index < 2 || layer.index % 4 == 1 || &layer == &layers.back();
    if (!lists_types(model)) layer.type = is_full ? full_attention : sliding_attention;
    if (unrotated.given()) layer.rotates = true;
    if (unrotated.given() && !model["use_sliding_window"].flag(true)) layer.window = 0;
  }
  for (LayerPlan* layer : listed_layers(unrotated, layers)) layer->rotates = false;
}

// A layer may read the cache of an earlier one. By default, only some of Kolibri's do.
inline void cache_sources(const TextModel& model, std::size_t index, const LayerPositions&, Attention& attention) {
  constexpr std::array<std::int64_t, 10> usual{4, 4, 4, 19, 24, 29, 29, 29, 29, 4};
  const auto own = static_cast<std::int64_t>(index);
  const Setting listed = entry_of_layer(model, "kv_source_layers", index);
  const bool has_default = model.name() == "kolibri1_1";
  if (has_default && !listed.given() && lists_types(model)) listed.fail("it tells which layers share a cache");
  const std::int64_t source =
      listed.integer(0, own).value_or(has_default && index % 5 == 4 && index < 50 ? usual[index / 5] : own);
  if (source != own) share_cache(attention, source);
}

inline void laguna(const TextModel& model, std::size_t index, const LayerPositions&, Attention& attention) {
  attention.q_heads =
      entry_of_layer(model, "num_attention_heads_per_layer", index).integer(1, max_width).value_or(attention.q_heads);
}

// attention_types is [[kinds, repeats], ...], and saved files also have it written out.
inline void gpt_neo(const TextModel& model, LayerPlans& layers) {
  std::vector<bool> is_local;
  for (const Setting& run : model["attention_types"].items(0, max_layers)) {
    const std::vector<Setting> parts = run.items(2, 2);
    if (parts.empty()) return;
    const std::vector<Setting> kinds = parts[0].items(1, max_layers);
    const std::size_t count = kinds.size() * to_size(parts[1].integer(0, max_layers).value_or(0));
    for (std::size_t entry = 0; entry < count && is_local.size() < layers.size(); ++entry) {
      is_local.push_back(kinds[entry % kinds.size()].equals(Json("local")));
    }
  }
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const bool has_window = index < is_local.size() ? is_local[index] : index % 2 == 1;
    layers[index].window = has_window ? window_size(model["window_size"], 256) : 0;
  }
}

// layer_rope_theta gives each layer's base, 0 for NoPE.
inline void granite_swa(const TextModel& model, LayerPlans& layers) {
  const std::vector<Setting> bases = for_each_layer(model, model["layer_rope_theta"]);
  for (std::size_t layer = 0; layer < bases.size(); ++layer) {
    if (bases[layer].number() == 0) {
      layers[layer].rotates = false;
    } else {
      layers[layer].base = bases[layer].above(1).value_or(0);
    }
  }
}

inline void minimax_m3(const TextModel& model, LayerPlans& layers) {
  const Setting channels_key = model["rotary_dim"];
  const Setting share = model["rope_parameters"].peek("partial_rotary_factor").or_else(model["partial_rotary_factor"]);
  const double width = share.share().value_or(1) * static_cast<double>(model.sizes.head_dim);
  if (channels_key.given() && channels_key.number() != width)
    channels_key.doubt("Transformers and posenc go by partial_rotary_factor");
  const Setting sparse = model[lists_types(model) ? "" : "sparse_attention_config"];
  const std::vector<Setting> flags = for_each_layer(model, sparse["sparse_attention_freq"]);
  for (LayerPlan& layer : layers) {
    layer.has_indexer = flags.empty() ? layer.type == "minimax_m3_sparse" : flags[to_size(layer.index)].flag(false);
  }
}

inline void molmo2(const TextModel& model, LayerPlans& layers) {
  if (!model["rope_scaling_layers"].given()) return;
  for (LayerPlan& layer : layers) layer.is_unscaled = true;
  for (LayerPlan* layer : listed_layers(model["rope_scaling_layers"], layers)) layer->is_unscaled = false;
}

inline void molmo_norms(TextModel& model) {
  const Setting type = model["qk_norm_type"];
  if (!type.given() || type.equals(Json("qwen3")) || !model.family.attention) return;
  model.family.attention->qk_norm.across_heads = true;
  if (!type.equals(Json("olmo"))) model.family.attention.reset();
}

// Its layer_rope_theta only marks the NoPE layers.
inline void muse(const TextModel& model, ModelPositions& positions) {
  const std::vector<Setting> bases = for_each_layer(model, model["layer_rope_theta"]);
  for (std::size_t layer = 0; layer < bases.size(); ++layer) {
    const double base = positions.layers[layer].base;
    if (base > 0 && bases[layer].number() != base) bases[layer].warn("every layer's base is " + number_text(base));
  }
}

inline void nemotron_nas(TextModel& model) {
  const Setting type = model["position_embedding_type"];
  const std::string name = type.text().value_or("rope");
  if (is_one_of(name, {"mistral_yarn", "rope_llama4"})) {
    model.family.pairing = Pairing::interleaved;
  } else if (name != "rope") {
    type.fail("posenc does not know that form of nemotron-nas");
  }
}

// The search that made the model took the attention out of some layers.
inline void nemotron_nas_layers(const TextModel& model, LayerPlans& layers) {
  const std::vector<Setting> blocks = for_each_layer(model, model["block_configs"]);
  for (std::size_t layer = 0; layer < blocks.size(); ++layer) {
    const Setting attention = blocks[layer]["attention"];
    const bool is_removed = attention["no_op"].flag(false) || attention["replace_with_linear"].flag(false);
    if (is_removed) layers[layer].type = "mlp";
    if (!is_removed && attention["window_length"].given())
      layers[layer].window = window_size(attention["window_length"], 0);
  }
}

// Its NoPE layers are the ones that may slide.
inline void smollm3(const TextModel& model, LayerPlans& layers) {
  if (lists_types(model) || !model["use_sliding_window"].flag(false)) return;
  settle_rotation(model, layers);
  for (LayerPlan& layer : layers) layer.window = *layer.rotates ? 0 : window_size(model["sliding_window"], 0);
}

}  // namespace posenc::detail::rules
