// Reads the sliding window of each layer. Not public.
#pragma once

#include <cstdint>
#include <vector>

#include "posenc/models/config/layer_plan.hpp"

namespace posenc::detail {

// Files write null, 0 or -1 for no window.
inline std::int64_t window_size(const Setting& setting, std::int64_t if_absent) {
  if (setting.is_null()) return 0;
  const std::int64_t size = setting.integer(-1, max_length).value_or(if_absent);
  return size < 0 ? 0 : size;
}

// Mistral's form: a list of windows that repeats through the layers. Empty if the file has none.
inline std::vector<std::int64_t> read_window_cycle(const TextModel& model) {
  std::vector<std::int64_t> cycle;
  for (const std::string_view key : {"interleaved_sliding_window", "sliding_windows", "sliding_window"}) {
    if (!cycle.empty() || !model.config.objects.front().peek(key).is_list()) continue;
    for (const Setting& entry : model[key].items_or_nulls(0, max_layers)) cycle.push_back(window_size(entry, 0));
  }
  return cycle;
}

inline void settle_windows(const TextModel& model, LayerPlans& layers) {
  const Windows& rule = model.family.windows;
  const std::vector<std::int64_t> cycle = read_window_cycle(model);
  const bool has_types = lists_types(model) || model.family.pattern.full != Full::irrelevant;
  const auto has_window = [&](const LayerPlan& layer) {
    if (slides(layer) || has_no_self_attention(layer.type)) return slides(layer);
    // In a hybrid, "full" only tells an attention layer from a recurrent one.
    if (has_types && !layer.type.empty() && model.family.pattern.other != linear_attention) return false;
    if (rule.layers.is_full(layer.index, model.sizes.layers)) return false;
    return rule.first_layer == 0 ||
           layer.index >= model["max_window_layers"].integer(0, max_length).value_or(rule.first_layer);
  };
  const bool is_on = !rule.needs_switch || model["use_sliding_window"].flag(false);
  if (rule.size > 0 || rule.needs_switch || !cycle.empty()) model["sliding_window"].mark_as_read();
  // A DFlash draft has a window of its own, and with use_swa it is for all layers unless some are listed as sliding.
  const Setting draft = model["dflash_config"];
  const bool all_slide = draft["use_swa"].flag(false) && std::ranges::none_of(layers, slides);
  const Setting draft_window = draft["swa_window_size"];
  for (LayerPlan& layer : layers) {
    if (layer.window) continue;
    if (!cycle.empty()) {
      layer.window = cycle[to_size(layer.index) % cycle.size()];
    } else if (all_slide || (slides(layer) && is_draft(model))) {
      layer.type = sliding_attention;
      layer.window = window_size(draft_window.or_else(model["sliding_window"]), rule.size);
    } else {
      const bool is_windowed = is_on && has_window(layer);
      layer.window = is_windowed ? window_size(model[rule.key].or_else(model["sliding_window"]), rule.size) : 0;
    }
  }
}

// For a rule: the layers that have a window get `size(window)` instead.
template <class Size>
void resize_windows(const TextModel& model, LayerPlans& layers, Size size) {
  settle_windows(model, layers);
  for (LayerPlan& layer : layers) {
    if (layer.window > 0) layer.window = size(*layer.window);
  }
}

}  // namespace posenc::detail
