// The model types of vision towers, and which tower each multimodal model has. Not public.
#pragma once

#include <string_view>

#include "posenc/models/vision/tower_config.hpp"
#include "posenc/models/vision/towers.hpp"

namespace posenc::detail {

struct TowerFamily {
  std::string_view name{};  // model_type
  VisionTower (*describe)(const TowerConfig&) = nullptr;
  TowerDefaults defaults{};
};

struct TowerOfModel {
  std::string_view name{};  // The whole model's model_type.
  std::string_view tower{};
  bool any = false;  // It takes the tower that vision_config names, and this one only by default.
};

// clang-format off
inline constexpr TowerFamily tower_families[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"clip_vision_model", towers::vit, {768, 12, 32, 224}},
  {"cohere_compass_vision", towers::qwen3_vl, {1152, 16, 16}},
  {"dinov2", towers::vit, {768, 12, 14, 224}},
  {"dinov2_with_registers", towers::dinov2_with_registers, {768, 12, 16, 224}},
  {"dinov3_vit", towers::dinov3, {384, 6, 16}},
  {"ernie4_5_vl_moe_vision", towers::qwen2_vl, {1280, 16, 14}},
  {"exaone4_5_vision", towers::qwen2_5_vl, {3584, 16, 14}},
  {"gemma4_vision", towers::gemma4, {768, 12, 16}},
  {"glm4v_moe_vision", towers::glm4v, {1536, 12, 14, 336}},
  {"glm4v_vision", towers::glm4v, {1536, 12, 14, 336}},
  {"glm5_next_vision", towers::qwen2_vl, {1024, 16, 14}},
  {"glm_ocr_vision", towers::qwen2_vl, {1024, 16, 14}},
  {"kimi_k25_vision", towers::kimi, {1152, 16, 14}},
  {"llama4_vision_model", towers::llama4, {768, 16, 14, 448}},
  {"mistral_vision_encoder", towers::mistral_encoder, {1024, 16, 16}},  // vision_encoder, in a params.json.
  {"moonvit", towers::kimi, {1152, 16, 14}},
  {"pixtral", towers::pixtral, {1024, 16, 16}},
  {"qwen2_5_omni_vision_encoder", towers::qwen2_5_vl, {3584, 16, 14}},
  {"qwen2_5_vl_vision", towers::qwen2_5_vl, {3584, 16, 14}},
  {"qwen2_vl_vision", towers::qwen2_vl, {1280, 16, 14, 0, "embed_dim"}},
  {"qwen3_5_moe_vision", towers::qwen3_vl, {1152, 16, 16}},
  {"qwen3_5_vision", towers::qwen3_vl, {1152, 16, 16}},
  {"qwen3_omni_moe_vision_encoder", towers::qwen3_vl, {1152, 16, 16}},
  {"qwen3_vl_moe_vision", towers::qwen3_vl, {1152, 16, 16}},
  {"qwen3_vl_vision", towers::qwen3_vl, {1152, 16, 16}},
  {"qwen4_exp_vision", towers::qwen3_vl, {1152, 16, 16}},
  {"siglip2_vision_model", towers::siglip2, {768, 12, 16}},
  {"siglip_vision_model", towers::siglip, {768, 12, 16, 224}},
  {"vit", towers::vit, {768, 12, 16, 224}},
};

inline constexpr TowerOfModel towers_of_models[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"aya_vision", "siglip_vision_model", true},
  {"clip", "clip_vision_model"},
  {"cohere2_vision", "siglip_vision_model", true},
  {"cohere_compass", "cohere_compass_vision"},
  {"cosmos3_omni", "qwen3_vl_vision", true},
  {"deepseek_vl", "siglip_vision_model", true},
  {"deepseek_vl_hybrid", "siglip_vision_model", true},
  {"diffusion_gemma", "gemma4_vision", true},
  {"ernie4_5_vl_moe", "ernie4_5_vl_moe_vision"},
  {"exaone4_5", "exaone4_5_vision", true},
  {"gemma3", "siglip_vision_model"},
  {"gemma4", "gemma4_vision"},
  {"glm46v", "glm4v_vision", true},
  {"glm4v", "glm4v_vision"},
  {"glm4v_moe", "glm4v_moe_vision"},
  {"glm5_next", "glm5_next_vision"},
  {"glm_ocr", "glm_ocr_vision"},
  {"glmga", "glm4v_vision", true},
  {"granite4_vision", "clip_vision_model", true},
  {"kimi_k25", "kimi_k25_vision"},
  {"kimi_vl", "moonvit"},
  {"lfm2-vl", "siglip2_vision_model", true},
  {"lfm2_vl", "siglip2_vision_model", true},
  {"lighton_ocr", "pixtral", true},
  {"llama4", "llama4_vision_model"},
  {"llava", "clip_vision_model", true},
  {"llava_next", "clip_vision_model", true},
  {"llava_next_video", "clip_vision_model", true},
  {"llava_onevision", "siglip_vision_model", true},
  {"mistral3", "pixtral", true},
  {"modernvbert", "siglip_vision_model", true},
  {"paligemma", "siglip_vision_model", true},
  {"qwen2_5_omni", "qwen2_5_omni_vision_encoder"},
  {"qwen2_5_omni_thinker", "qwen2_5_omni_vision_encoder"},
  {"qwen2_5_vl", "qwen2_5_vl_vision"},
  {"qwen2_vl", "qwen2_vl_vision"},
  {"qwen3_5", "qwen3_5_vision"},
  {"qwen3_5_moe", "qwen3_5_moe_vision"},
  {"qwen3_omni_moe", "qwen3_omni_moe_vision_encoder"},
  {"qwen3_omni_moe_thinker", "qwen3_omni_moe_vision_encoder"},
  {"qwen3_vl", "qwen3_vl_vision"},
  {"qwen3_vl_moe", "qwen3_vl_moe_vision"},
  {"qwen4_exp", "qwen4_exp_vision"},
  {"shieldgemma2", "siglip_vision_model", true},
  {"siglip", "siglip_vision_model"},
  {"siglip2", "siglip2_vision_model"},
  {"t5gemma2", "siglip_vision_model"},
  {"video_llava", "clip_vision_model", true},
  {"vipllava", "clip_vision_model", true},
};
// clang-format on

}  // namespace posenc::detail
