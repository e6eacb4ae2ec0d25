// Reads a config.json's vision tower and prompt rule. Neither can stop the text model from being read. Not public.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/config/setting.hpp"
#include "posenc/models/families/family.hpp"
#include "posenc/models/families/from_family.hpp"
#include "posenc/models/families/wrappers.hpp"
#include "posenc/models/vision/tower_table.hpp"
#include "posenc/multimodal/detail/grid_checks.hpp"
#include "posenc/multimodal/detail/prompt_checks.hpp"

namespace posenc::detail {

inline std::string stated_type(const Setting& object) { return object.peek("model_type").text().value_or(""); }

// The object that holds vision_config.
inline Setting multimodal_part(const Setting& root) {
  for (const std::string_view key : {"thinker_config", "vlm_config"}) {
    if (root.peek(key).is_object()) return root.peek(key);
  }
  return root.peek("encoder").peek("vision_config").given() ? root.peek("encoder") : root;
}

inline const Wrapper* holder_of_tower(std::string_view model_type) {
  const Wrapper* wrapper = find_wrapper(model_type);
  return wrapper != nullptr && !wrapper->tower.empty() ? wrapper : nullptr;
}

inline std::string tower_type(std::string_view model_type, const Setting& config) {
  const std::string stated = stated_type(config);
  const Wrapper* usual = holder_of_tower(model_type);
  if (usual != nullptr && (!usual->any_tower || stated.empty())) return std::string(usual->tower);
  // Checkpoints often name the whole model here.
  const Wrapper* of_stated = holder_of_tower(stated);
  const std::string type = of_stated != nullptr && !of_stated->any_tower ? std::string(of_stated->tower) : stated;
  // Some models name CLIP or SigLIP for a tower of their own, with RoPE or another way of resizing its table.
  const bool has_own_tower = usual == nullptr && find_wrapper(model_type) != nullptr;
  const bool is_known = find_row<TowerFamily>(tower_families, type) != nullptr;
  return is_known && has_own_tower ? std::string(model_type) + "_vision" : type;
}

// `findings` are the tower's alone, and those of `config`.
inline VisionTower read_tower(const std::string& type, const Setting& config, Findings& findings) {
  VisionTower tower;
  if (const auto* family = find_row<TowerFamily>(tower_families, type)) {
    tower = family->describe({config, *family});
    const Status table = tower.table ? check_grid("the learned table", tower.table->grid) : Status();
    if (!table.ok()) findings.fail(table.message());
  } else {
    findings.fail(type.empty() ? config.path() + " names no model_type, so its position rules are unknown"
                               : "the position rules of " + in_quotes(type) + " are unknown");
  }
  if (findings.failed()) tower = {.unsupported = findings.error};
  tower.family = type;
  return tower;
}

inline std::optional<VisionTower> find_tower(const Json& config, std::string_view model_type, std::string_view family) {
  Findings findings;
  const Setting root(&config, "", findings);
  const Setting nested = multimodal_part(root).peek("vision_config");
  if (nested.given()) return read_tower(tower_type(model_type, nested), nested, findings);
  if (family != "mistral_params" || !root.peek("vision_encoder").given()) return std::nullopt;
  return read_tower("mistral_vision_encoder", root["vision_encoder"], findings);
}

// Most models that take any text model have no get_rope_index, so they give one coordinate even to one with M-RoPE.
inline bool counts_plain_positions(std::string_view model_type) {
  const Wrapper* wrapper = find_wrapper(model_type);
  return wrapper != nullptr && wrapper->any_text &&
         !is_one_of(model_type, {"cosmos3_omni", "glm46v", "glmga", "minicpmv4_7"});
}

inline PromptRule read_prompt_rule(const Json& config, std::string_view model_type, ModelPositions& positions) {
  const auto has_axes = [](const LayerPositions& layer) { return layer.rope.axes().count > 1; };
  if (std::ranges::none_of(positions.layers, has_axes) || counts_plain_positions(model_type)) return {};

  PromptRule rule = find_family(positions.family)->prompt;
  if (!counts_seconds(rule.style)) return rule;
  Findings findings;
  const Setting part = multimodal_part({&config, "", findings});
  const Setting rate = rule.style == PromptStyle::qwen2_5_vl ? part["vision_config"]["tokens_per_second"]
                                                             : part["position_id_per_seconds"];
  // The text model's own config does not hold the rate.
  if (!rate.given() && find_wrapper(model_type) == nullptr) return {PromptStyle::images_only};
  rule.positions_per_second = rate.above(0).value_or(rule.positions_per_second);
  if (rule.style == PromptStyle::qwen2_5_omni) rule.seconds_per_chunk = part["seconds_per_chunk"].above(0).value_or(2);
  if (const Status status = check_prompt_rule(rule); !status.ok()) rate.fail(status.message());
  if (!findings.failed()) return rule;
  positions.warnings.push_back(findings.error + ". So prompts with video are refused");
  return {PromptStyle::images_only};
}

// The model type that decides the tower: the caller's choice if that has one, and otherwise the file's.
inline std::string whole_model_type(const Json& config, const std::string& chosen) {
  Findings ignored;
  if (holder_of_tower(chosen) != nullptr) return chosen;
  const Setting root(&config, "", ignored);
  return stated_type(root.peek("vlm_config").is_object() ? root.peek("vlm_config") : root);
}

// For a file whose text model has been read into `positions`.
inline void read_multimodal(const Json& config, const std::string& chosen, ModelPositions& positions) {
  const std::string model_type = whole_model_type(config, chosen);
  positions.prompt_rule = read_prompt_rule(config, model_type, positions);
  positions.vision = find_tower(config, model_type, positions.family);
}

// Reads a tower's own config. Gives nothing for any other file.
inline std::optional<Result<ModelPositions>> read_tower_alone(const Json& config, const std::string& chosen) {
  Findings findings;
  const Setting root(&config, "", findings);
  ModelPositions positions{.family = chosen.empty() ? stated_type(root) : chosen};
  const bool has_parts = root.peek("text_config").given() || root.peek("vision_config").given();
  if (has_parts || find_row<TowerFamily>(tower_families, positions.family) == nullptr) return std::nullopt;
  positions.vision = read_tower(positions.family, root, findings);
  if (findings.failed()) return Result<ModelPositions>(Error{findings.error});
  return Result<ModelPositions>(std::move(positions));
}

}  // namespace posenc::detail
