// Which families have rules beside their row, and where those are. Not public.
#pragma once

#include <string_view>

#include "posenc/models/config/rules/alibi.hpp"
#include "posenc/models/config/rules/bailing.hpp"
#include "posenc/models/config/rules/bert.hpp"
#include "posenc/models/config/rules/chatglm.hpp"
#include "posenc/models/config/rules/cohere.hpp"
#include "posenc/models/config/rules/deepseek.hpp"
#include "posenc/models/config/rules/gemma.hpp"
#include "posenc/models/config/rules/hybrids.hpp"
#include "posenc/models/config/rules/listed_layers.hpp"
#include "posenc/models/config/rules/llama.hpp"
#include "posenc/models/config/rules/mimo.hpp"
#include "posenc/models/config/rules/olmo.hpp"
#include "posenc/models/config/rules/others.hpp"
#include "posenc/models/config/rules/params.hpp"
#include "posenc/models/config/rules/phi.hpp"
#include "posenc/models/config/rules/qwen.hpp"
#include "posenc/models/config/rules/step.hpp"

namespace posenc::detail {
namespace rules {

struct Row {
  std::string_view names{};
  Rules rules{};
};

// clang-format off
inline constexpr Row rows[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"baichuan", {.configure = baichuan}},
  {"baichuan_m1", {.layers = baichuan_m1}},
  {"bailing_hybrid", {.layers = bailing_hybrid}},
  {"bailing_moe_linear", {.layers = bailing_linear}},
  {"bamba", {.layers = bamba}},
  {"beam", {.layers = beam}},
  {"bert roberta xlm-roberta", {.configure = bert}},
  {"chatglm", {.configure = chatglm}},
  {"cohere2_moe", {.layers = cohere2_moe}},
  {"cohere_compass_text", {.layers = cohere_compass}},
  {"dbrx", {.block = dbrx, .attention = dbrx_heads}},
  {"deepseek_v2 deepseek_v3", {.configure = deepseek_v2}},
  {"deepseek_v4", {.layers = deepseek_v4_layers, .block = deepseek_v4_block, .scaling = deepseek_v4_scaling,
                   .attention = deepseek_v4_heads}},
  {"deepseek_v41_text", {.layers = deepseek_v41_layers, .block = deepseek_v4_block, .scaling = deepseek_v4_scaling}},
  {"diffusion_gemma_text gemma4_text gemma4_unified_text", {.layers = gemma4, .attention = gemma4_attention}},
  {"distilbert flaubert xlm", {.configure = sinusoidal_if_asked}},
  {"domyn_edge", {.layers = domyn_edge}},
  {"dory", {.layers = dory}},
  {"dots3_note_text", {.layers = sliding_latent_widths}},
  {"embedding_gemma2_text", {.layers = embedding_gemma2, .attention = gemma4_attention}},
  {"ergo", {.attention = ergo}},
  {"esm", {.configure = esm}},
  {"exaone4 exaone_moe", {.configure = exaone4}},
  {"executorch_params", {.configure = executorch_params, .layers = executorch_layers}},
  {"falcon", {.configure = falcon, .attention = falcon_heads}},
  {"flint", {.layers = flint}},
  {"gemma3_text", {.layers = gemma3}},
  {"gemma3n_text", {.attention = gemma4_attention}},
  {"gpt_neo", {.layers = gpt_neo}},
  {"granite_swa granitemoe_swa", {.layers = granite_swa}},
  {"granitemoehybrid", {.configure = granite_hybrid}},
  {"grok-1", {.configure = grok, .finish = grok_temperature}},
  {"hrm_text", {.configure = hrm}},
  {"hy_v4_flash", {.configure = hy_v4_flash, .layers = sliding_latent_widths}},
  {"internlm", {.configure = internlm}},
  {"iquestloopcoder", {.configure = iquest_loop}},
  {"jais", {.configure = jais}},
  {"jetmoe", {.attention = jetmoe}},
  {"k2_horizon", {.layers = k2_horizon}},
  {"kimi_linear", {.configure = kimi_linear}},
  {"kolibri1_1", {.attention = cache_sources}},
  {"laguna", {.block = flat_or_by_type, .attention = laguna}},
  {"lara_mini", {.layers = lara_mini}},
  {"led", {.finish = led}},
  {"lfm2", {.layers = lfm2}},
  {"lfm3", {.layers = lfm3, .block = lfm3_block}},
  {"llada", {.configure = llada}},
  {"llama4_text", {.finish = llama4, .attention = llama4_norms}},
  {"longcat_flash", {.configure = longcat_flash}},
  {"longformer", {.layers = longformer}},
  {"meta_params", {.configure = meta_params, .finish = meta_params_layers}},
  {"mimo_v2 mimo_v2_flash", {.layers = mimo_v2_layers, .block = mimo_v2_block, .attention = mimo_v2_heads}},
  {"minicpm", {.configure = minicpm}},
  {"minimax", {.layers = minimax}},
  {"minimax_m3_vl_text", {.layers = minimax_m3}},
  {"mistral_params", {.configure = mistral_params, .finish = mistral_params_weights}},
  {"mistral_large4_text", {.configure = mistral_large4, .attention = cache_sources}},
  {"mllama_text_model", {.layers = mllama}},
  {"modernbert modernbert-decoder", {.layers = modernbert}},
  {"molmo2_text molmo3_text", {.configure = molmo_norms, .layers = molmo2}},
  {"moonshine", {.attention = moonshine}},
  {"mpnet", {.finish = mpnet}},
  {"mpt", {.configure = mpt, .layers = mpt_windows, .finish = mpt_bias}},
  {"muse_glimmer_text muse_spark_text", {.finish = muse}},
  {"musicgen_decoder musicgen_melody_decoder", {.finish = musicgen}},
  {"nemotron-nas", {.configure = nemotron_nas, .layers = nemotron_nas_layers}},
  {"nemotron_h", {.configure = nemotron_h}},
  {"new", {.configure = gte, .scaling = gte_scaling}},
  {"nomic_bert", {.configure = nomic_bert}},
  {"olmo", {.configure = olmo}},
  {"olmo_hybrid", {.configure = olmo_hybrid, .layers = olmo_hybrid_layers}},
  {"openai_privacy_filter ultrabert", {.layers = window_is_radius}},
  {"openelm", {.configure = openelm}},
  {"pegasus_x tipsv2_text_model", {.finish = tensor2tensor_sinusoids}},
  {"phi3 phi4_multimodal", {.scaling = phi3}},
  {"phi3small", {.configure = phi3small}},
  {"phimoe", {.scaling = phimoe}},
  {"plamo2", {.layers = plamo2}},
  {"qwen", {.configure = qwen, .finish = qwen_temperature}},
  {"qwen2_moe", {.layers = qwen2_moe}},
  {"qwen4_exp_text qwen4_moe_text qwen4_text", {.configure = qwen4_exp}},
  {"recurrent_gemma", {.layers = recurrent_gemma}},
  {"roformer", {.configure = roformer}},
  {"smollm3", {.layers = smollm3}},
  {"step3p5 step5", {.layers = step3p5_layers, .block = step3p5_block, .attention = step3p5_heads}},
  {"t5gemma2_text", {.layers = window_is_diameter}},
  {"trocr", {.configure = trocr}},
  {"unlimited_ocr_text", {.configure = unlimited_ocr}},
  {"whisper", {.finish = whisper}},
  {"zamba2", {.configure = zamba2, .layers = zamba2_layers}},
  {"zaya", {.layers = zaya, .block = flat_or_by_type}},
};
// clang-format on

}  // namespace rules

inline Rules find_rules(std::string_view family) {
  const auto* row = find_row<rules::Row>(rules::rows, family, &rules::Row::names);
  return row != nullptr ? row->rules : Rules{};
}

}  // namespace posenc::detail
