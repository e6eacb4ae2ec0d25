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
  constexpr auto words = std::to_array<std::string_view>({"rope", "rotary", "alibi", "position", "relative", "yarn",
                                                          "ntk", "nope", "pos_emb", "logn", "sliding_window",
                                                          "attention.chunk", "attention.temperature"});
  const bool is_of_a_tower = key.starts_with("vision.") || key.starts_with("audio.") || key.starts_with("sam.");
  return !is_of_a_tower && std::ranges::any_of(words, [key](auto word) { return key.find(word) != key.npos; });
}

template <std::size_t Count>
bool is_among(std::string_view key, const std::array<std::string_view, Count>& keys) {
  return std::ranges::find(keys, key) != keys.end();
}

inline constexpr auto rotary_keys =
    std::to_array<std::string_view>({key::base, key::width, key::scaling_type, key::factor, key::trained_length,
                                     key::magnitude, "attention.rope_pattern"});

inline constexpr auto yarn_keys = std::to_array<std::string_view>(
    {"rope.scaling.yarn_attn_factor", "rope.scaling.yarn_beta_fast", "rope.scaling.yarn_beta_slow",
     "rope.scaling.yarn_ext_factor", "rope.scaling.yarn_log_multiplier", "rope.scaling.yarn_truncate"});

// Converters write these for many models, and they say nothing: a note, or the value that means "off".
inline bool changes_nothing(const File& file, std::string_view key, std::string_view usual) {
  constexpr auto notes =
      std::to_array<std::string_view>({"rope.scaling.finetuned", "max_position_embeddings", "rope.swa.scaling.type"});
  constexpr auto off_at_0 =
      std::to_array<std::string_view>({key::window, key::width, key::factor, "attention.max_alibi_bias",
                                       "attention.temperature_scale", "rope.scaling.alpha"});
  constexpr auto off_at_1 =
      std::to_array<std::string_view>({key::factor, "rope.swa.scaling.factor", "rope.freq_scale"});
  return is_among(key, notes) || (file.equals(key, 0) && (is_among(usual, off_at_0) || is_among(usual, yarn_keys))) ||
         (file.equals(key, 1) && is_among(usual, off_at_1));
}

inline void report_unread_keys(Model& model) {
  constexpr std::size_t most_doubts = 20;
  const std::vector<LayerPositions>& layers = model.positions.layers;
  const bool rotates = std::ranges::any_of(layers, [](const auto& layer) { return layer.rope.dim() > 0; });
  const bool is_yarn = std::ranges::any_of(layers, [](const auto& layer) { return layer.scaling.starts_with("yarn"); });
  for (const std::string& key : model.file.unread()) {
    const std::string_view usual = usual_spelling(key);
    if (!is_about_positions(key) || changes_nothing(model.file, key, usual)) continue;
    if (model.file.described(usual) != model.file.described(key)) {
      model.doubt(key, "posenc goes by another key instead: " + model.file.described(usual));
    } else if (is_among(usual, rotary_keys)) {
      // Under MLA, the converter counts the channels that the heads share as the rotated ones.
      if (key == key::width && model.architecture.is_latent) continue;
      model.warn(key, rotates ? "it is ignored: no layer is scaled" : "it is ignored: this model does not rotate");
    } else if (!is_yarn && is_among(usual, yarn_keys)) {
      model.warn(key, "it is ignored: the scaling is not YaRN");
    } else if (model.positions.doubts.size() < most_doubts) {
      model.doubt(key, "posenc does not know what that key does in " + model.positions.family);
    }
  }
}

}  // namespace posenc::detail::gguf
