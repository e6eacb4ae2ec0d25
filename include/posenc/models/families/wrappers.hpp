// Model types that hold a text model of the family tables, and perhaps a vision tower. Not public.
#pragma once

#include "posenc/models/families/family.hpp"

namespace posenc::detail {

// Where a multimodal model keeps the settings of its text model.
enum class Nesting : std::uint8_t {
  nested,           // Under Wrapper::path. Without that, at the top level, unless it takes any text model.
  nested_or_top,    // Without that, at the top level in any case.
  nested_then_top,  // The top level fills its gaps.
  top,              // The model type is another name for its family.
};

struct Wrapper {
  std::string_view names{};
  std::string_view text{};  // The family of its text model.
  bool any_text = false;    // It takes the family that the nested config names, and `text` only by default.
  Nesting nesting = Nesting::nested;
  std::string_view path = "text_config";  // Keys, joined by dots.
  std::string_view tower{};
  bool any_tower = false;
  std::string_view classes{};       // As Family::classes.
  std::string_view default_text{};  // The nested config, as JSON text, of a file that has none.
};

// They only hold another model's config, of no type by default.
inline constexpr std::string_view plain_holders =
    "colmodernvbert colpali colqwen2 encoder-decoder nougat speculators speech-encoder-decoder ultravox "
    "vision-encoder-decoder vision-text-dual-encoder";

namespace table {

using enum Nesting;

// clang-format off
// `./dev families` writes text, any_text and default_text, and joins the rows that are alike.
inline constexpr Wrapper transformers_wrappers[] = {  // NOLINT(modernize-avoid-c-arrays)
  {.names = "EvollaModel", .text = "evolla", .nesting = top},
  {.names = "aimv2", .text = "aimv2_text_model"},
  {.names = "align", .text = "align_text_model"},
  {.names = "altclip", .text = "altclip_text_model"},
  {.names = "apertus1p5", .text = "apertus1p5_text"},
  {.names = "aria", .text = "aria_text"},
  {.names = "audioflamingo3 internvl musicflamingo ovis2 qwen2_audio vibevoice vibevoice_asr video_llama_3",
   .text = "qwen2", .any_text = true},
  {.names = "aya_vision cohere2_vision", .text = "cohere2", .any_text = true, .tower = "siglip_vision_model",
   .any_tower = true},
  {.names = "blip", .text = "blip_text_model"},
  {.names = "blip-2 instructblip instructblipvideo", .text = "opt", .any_text = true},
  {.names = "bridgetower", .text = "bridgetower_text_model"},
  {.names = "canary", .text = "canary_decoder", .any_text = true, .path = "decoder_config"},
  {.names = "chinese_clip", .text = "chinese_clip_text_model"},
  {.names = "clap", .text = "clap_text_model"},
  {.names = "clip", .text = "clip_text_model", .tower = "clip_vision_model"},
  {.names = "clipseg", .text = "clipseg_text_model"},
  {.names = "cohere_compass", .text = "cohere_compass_text", .tower = "cohere_compass_vision"},
  {.names = "cosmos3_edge", .text = "cosmos3_edge_text"},
  {.names = "cosmos3_omni", .text = "qwen3_vl_text", .any_text = true, .tower = "qwen3_vl_vision", .any_tower = true},
  {.names = "deepseek_ocr2", .text = "deepseek_ocr2_text"},
  {.names = "deepseek_vl deepseek_vl_hybrid", .text = "llama", .any_text = true, .tower = "siglip_vision_model",
   .any_tower = true},
  {.names = "dia", .text = "dia_decoder", .any_text = true, .path = "decoder_config"},
  {.names = "diffusion_gemma", .text = "diffusion_gemma_text", .tower = "gemma4_vision", .any_tower = true},
  {.names = "dots3_note", .text = "dots3_note_text"},
  {.names = "embedding_gemma2", .text = "embedding_gemma2_text"},
  {.names = "emu3", .text = "emu3_text_model"},
  {.names = "ernie4_5_vl_moe", .text = "ernie4_5_vl_moe_text", .tower = "ernie4_5_vl_moe_vision"},
  {.names = "exaone4_5", .text = "exaone4", .any_text = true, .tower = "exaone4_5_vision", .any_tower = true},
  {.names = "fast_vlm", .text = "qwen2", .any_text = true, .default_text = R"({"hidden_size": 3584,
   "num_attention_heads": 28, "num_hidden_layers": 28, "num_key_value_heads": 4})"},
  {.names = "flava", .text = "flava_text_model"},
  {.names = "florence2", .text = "bart", .any_text = true},
  {.names = "fun_asr_nano llava_onevision1_5 ovis2_5 qianfan_ocr qwen3_asr", .text = "qwen3", .any_text = true},
  {.names = "fuyu", .text = "persimmon", .any_text = true, .nesting = nested_then_top},
  {.names = "gemma3", .text = "gemma3_text", .tower = "siglip_vision_model"},
  {.names = "gemma3n", .text = "gemma3n_text"},
  {.names = "gemma4", .text = "gemma4_text", .tower = "gemma4_vision"},
  {.names = "gemma4_assistant", .text = "gemma4_text", .any_text = true},
  {.names = "gemma4_unified", .text = "gemma4_unified_text"},
  {.names = "gemma4_unified_assistant", .text = "gemma4_unified_text", .any_text = true},
  {.names = "glm46v glmga", .text = "glm4v_text", .any_text = true, .tower = "glm4v_vision", .any_tower = true},
  {.names = "glm4v", .text = "glm4v_text", .tower = "glm4v_vision"},
  {.names = "glm4v_moe", .text = "glm4v_moe_text", .tower = "glm4v_moe_vision"},
  {.names = "glm5_next", .text = "glm5_next_text", .tower = "glm5_next_vision"},
  {.names = "glm_image", .text = "glm_image_text"},
  {.names = "glm_ocr", .text = "glm_ocr_text", .tower = "glm_ocr_vision"},
  {.names = "glmasr idefics3 janus omniasr perception_lm smolvlm voxtral", .text = "llama", .any_text = true},
  {.names = "got_ocr2 pp_chart2table", .text = "qwen2", .any_text = true, .default_text = R"({"hidden_size": 1024,
   "num_attention_heads": 16, "num_hidden_layers": 24, "num_key_value_heads": 16, "rope_theta": 1000000.0})"},
  {.names = "granite4_vision", .text = "granite4_vision_text", .any_text = true, .tower = "clip_vision_model",
   .any_tower = true},
  {.names = "granite_docling", .text = "granite_docling_text"},
  {.names = "granite_speech granite_speech_plus", .text = "granite", .any_text = true},
  {.names = "groupvit", .text = "groupvit_text_model"},
  {.names = "hy_v4_vl", .text = "hy_v4_vl_text"},
  {.names = "hyperclovax_vision_v2", .text = "hyperclovax", .any_text = true},
  {.names = "idefics2", .text = "mistral", .any_text = true, .default_text = R"({"max_position_embeddings": 32768})"},
  {.names = "jev minicpm_ocr minicpmv4_6 minicpmv4_7", .text = "qwen3_5_text", .any_text = true},
  {.names = "kimi_k25", .text = "deepseek_v3", .any_text = true, .tower = "kimi_k25_vision"},
  {.names = "kosmos-2", .text = "kosmos_2_text_model"},
  {.names = "kosmos-2.5", .text = "kosmos_2_5_text_model"},
  {.names = "lasr_ctc", .text = "lasr_encoder", .any_text = true, .path = "encoder_config"},
  {.names = "lfm2_vl", .text = "lfm2", .any_text = true, .tower = "siglip2_vision_model", .any_tower = true},
  {.names = "lfm3_vl", .text = "lfm3", .any_text = true},
  {.names = "lighton_ocr", .text = "qwen3", .any_text = true, .tower = "pixtral", .any_tower = true,
   .default_text = R"({"hidden_size": 1024, "num_attention_heads": 16, "num_hidden_layers": 28,
   "max_position_embeddings": 40960, "num_key_value_heads": 8, "head_dim": 128, "rope_theta": 1000000})"},
  {.names = "llama4", .text = "llama4_text", .tower = "llama4_vision_model"},
  {.names = "llava llava_next llava_next_video video_llava vipllava", .text = "llama", .any_text = true,
   .tower = "clip_vision_model", .any_tower = true},
  {.names = "llava_onevision", .text = "qwen2", .any_text = true, .tower = "siglip_vision_model", .any_tower = true},
  {.names = "metaclip_2", .text = "metaclip_2_text_model"},
  {.names = "minimax_m3_vl", .text = "minimax_m3_vl_text"},
  {.names = "mistral3", .text = "mistral", .any_text = true, .tower = "pixtral", .any_tower = true,
   .default_text = R"({"hidden_size": 5120, "num_hidden_layers": 40, "sliding_window": null, "head_dim": 128,
   "rope_theta": 1000000000.0})"},
  {.names = "mistral_large4", .text = "mistral_large4_text", .tower = "pixtral", .any_tower = true},
  {.names = "mllama", .text = "mllama_text_model"},
  {.names = "modernvbert", .text = "modernbert", .any_text = true, .tower = "siglip_vision_model", .any_tower = true},
  {.names = "molmo2", .text = "molmo2_text"},
  {.names = "molmo3", .text = "molmo3_text"},
  {.names = "moss_transcribe_diarize", .text = "qwen3", .any_text = true, .default_text = R"({"hidden_size": 1024,
   "num_attention_heads": 16, "num_hidden_layers": 28, "max_position_embeddings": 131072, "num_key_value_heads": 8,
   "rope_theta": 1000000.0})"},
  {.names = "muse_glimmer", .text = "muse_glimmer_text"},
  {.names = "muse_spark", .text = "muse_spark_text"},
  {.names = "musicgen", .text = "musicgen_decoder", .any_text = true, .path = "decoder"},
  {.names = "musicgen_melody", .text = "musicgen_melody_decoder", .any_text = true, .path = "decoder"},
  {.names = "nemo_speechlm nemotron_h_omni", .text = "nemotron_h", .any_text = true},
  {.names = "owlv2", .text = "owlv2_text_model"},
  {.names = "owlvit", .text = "owlvit_text_model"},
  {.names = "paddleocr_vl", .text = "paddleocr_vl_text"},
  {.names = "paligemma", .text = "gemma", .any_text = true, .tower = "siglip_vision_model", .any_tower = true,
   .default_text = R"({"hidden_size": 2048, "num_attention_heads": 8, "num_hidden_layers": 18,
   "num_key_value_heads": 1})"},
  {.names = "pe_audio pe_audio_video pe_video", .text = "modernbert", .any_text = true},
  {.names = "qwen2_5_omni", .text = "qwen2_5_omni_text", .path = "thinker_config.text_config",
   .tower = "qwen2_5_omni_vision_encoder"},
  {.names = "qwen2_5_omni_thinker", .text = "qwen2_5_omni_text", .tower = "qwen2_5_omni_vision_encoder"},
  {.names = "qwen2_5_vl", .text = "qwen2_5_vl_text", .tower = "qwen2_5_vl_vision"},
  {.names = "qwen2_vl", .text = "qwen2_vl_text", .tower = "qwen2_vl_vision"},
  {.names = "qwen3_5", .text = "qwen3_5_text", .tower = "qwen3_5_vision"},
  {.names = "qwen3_5_moe", .text = "qwen3_5_moe_text", .tower = "qwen3_5_moe_vision"},
  {.names = "qwen3_omni_moe", .text = "qwen3_omni_moe_text", .path = "thinker_config.text_config",
   .tower = "qwen3_omni_moe_vision_encoder"},
  {.names = "qwen3_omni_moe_thinker", .text = "qwen3_omni_moe_text", .tower = "qwen3_omni_moe_vision_encoder"},
  {.names = "qwen3_vl", .text = "qwen3_vl_text", .tower = "qwen3_vl_vision"},
  {.names = "qwen3_vl_moe", .text = "qwen3_vl_moe_text", .tower = "qwen3_vl_moe_vision"},
  {.names = "qwen4", .text = "qwen4_text", .tower = "qwen4_vision"},
  {.names = "qwen4_exp", .text = "qwen4_exp_text", .tower = "qwen4_exp_vision"},
  {.names = "qwen4_moe", .text = "qwen4_moe_text", .tower = "qwen4_moe_vision"},
  {.names = "shieldgemma2", .text = "gemma3_text", .any_text = true, .tower = "siglip_vision_model", .any_tower = true},
  {.names = "siglip", .text = "siglip_text_model", .tower = "siglip_vision_model"},
  {.names = "siglip2", .text = "siglip2_text_model", .tower = "siglip2_vision_model"},
  {.names = "step3p7", .text = "step3p5"},
  {.names = "t5gemma", .text = "t5_gemma_module", .path = "decoder"},
  {.names = "t5gemma2", .text = "t5gemma2_decoder", .path = "decoder", .tower = "siglip_vision_model"},
  {.names = "t5gemma2_encoder", .text = "t5gemma2_text"},
  {.names = "tipsv2", .text = "tipsv2_text_model"},
  {.names = "unlimited_ocr", .text = "unlimited_ocr_text"},
  {.names = "videoprism", .text = "videoprism_text_model"},
  {.names = "voxtral_realtime", .text = "voxtral_realtime_text", .any_text = true},
  {.names = "xclip", .text = "xclip_text_model"},
};

// Their code is published with their weights, or is part of an engine.
inline constexpr Wrapper own_code_wrappers[] = {  // NOLINT(modernize-avoid-c-arrays)
  {.names = "bailing_moe_v2", .text = "bailing_moe", .nesting = top},
  {.names = "colqwen3 ops_colqwen3 qwen3_vl_nemotron_embed", .text = "qwen3_vl_text"},
  {.names = "deci", .text = "nemotron-nas", .nesting = top},
  {.names = "deepseek_ref", .text = "deepseek_v4", .nesting = top},
  {.names = "deepseek_v41", .text = "deepseek_v41_text"},
  {.names = "deepseek_vl_v2 unlimited-ocr", .text = "deepseek_v2", .any_text = true, .path = "language_config"},
  {.names = "dots_ocr llava_qwen", .text = "qwen2", .nesting = top},
  {.names = "ernie4_5_moe_vl", .text = "ernie4_5_vl_moe_text", .nesting = top},
  {.names = "gte", .text = "new", .nesting = top},
  {.names = "h2ovl_chat internvl_chat NVLM_D ovis skywork_chat", .text = "llama", .any_text = true,
   .path = "llm_config"},
  {.names = "hf_olmo", .text = "llada", .nesting = top},
  {.names = "joyai_llm_flash", .text = "deepseek_v3", .nesting = top},
  {.names = "kimi_k3 kimi_k31", .text = "kimi_linear"},
  {.names = "kimi_vl", .text = "deepseek_v3", .any_text = true, .tower = "moonvit"},
  {.names = "lfm2-vl", .text = "lfm2", .any_text = true, .tower = "siglip2_vision_model", .any_tower = true},
  {.names = "llada2_moe_veomni", .text = "llada2_moe", .nesting = top},
  {.names = "llama_bidirec", .text = "llama", .nesting = top},
  {.names = "llava_llama", .text = "llama", .any_text = true, .nesting = nested_or_top, .path = "llm_cfg",
   .classes = "LlavaLlamaForCausalLM"},
  {.names = "llava_mistral", .text = "mistral", .nesting = top, .classes = "LlavaMistralForCausalLM"},
  {.names = "llava_qwen2", .text = "qwen2", .nesting = top, .classes = "LlavaQwenForCausalLM"},
  {.names = "longcat_flash_ngram", .text = "longcat_flash", .nesting = top},
  {.names = "minicpmo minicpmv", .text = "minicpm", .nesting = top},
  {.names = "minimax_m1 minimax_text_01", .text = "minimax", .nesting = top},
  {.names = "minimax_m3", .text = "minimax_m3_vl_text", .nesting = top},
  {.names = "mixformer-sequential phixtral", .text = "phi-msft", .nesting = top},
  {.names = "multi_modality", .text = "llama", .any_text = true, .path = "language_config"},
  {.names = "nemotron_h_puzzle", .text = "nemotron_h", .nesting = top},
  {.names = "phi3_v phi4mm", .text = "phi3", .nesting = top},
  {.names = "prism_hadamard_qwen35", .text = "qwen3_5_text"},
  {.names = "qwen3_asr_text", .text = "qwen3", .nesting = top},
  {.names = "RefinedWeb RefinedWebModel", .text = "falcon", .nesting = top},
  {.names = "sdar_moe", .text = "sdar", .nesting = top},
  {.names = "step3_vl", .text = "step3_text"},
  {.names = "step5_vl", .text = "step5"},
  {.names = "ultravbert", .text = "ultrabert"},
};
// clang-format on

}  // namespace table

inline const Wrapper* find_wrapper(std::string_view name, std::string_view Wrapper::* list = &Wrapper::names) {
  const auto* wrapper = find_row<Wrapper>(table::transformers_wrappers, name, list);
  return wrapper != nullptr ? wrapper : find_row<Wrapper>(table::own_code_wrappers, name, list);
}

}  // namespace posenc::detail
