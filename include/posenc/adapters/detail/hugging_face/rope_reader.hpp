// Builds the Rope of each layer from its block of a config.json. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "posenc/adapters/detail/families/family_rope.hpp"
#include "posenc/adapters/detail/hugging_face/rope_block.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/scaling/proportional.hpp"

namespace posenc::detail {

class RopeReader {
 public:
  // `new_scaling`, if given, replaces the file's scaling. The base, the rotated width and the axes stay.
  RopeReader(const TextModel& model, Setting new_scaling)
      : model_(model), blocks_(model), new_scaling_(std::move(new_scaling)) {}

  std::vector<LayerPositions> read(const std::vector<LayerPlan>& plans) {
    if (model_.has(Quirk::step3p5)) {
      if (model_["rope_theta"].is_list()) bases_ = for_each_layer(model_, model_["rope_theta"], true);
      shares_ = for_each_layer(model_, model_[model_.family.keys.share], true);
    }
    std::vector<LayerPositions> layers;
    for (const LayerPlan& plan : plans) {
      if (model_.findings.failed()) break;
      layers.push_back(plan.rotates ? rotating_layer(plan, layers.size()) : nope_layer(plan));
    }
    if (new_scaling_.given() && !took_new_scaling_) {
      model_.findings.fail("a scaling was given, but no layer of this " + model_.name() + " model takes one");
    }
    for (const auto& [path, block] : used_blocks_) {
      for (const std::string_view key : block.keys()) {
        const Setting setting = block.peek(key);
        if (setting.given() && !setting.was_read()) setting.warn("it is ignored: this block has no use for that key");
      }
    }
    return layers;
  }

  // The shortest that any layer's scaling starts from.
  [[nodiscard]] std::int64_t trained_length() const { return trained_length_.value_or(model_.sizes.length); }

 private:
  [[nodiscard]] LayerPositions nope_layer(const LayerPlan& plan) const {
    LayerPositions layer{.head_dim = plan.head_dim, .type = plan.type};
    if (model_.has(Quirk::llama4) && model_["attn_temperature_tuning"].flag(true)) {
      layer.query_temperature = temperature(model_["attn_scale"], 0.1, model_["floor_scale"], 8192, 1);
    }
    return layer;
  }

  static QueryTemperature temperature(const Setting& beta, double default_beta, const Setting& length,
                                      std::int64_t default_length, std::int64_t offset) {
    const Result<QueryTemperature> result =
        QueryTemperature::create({.beta = beta.weight().value_or(default_beta),
                                  .trained_length = length.integer(1, max_length).value_or(default_length),
                                  .offset = offset});
    if (result.ok()) return result.value();
    beta.fail(result.message());
    return QueryTemperature::none();
  }

  // Layers with the same settings share one Rope.
  LayerPositions rotating_layer(const LayerPlan& plan, std::size_t index) {
    const double listed_base = bases_.empty() ? plan.base : bases_[index].above(1).value_or(0);
    const double listed_share = shares_.empty() ? 0 : shares_[index].share().value_or(0);
    const auto key = std::tuple(plan.type, plan.head_dim, listed_base, listed_share);
    if (const auto known = built_.find(key); known != built_.end()) return known->second;
    if (constexpr std::size_t most_kinds = 1000; built_.size() == most_kinds) {  // Each takes up to 64 KiB.
      model_.findings.fail("its layers have more than the limit of 1000 different rotary settings");
      return {};
    }

    RopeBlock found = blocks_.of(plan);
    if (!bases_.empty()) found.outer_base = bases_[index];
    if (!shares_.empty()) found.outer_share = shares_[index];
    const bool is_nope = found.default_base == 0 && found.block.keys.objects.front().is_null();
    return built_.emplace(key, is_nope ? nope_layer(plan) : build(plan, found)).first->second;
  }

  LayerPositions build(const LayerPlan& plan, const RopeBlock& found) {
    const bool is_replaced = new_scaling_.given() && found.takes_new_scaling;
    const ScalingBlock scaling_block = is_replaced ? ScalingBlock{{{new_scaling_}}, Origin::caller} : found.block;
    Scope keys = found.block.keys;
    if (is_replaced) keys.objects.insert(keys.objects.begin(), new_scaling_);
    took_new_scaling_ = took_new_scaling_ || is_replaced;
    for (const Setting& object : scaling_block.keys.objects) used_blocks_.emplace(object.path(), object);

    const bool is_scaled = canonical_type(type_setting(scaling_block.keys)) != "default";
    const bool is_proportional = canonical_type(type_setting(found.block.keys)) == "proportional" ||
                                 canonical_type(type_setting(scaling_block.keys)) == "proportional";
    LayerPositions layer{.head_dim = plan.head_dim, .base = read_base(plan, found, keys), .type = plan.type};
    RopeOptions options{.dim = is_proportional ? whole_width(plan) : read_width(plan, found, keys, is_scaled),
                        .base = layer.base,
                        .layout = {read_pairing(), placement_of(model_.family)}};
    if (model_.findings.failed()) return layer;

    const ScalingRead scaling = ScalingReader(model_, scaling_block, options.dim / 2).read();
    options.scaling = scaling.scaling;
    if (is_proportional) options.scaling = options.scaling | read_proportional(found, keys);
    if (model_.has(Quirk::nanochat)) options.scaling = options.scaling | Backwards{};
    options.axes = read_axes(scaling_block, keys, options.dim / 2);
    if (model_.has(Quirk::ministral3)) {
      layer.query_temperature =
          temperature(keys["llama_4_scaling_beta"], 0,
                      model_[trained_length_key].or_else(found.block.keys[trained_length_key]), model_.sizes.length, 0);
      keys["max_position_embeddings"].yield_to(model_["max_position_embeddings"]);
    }
    if (model_.findings.failed()) return layer;

    const Result<Rope> rope = Rope::create(options);
    if (!rope.ok()) model_.findings.fail(scaling_block.keys.objects.front().path() + ": " + rope.message());
    if (rope.ok()) layer.rope = rope.value();
    layer.scaling = scaling.name;
    layer.factor = scaling.factor;
    layer.softmax_scale_factor = scaling.softmax_factor;
    note_window(scaling, found.takes_new_scaling);
    return layer;
  }

  [[nodiscard]] double read_base(const LayerPlan& plan, const RopeBlock& found, const Scope& keys) const {
    const Setting inner = keys["rope_theta"];
    if (plan.base > 0) return plan.base;
    // DeepSeek V4's flat block is for its compressed layers, which have a base of their own.
    const bool outer_only = model_.has(Quirk::deepseek_v4) && found.block.origin == Origin::file;
    const Setting base = outer_only ? found.outer_base : inner.or_else(found.outer_base);
    if (found.takes_new_scaling || found.default_base > 0) found.outer_base.yield_to(base);
    if (!base.given() && found.default_base == 0) inner.fail("each type of layer needs its base");
    const double value = base.above(1).value_or(found.default_base);
    if (!base.given()) model_.note_default(inner.is_null() ? inner : found.outer_base, value);
    if (model_.has(Quirk::muse_glimmer)) {
      for (const Setting& listed : for_each_layer(model_, model_["layer_rope_theta"], true)) {
        if (listed.number() != 0 && listed.number() != value)
          listed.warn("every layer's base is " + number_text(value));
      }
    }
    if (model_.family.blocks == Blocks::scaled_full && slides(plan) && model_.family.sliding.base_key.empty() &&
        !base.given() && model_["rope_theta"].number().value_or(value) != value) {
      model_["rope_theta"].warn("as in Transformers, sliding layers keep a base of " + number_text(value));
    }
    return value;
  }

  [[nodiscard]] double default_share() const { return model_.family.share > 0 ? model_.family.share : 1; }

  [[nodiscard]] Proportional read_proportional(const RopeBlock& found, const Scope& keys) const {
    const bool is_partial = model_.family.share > 0;
    const Setting share =
        keys["partial_rotary_factor"].or_else(is_partial ? found.outer_share : model_["partial_rotary_factor"]);
    if (is_partial && !share.given()) share.fail("proportional scaling needs it in " + model_.name());
    return {share.share().value_or(1)};
  }

  // `width`, if a Rope can have it. `cause` is the setting that it comes from.
  static std::int64_t checked_width(std::int64_t width, std::int64_t head_dim, const Setting& cause) {
    if (width < 2 || width % 2 != 0 || width > std::min(head_dim, max_rotary_dim)) {
      cause.fail("that makes " + std::to_string(width) + " rotated channels in a head of " + std::to_string(head_dim) +
                 ", and they must be an even number from 2 to the head's width, at most 4096");
    }
    return width;
  }

  [[nodiscard]] Setting head_setting() const { return model_["head_dim"].or_else(model_["hidden_size"]); }

  [[nodiscard]] std::int64_t whole_width(const LayerPlan& plan) const {
    if (model_.family.head != HeadWidth::latent) return checked_width(plan.head_dim, plan.head_dim, head_setting());
    return checked_width(model_.latent_rotated, plan.head_dim, model_["qk_rope_head_dim"]);
  }

  // Counted in channels, where the family has a key for that.
  [[nodiscard]] Setting width_setting() const {
    if (model_.has(Quirk::deepseek_v4)) return model_["qk_rope_head_dim"];
    return model_[model_.has(Quirk::gptj) || model_.has(Quirk::minimax_m2) ? "rotary_dim" : ""];
  }

  [[nodiscard]] std::int64_t read_width(const LayerPlan& plan, const RopeBlock& found, const Scope& keys,
                                        bool is_scaled) const {
    const Setting inner = keys["partial_rotary_factor"];
    const Setting counted = width_setting();
    const auto width_of = [&plan](double share) {
      return static_cast<std::int64_t>(static_cast<double>(plan.head_dim) * share);
    };
    if (model_.has(Quirk::gptj)) {
      if (counted.is_null()) counted.fail("it must be the number of rotated channels");
      return checked_width(counted.integer(2, max_rotary_dim).value_or(64), plan.head_dim, counted);
    }
    if (model_.family.share == 0) {
      const std::int64_t whole = whole_width(plan);
      const Setting share = inner.or_else(model_["partial_rotary_factor"]);
      if (const double value = share.share().value_or(1); value != 1 && width_of(value) != whole) {
        // Transformers ignores it without scaling, and cannot run with both.
        const std::string rule = model_.name() + " always rotates " + std::to_string(whole) + " channels here";
        is_scaled ? share.fail(rule) : share.warn("it is ignored: " + rule);
      }
      return whole;
    }

    const Setting share = inner.or_else(found.outer_share);
    if (model_.has(Quirk::deepseek_v4) && found.block.origin == Origin::file && inner.given()) {
      inner.fail("Transformers overwrites it in deepseek_v4; give it at the top level, or for each type of layer");
    }
    found.outer_share.yield_to(inner);
    if (!share.given() && counted.given()) {
      return checked_width(counted.integer(2, max_rotary_dim).value_or(2), plan.head_dim, counted);
    }
    if (!share.given() && found.block.origin == Origin::file_by_type) {
      // Transformers takes the outer or the default share here for some scalings and not for others.
      const Setting outer = model_["partial_rotary_factor"];
      const bool file_is_scaled = canonical_type(type_setting(found.block.keys)) != "default";
      if (outer.share().value_or(file_is_scaled ? 1 : default_share()) != default_share()) {
        inner.fail("the rotated share of " + plan.type + " layers is in doubt without it");
      }
    }
    const std::int64_t width = width_of(share.share().value_or(default_share()));
    if (counted.given() && !counted.equals(Json(width))) counted.yield_to(share);
    return checked_width(width, plan.head_dim, share.or_else(head_setting()));
  }

  [[nodiscard]] Pairing read_pairing() const {
    if (!model_.family.latent.switchable) return model_.family.pairing;
    return model_["rope_interleave"].flag(true) ? Pairing::interleaved : Pairing::half;
  }

  [[nodiscard]] Axes read_axes(const ScalingBlock& scaling, const Scope& keys, std::int64_t pairs) const {
    Multimodal multimodal = model_.family.axes;
    if (multimodal.order == AxisOrder::none) return {};
    const bool is_interleaved = multimodal.order == AxisOrder::interleaved;
    const Setting type = type_setting(scaling.keys);
    if (!is_interleaved && multimodal.order != AxisOrder::blocks && scaling.origin != Origin::caller &&
        canonical_type(type) != "default") {
      type.fail("Transformers orders the pairs of " + model_.name() + " only without scaling");
    }
    for (const std::string_view key : {"mrope_interleaved", "interleaved"}) {
      if (keys[key].given() && keys[key].flag(false) != is_interleaved) {
        keys[key].warn("it is ignored: " + model_.name() + " has one order of axes");
      }
    }
    const Setting sections = keys["mrope_section"];
    std::size_t axis = 0;
    for (const Setting& entry : sections.items(3, 3, ", for time, height and width")) {
      multimodal.sections[axis++] = entry.integer(0, max_rotary_dim / 2).value_or(0);
    }
    const std::int64_t sum = multimodal.sections[0] + multimodal.sections[1] + multimodal.sections[2];
    if (is_interleaved && sum != pairs) {
      sections.warn("the sections add up to " + std::to_string(sum) + ", not to the " + std::to_string(pairs) +
                    " rotated pairs");
    }
    const Result<Axes> axes = multimodal_axes(multimodal, pairs);
    if (axes.ok()) return axes.value();
    sections.fail(axes.message());
    return {};
  }

  void note_window(const ScalingRead& scaling, bool sees_whole_window) {
    if (!scaling.trained_length || !sees_whole_window) return;
    trained_length_ = std::min(*scaling.trained_length, trained_length_.value_or(max_length));
    if (!scaling.stretch) return;
    const double covered = static_cast<double>(*scaling.trained_length) * *scaling.stretch;
    if (static_cast<double>(model_.sizes.length) <= covered + 1) return;
    model_.findings.warn("max_position_embeddings is " + std::to_string(model_.sizes.length) + ", beyond the " +
                         number_text(covered) + " tokens that the scaling covers (a trained window of " +
                         std::to_string(*scaling.trained_length) + " times " + number_text(*scaling.stretch) + ")");
  }

  const TextModel& model_;
  RopeBlocks blocks_;
  Setting new_scaling_;
  std::vector<Setting> bases_;  // Empty, or one a layer.
  std::vector<Setting> shares_;
  std::map<std::tuple<std::string, std::int64_t, double, double>, LayerPositions> built_;
  std::map<std::string, Setting> used_blocks_;
  std::optional<std::int64_t> trained_length_;
  bool took_new_scaling_ = false;
};

}  // namespace posenc::detail
