// Warns of keys that seem to be about positions, but that had no effect. Not public.
#pragma once

#include <algorithm>
#include <string_view>

#include "posenc/adapters/detail/hugging_face/text_model.hpp"
#include "posenc/adapters/model_positions.hpp"

namespace posenc::detail {

// Published files carry many keys from their training code. Most only repeat what holds anyway.
inline bool repeats_what_holds(std::string_view key, const Setting& setting, const LayerPositions& layer) {
  const bool rotates = layer.rope.dim() > 0;
  if (contains(key, "interleave")) return setting.equals(Json(layer.rope.layout().pairing == Pairing::interleaved));
  if (is_one_of(key, {"rope", "rotary", "use_rope", "use_rotary_pos_emb"})) return setting.equals(Json(rotates));
  if (!setting.is_number()) return setting.equals(Json(false));
  if (!rotates) return false;
  if (contains(key, "theta") || contains(key, "base")) return setting.equals(Json(layer.base));
  const double share = static_cast<double>(layer.rope.dim()) / static_cast<double>(layer.head_dim);
  return setting.equals(Json(layer.rope.dim())) || setting.equals(Json(share));
}

inline void warn_of_ignored_keys(const Setting& root, const TextModel& model, const ModelPositions& positions) {
  // Where nothing rotates, every rotary key is idle, and saved files still have them all.
  if (std::ranges::none_of(positions.layers, [](const LayerPositions& layer) { return layer.rope.dim() > 0; })) return;
  const Setting& text = model.config.objects.front();
  for (const Setting& object : {text, root}) {
    for (const std::string_view key : object.keys()) {
      if (model.findings.warnings.size() >= max_warnings) return;
      if (!is_position_key(key)) continue;
      const Setting setting = object.peek(key);
      const bool is_outer = object.path() != text.path();
      if (!setting.is_filled() || (is_outer && setting.equals(text.peek(key)))) continue;
      if (setting.was_read() && !(is_outer && text.peek(key).given())) continue;
      if (contains(key, "max_position") && setting.equals(Json(positions.trained_length))) continue;
      const auto holds = [&](const LayerPositions& layer) { return repeats_what_holds(key, setting, layer); };
      if (std::ranges::any_of(positions.layers, holds)) continue;
      setting.warn(is_outer ? "it is ignored: the text model's settings are in " + text.path()
                            : "it is ignored: " + model.name() + " has no use for that key");
    }
  }
}

}  // namespace posenc::detail
