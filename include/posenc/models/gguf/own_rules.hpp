// The rules that one GGUF architecture has to itself. Not public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "posenc/models/gguf/added.hpp"
#include "posenc/models/gguf/layer_plan.hpp"
#include "posenc/models/gguf/model.hpp"
#include "posenc/models/gguf/scaling.hpp"

namespace posenc::detail::gguf::rules {

using Plans = std::vector<LayerPlan>;

inline constexpr std::string_view temperature_key = "attention.temperature_scale";
inline constexpr std::string_view temperature_length_key = "attention.temperature_length";
inline constexpr std::string_view ratios_key = "attention.compress_ratios";
inline constexpr std::string_view indexer_types_key = "attention.indexer.types";

inline std::size_t leading_dense_layers(const Model& model) {
  return to_size(model.file.integer("leading_dense_block_count", 0, most_layers).value_or(0));
}

// No key says that the 13B has ALiBi, so llama.cpp goes by the number of layers.
inline void baichuan(Model& model) {
  if (model.layers == 40) {
    model.architecture.encoding = Encoding::alibi;
    model.file.pass_over(key::width);
  } else if (model.layers != 32) {
    model.doubt("block_count", "it is read as Baichuan 7B, which has 32 layers and rotates; the 13B has 40, and ALiBi");
  }
}

inline void beam(Model& model) {
  model.file.assume(temperature_key, 0.1);
  model.file.pass_over(temperature_length_key);
  if (model.nonzero(temperature_key, 0) == 0) return;
  model.doubt(temperature_key,
              "the layers that do not rotate multiply their queries by a power of the position, which posenc does not "
              "describe");
}

inline void cohere2_moe(Model& model, Plans& plans) {
  if (model.file.has("attention.rope_pattern")) return;
  for (std::size_t layer = 0; layer < plans.size() && layer < leading_dense_layers(model); ++layer) {
    plans[layer].rotates = plans[layer].attends;
  }
}

// Mistral's large models are stored as deepseek2, with their query temperature.
inline void deepseek2(Model& model, Plans& plans) {
  const double beta = model.nonzero(temperature_key, 0);
  model.file.pass_over(temperature_length_key);
  if (beta == 0) return;
  const QueryTemperature temperature = model.temperature(
      temperature_key, {.beta = beta, .trained_length = model.required(temperature_length_key, max_length)});
  for (LayerPlan& plan : plans) plan.temperature = temperature;
}

// The converter writes MLA's rotated width, which is 0 here.
inline void deepseek2_ocr(Model& /*model*/, Plans& plans) {
  for (LayerPlan& plan : plans) plan.width = plan.head_dim;
}

// Every layer has a window. Those that compress the past as well have their own base, and YaRN without its magnitude.
inline void deepseek4(Model& model, Plans& plans) {
  constexpr std::string_view base_key = "attention.compress_rope_freq_base";
  constexpr std::int64_t sparse_ratio = 4;
  model.file.assume("rope.scaling.yarn_attn_factor", 1);
  const std::vector<std::int64_t> ratios = model.file.integers(ratios_key, model.layers, max_length);
  const double base = model.nonzero(base_key, 0);
  if (base <= 1) model.file.fail(base_key, "it must be above 1");
  for (std::size_t layer = 0; layer < plans.size(); ++layer) {
    LayerPlan& plan = plans[layer];
    plan.is_scaled = ratios[layer] != 0;
    plan.has_indexer = ratios[layer] == sparse_ratio;
    plan.type = sliding_attention;
    if (!plan.is_scaled) continue;
    plan.base = base;
    plan.type = ratios[layer] <= sparse_ratio ? "compressed_sparse_attention" : "heavily_compressed_attention";
  }
}

inline void deepseek41(Model& model, Plans& plans) {
  deepseek4(model, plans);
  for (LayerPlan& plan : plans) plan.has_indexer = false;
  for (const std::int64_t layer : model.file.integers("attention.indexer.source_layers", 0, most_layers)) {
    if (layer < model.layers) plans[to_size(layer)].has_indexer = true;
  }
}

// llama.cpp knows the 32B, which slides, by its 64 layers.
inline void exaone4(Model& model) {
  if (model.layers == 64) model.file.assume(key::window, 4096);
}

inline void gemma4(Model& model) {
  if (model.file.has_tensor(divisors_tensor)) return;
  model.doubt(
      "the tensor rope_freqs.weight is missing; a quarter of the full layers' pairs are taken to rotate, as in Gemma "
      "4");
}

// Files from before the list have an indexer in every layer, but for GLM-5.2, which llama.cpp knows by its window.
inline void glm_dsa(Model& model, Plans& plans) {
  if (model.file.has(indexer_types_key) || model.positions.configured_length < 1 << 20) return;
  for (std::size_t layer = 3; layer < plans.size(); ++layer) {
    if (layer % 4 != 2) plans[layer].has_indexer = false;
  }
}

// For an architecture that serves models with and without images. ggml has M-RoPE only in halves.
inline void optional_mrope(Model& model) {
  const bool has_sections = model.file.has(key::sections);
  if (has_sections && model.file.integers(key::sections, 3, max_rotary_dim / 2)[1] > 0) {
    model.architecture.weights.pairing = Pairing::half;
  } else {
    model.architecture.multimodal = {};
  }
}

inline void glm4(Model& model) {
  optional_mrope(model);
  model.architecture.weights.are_permuted = !model.architecture.multimodal.empty();
}

// The converter has taken over this key to say whether the model rotates.
inline void granite(Model& model) {
  if (!model.file.flag("rope.scaling.finetuned").value_or(true)) model.architecture.encoding = Encoding::none;
}

inline void grok(Model& model, Plans& plans) {
  model.file.assume("rope.scaling.yarn_beta_fast", 8);
  const std::int64_t length = model.file.integer(temperature_length_key, 0, max_length).value_or(0);
  if (length == 0) return;
  for (LayerPlan& plan : plans)
    plan.temperature =
        model.temperature(temperature_length_key, {.beta = 1, .trained_length = length, .logarithmic = true});
  model.doubt(temperature_length_key,
              "past it posenc multiplies the query at p by ln p / ln of that length, but Grok's engine has a second "
              "formula too");
}

inline void hunyuan_vl(Model& model) {
  if (!model.file.has(key::sections)) return;
  model.file.pass_over(key::sections);
  model.doubt(key::sections, "the layers are right for text alone, since images have four coordinates (XD-RoPE)");
}

// Some files are converted without the indexer.
inline void optional_indexer(Model& model) {
  if (!model.file.has("attention.indexer.key_length")) model.architecture.indexer = {};
}

// A window of 0 marks a model with full attention throughout, in which every layer rotates.
inline void llama4_window(Model& model) {
  if (model.file.equals(key::window, 0)) model.architecture.rotary = Rotary::all;
}

// The layers that rotate attend within chunks, and the others have a query temperature.
inline void llama4(Model& model, Plans& plans) {
  if (model.file.equals(key::window, 0)) return;
  const QueryTemperature temperature =
      model.temperature(temperature_key, {.beta = 0.1, .trained_length = 8192, .offset = 1});
  const std::int64_t chunk = model.file.integer("attention.chunk_size", 0, max_length).value_or(0);
  for (LayerPlan& plan : plans) {
    plan.type = plan.rotates ? "chunked_attention" : full_attention;
    if (plan.rotates) plan.chunk = chunk > 0 ? chunk : read_window(model);
    if (!plan.rotates) plan.temperature = temperature;
    plan.window = 0;
  }
}

inline void minimax_m3(Model& model, Plans& plans) {
  if (model.file.has(indexer_types_key)) return;
  for (std::size_t layer = 0; layer < plans.size() && layer < leading_dense_layers(model); ++layer) {
    plans[layer].has_indexer = false;
  }
}

inline void mistral3(Model& model, Plans& plans) {
  model.file.assume(temperature_length_key, static_cast<double>(model.positions.trained_length));
  deepseek2(model, plans);
}

inline void mistral4(Model& model) {
  if (model.file.has(temperature_key)) return;
  model.doubt(temperature_key, "Mistral Small 4 has a query temperature, which the converter drops");
}

inline void mistral_large4(Model& model) {
  model.doubt(
      "each head of mistral-large4 multiplies its queries by a learned function of the position (SSMax), which posenc "
      "does not describe");
}

// MPT has ALiBi, a learned table, or both.
inline void mpt(Model& model) {
  const bool has_table = model.file.has_tensor("position_embd.weight");
  if (has_table) model.positions.added.learned = {.rows = model.positions.configured_length};
  if (model.nonzero(alibi_key, 0) > 0) return;
  model.architecture.encoding = Encoding::none;
  if (!has_table) model.file.fail(alibi_key, "without ALiBi, mpt needs the tensor position_embd.weight");
}

// A layer is one of attention, Mamba and a feed-forward network.
inline void nemotron_h(Model& model, Plans& plans) {
  const std::vector<std::int64_t> widths = model.file.per_layer("feed_forward_length", model.layers, most_channels);
  for (std::size_t layer = 0; layer < widths.size(); ++layer) {
    if (!plans[layer].attends && widths[layer] > 0) plans[layer].type = "mlp";
  }
}

inline void phimoe(Model& model) {
  if (!model.file.has_tensor(long_factors_tensor)) return;
  model.doubt(key::magnitude, "the converter computes it, and drops the model's short_mscale and long_mscale");
}

inline void qwen4_exp(Model& model, Plans& plans) {
  const std::vector<std::int64_t> ratios = model.file.per_layer(ratios_key, model.layers, max_length);
  for (std::size_t layer = 0; layer < plans.size(); ++layer) {
    if (ratios.empty() || ratios[layer] == 0) plans[layer].has_indexer = false;
  }
}

// Its full layers rotate half of what the file says.
inline void step35(Model& /*model*/, Plans& plans) {
  for (LayerPlan& plan : plans) {
    if (!plan.slides) plan.width /= 2;
  }
}

inline void t5(Model& model) {
  model.positions.encoder = {.buckets = read_buckets(model, true)};
  model.layers = model.file.integer("decoder_block_count", 1, most_layers).value_or(model.layers);
}

}  // namespace posenc::detail::gguf::rules
