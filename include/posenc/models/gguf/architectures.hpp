// Every GGUF architecture that posenc reads or refuses by name. Not public.
#pragma once

#include <array>
#include <string_view>

#include "posenc/models/gguf/model.hpp"
#include "posenc/models/gguf/ollama_rules.hpp"
#include "posenc/models/gguf/own_rules.hpp"

namespace posenc::detail::gguf {

struct Refusal {
  std::string_view name{};
  std::string_view reason{};
};

namespace table {

inline constexpr Weights interleaved{Pairing::interleaved};
inline constexpr Weights permuted{Pairing::interleaved, true};
inline constexpr Encoding no_encoding = Encoding::none;
inline constexpr Rotary when_sliding = Rotary::sliding;
inline constexpr LogMultiplier tenth = LogMultiplier::tenth_of_both_mscales;
inline constexpr YarnMagnitude replaced = YarnMagnitude::replaced;

constexpr Pattern last_of(std::int64_t period) { return {.full = Full::last_of_period, .period = period}; }
constexpr Pattern first_of(std::int64_t period) { return {.full = Full::first_of_period, .period = period}; }
constexpr Pattern attending_last_of(std::int64_t period) {
  return {.full = Full::last_of_period, .period = period, .other = linear_attention};
}

inline constexpr Pattern listed = last_of(0);
inline constexpr Pattern never_attending{.full = Full::none, .other = linear_attention};
inline constexpr SlidingLayers every_layer{.pattern = {Full::none}, .is_optional = true};
inline constexpr SlidingLayers listed_unscaled{.pattern = listed, .base = 1e4, .is_scaled = false};
inline constexpr SlidingLayers gemma_embedding{
    .pattern = last_of(6), .base = 1e4, .is_scaled = false, .is_symmetric = true};
inline constexpr SlidingLayers gpt_oss{.pattern = last_of(2), .window = 128};
inline constexpr SlidingLayers olmo3{.pattern = last_of(4), .is_optional = true, .is_scaled = false};

// Plain architectures that no family names: in halves, with interleaved pairs, and with pairs that the converter has
// made interleaved.
inline constexpr std::string_view in_halves =
    "bailingmoe2 codeshell cogvlm dbrx dream eurobert falcon-h1 grovemoe hrm_text hy_v3 jais2 jina-bert-v3 k2-horizon "
    "llada-moe nomic-bert nomic-bert-moe openelm orion pangu-embedded plamo plamo2 qwen rnd1 talkie vllm-decision2 "
    "zaya1";
inline constexpr std::string_view in_pairs = "chatglm maincoder neo-bert pockettts tiny-voca";
inline constexpr std::string_view made_pairs =
    "arctic bailingmoe chameleon deepseek eagle3 internlm2 llada llama-embed minicpm nanbeige xverse";

// A row says only how an architecture differs from qwen2, in which every layer rotates in halves.
// clang-format off
inline constexpr Architecture architectures[] = {  // NOLINT(modernize-avoid-c-arrays): deducing a long std::array is slow.
    // One kind of layer, with a rule of its own.
    {.name = "baichuan", .weights = permuted, .rules = {rules::baichuan}},
    {.name = "deepseek2-ocr", .rules = {.adjust = rules::deepseek2_ocr}},
    {.name = "granite", .weights = permuted, .rules = {rules::granite}},
    {.name = "graniteswitch", .weights = permuted, .rules = {rules::granite}},
    {.name = "grok", .yarn_magnitude = YarnMagnitude::multiplied, .rules = {.adjust = rules::grok}},
    {.name = "hunyuan-dense", .has_ntk_alpha = true},
    {.name = "hunyuan_vl", .has_ntk_alpha = true, .rules = {rules::hunyuan_vl}},
    {.name = "minimax-m3", .indexer = "minimax_m3_vl_text", .rules = {.adjust = rules::minimax_m3}},
    {.name = "mistral3", .weights = permuted, .log_multiplier = LogMultiplier::mscale_all_dim,
     .rules = {.adjust = rules::mistral3}},
    {.name = "moshi", .weights = interleaved, .sliding = every_layer},
    {.name = "phi3", .sliding = every_layer, .stretches_by_long_rope = true},
    {.name = "phimoe", .sliding = every_layer, .stretches_by_long_rope = true, .rules = {rules::phimoe}},

    // Sliding layers that rotate as the others do, unless the file gives them a base or a width.
    {.name = "domynedge", .sliding = {listed}},
    {.name = "flint", .sliding = {listed}},
    {.name = "gemma2", .sliding = {.pattern = last_of(2), .window = 4096}},
    {.name = "gpt-oss", .sliding = gpt_oss, .rules = {rules::gpt_oss}},
    {.name = "granite_swa", .weights = permuted, .sliding = {listed}},
    {.name = "spark2_5", .sliding = {listed}},

    // Sliding layers with a base of their own, or without the scaling.
    {.name = "gemma-embedding", .sliding = gemma_embedding},
    {.name = "gemma-embedding2", .sliding = gemma_embedding},
    {.name = "gemma3", .sliding = {.pattern = last_of(6), .is_optional = true, .base = 1e4, .is_scaled = false},
     .rules = {rules::gemma3}},
    {.name = "gemma3n", .sliding = {.pattern = last_of(5), .base = 1e4, .is_scaled = false}},
    {.name = "gemma4", .sliding = listed_unscaled, .turning_share = 0.25, .rules = {rules::gemma4}},
    {.name = "gemma4-assistant", .sliding = listed_unscaled, .turning_share = 0.25, .rules = {rules::gemma4}},
    {.name = "laguna", .sliding = {.pattern = first_of(4), .is_optional = true, .is_scaled = false},
     .yarn_magnitude = replaced},
    {.name = "mellum", .sliding = olmo3, .yarn_magnitude = replaced},
    {.name = "mimo2", .sliding = listed_unscaled},
    {.name = "modern-bert", .sliding = {.pattern = first_of(3), .is_optional = true, .base = 1e4, .is_symmetric = true}},
    {.name = "olmo2", .sliding = olmo3, .yarn_magnitude = replaced},
    {.name = "plamo3", .sliding = {.pattern = last_of(8), .is_optional = true, .base = 1e4, .is_scaled = false}},
    {.name = "step35", .sliding = listed_unscaled, .rules = {.adjust = rules::step35}},

    // Some attention layers do not rotate.
    {.name = "afmoe", .sliding = {.pattern = last_of(4), .is_optional = true}, .rotary = Rotary::three_of_four},
    {.name = "beam", .sliding = {listed}, .rotary = when_sliding, .rules = {rules::beam}},
    {.name = "cohere2", .weights = interleaved, .sliding = {.pattern = last_of(4), .window = 4096},
     .rotary = when_sliding},
    {.name = "cohere2moe", .weights = interleaved, .sliding = {first_of(4)}, .rotary = when_sliding,
     .rules = {.adjust = rules::cohere2_moe}},
    {.name = "exaone-moe", .sliding = {.pattern = last_of(4), .window = 128}, .rotary = when_sliding},
    {.name = "exaone4", .sliding = {.pattern = last_of(4), .is_optional = true}, .rotary = when_sliding,
     .rules = {rules::exaone4}},
    {.name = "kolibri1", .sliding = {listed}, .rotary = when_sliding},
    {.name = "limite", .weights = interleaved, .sliding = {last_of(4)}, .rotary = when_sliding},
    {.name = "llama4", .weights = interleaved, .sliding = {.pattern = last_of(4), .is_optional = true, .window = 8192},
     .rotary = Rotary::three_of_four, .rules = {rules::llama4_window, rules::llama4}},
    {.name = "maion-coder", .sliding = {listed}, .rotary = when_sliding},
    {.name = "maple", .sliding = {listed}, .rotary = when_sliding},
    {.name = "muse-glimmer", .weights = permuted, .sliding = {last_of(4)}, .rotary = when_sliding},
    {.name = "muse-spark", .weights = permuted, .sliding = {listed}, .rotary = when_sliding},
    {.name = "ricursive", .sliding = {last_of(5)}, .rotary = when_sliding},
    {.name = "smallthinker", .sliding = {.pattern = first_of(4), .is_optional = true}, .rotary = when_sliding},
    {.name = "smollm3", .weights = permuted, .rotary = Rotary::three_of_four},

    // Hybrids. In any architecture, a layer that the file lists with no key heads does not attend.
    {.name = "clover_moe", .attending = attending_last_of(0)},
    {.name = "deci", .weights = permuted, .attending = {.full = Full::all, .other = "no_attention"}},
    {.name = "granitehybrid", .weights = permuted, .rules = {rules::granite}},
    {.name = "lfm2", .sliding = every_layer},
    {.name = "lfm3", .sliding = listed_unscaled},
    {.name = "minimax-01", .attending = attending_last_of(8)},
    {.name = "qwen3next", .attending = attending_last_of(4)},
    {.name = "zonos3", .weights = interleaved, .attending = attending_last_of(0)},

    // Multi-head latent attention.
    {.name = "deepseek2", .weights = interleaved, .is_latent = true, .log_multiplier = tenth,
     .rules = {.adjust = rules::deepseek2}},
    {.name = "deepseek32", .weights = interleaved, .is_latent = true, .indexer = "deepseek_v32", .log_multiplier = tenth},
    {.name = "deepseek4", .weights = interleaved, .is_latent = true, .sliding = {{Full::none}},
     .indexer = "deepseek_v4", .yarn_magnitude = replaced, .rules = {.adjust = rules::deepseek4}},
    {.name = "deepseek41", .weights = interleaved, .is_latent = true, .sliding = {{Full::none}},
     .indexer = "deepseek_v4", .yarn_magnitude = replaced, .rules = {.adjust = rules::deepseek41}},
    {.name = "dots3note", .weights = interleaved, .is_latent = true, .sliding = {listed}, .indexer = "deepseek_v32",
     .log_multiplier = tenth},
    {.name = "glm-dsa", .weights = interleaved, .is_latent = true, .indexer = "glm_moe_dsa",
     .log_multiplier = tenth, .rules = {.adjust = rules::glm_dsa}},
    {.name = "hy_v4", .weights = interleaved, .is_latent = true, .indexer = "deepseek_v4",
     .log_multiplier = tenth, .rules = {rules::optional_indexer}},
    {.name = "minicpm3", .is_latent = true},
    {.name = "mistral-large4", .weights = interleaved, .is_latent = true, .indexer = "glm_moe_dsa",
     .log_multiplier = LogMultiplier::mscale_all_dim, .rules = {rules::mistral_large4}},
    {.name = "mistral4", .weights = interleaved, .is_latent = true, .log_multiplier = tenth,
     .rules = {rules::mistral4, rules::mistral3}},
    {.name = "plm", .weights = interleaved, .is_latent = true},
    {.name = "xing4_0", .weights = interleaved, .is_latent = true, .log_multiplier = tenth},

    // M-RoPE.
    {.name = "bailingmoe3", .weights = interleaved, .is_latent = true, .multimodal = "qwen2_5_vl_text",
     .rules = {rules::optional_mrope}},
    {.name = "clef", .attending = attending_last_of(4), .multimodal = "qwen3_5_text"},
    {.name = "glm4", .weights = interleaved, .multimodal = "glm4v_text", .rules = {rules::glm4}},
    {.name = "glm4moe", .multimodal = "glm4v_moe_text", .rules = {rules::optional_mrope}},
    {.name = "paddleocr", .multimodal = "paddleocr_vl_text"},
    {.name = "qwen2vl", .multimodal = "qwen2_5_vl_text"},
    {.name = "qwen35", .attending = attending_last_of(4), .multimodal = "qwen3_5_text"},
    {.name = "qwen35moe", .attending = attending_last_of(4), .multimodal = "qwen3_5_moe_text"},
    {.name = "qwen3tts", .multimodal = "qwen3_vl_text"},
    {.name = "qwen3vl", .multimodal = "qwen3_vl_text"},
    {.name = "qwen3vlmoe", .multimodal = "qwen3_vl_moe_text"},
    {.name = "qwen4exp", .attending = attending_last_of(4), .multimodal = "qwen4_exp_text",
     .indexer = "qwen4_exp_text", .rules = {.adjust = rules::qwen4_exp}},

    // Attention without positions, between recurrent layers.
    {.name = "glm5-next", .encoding = no_encoding, .is_latent = true, .indexer = "glm5_next_text"},
    {.name = "jamba", .encoding = no_encoding},
    {.name = "kimi-k3", .encoding = no_encoding, .is_latent = true},
    {.name = "kimi-k31", .encoding = no_encoding, .is_latent = true, .indexer = "glm5_next_text"},
    {.name = "kimi-linear", .encoding = no_encoding, .is_latent = true},
    {.name = "metis16", .encoding = no_encoding},
    {.name = "nemotron_h", .encoding = no_encoding, .rules = {.adjust = rules::nemotron_h}},
    {.name = "nemotron_h_moe", .encoding = no_encoding, .rules = {.adjust = rules::nemotron_h}},

    // No attention.
    {.name = "arwkv7", .encoding = no_encoding, .attending = never_attending},
    {.name = "mamba", .encoding = no_encoding, .attending = never_attending},
    {.name = "mamba2", .encoding = no_encoding, .attending = never_attending},
    {.name = "rwkv6", .encoding = no_encoding, .attending = never_attending},
    {.name = "rwkv6qwen2", .encoding = no_encoding, .attending = never_attending},
    {.name = "rwkv7", .encoding = no_encoding, .attending = never_attending},

    // Added to the scores or to the embeddings.
    {.name = "bert", .encoding = Encoding::learned},
    {.name = "bloom", .encoding = Encoding::alibi},
    {.name = "gpt2", .encoding = Encoding::learned},
    {.name = "jais", .encoding = Encoding::alibi},
    {.name = "jina-bert-v2", .encoding = Encoding::alibi},
    {.name = "mpt", .encoding = Encoding::alibi, .rules = {rules::mpt}},
    {.name = "refact", .encoding = Encoding::alibi},
    {.name = "starcoder", .encoding = Encoding::learned},
    {.name = "t5", .encoding = Encoding::buckets, .rules = {rules::t5}},
    {.name = "t5encoder", .encoding = Encoding::buckets},

    // Names that only Ollama's files have.
    {.name = "deepseekocr", .rules = {.adjust = rules::deepseek2_ocr}},
    {.name = "glm4moelite", .weights = interleaved, .is_latent = true, .rules = {.adjust = rules::glm4_moe_lite}},
    {.name = "glmocr", .weights = {Pairing::half, true}, .multimodal = "glm_ocr_text"},
    {.name = "gptoss", .sliding = gpt_oss, .rules = {rules::gpt_oss}},
    {.name = "mllama", .weights = permuted, .rules = {.adjust = rules::mllama}},
    {.name = "nemotron_h_omni", .encoding = no_encoding, .rules = {.adjust = rules::nemotron_h}},
    {.name = "olmo3", .sliding = olmo3, .yarn_magnitude = replaced},
    {.name = "qwen25vl", .multimodal = "qwen2_5_vl_text"},
};
// clang-format on

inline constexpr std::string_view content_bias =
    "its relative bias depends on each query's content, which posenc does not have";

inline constexpr auto refusals = std::to_array<Refusal>({
    {"clip", "that is a vision or audio tower (mmproj); give the language model's file"},
    {"dflash", "that is a draft model, whose positions follow those of the model that it drafts for"},
    {"gptj", "llama.cpp has only its name, so the pairing of the file's weights is not known"},
    {"inkling2", content_bias},
    {"inkling2_loop", content_bias},
    {"kokoro", "that is a speech synthesiser, and no language model"},
    {"sensenova_u1", "it rotates three parts of each head apart, with two bases, which one Rope cannot do"},
    {"wavtokenizer-dec", "that is an audio decoder, and no language model"},
});

}  // namespace table

// Nothing if there is none of that name.
inline std::optional<Architecture> find_architecture(std::string_view name) {
  if (const auto* row = find_row<Architecture>(table::architectures, name)) return *row;
  if (const Family* family = find_family(name, &Family::gguf)) {
    return Architecture{.weights = family->gguf_permutes ? table::permuted : Weights{family->pairing}};
  }
  if (is_listed(name, table::in_pairs)) return Architecture{.weights = table::interleaved};
  if (is_listed(name, table::made_pairs)) return Architecture{.weights = table::permuted};
  return is_listed(name, table::in_halves) ? std::optional(Architecture{}) : std::nullopt;
}

}  // namespace posenc::detail::gguf
