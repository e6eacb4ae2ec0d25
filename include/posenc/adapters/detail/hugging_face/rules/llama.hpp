// The rules of Llama 3.2 Vision and Llama 4, and of Meta's and Mistral's params.json. Not public.
#pragma once

#include <cstdint>
#include <string>

#include "posenc/adapters/detail/hugging_face/rules.hpp"

namespace posenc::detail::rules {

// Layers that rotate attend in chunks. The others see everything, and have a query temperature.
inline void describe_llama4_layers(const TextModel& model, ModelPositions& positions, bool tunes_by_default,
                                   std::int64_t default_chunk) {
  for (LayerPositions& layer : positions.layers) {
    const bool rotates = layer.rope.dim() > 0;
    if (layer.type.empty() ? rotates : layer.type == chunked_attention) {
      layer.attention_chunk = window_size(model["attention_chunk_size"], default_chunk);
    }
    if (!rotates && model["attn_temperature_tuning"].flag(tunes_by_default)) {
      layer.query_temperature = read_temperature(model["attn_scale"], 0.1, model["floor_scale"], 8192, 1);
    }
  }
}

inline void llama4(const TextModel& model, ModelPositions& positions) {
  describe_llama4_layers(model, positions, true, 8192);
}

inline void mllama(const TextModel& model, LayerPlans& layers) {
  const Setting usual = Setting::built_in("[3, 8, 13, 18, 23, 28, 33, 38]", "the default list", model.findings);
  mark_layers(model["cross_attention_layers"].or_else(usual), cross_attention, layers);
}

// A params.json seldom states a window.
inline void assume_length(TextModel& model, std::int64_t length) {
  if (model["max_position_embeddings"].given() || model["max_seq_len"].given()) return;
  model.sizes.length = length;
  model["max_seq_len"].warn("a window of " + std::to_string(length) + " tokens is assumed");
}

inline bool has_llama4_keys(const TextModel& model) {
  return model["moe_args"].given() || model["nope_layer_interval"].given();
}

// The file only says whether there is Llama 3's scaling. Its settings are constants in Meta's code.
inline void meta_params(TextModel& model) {
  const bool is_llama4 = has_llama4_keys(model);
  if (model["nope_layer_interval"].given()) {
    model.family.pattern = {Full::last_of_period, 4, "nope_layer_interval"};
    model.family.rotating = Rotating::listed;
  }
  const bool is_scaled = model["use_scaled_rope"].flag(false);
  if (is_llama4 || is_scaled) model.family.base = 5e5;
  assume_length(model, is_scaled || is_llama4 ? 131072 : (model["rope_theta"].equals(Json(500000)) ? 8192 : 4096));
  if (!is_scaled) return;

  const bool is_small_llama3_2 = model["dim"].equals(Json(2048)) || model["dim"].equals(Json(3072));
  const Setting factor = model["rope_scaling_factor"].or_else(model["rope_scale_factor"]);
  const Setting high = model["rope_high_freq_factor"].or_else(model["high_freq_factor"]);
  const Llama3 policy{.factor = factor.factor().value_or(is_llama4 ? 16 : (is_small_llama3_2 ? 32 : 8)),
                      .trained_length = 8192,
                      .low_freq_factor = 1,
                      .high_freq_factor = high.factor().value_or(is_llama4 ? 1 : 4)};
  model.implied_scaling = {"llama3", policy, policy.factor, policy.trained_length};
  if (factor.given() || is_llama4) return;
  model["use_scaled_rope"].doubt("the file lacks the factor, which is 32 in Llama 3.2 1B and 3B and 8 in the others; " +
                                 ("posenc takes " + number_text(policy.factor)));
}

inline void meta_params_layers(const TextModel& model, ModelPositions& positions) {
  describe_llama4_layers(model, positions, false, 0);
  positions.permuted_weights = !has_llama4_keys(model);
}

inline void mistral_params_weights(const TextModel& model, ModelPositions& positions) {
  positions.permuted_weights = model.family.head != HeadWidth::latent;
}

inline void mistral_params(TextModel& model) {
  if (model["dsa"].given())
    model["dsa"].fail("posenc does not describe Mistral's sparse models, which learn their RoPE");
  const bool is_latent = model["qk_nope_head_dim"].flag(false);
  if (is_latent) {
    model.family.head = HeadWidth::latent;
    model.family.latent = {128, 64};
  }
  assume_length(model, 32768);
  if (!model["rope_theta"].given()) {
    if (model["sliding_window"].given()) model.family.base = 1e4;
    model["rope_theta"].doubt("posenc takes " + number_text(model.family.base) +
                              ": the first Mistral 7B, which has a sliding window, has 10000, and later ones 1000000");
  }

  const Setting block = model["yarn"];
  if (!block.is_filled()) return;
  for (const std::string_view key : {std::string_view("factor"), trained_length_key}) {
    if (!block[key].given()) block[key].fail("yarn scaling needs it");
  }
  Yarn yarn{.factor = block["factor"].factor().value_or(1),
            .trained_length = block[trained_length_key].integer(2, max_length).value_or(2),
            .beta_fast = block["beta"].factor().value_or(32),
            .beta_slow = block["alpha"].factor().value_or(1)};
  const bool applies_scale = block["apply_scale"].flag(true);
  if (!applies_scale || is_latent) yarn.attention_factor = 1;
  if (applies_scale && is_latent) yarn.mscale_all_dim = 1;
  model.implied_scaling = {"yarn", yarn, yarn.factor, yarn.trained_length, yarn.factor, yarn.softmax_scale_factor()};
  report_unread_keys(block);
}

}  // namespace posenc::detail::rules
