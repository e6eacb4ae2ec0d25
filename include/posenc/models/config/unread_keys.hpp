// Refuses keys that seem to be about positions or sizes, but that the reading did not use. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/config/layer_plan.hpp"

namespace posenc::detail {

// These belong to a tower, to another stack, to the training or to another part of a layer.
inline bool is_of_another_part(std::string_view key) {
  return mentions(key,
                  "drop vision visual image video audio speech mm_ mtp time_ quantization task_specific generation "
                  "router gate_ moe_ logit sink codec talker wav label projector perceiver target_ verifier vq");
}

inline bool is_position_key(std::string_view key) {
  constexpr std::string_view parts =
      "_rope _mrope rotary alibi ntk yarn _theta max_position position_emb position_enc pos_emb positional sinusoid "
      "relative_ logn _xpos _nope training_seqlen neox_style position_bias position_scal position_interp pos_enc "
      "ragged_attention window sliding use_swa swa_layer temperature";
  constexpr std::string_view harmless =
      "temperature temperature_init_value patch_position_embedding_size flash_rotary fused_rotary offset_alibi "
      "rope_full_precision apply_rope_fusion "
      "rope_use_fp32_in_outer_product "
      "max_window_layers num_sliding_attention_heads use_hf_rope qk_norm_before_rope";
  const std::string lower = "_" + lower_case(key);
  return mentions(lower, parts) && !is_of_another_part(lower) && !is_listed(key, harmless);
}

// Whether the model has what a flag of this name would turn on. Nothing if the name does not tell.
inline std::optional<bool> has_feature(const std::string& key, const LayerPositions& layer,
                                       const AddedPositions& added) {
  const bool is_interleaved = layer.rope.layout().pairing == Pairing::interleaved;
  if (contains(key, "mrope")) return layer.rope.axes().count > 1;
  if (contains(key, "interleave")) return is_interleaved;
  if (contains(key, "neox_style")) return !is_interleaved;
  if (contains(key, "alibi")) return added.alibi.has_value();
  if (mentions(key, "sinusoid static_position")) return added.sinusoidal.has_value();
  if (mentions(key, "window sliding swa")) return layer.sliding_window > 0;
  if (is_listed(key, "rope rotary use_rope use_rotary use_rotary_pos_emb use_rotary_embeddings"))
    return layer.rope.dim() > 0;
  return std::nullopt;
}

// Published files carry many keys from their training code. Most only repeat what holds anyway.
inline bool repeats_what_holds(const std::string& key, const Setting& setting, const LayerPositions& layer) {
  const bool rotates = layer.rope.dim() > 0;
  if (setting.is_object())
    return setting.keys().size() == 1 && repeats_what_holds(key, setting.peek("rope_type"), layer);
  if (setting.is_text()) {
    const bool is_interleaved = layer.rope.layout().pairing == Pairing::interleaved;
    const std::string name = lower_case(setting.text_or_empty());
    if (!rotates) return name == "nope";
    return is_listed(name, is_interleaved ? "rope rotary rope_gptj gptj interleave interleaved"
                                          : "rope rotary rope_gpt_neox neox half") ||
           (is_listed(name, "default original") && layer.scaling.empty());
  }
  if (contains(key, "window")) return layer.sliding_window > 0 && setting.equals(Json(layer.sliding_window));
  if (!rotates || contains(key, "temperature")) return false;
  if (mentions(key, "theta base")) return setting.equals(Json(layer.base));
  if (mentions(key, "scal ratio alpha")) return setting.equals(Json(layer.factor));
  const double share = static_cast<double>(layer.rope.dim()) / static_cast<double>(layer.head_dim);
  return contains(key, "nope") ? setting.equals(Json(layer.head_dim - layer.rope.dim()))
                               : setting.equals(Json(layer.rope.dim())) || setting.equals(Json(share));
}

inline bool repeats_what_holds(const std::string& key, const Setting& setting, const ModelPositions& positions) {
  const AddedPositions& added = positions.added;
  const auto any_layer = [&positions](auto test) { return std::ranges::any_of(positions.layers, test); };
  if (setting.equals(Json(true)))
    return any_layer([&](const auto& layer) { return has_feature(key, layer, added).value_or(false); });
  if (setting.equals(Json(false))) {
    // An unknown switch that is off does no harm, unless it may be that of the rotation or the table that the model
    // has.
    const bool may_stop_rope =
        mentions(key, "rope rotary position pos_") && !mentions(key, "scal ntk yarn 2d 3d xpos bias relative");
    return !any_layer([&](const auto& layer) {
      return has_feature(key, layer, added).value_or(may_stop_rope && (layer.rope.dim() > 0 || added.learned));
    });
  }
  if (key == "extra_pos_embeddings") return setting.equals(Json(added.learned ? added.learned->offset : 0));
  if (setting.is_number() && contains(key, "max_position")) {
    return setting.equals(Json(positions.trained_length)) || setting.equals(Json(positions.configured_length));
  }
  if (setting.is_number() && mentions(key, "window temperature_len") && !contains(key, "pattern")) {
    const double size = setting.number().value_or(0);
    if (size <= 0 || size >= static_cast<double>(positions.configured_length)) return true;
  }
  if (setting.is_number() && contains(key, "nope_layer_interval")) {
    const std::int64_t period = setting.integer(0, max_layers).value_or(0);
    std::int64_t count = 0;
    return !any_layer(
        [&](const auto& layer) { return (period > 0 && ++count % period == 0) != (layer.rope.dim() == 0); });
  }
  return any_layer([&](const auto& layer) { return repeats_what_holds(key, setting, layer); });
}

// A size that fell back on a default, while the file has it under another family's name or around the text model.
inline void refuse_hidden_sizes(const Setting& root, const TextModel& model) {
  const Setting& text = model.config.objects.front();
  const auto check = [&](std::string_view usual_key, std::int64_t size, std::string_view other_keys) {
    const auto is_used = [&](std::string_view key) { return text.peek(key).given() && text.peek(key).was_read(); };
    if (is_used(usual_key) || any_word(other_keys, is_used)) return;
    any_word(std::string(usual_key) + " " + std::string(other_keys), [&](std::string_view key) {
      const Setting other = text.peek(key).or_else(root.peek(usual_key == "head_dim" ? "" : key));
      if (other.is_number() && !other.was_read() && !other.equals(Json(size))) {
        other.refuse_unread(", where " + model.name() + " has " + std::to_string(size) + " without " +
                            text.peek(usual_key).path());
      }
      return false;
    });
  };
  const auto with = [](std::string_view own_key, const char* keys) {
    return std::string(own_key) + (own_key.empty() ? "" : " ") + keys;
  };
  const Keys& own = model.family.keys;
  check("hidden_size", model.sizes.hidden, with(own.hidden, "d_model n_embd n_embed dim model_dim"));
  check("num_attention_heads", model.sizes.heads, with(own.heads, "n_head n_heads num_heads"));
  check("num_hidden_layers", model.sizes.layers, with(own.layers, "n_layer n_layers num_layers layers_block_type"));
  check("max_position_embeddings", model.sizes.length,
        with(own.length,
             "n_positions max_seq_len max_sequence_length seq_length max_seq_length context_length model_max_length"));
  if (model.family.head == HeadWidth::latent) return;
  check("head_dim", model.sizes.head_dim, with(own.head_dim, "kv_channels attention_head_dim head_size d_head"));
}

// A window that is stated, but that no layer has.
inline void report_idle_window(const TextModel& model, const ModelPositions& positions) {
  const Setting window = model.config.objects.front().peek("sliding_window");
  const bool was_read = window.was_read();
  if (window.is_number()) window.mark_as_read();
  const auto has_window = [](const LayerPositions& layer) { return layer.sliding_window > 0; };
  const Setting is_on = model["use_sliding_window"];
  if (std::ranges::any_of(positions.layers, has_window)) {
    if (is_on.equals(Json(false)))
      is_on.doubt("Transformers and posenc keep the windows of " + model.name() + ", but vLLM does not");
    return;
  }
  if (!window.is_number() || repeats_what_holds("window", window, positions)) return;
  if (is_on.equals(Json(false)) || (model.family.windows.needs_switch && !is_on.flag(false))) {
    window.warn("it is turned off, because " + is_on.described());
  } else if (!was_read && !lists_types(model)) {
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
      const bool sets_width = is_one_of(key, {"hidden_size", "num_attention_heads"}) && model.family.head_dim == 0 &&
                              !model["head_dim"].given();
      if (change.was_read() || change.equals(model[key])) continue;
      if ((is_position_key(key) && !contains(key, "window")) || key == "head_dim" || sets_width) {
        change.fail(model.name() + " cannot change it for one layer");
      } else if (is_position_key(key)) {
        change.refuse_unread();
      }
    }
  }
}

// Calls `visit` with each key of `object` and of the objects in it, but for blocks and for other parts of the model.
template <class Visit>
void for_each_key(const Setting& object, const Setting& text, Visit visit) {
  for (const std::string_view key : object.keys()) {
    const Setting member = object.peek(key);
    if (member.is_filled()) visit(key, member, object);
    const bool leads_to_text = (text.path() + ".").starts_with(member.path() + ".");
    const bool is_apart = is_of_another_part(key) ||
                          mentions(key, "coder rope_ per_layer_config dual_chunk auto_map") ||
                          has_any(member, {"model_type", "num_attention_heads", "hidden_size", "d_model"});
    const bool is_refused_whole = is_position_key(key) && !member.was_read();
    if (member.is_object() && (leads_to_text || (!is_apart && !is_refused_whole))) for_each_key(member, text, visit);
  }
}

inline void refuse_unread_keys(const Setting& root, const TextModel& model, const ModelPositions& positions) {
  refuse_hidden_sizes(root, model);
  report_idle_window(model, positions);
  // Saved files have every rotary key even where the rotation is switched off or left out.
  const bool rotates = std::ranges::any_of(positions.layers, [](const auto& layer) { return layer.rope.dim() > 0; });
  const bool are_idle =
      !rotates && (is_rotary(model.family) || model.family.encoding == Encoding::none || !model.rotates);
  constexpr std::string_view rotary_keys =
      "rope_theta rope_scaling rope_parameters partial_rotary_factor qk_rope_head_dim rope_interleave "
      "indexer_rope_interleave original_max_position_embeddings";
  const Setting& text = model.config.objects.front();
  for_each_key(root, text, [&](std::string_view key, const Setting& setting, const Setting& object) {
    if (!is_position_key(key) || model.findings.unread.size() >= max_unread_keys) return;
    // A list of the layers' types says all that a pattern does.
    if (contains(key, "window_pattern") && lists_types(model)) return;
    if (key == "sliding_window" && object.peek("use_sliding_window").equals(Json(false))) return;
    if (key == "use_mrope" && setting.equals(Json(false))) return;  // Qwen's files have it, and no code reads it.
    if (are_idle && is_listed(key, rotary_keys)) {
      if (setting.peek("factor").given()) setting.warn("it is ignored: no layer of this model rotates");
      return;
    }
    const bool is_outer =
        object.path() != text.path() && (object.path().empty() || text.path().starts_with(object.path() + "."));
    if (is_outer && key == "window_size") return;  // Of a projector.
    const Setting inner =
        text.peek(is_outer ? key : "").or_else(text.peek(is_outer && key == "rope_scaling" ? "rope_parameters" : ""));
    if ((setting.was_read() && !inner.given()) || setting.equals(inner)) return;
    if (repeats_what_holds(lower_case(key), setting, positions)) return;
    if (!inner.given() || (setting.peek("factor").given() && !inner.peek("factor").given()))
      return setting.refuse_unread();
    // Older releases of Transformers left a copy of the text model's sections outside.
    if (setting.is_object() && !setting.peek("factor").given() && !setting.peek("rope_theta").given()) return;
    setting.warn("it is ignored: the text model's settings are in " + text.path());
  });
}

}  // namespace posenc::detail
