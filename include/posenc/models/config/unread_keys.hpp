// Reports keys that seem to be about positions, but that the reading did not use. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/config/layer_plan.hpp"

namespace posenc::detail {

inline bool is_position_key(std::string_view key) {
  const std::string lower = lower_case(key);
  const auto is_in_key = [&lower](std::string_view part) { return contains(lower, part); };
  constexpr std::array parts{"rope_",           "_rope",         "rotary",
                             "alibi",           "ntk",           "yarn",
                             "_theta",          "max_position",  "position_emb",
                             "position_enc",    "pos_emb",       "positional",
                             "sinusoid",        "relative_",     "logn",
                             "xpos_",           "use_xpos",      "_mrope",
                             "use_nope",        "nope_layer",    "training_seqlen",
                             "neox_style",      "position_bias", "position_scal",
                             "position_interp", "pos_enc",       "ragged_attention"};
  // These belong to a tower or to the training.
  constexpr std::array others{"drop", "vision", "visual", "image", "audio", "mm_", "mtp", "time_"};
  return (lower.starts_with("rope") || lower.starts_with("nope") || std::ranges::any_of(parts, is_in_key)) &&
         std::ranges::none_of(others, is_in_key);
}

// Published files carry many keys from their training code. Most only repeat what holds anyway.
inline bool repeats_what_holds(std::string_view key, const Setting& setting, const LayerPositions& layer) {
  const bool rotates = layer.rope.dim() > 0;
  if (contains(key, "interleave")) return setting.equals(Json(layer.rope.layout().pairing == Pairing::interleaved));
  if (contains(key, "neox_style")) return setting.equals(Json(layer.rope.layout().pairing == Pairing::half));
  if (is_one_of(key, {"rope", "rotary", "use_rope", "use_rotary_pos_emb"})) return setting.equals(Json(rotates));
  if (setting.is_text()) {
    const bool is_interleaved = layer.rope.layout().pairing == Pairing::interleaved;
    const std::string name = lower_case(setting.text_or_empty());
    return rotates ? is_one_of(name, {"rope", "rotary", is_interleaved ? "rope_gptj" : "rope_gpt_neox"})
                   : name == "nope";
  }
  if (!setting.is_number()) return setting.equals(Json(false));
  if (!rotates) return false;
  if (contains(key, "theta") || contains(key, "base")) return setting.equals(Json(layer.base));
  const double share = static_cast<double>(layer.rope.dim()) / static_cast<double>(layer.head_dim);
  return setting.equals(Json(layer.rope.dim())) || setting.equals(Json(share));
}

inline bool repeats_what_holds(std::string_view key, const Setting& setting, const ModelPositions& positions) {
  const AddedPositions& added = positions.added;
  if (key == "alibi") return setting.equals(Json(added.alibi.has_value()));
  if (key == "static_position_embeddings") return setting.equals(Json(added.sinusoidal.has_value()));
  if (key == "extra_pos_embeddings") return setting.equals(Json(added.learned ? added.learned->offset : 0));
  if (is_one_of(key, {"offset_alibi", "rope_full_precision"})) return true;  // Neither changes an encoding.
  if (contains(key, "max_position") && setting.is_number()) {
    return setting.equals(Json(positions.trained_length)) || setting.equals(Json(positions.configured_length));
  }
  const auto holds = [&](const LayerPositions& layer) { return repeats_what_holds(key, setting, layer); };
  return std::ranges::any_of(positions.layers, holds);
}

// A size that fell back on the family's default while the file has it under another family's name.
inline void doubt_sizes_under_other_names(const TextModel& model) {
  const Setting& text = model.config.objects.front();
  const Keys& own = model.family.keys;
  const auto check = [&text](std::string_view usual_key, std::string_view own_key, std::int64_t size,
                             std::initializer_list<std::string_view> other_keys) {
    if (text.peek(usual_key).given() || text.peek(own_key).given()) return;
    for (const std::string_view key : other_keys) {
      const Setting other = text.peek(key);
      if (!other.is_number() || other.was_read() || other.equals(Json(size))) continue;
      other.doubt("posenc does not know that key here, and takes " + std::to_string(size) + " for " +
                  std::string(usual_key));
    }
  };
  check("hidden_size", own.hidden, model.sizes.hidden, {"d_model", "n_embd", "dim"});
  check("num_attention_heads", own.heads, model.sizes.heads, {"n_head", "n_heads", "num_heads"});
  check("num_hidden_layers", own.layers, model.sizes.layers, {"n_layer", "n_layers", "num_layers"});
}

inline void doubt_unused_window(const TextModel& model, const ModelPositions& positions) {
  const Setting window = model.config.objects.front().peek("sliding_window");
  if (!window.is_number() || window.was_read() || model["use_sliding_window"].equals(Json(false))) return;
  const double size = window.number().value_or(0);
  if (size > 0 && size < static_cast<double>(positions.configured_length) && !lists_types(model)) {
    window.doubt("posenc knows no sliding layers in " + model.name() + ", but some engines apply it to every layer");
  }
}

// A family's rules read the overrides that it takes.
inline void refuse_layer_overrides(const TextModel& model) {
  const Setting overrides = model["per_layer_config"];
  for (const std::string_view number : overrides.keys()) {
    const Setting changes = overrides[number];
    if (layer_of_key(number, model.sizes.layers) < 0) return changes.fail("its key must be the number of a layer");
    for (const std::string_view key : changes.keys()) {
      const Setting change = changes.peek(key);
      const bool sets_width = is_one_of(key, {"hidden_size", "num_attention_heads"}) &&
                              model.family.sizes.head_dim == 0 && !model["head_dim"].given();
      if (change.was_read() || change.equals(model[key])) continue;
      if (is_position_key(key) || key == "head_dim" || sets_width) {
        change.fail(model.name() + " cannot change it for one layer");
      } else if (key == "sliding_window") {
        change.doubt("posenc does not apply a window that is given for one layer");
      }
    }
  }
}

// No file has a scaling by default, so someone expects it to work.
inline void warn_of_idle_scaling(const Setting& text) {
  for (const Setting& block : {text.peek("rope_scaling"), text.peek("rope_parameters")}) {
    if (block.peek("factor").given()) block.warn("it is ignored: no layer of this model rotates");
  }
}

inline void report_unread_keys(const Setting& root, const TextModel& model, const ModelPositions& positions) {
  doubt_sizes_under_other_names(model);
  doubt_unused_window(model, positions);
  // Saved files have every rotary key even where the rotation is switched off or left out.
  const bool rotates =
      std::ranges::any_of(positions.layers, [](const LayerPositions& layer) { return layer.rope.dim() > 0; });
  const bool rotary_keys_are_idle =
      !rotates && (is_rotary(model.family) || model.family.encoding == Encoding::none || !model.rotates);
  constexpr std::string_view rotary_keys =
      "rope_theta rope_scaling rope_parameters partial_rotary_factor qk_rope_head_dim rope_interleave "
      "indexer_rope_interleave original_max_position_embeddings";
  const Setting& text = model.config.objects.front();
  if (rotary_keys_are_idle) warn_of_idle_scaling(text);
  for (const Setting& object : {text, root}) {
    for (const std::string_view key : object.keys()) {
      if (model.findings.doubts.size() >= max_warnings || model.findings.warnings.size() >= max_warnings) return;
      if (!is_position_key(key) || (rotary_keys_are_idle && is_listed(key, rotary_keys))) continue;
      const Setting setting = object.peek(key);
      const bool is_outer = object.path() != text.path();
      if (!setting.is_filled() || (is_outer && setting.equals(text.peek(key)))) continue;
      if (setting.was_read() && !(is_outer && text.peek(key).given())) continue;
      if (repeats_what_holds(key, setting, positions)) continue;
      if (is_outer && (is_listed(key, rotary_keys) || key == "max_position_embeddings")) {
        setting.warn("it is ignored: the text model's settings are in " + text.path());
      } else {
        setting.doubt("posenc does not know that key in " + model.name() + " and has not applied it");
      }
    }
  }
}

}  // namespace posenc::detail
