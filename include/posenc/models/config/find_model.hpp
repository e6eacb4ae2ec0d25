// Finds the text model in a config.json or params.json. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/models/config/refusal_table.hpp"
#include "posenc/models/config/text_model.hpp"
#include "posenc/models/families/from_family.hpp"
#include "posenc/models/families/wrappers.hpp"

namespace posenc::detail {

inline constexpr std::string_view how_to_name_a_family =
    "name it: Options::family in C++, or --as in the posenc command";

inline bool is_known_type(std::string_view name) {
  return find_family(name) != nullptr || find_wrapper(name) != nullptr;
}

// Meta's and Mistral's params.json name no model. Empty for any other file, such as DeepSeek's or torchchat's.
inline std::string type_of_params(const Setting& config) {
  const bool has_sizes = has_any(config, {"dim"}) && has_any(config, {"n_layers"}) && has_any(config, {"n_heads"});
  if (!has_sizes || has_any(config, {"architectures", "inter_dim", "moe_inter_dim", "n_local_heads", "rope_base"}))
    return {};
  if (config.peek("use_hf_rope").equals(Json(true))) return "executorch_params";
  if (has_any(config, {"multiple_of", "use_scaled_rope", "ffn_dim_multiplier", "moe_args"})) return "meta_params";
  return has_any(config, {"hidden_dim", "moe", "yarn", "sliding_window", "head_dim"}) ? "mistral_params"
                                                                                      : "meta_params";
}

inline bool is_diffusion_model(const Setting& config) { return has_any(config, {"_class_name", "_diffusers_version"}); }

// The model type that a config states, or that its other keys give away.
inline std::string type_of(const Setting& config) {
  std::string stated = config.peek("model_type").text_or_empty();
  // The first LLaVA and Grok 2 were published under model types that mean another model in Transformers.
  const bool may_mislead = is_one_of(stated, {"llava", "git"}) && !has_any(config, {"text_config"});
  if (!may_mislead && (is_known_type(stated) || find_refusal(stated) != nullptr)) return stated;
  const std::string name = first_class(config);
  if (const Family* family = find_family(name, &Family::classes)) return std::string(family->name);
  if (const Wrapper* row = find_wrapper(name, &Wrapper::classes))
    return std::string(row->names.substr(0, row->names.find(' ')));
  if (name == "PanguProMoEV2ForCausalLM") return "PanguProMoEV2";
  return (stated.empty() || stated == "transformer") && !is_diffusion_model(config) ? type_of_params(config) : stated;
}

// Such as a tokenizer's settings, an image classifier or any other JSON file. A file that only names a model may be
// one.
inline bool is_no_text_model(const Setting& config) {
  if (has_any(config, {"vocab_size", "padded_vocab_size", "text_config", "llm_config", "language_config"}))
    return false;
  if (has_any(config, {"tokenizer_class", "image_size", "patch_size", "num_channels", "in_channels", "backbone",
                       "backbone_config", "num_classes", "sampling_rate", "num_mel_bins"})) {
    return true;
  }
  const std::string type = lower_case(config.peek("model_type").text_or_empty());
  if (mentions(type, "vision image audio detr backbone")) return true;
  const auto is_name = [](std::string_view key) { return is_listed(key, "model_type architectures auto_map"); };
  const auto is_of_attention = [](std::string_view key) {
    return mentions(key, "head layer hidden rope rotary position");
  };
  const std::vector<std::string_view> keys = config.keys();
  return !std::ranges::all_of(keys, is_name) && std::ranges::none_of(keys, is_of_attention);
}

inline void refuse_type(const Setting& config, const std::string& subject, std::string_view name, Findings& findings) {
  if (const Refusal* refusal = find_refusal(name)) {
    return findings.fail(subject + ", which cannot be read: " + std::string(refusal->reason));
  }
  if (is_listed(name, plain_holders)) return findings.fail(subject + ", and the file lacks its text model's config");
  if (has_any(config, {"peft_type"})) {
    return findings.fail("it describes an adapter; read the config.json of the model that it adapts");
  }
  if (is_diffusion_model(config)) {
    return findings.fail("it describes a diffusion model, and no text model; posenc does not read those");
  }
  if (is_no_text_model(config)) return findings.fail(subject + ", and the file describes no text model");
  findings.fail(
      subject + ", so its position rules are unknown. First check its code: whether it rotates, its pairing, " +
      "rotated width, scaling and key names. Only if all are a known family's, " + std::string(how_to_name_a_family));
}

// The text model under one of the keys that most models use for it.
inline Setting usual_text_config(const Setting& outer) {
  const Setting holder = outer.peek("thinker_config").is_object() ? outer.peek("thinker_config") : outer;
  Setting found = holder.peek("text_config");
  for (const std::string_view key : {"llm_config", "language_config", "language_model_config", "llm_cfg"}) {
    if (!found.is_filled()) found = holder.peek(key).or_else(found);
  }
  return found;
}

// Where a known multimodal model keeps its text model's settings.
inline Scope text_scope(const Setting& outer, const Wrapper& wrapper, const std::string& name, Findings& findings) {
  if (wrapper.nesting == Nesting::top) return {{outer}};
  const std::size_t dot = wrapper.path.find('.');
  const Setting first = outer[wrapper.path.substr(0, dot)];
  const Setting nested = dot == std::string_view::npos ? first : first[wrapper.path.substr(dot + 1)];
  if (wrapper.nesting == Nesting::nested_then_top) return nested.given() ? Scope{{nested, outer}} : Scope{{outer}};
  if (nested.is_filled()) return {{nested}};
  if (usual_text_config(outer).is_filled()) return {{usual_text_config(outer)}};
  if (wrapper.nesting == Nesting::nested_or_top) return {{outer}};
  for (const std::string_view key : {"num_hidden_layers", "num_attention_heads", "hidden_size", "rope_theta",
                                     "rope_scaling", "rope_parameters", "max_position_embeddings"}) {
    if (!outer.peek(key).given()) continue;
    if (!wrapper.any_text) return {{outer}};
    outer[key].fail(name + " takes it in " + std::string(wrapper.path) + ", which is missing. If the top level is " +
                    "the text model, and you know its family, " + std::string(how_to_name_a_family));
  }
  if (nested.given()) return {{nested}};
  return {{Setting::built_in(wrapper.default_text, "the default " + std::string(wrapper.path), findings)}};
}

// The members of an unknown model that may hold its text model: the first with one of the usual keys, or else all
// that name a known family and are no tower.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
inline std::vector<Setting> nested_models(const Setting& outer, int depth = 3) {
  for (const std::string_view key : {"text_config", "llm_config", "language_config", "language_model_config", "llm_cfg",
                                     "vlm_config", "transformer_layer_config", "decoder"}) {
    if (outer.peek(key).is_object() && !type_of(outer.peek(key)).empty()) return {outer.peek(key)};
  }
  std::vector<Setting> found;
  // A config with attention of its own is the model, and what it holds are its parts.
  if (depth == 0 || has_any(outer, {"num_attention_heads", "n_head", "n_heads"})) return found;
  for (const std::string_view key : outer.keys()) {
    const Setting member = outer.peek(key);
    if (!member.is_object() || mentions(key, "vis image audio speech codec encoder talker")) continue;
    for (const Setting& inner :
         is_known_type(type_of(member)) ? std::vector{member} : nested_models(member, depth - 1)) {
      found.push_back(inner);
    }
    if (found.size() > 1) break;
  }
  return found;
}

// Goes down through whatever wraps the text model.
class ModelSearch {
 public:
  ModelSearch(const Setting& root, const std::string& chosen, Findings& findings)
      : findings_(findings), scope_{{root}}, is_chosen_(!chosen.empty()) {
    const Setting stated = root["model_type"];
    if (!is_chosen_ && stated.given() && !stated.is_text()) stated.fail("it must be a string");
    name_ = is_chosen_ ? chosen : type_of(root);
    subject_ = is_chosen_ ? "the family to read it as is " + in_quotes(chosen) : stated.described();
    is_borrowed_ = is_chosen_ && type_of(root) != chosen;
  }

  std::optional<TextModel> find() {
    while (!findings_.failed()) {
      if (const Family* family = find_family(name_)) {
        enter_usual_key();
        TextModel model{*family, scope_, findings_, is_borrowed_};
        if (is_borrowed_ || is_other_code_) model.family.attention.reset();
        return model;
      }
      if (const Wrapper* wrapper = find_wrapper(name_)) {
        enter(*wrapper);
      } else {
        enter_unknown();
      }
    }
    return std::nullopt;
  }

 private:
  // Some files give a whole multimodal model the type of its text model.
  void enter_usual_key() {
    const Setting outer = scope_.objects.front();
    const bool has_sizes = has_any(outer, {"num_attention_heads", "n_head", "n_heads"});
    if (usual_text_config(outer).is_filled() && (is_chosen_ || !has_sizes)) scope_ = {{usual_text_config(outer)}};
  }

  void enter(Wrapper wrapper) {
    if (is_chosen_ && wrapper.nesting == Nesting::nested) wrapper.nesting = Nesting::nested_or_top;
    const Setting outer = scope_.objects.front();
    is_other_code_ |= wrapper.nesting == Nesting::top;
    scope_ = text_scope(outer, wrapper, name_, findings_);
    const Setting inner = scope_.objects.front()["model_type"];
    const std::string inner_name = inner.text().value_or("");
    // Checkpoints often repeat the wrapper's name here, with or without a suffix.
    const bool is_own = scope_.objects.front().path() == outer.path() ||
                        (inner_name.starts_with(name_) && find_family(inner_name) == nullptr);
    const bool follows_inner = wrapper.any_text && !is_chosen_ && !inner_name.empty() && !is_own;
    name_ = follows_inner ? inner_name : std::string(wrapper.text);
    if (follows_inner) subject_ = inner.described();
  }

  void enter_unknown() {
    const Setting outer = scope_.objects.front();
    const bool may_wrap = !is_chosen_ && find_refusal(name_) == nullptr;
    const std::vector<Setting> nested = may_wrap ? nested_models(outer) : std::vector<Setting>{};
    if (nested.empty()) return refuse_type(outer, subject_, name_, findings_);
    if (nested.size() > 1) {
      return findings_.fail(subject_ + ", and both " + nested[0].path() + " and " + nested[1].path() +
                            " may be its text model; read the one that you mean on its own");
    }
    if (!is_listed(name_, plain_holders)) {
      findings_.doubt(subject_ + "; posenc does not know that model, and reads " + nested[0].path() +
                      " as if nothing around it changed its positions");
    }
    scope_ = {{nested[0]}};
    name_ = type_of(nested[0]);
    subject_ = nested[0]["model_type"].described();
  }

  Findings& findings_;
  Scope scope_;
  bool is_chosen_;
  bool is_borrowed_ = false;
  bool is_other_code_ = false;  // It has the positions of its family, but perhaps not the attention.
  std::string name_;
  std::string subject_;  // Where name_ comes from, for messages.
};

}  // namespace posenc::detail
