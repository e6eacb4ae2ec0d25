// The text model of a config.json, and its sizes. Not public.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "posenc/core/limits.hpp"
#include "posenc/models/config/setting.hpp"
#include "posenc/models/families/family.hpp"
#include "posenc/models/scaling_read.hpp"

namespace posenc::detail {

inline constexpr std::int64_t max_layers = 10'000;
inline constexpr std::int64_t max_width = std::int64_t{1} << 24;

struct Sizes {
  std::int64_t hidden = 0;
  std::int64_t heads = 0;
  std::int64_t layers = 0;
  std::int64_t length = 0;
  std::int64_t head_dim = 0;  // Under MLA, the whole head's.
};

struct TextModel {
  Family family;  // A copy of its row, which the family's rules may fit to the file.
  Scope config;
  Findings& findings;
  bool is_borrowed = false;  // The caller chose the family, so the file may name its settings in another way.
  Sizes sizes{};
  std::int64_t latent_rotated = 0;
  bool rotates = true;                           // False if the file turns the rotation of a rotary family off.
  std::optional<ScalingRead> implied_scaling{};  // From the family's own keys. It holds where no block scales.

  Setting operator[](std::string_view key) const { return config[key]; }
  [[nodiscard]] std::string name() const { return std::string(family.name); }

  // A key that is left out asks for the default. A null one, or one of another family, may not mean that.
  void note_default(const Setting& absent, double value) const {
    const std::string remark = "the default of " + name() + " is used, " + number_text(value);
    if (is_borrowed) {
      absent.doubt(remark);
    } else if (absent.is_null()) {
      absent.warn(remark);
    }
  }

  // `guess` stands in for a default that the family does not have.
  [[nodiscard]] std::int64_t size(const Setting& setting, std::int64_t most, std::int64_t by_default,
                                  std::int64_t guess = 1) const {
    if (setting.given()) return setting.integer(1, most).value_or(1);
    if (by_default > 0) {
      note_default(setting, static_cast<double>(by_default));
      return by_default;
    }
    setting.doubt("posenc knows no default for it in " + name() + ", and takes " + std::to_string(guess));
    return guess;
  }
};

inline std::string first_class(const Setting& config) { return config.peek("architectures").at(0).text_or_empty(); }

// A model for speculative decoding, to which vLLM and SGLang apply more keys than to its family.
inline bool is_draft(const TextModel& model) {
  return model["dflash_config"].given() || mentions(first_class(model.config.objects.front()), "Draft DFlash Eagle");
}

// A size under its usual name or the family's own.
inline Setting size_setting(const TextModel& model, std::string_view usual_key, std::string_view own_key) {
  const Setting usual = model[usual_key];
  const Setting own = model[own_key];
  if (usual.given() && own.given() && !usual.equals(own)) own.fail("it conflicts, because " + usual.described());
  return own.given() ? own : usual;
}

inline std::int64_t read_layer_count(const TextModel& model) {
  const Family& family = model.family;
  // With an encoder, num_hidden_layers is the encoder's; T5's decoder has as many unless it says otherwise.
  if (family.encoding == Encoding::buckets) {
    const Setting count = model["num_decoder_layers"].or_else(model[family.keys.layers]);
    return model.size(count.or_else(model["num_hidden_layers"]), max_layers, family.layers);
  }
  const Setting count =
      family.has_encoder ? model[family.keys.layers] : size_setting(model, "num_hidden_layers", family.keys.layers);
  return model.size(count, max_layers, family.layers, 32);
}

inline std::int64_t read_length(const TextModel& model) {
  const Keys& keys = model.family.keys;
  const Setting length = size_setting(model, "max_position_embeddings", keys.length);
  return model.size(length.or_else(model[keys.fallback_length]), max_length, model.family.length, 2048);
}

inline void read_head_dim(TextModel& model) {
  const Family& family = model.family;
  Sizes& sizes = model.sizes;
  if (family.head == HeadWidth::latent) {
    const Setting rotated = size_setting(model, "qk_rope_head_dim", family.keys.head_dim);
    model.latent_rotated = rotated.integer(0, max_rotary_dim).value_or(family.latent.rotated);
    sizes.head_dim =
        model["qk_nope_head_dim"].integer(0, max_width).value_or(family.latent.plain) + model.latent_rotated;
    return;
  }
  const Setting stated = size_setting(model, "head_dim", family.keys.head_dim);
  const std::int64_t derived = (family.head == HeadWidth::doubled ? 2 : 1) * sizes.hidden / sizes.heads;
  const std::string quotient =
      "the hidden size " + std::to_string(sizes.hidden) + " over " + std::to_string(sizes.heads) + " attention heads";
  if (const std::optional<std::int64_t> width = stated.integer(1, max_width)) {
    sizes.head_dim = *width;
    if (family.head == HeadWidth::derived && *width != derived) {
      stated.fail("in " + model.name() + " it is " + quotient);
    }
  } else if (family.head_dim > 0 && !stated.is_null()) {
    sizes.head_dim = model.size(stated, max_width, family.head_dim);
  } else {
    sizes.head_dim = derived;
    if (derived == 0) stated.fail(quotient + " (hidden_size, num_attention_heads) leaves no channel for a head");
    if (sizes.hidden % sizes.heads != 0) stated.warn(quotient + " is rounded down to " + std::to_string(derived));
  }
}

// A size that the family's rules have set stays.
inline void read_sizes(TextModel& model) {
  const Keys& keys = model.family.keys;
  const Family& usual = model.family;
  Sizes& sizes = model.sizes;
  sizes.hidden = model.size(size_setting(model, "hidden_size", keys.hidden), max_width, usual.hidden, 4096);
  if (sizes.heads == 0) {
    sizes.heads = model.size(size_setting(model, "num_attention_heads", keys.heads), max_width, usual.heads, 32);
  }
  if (sizes.layers == 0) sizes.layers = read_layer_count(model);
  if (sizes.length == 0) sizes.length = read_length(model);
  read_head_dim(model);
}

}  // namespace posenc::detail
