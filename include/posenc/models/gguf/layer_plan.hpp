// Finds what each layer of a GGUF model is: its type, its sizes, its window, and whether it rotates. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/models/gguf/model.hpp"

namespace posenc::detail::gguf {

// One entry a layer, 1 where `pattern` has full attention. The key may give another period; 0 means no such layer.
inline std::vector<std::int64_t> full_layers(const Model& model, Pattern pattern, std::string_view period_key) {
  if (pattern.period == 0 && !model.file.has(period_key)) {
    model.file.fail(period_key, "the model cannot be read without it");
  }
  pattern.period = model.file.integer(period_key, 0, most_layers).value_or(pattern.period);
  if (pattern.period == 0) pattern.full = Full::none;
  std::vector<std::int64_t> full;
  full.reserve(to_size(model.layers));
  for (std::int64_t layer = 0; layer < model.layers; ++layer) full.push_back(pattern.is_full(layer, model.layers));
  return full;
}

inline std::vector<std::int64_t> negated(std::vector<std::int64_t> flags) {
  for (std::int64_t& flag : flags) flag = flag == 0 ? 1 : 0;
  return flags;
}

// One entry a layer, 0 if it is recurrent or has no attention.
inline std::vector<std::int64_t> read_attending(const Model& model) {
  constexpr std::string_view recurrent = "attention.recurrent_layers";
  constexpr std::string_view kv_heads = "attention.head_count_kv";
  const Pattern& pattern = model.architecture.attending;
  if (pattern.full == Full::none) return std::vector<std::int64_t>(to_size(model.layers), 0);
  if (model.file.has(recurrent)) return negated(model.file.per_layer(recurrent, model.layers, 1));
  if (model.file.is_list(kv_heads)) {
    std::vector<std::int64_t> heads = model.file.per_layer(kv_heads, model.layers, most_channels);
    if (std::ranges::count(heads, 0) > 0) return heads;
  }
  if (pattern.full != Full::all) return full_layers(model, pattern, "full_attention_interval");
  return std::vector<std::int64_t>(to_size(model.layers), 1);
}

// In the sense of LayerPositions::sliding_window.
inline std::int64_t read_window(const Model& model) {
  const SlidingLayers& sliding = model.architecture.sliding;
  const std::int64_t window = model.file.integer(key::window, 0, max_length).value_or(sliding.window);
  return sliding.is_symmetric && window > 0 ? window / 2 + 1 : window;
}

// One entry a layer, 1 if it slides; empty if the model has no sliding window.
inline std::vector<std::int64_t> read_sliding(Model& model) {
  constexpr std::string_view pattern_key = "attention.sliding_window_pattern";
  const SlidingLayers& sliding = model.architecture.sliding;
  if (sliding.pattern.full == Full::irrelevant) return {};
  if (read_window(model) == 0) {
    if (sliding.is_optional) {
      for (const std::string_view unused : {pattern_key, std::string_view("rope.freq_base_swa")}) {
        model.file.pass_over(unused);
      }
      return {};
    }
    model.doubt(key::window, "the sliding layers are reported without a window");
  }
  if (model.file.is_list(pattern_key)) return model.file.per_layer(pattern_key, model.layers, 1);
  Pattern pattern = sliding.pattern;
  if (pattern.full == Full::none && model.file.has(pattern_key)) pattern.full = Full::last_of_period;
  return negated(full_layers(model, pattern, pattern_key));
}

// `key`, unless the layer slides and the file has a key of its own for such layers.
inline std::string key_for(const Model& model, std::string_view key, bool slides) {
  const std::string own = std::string(key) + "_swa";
  return slides && model.file.has(own) ? own : std::string(key);
}

inline std::int64_t read_heads(const Model& model) {
  constexpr std::string_view key = "attention.head_count";
  if (model.file.is_list(key)) {
    for (const std::int64_t heads : model.file.per_layer(key, model.layers, most_channels)) {
      if (heads > 0) return heads;
    }
  }
  return model.required(key, most_channels);
}

inline std::int64_t read_head_dim(const Model& model, bool slides) {
  // Where MLA is stored for absorbed attention, key_length is the width of the cache.
  const bool is_absorbed = model.architecture.is_latent && model.file.has("attention.key_length_mla");
  const std::string key = key_for(model, is_absorbed ? "attention.key_length_mla" : "attention.key_length", slides);
  if (model.file.has(key)) return model.required(key, most_channels);
  const std::int64_t head_dim = model.required("embedding_length", most_channels) / read_heads(model);
  if (head_dim == 0) model.file.fail("attention.head_count", "it may not be above embedding_length");
  return head_dim;
}

inline std::int64_t read_width(const Model& model, std::int64_t head_dim, bool slides) {
  const std::string key = key_for(model, key::width, slides);
  const double share = (std::min)(model.nonzero(key_for(model, "rope.partial_rotary_factor", slides), 1), 2.0);
  if (model.architecture.is_latent) return model.required(key, most_channels);
  const auto shared_width = static_cast<std::int64_t>(static_cast<double>(head_dim) * share);
  return model.file.integer(key, 0, most_channels).value_or(shared_width);
}

inline double read_base(const Model& model, bool slides) {
  const double sliding_base = slides ? model.architecture.sliding.base : 0;
  const std::string key = sliding_base > 0 ? "rope.freq_base_swa" : key_for(model, key::base, slides);
  const double base = model.file.number(key).value_or(sliding_base > 0 ? sliding_base : RopeOptions{}.base);
  if (base <= 1) model.file.fail(key, "it must be above 1");
  return base;
}

// An attention layer, before the rules that tell one layer from another.
inline LayerPlan plan_attention(const Model& model, bool slides) {
  LayerPlan plan{.slides = slides,
                 .rotates = model.architecture.encoding == Encoding::rotary,
                 .is_scaled = !slides || model.architecture.sliding.is_scaled,
                 .head_dim = read_head_dim(model, slides),
                 .window = slides ? read_window(model) : 0};
  if (plan.rotates) {
    plan.width = read_width(model, plan.head_dim, slides);
    plan.base = read_base(model, slides);
  }
  return plan;
}

inline void plan_indexers(Model& model, std::vector<LayerPlan>& plans) {
  if (model.architecture.indexer.empty()) return;
  if (constexpr std::string_view key = "attention.indexer.key_length"; !model.file.has(key)) {
    return model.doubt(key, "the layers are reported without their indexer");
  }
  const std::vector<std::int64_t> listed = model.file.per_layer("attention.indexer.types", model.layers, 1);
  for (std::size_t layer = 0; layer < plans.size(); ++layer) {
    plans[layer].has_indexer = plans[layer].attends && (listed.empty() ? !plans[layer].slides : listed[layer] == 1);
  }
}

inline std::vector<LayerPlan> plan_layers(Model& model) {
  const Architecture& architecture = model.architecture;
  const std::vector<std::int64_t> attending = read_attending(model);
  const std::vector<std::int64_t> sliding = read_sliding(model);
  const bool is_hybrid = std::ranges::count(attending, 0) > 0;
  const bool has_types = is_hybrid || (!sliding.empty() && architecture.sliding.pattern.full != Full::none);
  const LayerPlan full = architecture.attending.full == Full::none ? LayerPlan{} : plan_attention(model, false);
  const LayerPlan local = sliding.empty() ? full : plan_attention(model, true);

  std::vector<LayerPlan> plans;
  for (std::size_t layer = 0; layer < attending.size(); ++layer) {
    if (attending[layer] == 0) {
      plans.push_back({.type = architecture.attending.other, .attends = false, .head_dim = full.head_dim});
      continue;
    }
    LayerPlan& plan = plans.emplace_back(!sliding.empty() && sliding[layer] == 1 ? local : full);
    if (has_types) plan.type = plan.slides ? sliding_attention : full_attention;
    if (architecture.rotary == Rotary::sliding && !sliding.empty() && !plan.slides) plan.rotates = false;
    if (architecture.rotary == Rotary::three_of_four && layer % 4 == 3) plan.rotates = false;
  }
  if (architecture.encoding == Encoding::rotary) {
    const std::vector<std::int64_t> listed = model.file.per_layer("attention.rope_pattern", model.layers, 1);
    for (std::size_t layer = 0; layer < listed.size(); ++layer) {
      plans[layer].rotates = plans[layer].attends && listed[layer] == 1;
    }
  }
  plan_indexers(model, plans);
  if (architecture.rules.adjust != nullptr) architecture.rules.adjust(model, plans);
  return plans;
}

}  // namespace posenc::detail::gguf
