// The rules of Baichuan, Falcon, Jais and MPT, where ALiBi is one choice of several. Not public.
#pragma once

#include <string>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// The 7B models rotate and the 13B ones use ALiBi. They share a model type, and no key tells them apart.
inline void baichuan(TextModel& model) {
  const Setting hidden = model["hidden_size"];
  const bool is_known = hidden.equals(Json(4096)) || hidden.equals(Json(5120));
  const bool rotates = is_known ? hidden.equals(Json(4096)) : model["max_position_embeddings"].given();
  if (!rotates) model.family.encoding = Encoding::alibi;
  if (is_known) return;
  hidden.doubt("Baichuan rotates at 4096 and has ALiBi at 5120; posenc guesses from max_position_embeddings");
}

inline void falcon(TextModel& model) {
  if (!model["alibi"].flag(false)) return;
  model.family.encoding = Encoding::alibi;
  model.rotates = false;
}

inline void falcon_heads(const TextModel& model, std::size_t, const LayerPositions&, Attention& attention) {
  const std::int64_t groups = model["num_kv_heads"].integer(1, max_width).value_or(attention.q_heads);
  const bool has_one = model["multi_query"].flag(true);
  attention.kv_heads = model["new_decoder_architecture"].flag(false) ? groups : (has_one ? 1 : attention.q_heads);
}

inline void jais(TextModel& model) {
  if (model["position_embedding_type"].equals(Json("alibi"))) model.family.encoding = Encoding::alibi;
}

// Transformers runs MPT only with ALiBi. Its own code also has a learned table and RoPE.
inline void mpt(TextModel& model) {
  const Setting attention = model["attn_config"];
  const Setting learned = model["learned_pos_emb"];  // Its code drops the table if there is ALiBi or RoPE.
  const bool rotates = attention["rope"].flag(false);
  for (const char* key : {"alibi_bias_max", "rope_theta", "rope_impl", "rope_hf_config", "rope_dail_config"}) {
    attention[key].mark_as_read();  // Its files have them all, whichever encoding is on.
  }
  if (attention["alibi"].flag(!rotates)) {
    if (rotates) attention["rope"].fail("posenc does not describe mpt with both RoPE and ALiBi");
    return;
  }
  model.family.encoding = learned.flag(true) ? Encoding::learned : Encoding::none;
  if (!rotates) return;
  model.family.encoding = Encoding::rotary_unscaled;
  model.config.objects.push_back(attention);  // It holds rope_theta.
  const bool is_hf = attention["rope_impl"].equals(Json("hf"));
  const Setting variant = attention[is_hf ? "rope_hf_config" : "rope_dail_config"]["type"];
  if (variant.given() && !variant.equals(Json(is_hf ? "no_scaling" : "original"))) {
    variant.fail("posenc knows only the plain RoPE of mpt");
  }
}

// The file counts the keys before the query's own.
inline void mpt_windows(const TextModel& model, LayerPlans& layers) {
  const std::int64_t before = window_size(model["attn_config"]["sliding_window_size"], 0);
  for (LayerPlan& layer : layers) layer.window = before > 0 ? before + 1 : 0;
  if (model["block_overrides"].is_filled()) model["block_overrides"].refuse_unread();
}

inline void mpt_bias(const TextModel& model, ModelPositions& positions) {
  if (!positions.added.alibi) return;
  const Setting most = model["attn_config"]["alibi_bias_max"];
  positions.added.alibi->max_bias = most.above(0).value_or(positions.added.alibi->max_bias);
  checked<Alibi>(*positions.added.alibi, most);
}

}  // namespace posenc::detail::rules
