// How each family with M-RoPE numbers a prompt. Needs no JSON library. Not public.
#pragma once

#include <string_view>

#include "posenc/multimodal/prompt_rule.hpp"

namespace posenc::detail {

struct FamilyPrompt {
  std::string_view family{};  // Of the text model.
  PromptRule rule{};          // With Transformers' defaults.
};

inline constexpr FamilyPrompt family_prompts[] = {
    // NOLINT(modernize-avoid-c-arrays)
    {"cohere_compass_text", {PromptStyle::qwen3_vl}},
    {"cosmos3_edge_text", {PromptStyle::qwen3_vl}},
    {"ernie4_5_vl_moe_text", {PromptStyle::qwen2_vl}},
    {"glm4v_moe_text", {PromptStyle::qwen3_vl}},
    {"glm4v_text", {PromptStyle::qwen3_vl}},
    {"glm_ocr_text", {PromptStyle::qwen3_vl}},
    {"paddleocr_vl_text", {PromptStyle::qwen2_vl}},
    {"qwen2_5_omni_text", {PromptStyle::qwen2_5_omni, 25}},
    {"qwen2_5_vl_text", {PromptStyle::qwen2_5_vl, 4}},
    {"qwen2_vl_text", {PromptStyle::qwen2_vl}},
    {"qwen3_5_moe_text", {PromptStyle::qwen3_vl}},
    {"qwen3_5_text", {PromptStyle::qwen3_vl}},
    {"qwen3_omni_moe_text", {PromptStyle::qwen3_omni, 25}},
    {"qwen3_vl_moe_text", {PromptStyle::qwen3_vl}},
    {"qwen3_vl_text", {PromptStyle::qwen3_vl}},
    {"qwen4_exp_text", {PromptStyle::qwen3_vl}},
};

constexpr bool counts_seconds(PromptStyle style) {
  return style == PromptStyle::qwen2_5_vl || style == PromptStyle::qwen2_5_omni || style == PromptStyle::qwen3_omni;
}

// For a model whose layers have M-RoPE. All known families place text and images alike, so those hold for any other.
constexpr PromptRule mrope_prompt_rule(std::string_view family) {
  for (const FamilyPrompt& row : family_prompts) {
    if (row.family == family) return row.rule;
  }
  return {PromptStyle::images_only};
}

}  // namespace posenc::detail
