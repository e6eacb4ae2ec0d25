// Reads the settings of ALiBi, learned and T5 positions from a GGUF file. Not public.
#pragma once

#include <string_view>

#include "posenc/models/gguf/layer_plan.hpp"
#include "posenc/models/gguf/model.hpp"

namespace posenc::detail::gguf {

inline constexpr std::string_view alibi_key = "attention.max_alibi_bias";

inline AlibiOptions read_alibi(const Model& model) {
  const AlibiOptions alibi{.heads = read_heads(model), .max_bias = model.nonzero(alibi_key, AlibiOptions{}.max_bias)};
  if (const Result<Alibi> created = Alibi::create(alibi); !created.ok()) model.file.fail("ALiBi: " + created.message());
  return alibi;
}

// GGUF has no key for the distance at which the buckets end, and llama.cpp always takes the default.
inline RelativeBucketsOptions read_buckets(const Model& model, bool bidirectional) {
  constexpr std::string_view key = "attention.relative_buckets_count";
  const RelativeBucketsOptions buckets{.buckets = model.required(key, 65536), .bidirectional = bidirectional};
  const Result<RelativeBuckets> created = RelativeBuckets::create(buckets);
  if (!created.ok()) model.file.fail(key, created.message());
  return buckets;
}

inline void read_added_positions(Model& model) {
  AddedPositions& added = model.positions.added;
  const Encoding encoding = model.architecture.encoding;
  if (encoding == Encoding::alibi) added.alibi = read_alibi(model);
  // The converter cuts off the rows before position 0, such as RoBERTa's.
  if (encoding == Encoding::learned) added.learned = {.rows = model.positions.configured_length};
  // The layers are those of a decoder if there is an encoder beside them.
  if (encoding == Encoding::buckets) added.buckets = read_buckets(model, !model.positions.encoder);
}

}  // namespace posenc::detail::gguf
