// Reads each layer's heads, softmax scale and norms from a GGUF file. Not public.
#pragma once

#include "posenc/models/gguf/layer_plan.hpp"

namespace posenc::detail::gguf {

// The family's form, as llama.cpp runs it.
inline AttentionForm read_form(const Model& model, const Family& family) {
  AttentionForm form = *family.attention;
  form.qk_norm.weight_offset = 0;  // The converter has added it to the weights.
  // No key says whether the norms are on. Llama 4's have no weights, and only its Maverick lacks them.
  const bool has_norms = form.qk_norm.has_weights ? model.file.has_tensor("blk.0.attn_q_norm.weight")
                                                  : !model.file.equals("expert_count", 128);
  if (!form.norm_switch.empty() && !has_norms) form.qk_norm = {};
  if (!form.divisor_key.empty() || !form.scale_key.empty()) form.scale = 0;
  // Nor is Gemma's scalar stored: in the two 27B models it is not the head's width.
  if (!form.divisor_key.empty() && model.layers == (family.name == "gemma2" ? 46 : 62)) {
    form.scale = std::sqrt(static_cast<double>(read_heads(model)) /
                           static_cast<double>(model.required("embedding_length", most_channels)));
  }
  form.scale = model.nonzero("attention.scale", form.scale);
  return form;
}

inline void read_latent_widths(const Model& model, const LayerPositions& layer, Attention& attention) {
  attention.kv_heads = attention.q_heads;
  attention.v_head_dim =
      model.file.integer("attention.value_length_mla", 1, most_channels).value_or(attention.v_head_dim);
  attention.q_lora_rank = model.file.integer("attention.q_lora_rank", 0, most_channels).value_or(0);
  attention.kv_lora_rank = model.required("attention.kv_lora_rank", most_channels);
  attention.latent_norm = make_norm({.form = NormForm::rms}, model.nonzero("attention.layer_norm_rms_epsilon", 1e-6));
  attention.qk_rope_head_dim = layer.rope.dim();
  attention.qk_nope_head_dim = layer.head_dim - layer.rope.dim();
}

// A fault here leaves the positions as they are: it becomes the error of each layer's attention.
inline void read_attention(Model& model, const Family* family) {
  std::vector<LayerPositions>& layers = model.positions.layers;
  for (LayerPositions& layer : layers) layer.attention = unchecked_attention(model.positions.family);
  if (family == nullptr || !family->attention) return;
  File& file = model.file;
  const AttentionForm form = read_form(model, *family);
  const auto epsilon_key =
      form.qk_norm.form == NormForm::layer ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon";
  const std::vector<std::int64_t> heads = file.per_layer("attention.head_count", model.layers, most_channels);
  const std::vector<std::int64_t> kv_heads = file.per_layer("attention.head_count_kv", model.layers, most_channels);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    LayerPositions& layer = layers[index];
    Attention attention = make_attention(form, model.nonzero(epsilon_key, family->epsilon),
                                         heads.empty() ? read_heads(model) : heads[index], layer);
    if (!kv_heads.empty()) attention.kv_heads = kv_heads[index];
    const std::string width_key = key_for(model, "attention.value_length", layer.sliding_window > 0);
    attention.v_head_dim = file.integer(width_key, 1, most_channels).value_or(layer.head_dim);
    if (model.architecture.is_latent) read_latent_widths(model, layer, attention);
    if (form.qk_norm.after_rotation && layer.rope.dim() == 0) attention.q_norm = attention.k_norm = {};
    const bool attends = layer.type != linear_attention && attention.q_heads > 0 && attention.kv_heads > 0;
    layer.attention = attends ? Result<Attention>(attention) : Error{"this layer has no softmax self-attention"};
  }
  const std::int64_t usually_shared =
      family->name == "gemma3n_text" ? (std::max)(model.layers - 20, std::int64_t{0}) : 0;
  share_last_caches(layers, file.integer("attention.shared_kv_layers", 0, most_layers).value_or(usually_shared));
  if (!file.failed()) return;
  for (LayerPositions& layer : layers) layer.attention = Error{file.error()};
}

}  // namespace posenc::detail::gguf
