// Finds the text model in a config.json, and reads its sizes. Not public.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "posenc/adapters/detail/families/family_table.hpp"
#include "posenc/adapters/detail/hugging_face/setting.hpp"
#include "posenc/adapters/detail/hugging_face/wrapper_table.hpp"
#include "posenc/core/limits.hpp"

namespace posenc::detail {

inline constexpr std::int64_t max_layers = 10'000;
inline constexpr std::int64_t max_width = std::int64_t{1} << 24;

struct TextModel {
  const Family& family;
  Scope config;
  Findings& findings;
  bool is_borrowed = false;  // The caller chose the family, so the file may name its settings in another way.
  Sizes sizes{};             // head_dim is filled in, and under MLA it is the whole head's.
  std::int64_t latent_rotated = 0;

  Setting operator[](std::string_view key) const { return config[key]; }
  [[nodiscard]] bool has(Quirk quirk) const { return family.quirk == quirk; }
  [[nodiscard]] std::string name() const { return std::string(family.name); }

  // A key that is left out asks for the default. A null one, or one of another family, may not mean that.
  void note_default(const Setting& absent, double value) const {
    if (is_borrowed || absent.is_null()) absent.warn("the default of " + name() + " is used, " + number_text(value));
  }

  [[nodiscard]] std::int64_t size(const Setting& setting, std::int64_t most, std::int64_t by_default) const {
    if (!setting.given()) note_default(setting, static_cast<double>(by_default));
    return setting.integer(1, most).value_or(by_default);
  }
};

inline bool is_position_key(std::string_view key) {
  const std::string lower = lower_case(key);
  for (const std::string_view part : {"rope_", "_rope", "rotary", "alibi", "ntk", "yarn", "_theta", "max_position"}) {
    if (contains(lower, part)) return true;
  }
  return lower.starts_with("rope");
}

inline void refuse_type(const std::string& subject, std::string_view name, Findings& findings) {
  if (const Refusal* refusal = find_refusal(name)) {
    findings.fail(subject + ", which cannot be read: " + std::string(refusal->reason));
  } else {
    findings.fail(subject + ", so its position rules are unknown. If they are those of a known family, such as " +
                  "\"llama\", name it: Options::family in C++, or --as in the posenc command");
  }
}

// Where a multimodal model keeps its text model's settings.
inline Scope text_scope(const Setting& root, const Wrapper& wrapper, Findings& findings) {
  if (wrapper.nesting == Nesting::thinker) return {{root["thinker_config"]["text_config"]}};
  if (wrapper.nesting == Nesting::decoder) return {{root["decoder"]}};
  const Setting nested = root["text_config"];
  if (wrapper.nesting == Nesting::text_config_then_top) return nested.given() ? Scope{{nested, root}} : Scope{{root}};
  if (nested.is_filled()) return {{nested}};
  if (wrapper.nesting == Nesting::text_config_or_top) return {{root}};
  for (const std::string_view key : {"num_hidden_layers", "num_attention_heads", "rope_theta", "rope_scaling"}) {
    if (!root.peek(key).given()) continue;
    root[key].fail(std::string(wrapper.name) + " takes it in text_config, which is missing. To read the top level " +
                   "as the text model, name its family: Options::family in C++, or --as in the posenc command");
  }
  if (nested.given()) return {{nested}};
  return {{Setting::built_in(wrapper.default_text, "the default text_config", findings)}};
}

inline std::optional<TextModel> find_text_model(const Setting& root, const std::string& chosen, Findings& findings) {
  const Setting stated = root["model_type"];
  std::string name = chosen.empty() ? stated.text().value_or("") : chosen;
  std::string subject = chosen.empty() ? stated.described() : "the family to read it as is " + in_quotes(chosen);
  Scope scope{{root}};
  if (const Wrapper* wrapper = find_wrapper(name)) {
    Wrapper lenient = *wrapper;
    if (!chosen.empty() && lenient.nesting == Nesting::text_config) lenient.nesting = Nesting::text_config_or_top;
    scope = text_scope(root, lenient, findings);
    const Setting inner = scope.objects.front()["model_type"];
    const std::string inner_name = inner.text().value_or("");
    // Checkpoints often repeat the wrapper's name here, with or without a suffix.
    const bool is_own = inner_name.starts_with(name) && find_family(inner_name) == nullptr;
    const bool follows_inner = wrapper->text_model == TextType::any && chosen.empty() && !inner_name.empty() && !is_own;
    name = follows_inner ? inner_name : std::string(wrapper->text);
    if (follows_inner) subject = inner.described();
  } else if (!chosen.empty()) {
    for (const std::string_view key : {"language_config", "llm_config", "text_config"}) {
      if (root.peek(key).is_filled()) scope = {{root[key]}};
    }
  }
  const Family* family = find_family(name);
  if (family == nullptr) refuse_type(subject, name, findings);
  if (findings.failed()) return std::nullopt;
  return TextModel{*family, std::move(scope), findings, !chosen.empty() && !stated.equals(Json(chosen))};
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
  if (model.has(Quirk::nemotron_h)) {
    const std::size_t listed = model["layers_block_type"].items(1, max_layers).size();
    if (listed > 0) return static_cast<std::int64_t>(listed);
    const std::size_t letters = model["hybrid_override_pattern"].text().value_or("").size();
    if (letters > to_size(max_layers)) model["hybrid_override_pattern"].fail("it may list at most 10000 layers");
    if (letters > 0 && !model.findings.failed()) return static_cast<std::int64_t>(letters);
  }
  const Setting own = model[family.keys.layers];
  const Setting usual = model["num_hidden_layers"];
  // With an encoder, num_hidden_layers is the encoder's; T5's decoder has as many unless it says otherwise.
  if (family.encoding == Encoding::buckets) {
    return model.size(model["num_decoder_layers"].or_else(own).or_else(usual), max_layers, family.sizes.layers);
  }
  const bool own_only = family.has_encoder || model.has(Quirk::longcat) || (model.has(Quirk::hrm) && own.given());
  const Setting count = own_only ? own : size_setting(model, "num_hidden_layers", family.keys.layers);
  return model.size(count, max_layers, family.sizes.layers);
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
  const std::int64_t derived = (model.has(Quirk::zamba2) ? 2 : 1) * sizes.hidden / sizes.heads;
  const std::string quotient =
      "the hidden size " + std::to_string(sizes.hidden) + " over " + std::to_string(sizes.heads) + " attention heads";
  if (const std::optional<std::int64_t> width = stated.integer(1, max_width)) {
    sizes.head_dim = *width;
    if (family.head == HeadWidth::derived && *width != derived)
      stated.fail("in " + model.name() + " it is " + quotient);
  } else if (family.sizes.head_dim > 0 && !stated.is_null()) {
    sizes.head_dim = model.size(stated, max_width, family.sizes.head_dim);
  } else {
    sizes.head_dim = derived;
    if (derived == 0) stated.fail(quotient + " (hidden_size, num_attention_heads) leaves no channel for a head");
    if (sizes.hidden % sizes.heads != 0) stated.warn(quotient + " is rounded down to " + std::to_string(derived));
  }
}

inline void read_sizes(TextModel& model) {
  const Keys& keys = model.family.keys;
  const Sizes& usual = model.family.sizes;
  model.sizes = {
      .hidden = model.size(size_setting(model, "hidden_size", keys.hidden), max_width, usual.hidden),
      .heads = model.size(size_setting(model, "num_attention_heads", keys.heads), max_width, usual.heads),
      .layers = read_layer_count(model),
      .length = model.size(size_setting(model, "max_position_embeddings", keys.length), max_length, usual.length),
  };
  if (model.has(Quirk::zamba2) && model["use_long_context"].flag(false)) model.sizes.length = 16384;
  read_head_dim(model);
}

}  // namespace posenc::detail
