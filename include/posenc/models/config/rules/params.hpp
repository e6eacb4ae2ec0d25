// The rules of Meta's and Mistral's params.json. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "posenc/models/config/rules/llama.hpp"
#include "posenc/models/config/unread_keys.hpp"

namespace posenc::detail::rules {

// A params.json seldom states a window.
inline void assume_length(TextModel& model, std::int64_t length) {
  if (model["max_position_embeddings"].given() || model["max_seq_len"].given()) return;
  model.sizes.length = length;
  model["max_seq_len"].warn("a window of " + std::to_string(length) + " tokens is assumed");
}

// Many programs copied Meta's names for the sizes. Only its other keys show that a file is meant for one of them.
inline void check_params_keys(const TextModel& model) {
  constexpr std::string_view published =
      "dim n_layers n_heads n_kv_heads head_dim hidden_dim vocab_size multiple_of ffn_dim_multiplier ffn_exp norm_eps "
      "max_batch_size max_seq_len use_qk_norm attention_chunk_size attn_temperature_tuning attn_scale floor_scale "
      "high_freq_factor model_type activation dtype causal use_biases tied_embeddings sliding_window _sliding_window "
      "multimodal llama_4_scaling q_lora_rank kv_lora_rank qk_nope_head_dim v_head_dim "
      "use_hf_rope act_fn attention_qkv_bias attention_multiplier bos_idx eos_idx embedding_scale_factor "
      "residual_multiplier "
      "logits_scaling";
  const Setting& file = model.config.objects.front();
  std::vector<Setting> unknown;
  for (const std::string_view key : file.keys()) {
    // Those about positions are read, or refused on their own.
    if (model.is_borrowed || mentions(key, "moe lora vision_ quantization") || is_position_key(key)) continue;
    if (!is_listed(key, published)) unknown.push_back(file.peek(key));
  }
  const std::string remark = "neither Meta's nor Mistral's params.json has that key, and the file names no model";
  if (constexpr std::size_t of_another_program = 5; unknown.size() >= of_another_program) unknown[0].fail(remark);
  if (!unknown.empty()) unknown[0].doubt(remark);
}

// ExecuTorch's, for weights that have the Hugging Face checkpoint's order.
inline void executorch_params(TextModel& model) {
  const Setting other_code = model["model_architecture"];
  if (other_code.given()) other_code.fail("its pairing is not known; read that model's config.json");
  assume_length(model, 2048);
}

inline void executorch_layers(const TextModel& model, LayerPlans& layers) {
  const double local_base = model["local_rope_theta"].above(1).value_or(0);
  for (LayerPlan& layer : layers) layer.base = slides(layer) ? local_base : 0;
}

inline bool has_llama4_keys(const TextModel& model) {
  return model["moe_args"].given() || model["nope_layer_interval"].given();
}

// Llama 3, Code Llama or Llama 2.
inline std::int64_t length_of_plain_llama(const Setting& base) {
  if (base.equals(Json(500'000))) return 8192;
  return base.equals(Json(1'000'000)) ? 16384 : 4096;
}

// The file only says whether there is Llama 3's scaling. Its settings are constants in Meta's code.
inline void meta_params(TextModel& model) {
  check_params_keys(model);
  const bool is_llama4 = has_llama4_keys(model);
  for (const std::string_view key : {"nope_layer_interval", "no_rope_layer_interval"}) {
    if (!model[key].given()) continue;
    model.family.pattern = {.full = Full::last_of_period, .period_key = key};
    model.family.rotating = Rotating::listed;
  }
  const bool is_scaled = model["use_scaled_rope"].flag(false);
  if (is_llama4 || is_scaled) model.family.base = 5e5;
  assume_length(model, is_scaled || is_llama4 ? 131072 : length_of_plain_llama(model["rope_theta"]));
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
  check_params_keys(model);
  if (model["dsa"].given()) {
    model["dsa"].fail("posenc does not describe Mistral's sparse models, which learn their RoPE");
  }
  const bool is_latent = model["qk_nope_head_dim"].flag(false);
  if (is_latent) {
    model.family.head = HeadWidth::latent;
    model.family.latent = {.plain = 128, .rotated = 64};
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
