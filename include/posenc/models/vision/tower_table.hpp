// The model types of vision towers. `./dev families` writes their sizes. Not public.
#pragma once

#include "posenc/models/vision/towers.hpp"

namespace posenc::detail {

// clang-format off
inline constexpr TowerFamily tower_families[] = {  // NOLINT(modernize-avoid-c-arrays)
  {.name = "clip_vision_model", .describe = towers::vit, .width = 768, .heads = 12, .patch_size = 32,
   .image_size = 224},
  {.name = "cohere_compass_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "dinov2", .describe = towers::vit, .width = 768, .heads = 12, .patch_size = 14, .image_size = 224},
  {.name = "dinov2_with_registers", .describe = towers::dinov2_with_registers, .width = 768, .heads = 12,
   .patch_size = 16, .image_size = 224},
  {.name = "dinov3_vit", .describe = towers::dinov3, .width = 384, .heads = 6, .patch_size = 16},
  {.name = "ernie4_5_vl_moe_vision", .describe = towers::qwen2_vl, .width = 1280, .heads = 16, .patch_size = 14},
  {.name = "exaone4_5_vision", .describe = towers::qwen2_5_vl, .width = 3584, .heads = 16, .patch_size = 14},
  {.name = "gemma4_vision", .describe = towers::gemma4, .width = 768, .heads = 12, .patch_size = 16},
  {.name = "glm4v_moe_vision", .describe = towers::glm4v, .width = 1536, .heads = 12, .patch_size = 14,
   .image_size = 336},
  {.name = "glm4v_vision", .describe = towers::glm4v, .width = 1536, .heads = 12, .patch_size = 14, .image_size = 336},
  {.name = "glm5_next_vision", .describe = towers::qwen2_vl, .width = 1024, .heads = 16, .patch_size = 14},
  {.name = "glm_ocr_vision", .describe = towers::qwen2_vl, .width = 1024, .heads = 16, .patch_size = 14},
  {.name = "kimi_k25_vision", .describe = towers::kimi, .width = 1152, .heads = 16, .patch_size = 14},
  {.name = "llama4_vision_model", .describe = towers::llama4, .width = 768, .heads = 16, .patch_size = 14,
   .image_size = 448},
  {.name = "mistral_vision_encoder", .describe = towers::mistral_encoder, .width = 1024, .heads = 16, .patch_size = 16},
  {.name = "moonvit", .describe = towers::kimi, .width = 1152, .heads = 16, .patch_size = 14},
  {.name = "pixtral", .describe = towers::pixtral, .width = 1024, .heads = 16, .patch_size = 16},
  {.name = "qwen2_5_omni_vision_encoder", .describe = towers::qwen2_5_vl, .width = 3584, .heads = 16, .patch_size = 14},
  {.name = "qwen2_5_vl_vision", .describe = towers::qwen2_5_vl, .width = 3584, .heads = 16, .patch_size = 14},
  {.name = "qwen2_vl_vision", .describe = towers::qwen2_vl, .width = 1280, .heads = 16, .patch_size = 14,
   .width_key = "embed_dim"},
  {.name = "qwen3_5_moe_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen3_5_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen3_omni_moe_vision_encoder", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen3_vl_moe_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen3_vl_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen4_exp_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen4_moe_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "qwen4_vision", .describe = towers::qwen3_vl, .width = 1152, .heads = 16, .patch_size = 16},
  {.name = "siglip2_vision_model", .describe = towers::siglip2, .width = 768, .heads = 12, .patch_size = 16},
  {.name = "siglip_vision_model", .describe = towers::siglip, .width = 768, .heads = 12, .patch_size = 16,
   .image_size = 224},
  {.name = "vit", .describe = towers::vit, .width = 768, .heads = 12, .patch_size = 16, .image_size = 224},
};
// clang-format on

}  // namespace posenc::detail
