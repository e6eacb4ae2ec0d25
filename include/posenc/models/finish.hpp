// The last steps of every reader. Not public.
#pragma once

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/families/from_family.hpp"

namespace posenc::detail {

// Numbers Ropes by the angles that they give. The layout is no part of those.
class AnglesGroups {
 public:
  std::int64_t of(const Rope& rope) {
    if (rope.dim() == 0) return -1;
    // Copies of one Rope share their frequencies.
    const auto [known, is_new] = by_address_.try_emplace(&rope.frequencies());
    if (is_new) known->second = by_value_.try_emplace(describe(rope), std::ssize(by_value_)).first->second;
    return known->second;
  }

 private:
  // A policy of a model file is fixed by its first mapping, the length at which that ends, and its next and last ones.
  using Description =
      std::tuple<std::vector<double>, std::int64_t, std::vector<std::int64_t>, std::vector<std::int64_t>>;

  static Description describe(const Rope& rope) {
    const std::int64_t change = rope.next_change(1).value_or(0);
    std::vector<double> values;
    for (const std::int64_t length : {std::int64_t{1}, change, max_position}) {
      const Result<Rope> pinned = rope.for_length(length);
      if (!pinned.ok()) continue;
      const Frequencies& frequencies = pinned.value().frequencies();
      values.insert(values.end(), frequencies.values.begin(), frequencies.values.end());
      values.push_back(frequencies.magnitude);
    }
    return {values, change, rope.axes().axis_of_pair, rope.axes().frequency_of_pair};
  }

  std::map<const Frequencies*, std::int64_t> by_address_;
  std::map<Description, std::int64_t> by_value_;
};

// A doubt is a warning too, so that a program that shows only the warnings shows it.
inline void add_doubt(ModelPositions& positions, const std::string& cause) {
  positions.doubts.push_back(cause + ", so the result may be wrong");
  positions.warnings.push_back(positions.doubts.back());
}

// Whether `ignored` has the key's whole path, its end, or an object around it.
inline bool is_ignored(const std::string& path, const std::vector<std::string>& ignored) {
  const auto names_it = [&path](const std::string& key) { return contains("." + path + ".", "." + key + "."); };
  return std::ranges::any_of(ignored, names_it);
}

// `described` has the keys with their values, and `first` is one of them.
inline std::string unread_message(const std::string& described, const std::string& first) {
  return described + ". That may change positions, and posenc has not applied it. To go on without a key, name it in " +
         "ignored_keys (in the command: --ignore-key " + first + ")";
}

// What a Rope must know of its layer to refuse heads that are too wide, and a plain shift of normalised keys.
inline ModelHeads heads_of(const LayerPositions& layer, const Family* family) {
  const NormRule usual = family != nullptr ? family->attention.value_or(AttentionForm{}).qk_norm : NormRule{};
  const Attention* known = layer.attention.ok() ? &layer.attention.value() : nullptr;
  ModelHeads heads{.dim = known != nullptr || layer.rotary_offset() == 0 ? layer.head_dim : 0};
  if (known != nullptr && known->kv_lora_rank > 0) heads.latent_row = known->kv_lora_rank + layer.rope.dim();
  if (usual.after_rotation && (known == nullptr || known->k_norm)) {
    heads.key_norm = usual.has_weights ? KeyNorm::weighted : KeyNorm::unweighted;
  }
  return heads;
}

inline Result<ModelPositions> finish(ModelPositions positions, const Family* family, bool strict) {
  AnglesGroups groups;
  for (LayerPositions& layer : positions.layers) {
    layer.angles_group = groups.of(layer.rope);
    if (layer.indexer) layer.indexer->angles_group = groups.of(layer.indexer->rope);
  }
  // Layers that shared a Rope go on doing so.
  std::map<std::tuple<const Frequencies*, std::int64_t, std::int64_t, KeyNorm>, std::pair<Rope, Rope>> marked;
  const auto mark = [&marked](Rope& rope, const ModelHeads& heads) {
    if (rope.dim() == 0) return;
    const auto [entry, is_new] =
        marked.try_emplace({&rope.frequencies(), heads.dim, heads.latent_row, heads.key_norm}, rope, rope);
    if (is_new) entry->second.second = RopeAccess::for_model(rope, heads);
    rope = entry->second.second;
  };
  for (LayerPositions& layer : positions.layers) {
    mark(layer.rope, heads_of(layer, family));
    if (layer.indexer) mark(layer.indexer->rope, {.dim = layer.indexer->head_dim});
  }
  if (!strict || positions.doubts.empty()) return positions;
  std::string message = "strict reading allows no doubt: " + positions.doubts.front();
  if (positions.doubts.size() > 1) message += " (the first of " + std::to_string(positions.doubts.size()) + " doubts)";
  return Error{std::move(message)};
}

}  // namespace posenc::detail
