// The steps of reading a parsed config.json, in order. Not public.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "posenc/models/config/attention.hpp"
#include "posenc/models/config/find_model.hpp"
#include "posenc/models/config/rope_reader.hpp"
#include "posenc/models/config/rule_table.hpp"
#include "posenc/models/finish.hpp"

namespace posenc::detail {

inline LayerPlans plan_layers(const TextModel& model, const Rules& rules) {
  LayerPlans layers = start_layers(model);
  if (rules.layers != nullptr) rules.layers(model, layers);
  if (model.family.encoding == Encoding::rotary) refuse_layer_overrides(model);
  settle_rotation(model, layers);
  settle_windows(model, layers);
  settle_indexers(model, layers);
  return layers;
}

// Qwen's long models keep their frequencies, and have the engine number positions afresh in each chunk.
inline void read_dual_chunk_attention(const TextModel& model, ModelPositions& positions) {
  const Setting chunks = model["dual_chunk_attention_config"];
  if (!chunks.is_filled()) return;
  const Setting trained = chunks[trained_length_key].or_else(chunks["chunk_size"]);
  positions.trained_length = trained.integer(1, max_length).value_or(positions.trained_length);
  chunks.doubt("past " + std::to_string(positions.trained_length) +
               " tokens the model needs dual chunk attention to remap positions, which posenc does not describe");
}

// `family`, unless it is empty, and `scaling`, if given, take the place of the file's.
inline Result<ModelPositions> read_config(const Setting& root, const std::string& family, const Setting& scaling,
                                          Findings& findings) {
  std::optional<TextModel> model = ModelSearch(root, family, findings).find();
  if (!model) return Error{findings.error};
  const Rules rules = find_rules(model->family.name);
  if (rules.configure != nullptr) rules.configure(*model);
  read_sizes(*model);
  if (findings.failed()) return Error{findings.error};

  RopeReader reader(*model, rules, scaling);
  ModelPositions positions{.family = model->name(), .layers = reader.read(plan_layers(*model, rules))};
  positions.trained_length = reader.trained_length();
  positions.configured_length = model->sizes.length;
  read_added_positions(*model, positions);
  read_dual_chunk_attention(*model, positions);
  if (findings.failed()) return Error{findings.error};
  if (rules.finish != nullptr) rules.finish(*model, positions);

  refuse_unread_keys(root, *model, positions);
  if (findings.fail_if_unread()) return Error{findings.error};
  read_attention(*model, rules, positions);
  positions.warnings = std::move(findings.warnings);
  for (const std::string& cause : findings.doubts) add_doubt(positions, cause);
  return positions;
}

}  // namespace posenc::detail
