// The rules of Ling and Ring, whose linear attention layers may rotate too. Not public.
#pragma once

#include <cstdint>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Each group ends in a softmax attention layer, and so do the layers that fill no group.
inline void bailing_types(const TextModel& model, LayerPlans& layers) {
  const Setting size = model["layer_group_size"];
  const bool is_hybrid = model.name() == "bailing_hybrid";
  if (!size.given() && !is_hybrid) size.fail("it tells which layers have linear attention");
  const std::int64_t group = size.integer(1, max_layers).value_or(6);
  if (lists_types(model)) return;
  for (LayerPlan& layer : layers) {
    const bool is_full =
        (layer.index + 1) % group == 0 || (size.given() && layer.index >= model.sizes.layers / group * group);
    layer.type = is_full ? full_attention : linear_attention;
  }
}

inline void bailing_linear(const TextModel& model, LayerPlans& layers) {
  bailing_types(model, layers);
  for (LayerPlan& layer : layers) layer.rotates = layer.type == full_attention || model["linear_rope"].flag(true);
}

// Beside its MLA layers, version 2.5 has linear attention that rotates halves, and version 3 has KDA, which does not.
inline void bailing_hybrid(const TextModel& model, LayerPlans& layers) {
  bailing_types(model, layers);
  const bool has_kda = first_class(model.config.objects.front()).starts_with("BailingMoeV3") ||
                       model["short_conv_kernel_size"].given() || !model["layer_group_size"].given();
  const std::int64_t head_dim =
      model["head_dim"].integer(1, max_width).value_or(model.sizes.hidden / model.sizes.heads);
  const double share = model["partial_rotary_factor"].share().value_or(0.5);
  for (LayerPlan& layer : layers) {
    layer.rotated = model.latent_rotated;
    if (model["use_mla_nope"].flag(false)) layer.rotates = false;
    if (layer.type == full_attention) continue;
    layer.head_dim = head_dim;
    layer.rotates = !has_kda && model["linear_rope"].flag(true);
    layer.rotated = static_cast<std::int64_t>(static_cast<double>(head_dim) * share);
    layer.layout = Layout{};
  }
  const Setting sections = model["rope_scaling"].or_else(model["rope_parameters"]).peek("mrope_section");
  if (sections.given()) sections.fail("posenc does not know the order of axes in bailing_hybrid");
}

}  // namespace posenc::detail::rules
