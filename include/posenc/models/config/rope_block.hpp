// Finds the block of a config.json that holds one layer's rotary settings. Not public.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "posenc/models/config/layer_plan.hpp"
#include "posenc/models/config/scaling_block.hpp"

namespace posenc::detail {

struct RopeBlock {
  ScalingBlock block;
  Setting outer_base;  // What holds where the block gives none.
  Setting outer_share;
  double default_base = 0;  // 0 if the file must give one.
  bool takes_new_scaling = true;
  bool block_gives_base = true;
  bool is_proportional = false;  // Whatever its type says.
};

inline bool is_by_type(const Setting& block) {
  return block.is_object() && std::ranges::any_of(block.keys(), [&block](std::string_view key) {
           return block.peek(key).is_object() || key == full_attention || key == sliding_attention;
         });
}

// The family's blocks as one reading sees them.
class RopeBlocks {
 public:
  explicit RopeBlocks(const TextModel& model)
      : model_(model),
        scaling_(unless_unscaled("rope_scaling")),
        parameters_(unless_unscaled("rope_parameters")),
        default_(Setting::built_in(model.family.default_block, "the family's default rope_parameters", model.findings)),
        nothing_(nullptr, model.config.objects.front().peek("rope_parameters").path(), model.findings) {
    for (const Setting& block : {scaling_, parameters_}) {
      if (block.given() && !block.is_object()) block.fail("it must be an object");
    }
    if (default_.given() && parameters_.is_object() && !parameters_.is_filled() && !scaling_.is_filled()) {
      model.findings.warn(parameters_.path() + " is empty, so the default of " + model.name() +
                          " holds; Transformers would drop that default");
    }
    // They are no mistake in a model that lacks one of the two types of layer.
    model[model.family.sliding.base_key].mark_as_read();
    if (model.family.sliding.base > 0) model[model.family.keys.base].mark_as_read();
  }

  [[nodiscard]] RopeBlock of(const LayerPlan& layer) const {
    switch (model_.family.blocks) {
      case Blocks::one:
        return of_any_layer(layer);
      case Blocks::by_type:
        return of_type(layer);
      default:
        return of_full_or_sliding(layer);
    }
  }

  [[nodiscard]] const TextModel& model() const { return model_; }
  [[nodiscard]] const Setting& scaling() const { return scaling_; }
  [[nodiscard]] const Setting& parameters() const { return parameters_; }
  [[nodiscard]] const Setting& nothing() const { return nothing_; }

  [[nodiscard]] Setting outer_share() const { return model_[model_.family.share > 0 ? model_.family.keys.share : ""]; }

  // rope_scaling replaces rope_parameters, and either replaces the family's default.
  [[nodiscard]] Setting whole_block() const {
    if (!scaling_.is_filled()) return parameters_.is_filled() ? parameters_ : default_.or_else(nothing_);
    if (parameters_.is_filled() && !parameters_.equals(scaling_)) {
      const Setting lost_base = parameters_.peek("rope_theta");
      if (lost_base.given() && !scaling_.peek("rope_theta").or_else(model_["rope_theta"]).given()) {
        lost_base.refuse_unread(", but " + scaling_.path() + " takes the place of that block");
      }
      scaling_.doubt("it conflicts with " + parameters_.path() + ", all of which is dropped, as in Transformers");
    }
    return scaling_;
  }

  // The base and the share that stand beside the blocks, in a family whose sliding layers have a base of their own.
  [[nodiscard]] RopeBlock outside_of_blocks(const LayerPlan& layer) const {
    const Family& family = model_.family;
    return {block_of(nothing_, Origin::file_by_type),
            model_[slides(layer) ? family.sliding.base_key : family.keys.base], outer_share(),
            slides(layer) ? family.sliding.base : family.base, !slides(layer) || family.blocks == Blocks::scaled_both};
  }

 private:
  [[nodiscard]] Setting unless_unscaled(std::string_view key) const {
    return model_[model_.family.encoding == Encoding::rotary ? key : ""];
  }

  [[nodiscard]] RopeBlock of_any_layer(const LayerPlan& layer) const {
    const Setting block = whole_block();
    if (is_by_type(block)) return of_type(layer);
    return {block_of(block), model_[model_.family.keys.base], outer_share(), model_.family.base};
  }

  [[nodiscard]] RopeBlock of_type(const LayerPlan& layer) const {
    const Setting blocks = whole_block();
    if (!is_by_type(blocks)) {
      (blocks.given() ? blocks : parameters_)
          .fail(model_.name() + " needs rope_parameters with a block for each type of layer, such as " + layer.type);
    }
    if (layer.type.empty()) model_["layer_types"].fail(blocks.path() + " is given by layer type, which needs it");
    const Setting block = blocks[layer.type];
    if (!block.given()) block.fail("the model has layers of that type");
    // Beside the default blocks, a sliding layer's base may have the name that Gemma 3 gave it.
    const Setting base = model_[slides(layer) && blocks.is_default() ? "rope_local_base_freq" : ""];
    return {block_of(block, Origin::file_by_type), base.or_else(model_["rope_theta"]), model_[""], 0, !slides(layer)};
  }

  [[nodiscard]] RopeBlock of_full_or_sliding(const LayerPlan& layer) const {
    const bool by_type = is_by_type(parameters_);
    if (parameters_.is_filled() && !by_type) {
      parameters_.fail(model_.name() + " needs a block in it for each type of layer, such as " + layer.type);
    }
    RopeBlock found = outside_of_blocks(layer);
    std::vector<Setting> objects;
    if (found.takes_new_scaling && scaling_.is_filled()) objects.push_back(scaling_);
    if (by_type) objects.push_back(parameters_[layer.type]);
    if (objects.size() == 2 && canonical_type(type_setting({{objects.back()}})) != "default") {
      type_setting({{objects.back()}}).yield_to(type_setting({{scaling_}}));
    }
    if (!objects.empty()) found.block.keys.objects = objects;
    return found;
  }

  const TextModel& model_;
  Setting scaling_;
  Setting parameters_;
  Setting default_;
  Setting nothing_;
};

}  // namespace posenc::detail
