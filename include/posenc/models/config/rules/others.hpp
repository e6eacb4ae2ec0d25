// The rules of families that need only a few lines, and have no relatives here. Not public.
#pragma once

#include <cstdint>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// The base is in attn_config.
inline RopeBlock dbrx(const RopeBlocks& blocks, const LayerPlan& layer) {
  RopeBlock found = blocks.of(layer);
  const Setting nested = blocks.model()["attn_config"]["rope_theta"];
  nested.yield_to(found.outer_base);
  found.outer_base = found.outer_base.or_else(nested);
  return found;
}

inline void dbrx_heads(const TextModel& model, std::size_t, const LayerPositions&, Attention& attention) {
  attention.kv_heads = model["attn_config"]["kv_n_heads"].integer(1, max_width).value_or(1);
}

inline void ergo(const TextModel& model, std::size_t, const LayerPositions& layer, Attention& attention) {
  const double gain = model["global_attention_scale"].factor().value_or(1);
  if (layer.type == full_attention) attention.softmax_scale *= gain;
}

inline void grok(TextModel& model) {
  if (model["rope_rotate_half_dims"].flag(false)) model.family.share = 0.5;
}

inline void grok_temperature(const TextModel& model, ModelPositions& positions) {
  const Setting length = model["attn_temperature_len"];
  if (length.number().value_or(0) <= 0) return;
  for (LayerPositions& layer : positions.layers)
    layer.query_temperature = read_temperature(model[""], 1, length, 0, 0, true);
  length.doubt(
      "past it posenc multiplies the query at p by ln p / ln of that length, but SGLang has a second formula too");
}

// Each expert that a token picks brings a query for every KV head.
inline void jetmoe(const TextModel& model, std::size_t, const LayerPositions&, Attention& attention) {
  attention.q_heads = attention.kv_heads * model["num_experts_per_tok"].integer(1, max_width).value_or(2);
}

inline void minicpm(TextModel& model) { model.rotates = model["attn_use_rope"].flag(true); }

inline void moonshine(const TextModel& model, std::size_t, const LayerPositions&, Attention& attention) {
  attention.kv_heads = model["decoder_num_key_value_heads"].integer(1, max_width).value_or(attention.kv_heads);
}

// num_hidden_layers may count the passes through a stack as well.
inline void hrm(TextModel& model) {
  model.sizes.layers = model["num_layers_per_stack"].integer(1, max_layers).value_or(0);
}

// Later files of InternLM 1 have a block of their own, whose "dynamic" has a factor of 1 by default.
inline void internlm(TextModel& model) {
  const Setting block = model["rotary"];
  model.family.base = block["base"].above(1).value_or(model.family.base);
  if (block["type"].text().value_or("origin") == "origin") return;
  if (!block["type"].equals(Json("dynamic"))) block["type"].fail(R"(it must be "origin" or "dynamic")");
  const DynamicNtk policy{block["scaling_factor"].factor().value_or(1), read_length(model)};
  model.implied_scaling = {"dynamic", policy, policy.factor};
}

inline void iquest_loop(TextModel& model) {
  if (model["loop_window_size"].given())
    model["loop_window_size"].doubt("posenc describes only the first loop, which has no window");
}

inline void k2_horizon(const TextModel& model, LayerPlans& /*layers*/) {
  const Setting rotated = model["rope_head_dim"];
  if (rotated.given() && !rotated.equals(Json(model.sizes.head_dim))) {
    rotated.fail("its rotated channels are then the first of each half of the head, which no Layout describes");
  }
}

inline void musicgen(const TextModel& model, ModelPositions& positions) {
  positions.added.sinusoidal = read_sinusoidal(model, SinusoidalLayout::cosines_first, SinusoidalExponent::fairseq);
}

// Each layer has its own number of heads, and head_dim is always given.
inline void openelm(TextModel& model) {
  model.sizes.heads = 1;
  model["rope_max_length"].mark_as_read();  // Only the size of its table of angles.
  if (!model["head_dim"].given()) model["head_dim"].fail("openelm needs it");
}

// fairseq's exponent, but from row 0.
inline void tensor2tensor_sinusoids(const TextModel& model, ModelPositions& positions) {
  positions.added.sinusoidal = read_sinusoidal(model, SinusoidalLayout::sines_first, SinusoidalExponent::fairseq);
  if (positions.encoder) positions.encoder = positions.added;
}

// The model looks both ways, and its file counts the keys on one side.
inline void window_is_radius(const TextModel& model, LayerPlans& layers) {
  resize_windows(model, layers, [](std::int64_t window) { return window + 1; });
}

inline void trocr(TextModel& model) {
  if (!model["use_learned_position_embeddings"].flag(true)) model.family.encoding = Encoding::sinusoidal_after_pad;
}

// The encoders of LED and Whisper are not like their decoders.
inline void led(const TextModel& model, ModelPositions& positions) {
  model["attention_window"].mark_as_read();  // The encoder's.
  positions.encoder->learned->rows = model["max_encoder_position_embeddings"].integer(1, max_length).value_or(16384);
}

inline void whisper(const TextModel& model, ModelPositions& positions) {
  positions.encoder = {.sinusoidal =
                           read_sinusoidal(model, SinusoidalLayout::sines_first, SinusoidalExponent::fairseq)};
}

}  // namespace posenc::detail::rules
