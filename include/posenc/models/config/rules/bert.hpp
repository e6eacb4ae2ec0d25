// The rules of BERT's relatives. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Models with code of their own keep BERT's or XLM-RoBERTa's model type, and have another encoding.
inline void bert(TextModel& model) {
  const Setting type = model["position_embedding_type"];
  // MosaicBERT has no table, though its file still says "absolute".
  const Setting code = model.config.objects.front().peek("auto_map");
  const std::string module = code.peek("AutoModelForMaskedLM").or_else(code.peek("AutoModel")).text_or_empty();
  const bool is_mosaic = model["alibi_starting_size"].given() || contains(module, "bert_layers.");
  if (is_mosaic || type.equals(Json("alibi"))) {
    model.family.encoding = Encoding::alibi;
  } else if (type.equals(Json("rotary"))) {  // Jina Embeddings 3, before Transformers had it.
    model.family.encoding = Encoding::rotary_unscaled;
    model.family.keys.base = "rotary_emb_base";
    model.family.keys.rotated = "rotary_emb_dim";
  }
}

inline void sinusoidal_if_asked(TextModel& model) {
  if (model["sinusoidal_pos_embds"].flag(false) || model["sinusoidal_embeddings"].flag(false)) {
    model.family.encoding = Encoding::sinusoidal_interleaved;
  }
}

inline void esm(TextModel& model) {
  if (!model["position_embedding_type"].equals(Json("rotary"))) model.family.encoding = Encoding::learned_after_pad;
  model.rotates = is_rotary(model.family);
}

inline void gte(TextModel& model) {
  if (model["position_embedding_type"].equals(Json("absolute"))) model.family.encoding = Encoding::learned;
  if (model["position_embedding_type"].equals(Json("rope"))) return;
  model.rotates = is_rotary(model.family);
  if (model.rotates && model["position_embedding_type"].given()) {
    model["position_embedding_type"].fail(R"(it must be "rope" or "absolute")");
  }
}

inline void gte_scaling(const TextModel& /*model*/, const ScalingBlock& block, ScalingContext& context) {
  if (block.origin != Origin::caller && canonical_type(type_setting(block.keys)) == "ntk") context.type = "mixed_ntk";
}

// attention_window is the width of both sides together.
inline void longformer(const TextModel& model, LayerPlans& layers) {
  const Setting window = model["attention_window"];
  const std::vector<Setting> listed = window.is_list() ? for_each_layer(model, window) : std::vector<Setting>{};
  for (LayerPlan& layer : layers) {
    layer.window = window_size(listed.empty() ? window : listed[to_size(layer.index)], 512) / 2 + 1;
  }
}

// So is local_attention, and sliding_window is its half. The decoder's mask counts the query's own key in its half.
inline void modernbert(const TextModel& model, LayerPlans& layers) {
  const std::int64_t usual = window_size(model["local_attention"], 128) / 2;
  const std::int64_t half = model["sliding_window"].given() ? window_size(model["sliding_window"], 0) : usual;
  for (LayerPlan& layer : layers) layer.window = !slides(layer) ? 0 : half + (model.family.name == "modernbert");
}

// Its code fixes the padding row and the number of buckets.
inline void mpnet(const TextModel& model, ModelPositions& positions) {
  const Setting buckets = model["relative_attention_num_buckets"];
  if (buckets.integer(4, 65536).value_or(32) != 32) buckets.fail("mpnet's code always uses 32");
  positions.added.buckets = RelativeBucketsOptions{};
  positions.added.learned->offset = 2;
  positions.trained_length = positions.configured_length = model.sizes.length - 2;
  if (model.sizes.length <= 2) model["max_position_embeddings"].fail("it leaves no row of the table for a position");
}

// Transformers drops these keys of Nomic's own code.
inline void nomic_bert(TextModel& model) {
  Family& family = model.family;
  if (model["rotary_emb_base"].given()) family.keys.base = "rotary_emb_base";
  if (model["rotary_emb_interleaved"].flag(false)) family.pairing = Pairing::interleaved;
  if (model["rotary_emb_scale_base"].given()) model["rotary_emb_scale_base"].fail("posenc does not describe xPos");
  const double share = model["rotary_emb_fraction"].share().value_or(1);
  if (share == 0) family.encoding = Encoding::learned;
  if (share > 0 && share < 1) family.share = share;
  model.rotates = share > 0;

  const Setting factor = model["rotary_scaling_factor"];
  if (!factor.given() || !factor.flag(false)) return;
  const DynamicNtk policy{factor.factor().value_or(1),
                          model["max_trained_positions"].integer(1, max_length).value_or(2048)};
  model.implied_scaling = {"dynamic", policy, policy.factor, policy.trained_length};
  model.sizes.length = model["n_positions"].integer(1, max_length).value_or(0);
}

inline void roformer(TextModel& model) {
  if (model["rotary_value"].flag(false)) model["rotary_value"].fail("posenc does not describe rotated values");
}

}  // namespace posenc::detail::rules
