// Reads each layer's heads, softmax scale and norms from a config.json. Not public.
#pragma once

#include "posenc/models/config/rules.hpp"
#include "posenc/models/config/unread_keys.hpp"

namespace posenc::detail {

inline void read_latent_widths(const TextModel& model, const LayerPositions& layer, Attention& attention) {
  const Latent& usual = model.family.latent;
  model["num_key_value_heads"].mark_as_read();  // The latent expands to as many as there are queries.
  attention.v_head_dim = model["v_head_dim"].integer(1, max_width).value_or(usual.value);
  const Setting q_rank = model["q_lora_rank"];
  attention.q_lora_rank = q_rank.is_null() ? 0 : q_rank.integer(0, max_width).value_or(usual.q_rank);
  attention.kv_lora_rank = model["kv_lora_rank"].integer(1, max_width).value_or(usual.kv_rank);
  const double epsilon = model[model.family.attention->epsilon_key].above(1e-30).value_or(model.family.epsilon);
  attention.latent_norm = make_norm({.form = NormForm::rms}, epsilon);
  attention.qk_rope_head_dim = model.latent_rotated;
  attention.qk_nope_head_dim = layer.head_dim - model.latent_rotated;
}

// `own` has the settings that per_layer_config gives this layer.
inline Attention read_layer_attention(const TextModel& model, const Setting& own, const LayerPositions& layer) {
  AttentionForm form = *model.family.attention;
  if (!model[form.norm_switch].flag(form.norms_by_default)) form.qk_norm = {};
  form.gain = model[form.gain_key].factor().value_or(form.gain);
  form.scale = model[form.scale_key].factor().value_or(form.scale);
  if (const std::optional<double> divisor = model[form.divisor_key].factor()) form.scale = 1 / std::sqrt(*divisor);
  const Setting epsilon = model[form.qk_norm.form == NormForm::absent ? "" : form.epsilon_key];
  const std::int64_t heads = own["num_attention_heads"].integer(1, max_width).value_or(model.sizes.heads);
  Attention attention = make_attention(form, epsilon.share().value_or(model.family.epsilon), heads, layer);
  if (epsilon.is_number() && epsilon.number() < 1e-30) epsilon.fail("it must be at least 1e-30");
  if (model.family.head == HeadWidth::latent) read_latent_widths(model, layer, attention);
  if (!form.groups_heads) return attention;
  const Setting kv_heads = own["num_key_value_heads"].or_else(model["num_key_value_heads"]);
  const bool has_default = model.family.kv_heads > 0 && !kv_heads.is_null();
  attention.kv_heads = kv_heads.integer(1, max_width).value_or(has_default ? model.family.kv_heads : heads);
  return attention;
}

// Whether an unread key that seems to be about attention says something else than was read.
inline bool contradicts(std::string_view key, const Setting& setting, const Attention& attention) {
  if (is_of_another_part(key) || mentions(key, "linear index mamba encoder cross")) return false;
  const bool is_on = !setting.equals(Json(false)) && !setting.equals(Json(0));
  if (mentions(key, "kv_head head_kv key_value_head query_groups attention_groups"))
    return !setting.equals(Json(attention.kv_heads));
  if (contains(key, "v_head_dim")) return is_on && !setting.equals(Json(attention.v_head_dim));
  if (mentions(key, "qk_norm qk_layernorm qk_layer_norm qk_ln")) {
    const bool is_across = attention.q_norm.rms_norm().value_or(RmsNorm{}).across_heads;
    if (setting.is_text()) return !attention.q_norm || !setting.equals(Json(is_across ? "per_layer" : "per_head"));
    return !contains(key, "eps") && is_on != static_cast<bool>(attention.q_norm);
  }
  return is_on && mentions(key,
                           "softmax_scale attention_multiplier attention_scale query_pre_attn kv_shared kv_source "
                           "use_cla multi_query");
}

// A fault here leaves the positions as they are: it becomes the error of each layer's attention.
inline void read_attention(const TextModel& model, const Rules& rules, ModelPositions& positions) {
  std::vector<LayerPositions>& layers = positions.layers;
  if (!model.family.attention) model.findings.fail(unchecked_attention(model.name()).message);
  for (std::size_t index = 0; index < layers.size() && !model.findings.failed(); ++index) {
    Attention attention =
        read_layer_attention(model, layer_overrides(model, static_cast<std::int64_t>(index)), layers[index]);
    if (rules.attention != nullptr) rules.attention(model, index, layers[index], attention);
    layers[index].attention = attention;
  }
  const bool shares_last = mentions(model.name(), "gemma3n gemma4") && !model.findings.failed();
  if (shares_last)
    share_last_caches(
        layers, model["num_kv_shared_layers"].integer(0, max_layers).value_or(model.name() == "gemma3n_text" ? 15 : 0));
  const Setting& text = model.config.objects.front();
  for (const std::string_view key : text.keys()) {
    const Setting setting = text.peek(key);
    const auto agrees = [&](const auto& layer) {
      return !layer.attention.ok() || !contradicts(key, setting, layer.attention.value());
    };
    if (!setting.is_filled() || setting.was_read() || is_ignored(setting.path(), model.findings.ignored_keys)) continue;
    if (std::ranges::none_of(layers, agrees))
      setting.fail("posenc does not know that key in the attention of " + model.name());
  }
  const std::string fault = std::exchange(model.findings.error, {});
  for (LayerPositions& layer : layers) {
    if (layer.attention.ok() && layer.attention.value().q_heads % layer.attention.value().kv_heads != 0) {
      layer.attention =
          Error{model["num_key_value_heads"].described() + "; the query heads must be a multiple of the " +
                std::to_string(layer.attention.value().kv_heads) + " of K and V"};
    }
    if (!fault.empty()) layer.attention = Error{fault};
    if (has_no_self_attention(layer.type))
      layer.attention = Error{"this layer has no softmax self-attention: its type is " + layer.type};
  }
}

}  // namespace posenc::detail
