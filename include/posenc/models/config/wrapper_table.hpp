// Model types that hold a text model of the family tables. Not public.
#pragma once

#include <cstdint>
#include <string_view>

#include "posenc/models/families/family.hpp"

namespace posenc::detail {

// Where a multimodal model keeps the settings of its text model.
enum class Nesting : std::uint8_t {
  nested,           // Under Wrapper::path.
  nested_or_top,    // Without that, at the top level.
  nested_then_top,  // The top level fills its gaps.
  top,              // The model type is another name for its family.
};

enum class TextType : std::uint8_t {
  fixed,  // Always Wrapper::text.
  any,    // The one that the nested config names; Wrapper::text by default.
};

struct Wrapper {
  std::string_view names{};
  std::string_view text{};  // The family of its text model.
  TextType text_model = TextType::fixed;
  Nesting nesting = Nesting::nested;
  std::string_view default_text{};        // The nested config, as JSON text, of a file that has none.
  std::string_view path = "text_config";  // Keys, joined by dots.
};

// They only hold another model's config, of no type by default.
inline constexpr std::string_view plain_holders =
    "colmodernvbert colpali colqwen2 encoder-decoder nougat qwen3_asr speculators speech-encoder-decoder ultravox "
    "vision-encoder-decoder vision-text-dual-encoder";

namespace table {

inline constexpr std::string_view small_qwen2 =
    R"({"hidden_size": 1024, "num_attention_heads": 16, "num_hidden_layers": 24, "rope_theta": 1e6})";
inline constexpr std::string_view fast_vlm_text =
    R"({"hidden_size": 3584, "num_attention_heads": 28, "num_hidden_layers": 28})";
inline constexpr std::string_view idefics2_text = R"({"max_position_embeddings": 32768})";
inline constexpr std::string_view lighton_text =
    R"({"num_hidden_layers": 28, "max_position_embeddings": 40960, "rope_theta": 1e6})";
inline constexpr std::string_view mistral3_text = R"({"head_dim": 128, "num_hidden_layers": 40, "rope_theta": 1e9})";
inline constexpr std::string_view paligemma_text = R"({"num_hidden_layers": 18})";

inline constexpr std::string_view thinker = "thinker_config.text_config";

constexpr Wrapper alias(std::string_view names, std::string_view family) {
  return {names, family, TextType::fixed, Nesting::top};
}

constexpr Wrapper under(std::string_view path, std::string_view names, std::string_view family) {
  return {names, family, TextType::any, Nesting::nested, {}, path};
}

// clang-format off
inline constexpr Wrapper wrappers[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"aria", "aria_text"},
  {"aya_vision", "cohere2", TextType::any},
  {"blip-2", "opt", TextType::any},
  {"cohere2_vision", "cohere2", TextType::any},
  {"cohere_compass", "cohere_compass_text"},
  {"cosmos3_edge", "cosmos3_edge_text"},
  {"cosmos3_omni", "qwen3_vl_text", TextType::any},
  {"deepseek_ocr2", "deepseek_ocr2_text"},
  {"deepseek_vl", "llama", TextType::any},
  {"deepseek_vl_hybrid", "llama", TextType::any},
  {"diffusion_gemma", "diffusion_gemma_text"},
  {"emu3", "emu3_text_model"},
  {"ernie4_5_vl_moe", "ernie4_5_vl_moe_text", TextType::fixed, Nesting::nested_or_top},
  {"exaone4_5", "exaone4", TextType::any},
  {"fast_vlm", "qwen2", TextType::any, Nesting::nested, fast_vlm_text},
  {"fuyu", "persimmon", TextType::any, Nesting::nested_then_top},
  {"gemma3", "gemma3_text"},
  {"gemma3n", "gemma3n_text"},
  {"gemma4", "gemma4_text"},
  {"gemma4_assistant", "gemma4_text", TextType::any},
  {"gemma4_unified", "gemma4_unified_text"},
  {"gemma4_unified_assistant", "gemma4_unified_text", TextType::any},
  {"glm46v", "glm4v_text", TextType::any},
  {"glm4v", "glm4v_text", TextType::fixed, Nesting::nested_or_top},
  {"glm4v_moe", "glm4v_moe_text", TextType::fixed, Nesting::nested_or_top},
  {"glm5_next", "glm5_next_text", TextType::fixed, Nesting::nested_or_top},
  {"glm_ocr", "glm_ocr_text", TextType::fixed, Nesting::nested_or_top},
  {"glmga", "glm4v_text", TextType::any},
  {"got_ocr2", "qwen2", TextType::any, Nesting::nested, small_qwen2},
  {"granite4_vision", "granite4_vision_text", TextType::any},
  {"idefics2", "mistral", TextType::any, Nesting::nested, idefics2_text},
  {"idefics3", "llama", TextType::any},
  {"instructblip", "opt", TextType::any},
  {"instructblipvideo", "opt", TextType::any},
  {"internvl", "qwen2", TextType::any},
  {"janus", "llama", TextType::any},
  {"kimi_k25", "deepseek_v3", TextType::any},
  {"lfm2_vl", "lfm2", TextType::any},
  {"lighton_ocr", "qwen3", TextType::any, Nesting::nested, lighton_text},
  {"llama4", "llama4_text"},
  {"llava", "llama", TextType::any},
  {"llava_next", "llama", TextType::any},
  {"llava_next_video", "llama", TextType::any},
  {"llava_onevision", "qwen2", TextType::any},
  {"minicpmv4_6", "qwen3_5_text", TextType::any},
  {"minimax_m3_vl", "minimax_m3_vl_text"},
  {"mistral3", "mistral", TextType::any, Nesting::nested, mistral3_text},
  {"mllama", "mllama_text_model"},
  {"modernvbert", "modernbert"},
  {"muse_glimmer", "muse_glimmer_text"},
  {"ovis2", "qwen2", TextType::any},
  {"paddleocr_vl", "paddleocr_vl_text", TextType::fixed, Nesting::nested_or_top},
  {"paligemma", "gemma", TextType::any, Nesting::nested, paligemma_text},
  {"perception_lm", "llama", TextType::any},
  {"pp_chart2table", "qwen2", TextType::any, Nesting::nested, small_qwen2},
  {"qianfan_ocr", "qwen3", TextType::any},
  {"qwen2_5_omni", "qwen2_5_omni_text", TextType::fixed, Nesting::nested, {}, thinker},
  {"qwen2_5_omni_thinker", "qwen2_5_omni_text"},
  {"qwen2_5_vl", "qwen2_5_vl_text", TextType::fixed, Nesting::nested_or_top},
  {"qwen2_audio", "qwen2", TextType::any},
  {"qwen2_vl", "qwen2_vl_text", TextType::fixed, Nesting::nested_or_top},
  {"qwen3_5", "qwen3_5_text"},
  {"qwen3_5_moe", "qwen3_5_moe_text"},
  {"qwen3_omni_moe", "qwen3_omni_moe_text", TextType::fixed, Nesting::nested, {}, thinker},
  {"qwen3_omni_moe_thinker", "qwen3_omni_moe_text"},
  {"qwen3_vl", "qwen3_vl_text"},
  {"qwen3_vl_moe", "qwen3_vl_moe_text"},
  {"qwen4_exp", "qwen4_exp_text"},
  {"shieldgemma2", "gemma3_text", TextType::any},
  {"smolvlm", "llama", TextType::any},
  {"step3p7", "step3p5"},
  {"t5gemma2", "t5gemma2_decoder", TextType::fixed, Nesting::nested, {}, "decoder"},
  {"video_llama_3", "qwen2", TextType::any},
  {"video_llava", "llama", TextType::any},
  {"vipllava", "llama", TextType::any},

  // Speech, retrieval and other models around a text model.
  {"aimv2", "aimv2_text_model"},
  {"align", "align_text_model"},
  {"altclip", "altclip_text_model"},
  {"audioflamingo3 musicflamingo vibevoice vibevoice_asr", "qwen2", TextType::any},
  {"blip", "blip_text_model"},
  {"bridgetower", "bridgetower_text_model"},
  {"chinese_clip", "chinese_clip_text_model"},
  {"clap", "clap_text_model"},
  {"clip", "clip_text_model"},
  {"clipseg", "clipseg_text_model"},
  {"flava", "flava_text_model"},
  {"florence2", "bart", TextType::any},
  {"fun_asr_nano", "qwen3", TextType::any},
  {"glm_image", "glm_image_text"},
  {"glmasr voxtral", "llama", TextType::any},
  {"granite_speech granite_speech_plus", "granite", TextType::any},
  {"groupvit", "groupvit_text_model"},
  {"kosmos-2", "kosmos_2_text_model"},
  {"kosmos-2.5", "kosmos_2_5_text_model"},
  {"metaclip_2", "metaclip_2_text_model"},
  {"owlv2", "owlv2_text_model"},
  {"owlvit", "owlvit_text_model"},
  {"pe_audio pe_audio_video pe_video", "modernbert", TextType::any},
  {"siglip", "siglip_text_model"},
  {"siglip2", "siglip2_text_model"},
  {"t5gemma", "t5_gemma_module", TextType::fixed, Nesting::nested, {}, "decoder"},
  {"t5gemma2_encoder", "t5gemma2_text"},
  {"tipsv2", "tipsv2_text_model"},
  {"videoprism", "videoprism_text_model"},
  {"voxtral_realtime", "voxtral_realtime_text"},
  {"xclip", "xclip_text_model"},
  alias("EvollaModel", "evolla"),
  under("decoder", "musicgen", "musicgen_decoder"),
  under("decoder", "musicgen_melody", "musicgen_melody_decoder"),
  under("decoder_config", "canary", "canary_decoder"),
  under("decoder_config", "dia", "dia_decoder"),
  under("encoder_config", "lasr_ctc", "lasr_encoder"),
};

// Their code is published with their weights, or is part of vLLM or mlx-lm.
inline constexpr Wrapper own_code_wrappers[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"colqwen3 ops_colqwen3 qwen3_vl_nemotron_embed", "qwen3_vl_text"},
  {"deepseek_v41", "deepseek_v41_text", TextType::fixed, Nesting::nested_or_top},
  {"embedding_gemma2", "embedding_gemma2_text"},
  {"kimi_k3 kimi_k31", "kimi_linear", TextType::fixed, Nesting::nested_or_top},
  {"kimi_vl", "deepseek_v3", TextType::any},
  {"lfm2-vl", "lfm2", TextType::any},
  {"lfm3_vl", "lfm3"},
  {"llava_llama", "llama", TextType::any, Nesting::nested_or_top, {}, "llm_cfg"},
  {"molmo2", "molmo2_text"},
  {"muse_spark", "muse_spark_text"},
  {"prism_hadamard_qwen35", "qwen3_5_text", TextType::fixed, Nesting::nested_or_top},
  {"step3_vl", "step3_text"},
  {"step5_vl", "step5"},
  {"ultravbert", "ultrabert"},
  alias("deci", "nemotron-nas"),
  alias("deepseek_ref", "deepseek_v4"),
  alias("dots_ocr llava_qwen llava_qwen2", "qwen2"),
  alias("ernie4_5_moe_vl", "ernie4_5_vl_moe_text"),
  alias("gte", "new"),
  alias("hf_olmo", "llada"),
  alias("joyai_llm_flash", "deepseek_v3"),
  alias("llama_bidirec", "llama"),
  alias("llava_mistral", "mistral"),
  alias("longcat_flash_ngram", "longcat_flash"),
  alias("minicpmo minicpmv", "minicpm"),
  alias("minimax_m1 minimax_text_01", "minimax"),
  alias("minimax_m3", "minimax_m3_vl_text"),
  alias("mixformer-sequential phixtral", "phi-msft"),
  alias("nemotron_h_puzzle", "nemotron_h"),
  alias("phi3_v phi4mm", "phi3"),
  alias("qwen3_asr_text", "qwen3"),
  alias("RefinedWeb RefinedWebModel", "falcon"),
  under("language_config", "deepseek_vl_v2 unlimited-ocr unlimited_ocr", "deepseek_v2"),
  under("language_config", "multi_modality", "llama"),
  under("llm_config", "h2ovl_chat internvl_chat NVLM_D ovis skywork_chat", "llama"),
};
// clang-format on

}  // namespace table

inline const Wrapper* find_wrapper(std::string_view name) {
  const auto* wrapper = find_listing_row<Wrapper>(table::wrappers, name);
  return wrapper != nullptr ? wrapper : find_listing_row<Wrapper>(table::own_code_wrappers, name);
}

}  // namespace posenc::detail
