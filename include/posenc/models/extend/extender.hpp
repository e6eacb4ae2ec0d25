// Chooses the scaling for a longer window, writes it, and checks the result. Not public.
#pragma once

#include "posenc/adapters/hugging_face.hpp"
#include "posenc/models/diff/models.hpp"
#include "posenc/models/extend/config_editor.hpp"
#include "posenc/models/extend/edit_text.hpp"
#include "posenc/models/gguf/locate.hpp"

namespace posenc::detail::extension {

using Failure = std::optional<Error>;

// The layer that stands for the model: a scaled one, else one that sees the whole sequence, else any that rotates.
inline const LayerPositions& leading_layer(const ModelPositions& model) {
  const auto rank = [](const LayerPositions& layer) {
    if (layer.rope.dim() == 0) return 0;
    const bool is_scaled = !layer.scaling.empty() || layer.base != layer.trained_base;
    return 1 + (is_scaled ? 2 : 0) + (layer.sliding_window == 0 ? 1 : 0);
  };
  return *std::ranges::max_element(model.layers, {}, rank);
}

class Extender {
 public:
  Extender(const ExtendOptions& options, const ModelPositions& before, std::size_t layer, ConfigEditor editor)
      : options_(options),
        before_(before),
        layer_(before.layers[layer]),
        editor_(std::move(editor)),
        trained_(before.trained_length) {}

  // Sets the block that ReadOptions::scaling would take for the same result.
  Failure choose_scaling() {
    const int choices = int{!options_.method.empty()} + int{!options_.scaling.empty()} + (options_.policy ? 1 : 0);
    if (choices > 1) return Error{"give a method or a scaling, not both"};
    if (Failure failure = options_.policy ? take_policy(*options_.policy) : take_text()) return failure;
    if (options_.length <= trained_) {
      return Error{"the length is " + words::count(options_.length) + "; it must be above the trained window, " +
                   words::count(trained_)};
    }
    block_["rope_type"] = method_;
    if (method_ != "default" && !has(block_, "factor")) block_["factor"] = ratio(trained_);
    if (!is_one_of(method_, {"default", "dynamic"})) block_[trained_key] = trained_;
    if (method_ == "dynamic") block_["max_trained_positions"] = trained_;
    if (method_ == "llama3" && !has(block_, "low_freq_factor")) block_["low_freq_factor"] = Llama3{}.low_freq_factor;
    if (method_ == "llama3" && !has(block_, "high_freq_factor")) block_["high_freq_factor"] = Llama3{}.high_freq_factor;
    return check_family();
  }

  [[nodiscard]] const Json& block() const { return block_; }

  // `preview` is the model with block() as its scaling, so the block's values are valid.
  Failure write(const ModelPositions& preview) {
    const LayerPositions& scaled = leading_layer(preview);
    for (const LayerPositions& layer : preview.layers) {
      if (layer.trained_base == scaled.trained_base) continue;
      if (options_.policy && !std::holds_alternative<LongRope>(*options_.policy) && layer.scaling == "longrope") {
        return Error{"no config.json can express this policy: its divisors depend on the base, and the layers' differ"};
      }
      if (layer.scaling != "ntk" && layer.base == layer.trained_base) continue;
      return Error{"its layers have different bases, and one rope_theta cannot raise them all; name another method"};
    }
    Json block = block_;
    if (method_ == "ntk") {  // Transformers has no such type, but a larger base gives the same frequencies.
      const auto dim = static_cast<double>(scaled.rope.dim());
      const double growth = dim > 2 ? std::pow(scaled.factor, dim / (dim - 2)) : 1;
      block.update({{"rope_type", "default"}, {"rope_theta", scaled.base * growth}});
      block.erase("factor");
    } else if (method_ == "ntk_by_parts") {
      block.update({{"rope_type", "yarn"}, {"attention_factor", 1.0}});
    }
    block.erase("max_trained_positions");  // Transformers takes the window for it.
    const bool is_plain = block["rope_type"] == "default";
    // Transformers warns of this key in a block whose type does not use it.
    const bool records_outside = is_plain || (method_ == "linear" && !editor_.has_blocks_by_type());
    if (records_outside) block.erase(trained_key);
    if (layer_.scaling == "proportional") block["rope_type"] = "proportional";

    const bool raises_base = has(block, "rope_theta");
    if (before_.family == "cohere2_moe") block.emplace("rope_theta", scaled.base);  // Transformers does not copy it in.

    const std::int64_t window = method_ == "dynamic" ? trained_ : options_.length;
    editor_.set_window(window);
    editor_.set_scaling(block, window);
    if (records_outside || editor_.holds(trained_key)) editor_.set(trained_key, trained_);
    if (raises_base) editor_.set("original_rope_theta", layer_.trained_base);
    warn_of_limits(scaled);
    return std::nullopt;
  }

  std::vector<std::string> warnings;

 private:
  [[nodiscard]] double ratio(std::int64_t window) const {
    return static_cast<double>(options_.length) / static_cast<double>(window);
  }

  // Empty if there is none. Gemma 4's proportional type only says which pairs rotate, until it has a factor.
  [[nodiscard]] std::string present_method() const {
    if (layer_.scaling == "proportional" && layer_.factor != 1) return "linear";
    if (!layer_.scaling.empty() && layer_.scaling != "proportional") return layer_.scaling;
    return layer_.base == layer_.trained_base ? "" : "ntk";
  }

  [[nodiscard]] std::string present_scaling() const {
    return layer_.scaling.empty() ? "a raised base" : "the scaling " + words::scaling(layer_);
  }

  Failure choose_by_method() {
    method_ = options_.method.empty() ? "yarn" : lower_case(options_.method);
    if (method_ == "longrope") return Error{"longrope needs a factor for each pair; give its block as the scaling"};
    if (!is_one_of(method_, {"yarn", "ntk", "ntk_by_parts", "linear", "llama3", "dynamic"})) {
      return Error{"the method is " + in_quotes(options_.method) +
                   "; it must be yarn, ntk, ntk_by_parts, linear, llama3 or dynamic"};
    }
    const std::string present = present_method();
    if (present.empty()) return std::nullopt;
    if (options_.length <= before_.configured_length) {
      return Error{"the length is " + words::count(options_.length) +
                   ", and the model is already scaled to a window of " + words::count(before_.configured_length)};
    }
    if (present == "linear" && trained_ == before_.configured_length) return unknown_start();
    if (present == "ntk" && method_ == "ntk" && layer_.factor == 1) {
      block_["rope_theta"] = layer_.trained_base;
      return std::nullopt;
    }
    const bool has_factor =
        has(editor_.scaling(), "factor") && is_one_of(present, {"yarn", "linear", "llama3", "dynamic"});
    if (present == method_ && has_factor) return raise_factor();
    const bool can_go_on = has_factor || (present == "ntk" && layer_.factor == 1);
    return Error{"the model already has " + present_scaling() + ", and its weights may have been trained with it. " +
                 (can_go_on ? "To take that further, name the method " + present + ". " : "") +
                 "To replace it, give a whole block as the scaling, such as {\"rope_type\": \"" + method_ + "\"}"};
  }

  Failure raise_factor() {
    block_ = editor_.scaling();
    // Llama 3's factor is no ratio of windows: 3.1 covers 16 trained windows with a factor of 8.
    const double needed = method_ == "llama3" ? layer_.factor * ratio(before_.configured_length) : ratio(trained_);
    block_["factor"] = std::fmax(needed, layer_.factor);
    if (needed > layer_.factor) {
      warnings.push_back("the factor of " + method_ + " rises from " + words::number(layer_.factor) + " to " +
                         words::number(needed) + "; the weights may have been trained with the first");
    }
    return std::nullopt;
  }

  [[nodiscard]] Error unknown_start() const {
    return {"the model already has " + present_scaling() + ", and the file does not say which window that starts " +
            R"(from. Give it in a whole block as the scaling: {"rope_type": "linear", ")" + trained_key + "\": N}"};
  }

  Failure take_text() {
    if (options_.scaling.empty()) return choose_by_method();
    const auto parsed = parse_json(options_.scaling, warnings);
    if (!parsed.ok()) return Error{"the given scaling: " + parsed.message()};
    return take_block(parsed.value().is_null() ? Json::object() : parsed.value());
  }

  Failure take_policy(const ExtendPolicy& policy) {
    const Scaling scaling = std::visit([](const auto& given) { return Scaling(given); }, policy);
    const Result<Rope> rope = Rope::create({.dim = layer_.rope.dim(), .base = layer_.base, .scaling = scaling});
    if (!rope.ok()) return Error{rope.message()};
    if (ScalingAccess::policies(scaling).empty()) return take_block({{trained_key, trained_}});
    Json named = named_block(policy, trained_);
    const bool is_v4_yarn = before_.family.starts_with("deepseek_v4") && std::holds_alternative<Yarn>(policy);
    if (is_v4_yarn && !named.is_null())
      named["attention_factor"] = rope.value().frequencies().magnitude;  // Else it is 1.
    // Transformers does not look for truncate in the block of a type of layer.
    const bool is_by_type = editor_.has_blocks_by_type() || before_.family == "ergo";
    const bool is_refused = takes_only_longrope() || (has(named, "truncate") && is_by_type);
    if (!named.is_null() && (!is_refused || named["rope_type"] == "ntk")) return take_block(named);
    const auto table = divisors_block(rope.value(), std::get_if<LongRope>(&policy), trained_, before_.family);
    return table.ok() ? take_block(table.value()) : Error{"no config.json can express this policy: " + table.message()};
  }

  Failure take_block(const Json& block) {
    block_ = block;
    Findings findings;
    const Setting given(&block_, "scaling", findings);
    const Setting type = type_setting({{given}});
    method_ = canonical_type(type);
    if (!type.given() && given["factor"].given()) type.fail("it is not known which scaling is meant");
    const std::optional<std::int64_t> trained = given[trained_key].integer(2, max_position);
    if (findings.failed()) return Error{findings.error};
    if (method_ == "dynamic_yarn") return Error{"Transformers has no dynamic_yarn, so a config.json cannot hold it"};
    if (!trained && present_method() == "linear" && trained_ == before_.configured_length) return unknown_start();
    trained_ = trained.value_or(trained_);
    block_.erase("type");
    if (is_one_of(method_, {"default", "dynamic"})) block_.erase(trained_key);
    if (!layer_.scaling.empty() && !present_method().empty()) {
      warnings.push_back(present_scaling() + " is replaced; the weights may have been trained with it");
    }
    return std::nullopt;
  }

  [[nodiscard]] bool takes_only_longrope() const { return is_listed(before_.family, "phi3 phi4_multimodal phimoe"); }

  // What Transformers refuses or ignores, though the reader can describe it.
  [[nodiscard]] Failure check_family() const {
    const bool only_raises_base = is_one_of(method_, {"default", "ntk"});
    const std::string advice = "; the method ntk, which raises the base, needs no scaling block";
    if (takes_only_longrope() && !only_raises_base && method_ != "longrope") {
      return Error{before_.family + " takes no scaling but longrope" + advice};
    }
    if (is_listed(before_.family, "cosmos3_edge_text recurrent_gemma") && !only_raises_base) {
      return Error{before_.family + " takes no scaling" + advice};
    }
    const bool is_partial = layer_.rope.dim() < layer_.head_dim;
    if (is_listed(before_.family, "gpt_neox_japanese mistral4") && is_partial && only_raises_base) {
      return Error{"without a scaling block, Transformers gives " + before_.family +
                   " frequencies for the whole head; name another method"};
    }
    if (editor_.is_flat("ernie4_5_vl_moe glm4v glm4v_moe glm_ocr")) {
      return Error{"Transformers takes the settings of " + before_.family +
                   " only from a text_config; move them there"};
    }
    const bool needs_types = before_.family == "beam" || (before_.family == "dots3_note_text" && !only_raises_base);
    if (needs_types && !editor_.holds("rope_parameters")) {
      return Error{before_.family + " needs rope_parameters for each type of layer; save it with Transformers first"};
    }
    const auto is_wider = [this](const auto& layer) { return layer.base > 0 && layer.head_dim != layer_.head_dim; };
    if (method_ == "longrope" && std::ranges::any_of(before_.layers, is_wider)) {
      return Error{"Transformers cannot load longrope for a model whose layers have heads of different widths"};
    }
    if (layer_.scaling == "proportional" && !only_raises_base && method_ != "linear") {
      return Error{"a proportional block cannot hold " + method_ + " as well; name the method linear or ntk"};
    }
    return std::nullopt;
  }

  void warn_of_limits(const LayerPositions& scaled) {
    const bool is_far = ratio(trained_) > 4 && scaled.factor < 2 * ratio(trained_);
    if (method_ == "linear" && scaled.factor > 1) {
      warnings.emplace_back("without fine-tuning, linear scaling does great harm, even to short texts; yarn does not");
    } else if (method_ == "ntk" && is_far) {
      warnings.emplace_back("without fine-tuning, ntk reaches only about half of its factor; yarn reaches all of it");
    } else if (method_ == "default" && scaled.base == scaled.trained_base) {
      warnings.emplace_back("without fine-tuning or a scaling, a model fails soon after its trained window");
    }
    if (method_ == "dynamic") {
      warnings.push_back("the window stays " + words::count(trained_) +
                         ", because dynamic scaling starts from it; give the engine the length of " +
                         words::count(options_.length) + " yourself");
    }
    const std::int64_t reach = (std::max)(layer_.sliding_window, layer_.attention_chunk);
    if (reach > 0 && reach <= trained_) {
      warnings.push_back("the layers that rotate attend within " + words::quantity(reach, "token") +
                         " at any length, so they may do better without a new scaling");
    }
    if (editor_.has_own_code()) warnings.emplace_back("the model has its own code; check that it applies the scaling");
  }

  const ExtendOptions& options_;
  const ModelPositions& before_;
  const LayerPositions& layer_;
  ConfigEditor editor_;
  std::int64_t trained_;
  std::string method_;
  Json block_ = Json::object();
};

inline Failure check_extensible(const ModelPositions& model) {
  if (model.layers.empty()) return Error{"it holds only a vision tower, which has no window"};
  if (model.family.ends_with("_params")) return Error{"a params.json cannot be extended; give the model's config.json"};
  if (const auto& learned = model.added.learned) {
    return Error{model.family + " has a learned table of " + words::quantity(learned->rows, "row") +
                 ", which no setting can make longer"};
  }
  if (leading_layer(model).rope.dim() == 0) return Error{"this " + model.family + " model has no RoPE to scale"};
  for (const OtherStack& stack : model.other_stacks) {
    if (!stack.rotates || (stack.positions && !encoder_family(model, stack.key).empty())) continue;
    return Error{stack.key + " rotates too, and posenc cannot extend it. To leave it alone, " + words::how_to_ignore};
  }
  return std::nullopt;
}

// Changes `config`, and gives all of the result but its text.
// NOLINTNEXTLINE(misc-no-recursion): a reader nests only a few stacks.
inline Result<ExtendedConfig> extend_config(Json& config, const ExtendOptions& options) {
  const auto read = [&](const std::string& scaling, bool strict) {
    return hugging_face::read_json(config, {options.family, scaling, strict, options.ignored_keys});
  };
  const Result<ModelPositions> before = read("", options.strict);
  if (!before.ok()) return Error{before.message()};
  if (Failure failure = check_extensible(before.value())) return *failure;
  Result<ConfigEditor> editor = ConfigEditor::open(config, options.family);
  if (!editor.ok()) return Error{editor.message()};
  // Any scaling shows which layers take one.
  const Result<ModelPositions> marked = read(R"({"rope_type": "linear", "factor": 2})", false);
  const ModelPositions& guide = marked.ok() ? marked.value() : before.value();
  Extender extender(options, before.value(), to_size(&leading_layer(guide) - guide.layers.data()),
                    std::move(editor).value());
  if (Failure failure = extender.choose_scaling()) return *failure;
  const Result<ModelPositions> preview = read(extender.block().dump(), options.strict);
  if (!preview.ok()) return Error{preview.message()};
  if (Failure failure = extender.write(preview.value())) return *failure;

  // Families have rules of their own, so only reading the result shows that it means what was asked for.
  const std::string cannot_hold = "the config.json of " + before.value().family + " cannot hold this scaling: ";
  const Result<ModelPositions> after = read("", false);
  const auto found = after.ok() ? comparison::Models(preview.value(), after.value()).compare() : Error{after.message()};
  if (!found.ok()) return Error{cannot_hold + found.message()};
  if (!found.value().same()) return Error{cannot_hold + "saving changes the " + found.value().differences[0].subject};
  // The saved file no longer shows a doubt that the new block has settled by a guess, such as the trained window.
  std::ranges::copy(before.value().doubts, std::back_inserter(extender.warnings));
  for (const OtherStack& stack : before.value().other_stacks) {
    if (!stack.rotates || stack.positions->configured_length >= options.length) continue;  // It is T5Gemma's encoder.
    ExtendOptions of_encoder = options;
    of_encoder.family = encoder_family(before.value(), stack.key);
    const Result<ExtendedConfig> encoder = extend_config(config[stack.key], of_encoder);
    if (!encoder.ok()) return Error{stack.key + ": " + encoder.message()};
    std::ranges::copy(encoder.value().warnings, std::back_inserter(extender.warnings));
  }
  return ExtendedConfig{.warnings = std::move(extender.warnings), .scaling = extender.block().dump()};
}

inline Result<ExtendedConfig> extend(std::string_view text, const ExtendOptions& options) {
  POSENC_TRY(check_between("the length", options.length, 1, max_position));
  std::vector<std::string> repeated;  // Reading the result gives them again.
  const auto parsed = parse_json(text, repeated);
  if (!parsed.ok()) return Error{parsed.message()};
  Json config = parsed.value();
  Result<ExtendedConfig> extended = extend_config(config, options);
  if (!extended.ok()) return extended;
  ExtendedConfig& result = extended.value();
  result.text = edit_text(text, parsed.value(), config, "\n") + "\n";
  auto model = hugging_face::read_text(result.text, {.family = options.family, .ignored_keys = options.ignored_keys});
  if (!model.ok()) return Error{model.message()};
  result.model = std::move(model).value();
  std::ranges::copy(result.model.warnings, std::back_inserter(result.warnings));
  std::set<std::string> shown;
  std::erase_if(result.warnings, [&shown](const std::string& warning) { return !shown.insert(warning).second; });
  return extended;
}

}  // namespace posenc::detail::extension

namespace posenc {

POSENC_READER Result<ExtendedConfig> extend_text(std::string_view text, const ExtendOptions& options) {
  return detail::extension::extend(text, options);
}

POSENC_READER Result<ExtendedConfig> extend(const std::filesystem::path& path, const ExtendOptions& options) {
  const Result<std::filesystem::path> gguf_file = detail::gguf::locate(path);
  if (!gguf_file.ok() || !gguf_file.value().empty()) {
    return Error{path.string() + ": a GGUF file cannot be extended; extend the config.json that it was converted from"};
  }
  const std::filesystem::path file = detail::config_file(path);
  const Result<std::string> text = detail::read_config_text(file);
  Result<ExtendedConfig> extended = text.ok() ? extend_text(text.value(), options) : Error{text.message()};
  if (!extended.ok()) return Error{file.string() + ": " + extended.message()};
  return extended;
}

}  // namespace posenc
