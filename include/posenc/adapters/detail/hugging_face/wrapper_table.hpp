// Model types that hold a text model of the family table, and those that are refused. Not public.
#pragma once

#include <string_view>

#include "posenc/adapters/detail/families/family.hpp"

namespace posenc::detail {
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

inline constexpr std::string_view xdrope =
    "its XD-RoPE gives the two channels of a pair different axes, which is not a rotation";
inline constexpr std::string_view disentangled = "posenc does not describe its disentangled relative attention";
inline constexpr std::string_view recurrent = "it has no attention, and so no position encoding";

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
  {"ernie4_5_vl_moe", "ernie4_5_vl_moe_text", TextType::fixed, Nesting::text_config_or_top},
  {"exaone4_5", "exaone4", TextType::any},
  {"fast_vlm", "qwen2", TextType::any, Nesting::text_config, fast_vlm_text},
  {"fuyu", "persimmon", TextType::any, Nesting::text_config_then_top},
  {"gemma3", "gemma3_text"},
  {"gemma3n", "gemma3n_text"},
  {"gemma4", "gemma4_text"},
  {"gemma4_assistant", "gemma4_text", TextType::any},
  {"gemma4_unified", "gemma4_unified_text"},
  {"gemma4_unified_assistant", "gemma4_unified_text", TextType::any},
  {"glm46v", "glm4v_text", TextType::any},
  {"glm4v", "glm4v_text", TextType::fixed, Nesting::text_config_or_top},
  {"glm4v_moe", "glm4v_moe_text", TextType::fixed, Nesting::text_config_or_top},
  {"glm5_next", "glm5_next_text", TextType::fixed, Nesting::text_config_or_top},
  {"glm_ocr", "glm_ocr_text", TextType::fixed, Nesting::text_config_or_top},
  {"glmga", "glm4v_text", TextType::any},
  {"got_ocr2", "qwen2", TextType::any, Nesting::text_config, small_qwen2},
  {"granite4_vision", "granite4_vision_text", TextType::any},
  {"idefics2", "mistral", TextType::any, Nesting::text_config, idefics2_text},
  {"idefics3", "llama", TextType::any},
  {"instructblip", "opt", TextType::any},
  {"instructblipvideo", "opt", TextType::any},
  {"internvl", "qwen2", TextType::any},
  {"janus", "llama", TextType::any},
  {"kimi_k25", "deepseek_v3", TextType::any},
  {"lfm2_vl", "lfm2", TextType::any},
  {"lighton_ocr", "qwen3", TextType::any, Nesting::text_config, lighton_text},
  {"llama4", "llama4_text"},
  {"llava", "llama", TextType::any},
  {"llava_next", "llama", TextType::any},
  {"llava_next_video", "llama", TextType::any},
  {"llava_onevision", "qwen2", TextType::any},
  {"minicpmv4_6", "qwen3_5_text", TextType::any},
  {"minimax_m3_vl", "minimax_m3_vl_text"},
  {"mistral3", "mistral", TextType::any, Nesting::text_config, mistral3_text},
  {"mllama", "mllama_text_model"},
  {"modernvbert", "modernbert"},
  {"muse_glimmer", "muse_glimmer_text"},
  {"ovis2", "qwen2", TextType::any},
  {"paddleocr_vl", "paddleocr_vl_text", TextType::fixed, Nesting::text_config_or_top},
  {"paligemma", "gemma", TextType::any, Nesting::text_config, paligemma_text},
  {"perception_lm", "llama", TextType::any},
  {"pp_chart2table", "qwen2", TextType::any, Nesting::text_config, small_qwen2},
  {"qianfan_ocr", "qwen3", TextType::any},
  {"qwen2_5_omni", "qwen2_5_omni_text", TextType::fixed, Nesting::thinker},
  {"qwen2_5_omni_thinker", "qwen2_5_omni_text"},
  {"qwen2_5_vl", "qwen2_5_vl_text", TextType::fixed, Nesting::text_config_or_top},
  {"qwen2_audio", "qwen2", TextType::any},
  {"qwen2_vl", "qwen2_vl_text", TextType::fixed, Nesting::text_config_or_top},
  {"qwen3_5", "qwen3_5_text"},
  {"qwen3_5_moe", "qwen3_5_moe_text"},
  {"qwen3_omni_moe", "qwen3_omni_moe_text", TextType::fixed, Nesting::thinker},
  {"qwen3_omni_moe_thinker", "qwen3_omni_moe_text"},
  {"qwen3_vl", "qwen3_vl_text"},
  {"qwen3_vl_moe", "qwen3_vl_moe_text"},
  {"qwen4_exp", "qwen4_exp_text"},
  {"shieldgemma2", "gemma3_text", TextType::any},
  {"smolvlm", "llama", TextType::any},
  {"step3p7", "step3p5"},
  {"t5gemma2", "t5gemma2_decoder", TextType::fixed, Nesting::decoder},
  {"video_llama_3", "qwen2", TextType::any},
  {"video_llava", "llama", TextType::any},
  {"vipllava", "llama", TextType::any},
};

inline constexpr Refusal refusals[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"blt", "it is four transformers, each with position settings of its own"},
  {"deberta", disentangled},
  {"deberta-v2", disentangled},
  {"falcon_mamba", recurrent},
  {"hunyuan_vl", xdrope},
  {"hunyuan_vl_text", xdrope},
  {"mamba", recurrent},
  {"mamba2", recurrent},
  {"pi0", "it is two transformers that drive a robot, each with position settings of its own"},
  {"rwkv", recurrent},
  {"xlstm", recurrent},
};
// clang-format on

}  // namespace table

inline const Wrapper* find_wrapper(std::string_view name) { return find_row<Wrapper>(table::wrappers, name); }
inline const Refusal* find_refusal(std::string_view name) { return find_row<Refusal>(table::refusals, name); }

}  // namespace posenc::detail
