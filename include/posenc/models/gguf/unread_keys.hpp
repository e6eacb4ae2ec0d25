// Reports the keys about positions that the reader has not used. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/models/gguf/model.hpp"

namespace posenc::detail::gguf {

inline bool is_about_positions(std::string_view key) {
  const bool is_of_a_tower = key.starts_with("vision.") || key.starts_with("audio.") || key.starts_with("sam.");
  return !is_of_a_tower && mentions(key,
                                    "rope rotary alibi position relative yarn ntk nope pos_emb logn window "
                                    "attention.chunk attention.temperature");
}

inline constexpr std::string_view rotary_keys =
    "rope.freq_base rope.dimension_count rope.scaling.type rope.scaling.factor rope.scaling.original_context_length "
    "rope.scaling.attn_factor attention.rope_pattern";
inline constexpr std::string_view yarn_keys =
    "rope.scaling.yarn_attn_factor rope.scaling.yarn_beta_fast rope.scaling.yarn_beta_slow "
    "rope.scaling.yarn_ext_factor "
    "rope.scaling.yarn_log_multiplier rope.scaling.yarn_truncate";

// Converters write these for many models, and they say nothing: a note, or the value that means "off".
inline bool changes_nothing(const File& file, std::string_view key, std::string_view usual) {
  constexpr std::string_view off_at_0 =
      "attention.sliding_window rope.dimension_count rope.scaling.factor attention.max_alibi_bias "
      "attention.temperature_scale rope.scaling.alpha";
  return is_listed(key, "rope.scaling.finetuned max_position_embeddings rope.swa.scaling.type") ||
         (file.equals(key, 0) && (is_listed(usual, off_at_0) || is_listed(usual, yarn_keys))) ||
         (file.equals(key, 1) && is_listed(usual, "rope.scaling.factor rope.swa.scaling.factor rope.freq_scale"));
}

// Warns of those that the model ignores too, and gives the error for the others, if there are any.
inline std::string find_unread_keys(Model& model) {
  constexpr std::size_t longest_list = 500;
  const std::vector<LayerPositions>& layers = model.positions.layers;
  const bool rotates = std::ranges::any_of(layers, [](const auto& layer) { return layer.rope.dim() > 0; });
  const bool is_yarn = std::ranges::any_of(layers, [](const auto& layer) { return layer.scaling.starts_with("yarn"); });
  std::string list;
  std::string example;
  for (const std::string& key : model.file.unread()) {
    const std::string_view usual = usual_spelling(key);
    if (!is_about_positions(key) || changes_nothing(model.file, key, usual)) continue;
    if (model.file.described(usual) != model.file.described(key)) {
      model.doubt(key, "posenc goes by another key instead: " + model.file.described(usual));
    } else if (is_listed(usual, rotary_keys)) {
      // Under MLA, the converter counts the channels that the heads share as the rotated ones.
      if (key == key::width && model.architecture.is_latent) continue;
      model.warn(key, rotates ? "it is ignored: no layer is scaled" : "it is ignored: this model does not rotate");
    } else if (!is_yarn && is_listed(usual, yarn_keys)) {
      model.warn(key, "it is ignored: the scaling is not YaRN");
    } else if (key == key::window) {
      model.doubt(key, "llama.cpp gives this architecture no sliding window, and neither does posenc");
    } else if (list.size() < longest_list && !is_ignored(model.file.full_name(key), model.ignored_keys)) {
      list += (list.empty() ? "" : "; ") + model.file.described(key);
      if (example.empty()) example = in_quotes(key);
    }
  }
  return list.empty() ? list : unread_message(list, example);
}

}  // namespace posenc::detail::gguf
