// Reads the settings of ALiBi, learned, sinusoidal and T5 positions from a config.json. Not public.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/config/text_model.hpp"

namespace posenc::detail {

// Fails unless the encoding can be created with what was read from `cause`.
template <class Encoder, class Settings>
Settings checked(const Settings& settings, const Setting& cause) {
  const Result<Encoder> created = Encoder::create(settings);
  if (!created.ok()) cause.fail(created.message());
  return settings;
}

inline AlibiOptions read_alibi(const TextModel& model) {
  AlibiOptions alibi{.heads = model.sizes.heads};
  if (model.family.scales_alibi) alibi.scale = 1 / std::sqrt(static_cast<double>(model.sizes.head_dim));
  return checked<Alibi>(alibi, size_setting(model, "num_attention_heads", model.family.keys.heads));
}

inline RelativeBucketsOptions read_buckets(const TextModel& model, bool bidirectional) {
  const Setting buckets = model["relative_attention_num_buckets"];
  const Setting distance = model["relative_attention_max_distance"];
  return checked<RelativeBuckets>(
      RelativeBucketsOptions{.buckets = buckets.integer(4, 65536).value_or(32),
                             .max_distance = distance.integer(1, max_position).value_or(128),
                             .bidirectional = bidirectional},
      distance.or_else(buckets));
}

inline std::int64_t padding_row(const TextModel& model) {
  return model["pad_token_id"].integer(0, max_position).value_or(1);
}

inline SinusoidalOptions read_sinusoidal(const TextModel& model, SinusoidalLayout layout, SinusoidalExponent exponent) {
  return checked<Sinusoidal>(SinusoidalOptions{.dim = model.sizes.hidden, .layout = layout, .exponent = exponent},
                             size_setting(model, "hidden_size", model.family.keys.hidden));
}

// The table's rows count towards max_position_embeddings here, so the window is shorter than that.
inline LearnedOptions read_learned_after_padding(const TextModel& model, ModelPositions& positions) {
  const LearnedOptions learned{.offset = padding_row(model) + 1, .rows = model.sizes.length};
  if (learned.offset >= learned.rows) model["pad_token_id"].fail("it leaves no row of the table for a position");
  positions.trained_length = positions.configured_length = learned.rows - learned.offset;
  return learned;
}

inline AddedPositions read_added(const TextModel& model, ModelPositions& positions) {
  const std::int64_t length = model.sizes.length;
  switch (model.family.encoding) {
    case Encoding::alibi:
      return {.alibi = read_alibi(model)};
    case Encoding::buckets:
      return {.buckets = read_buckets(model, false)};
    case Encoding::learned:
      return {.learned = LearnedOptions{.rows = length}};
    case Encoding::learned_from_2:
      return {.learned = LearnedOptions{.offset = 2, .rows = length + 2}};
    case Encoding::learned_after_pad:
      return {.learned = read_learned_after_padding(model, positions)};
    case Encoding::sinusoidal:
      return {.sinusoidal = read_sinusoidal(model, SinusoidalLayout::sines_first, SinusoidalExponent::paper)};
    case Encoding::sinusoidal_interleaved:
      return {.sinusoidal = read_sinusoidal(model, SinusoidalLayout::interleaved, SinusoidalExponent::paper)};
    case Encoding::sinusoidal_fairseq:
    case Encoding::sinusoidal_after_pad: {
      SinusoidalOptions sinusoidal = read_sinusoidal(model, SinusoidalLayout::sines_first, SinusoidalExponent::fairseq);
      sinusoidal.padding_row = padding_row(model);
      sinusoidal.offset = model.family.encoding == Encoding::sinusoidal_after_pad ? *sinusoidal.padding_row + 1 : 2;
      return {.sinusoidal = sinusoidal};
    }
    default:
      return {};
  }
}

inline void read_added_positions(const TextModel& model, ModelPositions& positions) {
  positions.added = read_added(model, positions);
  // Models with code of their own keep BERT's model_type, and name another encoding here.
  const Setting type = model[positions.added.learned ? "position_embedding_type" : ""];
  if (!is_one_of(type.text().value_or("absolute"), {"absolute", "learned"}))
    type.fail("posenc does not know that form of " + model.name());
  if (!model.family.has_encoder) return;
  positions.encoder = positions.added;
  if (positions.added.buckets) positions.encoder = {.buckets = read_buckets(model, true)};
}

}  // namespace posenc::detail
