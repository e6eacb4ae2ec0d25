// Finds the block of a config.json that holds one layer's rotary settings. Not public.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "posenc/adapters/detail/hugging_face/layer_plan.hpp"
#include "posenc/adapters/detail/hugging_face/scaling_block.hpp"

namespace posenc::detail {

struct RopeBlock {
  ScalingBlock block;
  Setting outer_base;  // What holds where the block gives none.
  Setting outer_share;
  double default_base = 0;  // 0 if the file must give one.
  bool takes_new_scaling = true;
};

inline bool is_by_type(const Setting& block) {
  return block.is_object() && std::ranges::any_of(block.keys(), [&block](std::string_view key) {
           return block.peek(key).is_object() || key == full_attention || key == sliding_attention;
         });
}

inline bool slides(const LayerPlan& layer) { return contains(layer.type, "sliding"); }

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
    model[model.family.sliding.base_key].mark_as_read();  // It is no mistake in a model without sliding layers.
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

 private:
  [[nodiscard]] Setting unless_unscaled(std::string_view key) const {
    return model_[model_.family.encoding == Encoding::rotary ? key : ""];
  }

  [[nodiscard]] Setting outer_share() const { return model_[model_.family.share > 0 ? model_.family.keys.share : ""]; }

  // rope_scaling replaces rope_parameters, and either replaces the family's default.
  [[nodiscard]] Setting whole_block() const {
    if (!scaling_.is_filled()) return parameters_.is_filled() ? parameters_ : default_.or_else(nothing_);
    if (parameters_.is_filled() && !parameters_.equals(scaling_)) {
      const Setting lost_base = parameters_.peek("rope_theta");
      const bool loses_base = lost_base.given() && !scaling_.peek("rope_theta").given();
      model_.findings.warn(scaling_.path() + " and " + parameters_.path() + " conflict; all of the second is ignored" +
                           (loses_base ? ", though " + lost_base.described() : ""));
    }
    return scaling_;
  }

  [[nodiscard]] RopeBlock of_any_layer(const LayerPlan& layer) const {
    const Setting block = whole_block();
    if (is_by_type(block)) return of_type(layer);
    if (model_.has(Quirk::cohere2_moe) && scaling_.is_filled()) {
      scaling_.fail("Transformers does not apply it to cohere2_moe; if it is meant, name it rope_parameters");
    }
    Setting base = model_[model_.family.keys.base];
    if (model_.has(Quirk::dbrx)) {
      const Setting nested = model_["attn_config"]["rope_theta"];
      nested.yield_to(base);
      base = base.or_else(nested);
    }
    return {{{{block}}}, base, outer_share(), model_.family.base};
  }

  [[nodiscard]] RopeBlock of_type(const LayerPlan& layer) const {
    const Setting blocks = whole_block();
    if (!is_by_type(blocks)) {
      (blocks.given() ? blocks : parameters_)
          .fail(model_.name() + " needs rope_parameters with a block for each type of layer, such as " + layer.type);
    }
    if (layer.type.empty()) model_["layer_types"].fail(blocks.path() + " is given by layer type, which needs it");
    const Setting block = blocks[layer.type];
    const bool marks_nope = block.is_null() && model_.family.axes.order == AxisOrder::regrouped_then_t;
    if (!block.given() && !marks_nope) block.fail("the model has layers of that type");
    return {{{{block}}, Origin::file_by_type}, model_["rope_theta"], model_[""], 0, !slides(layer)};
  }

  [[nodiscard]] RopeBlock of_full_or_sliding(const LayerPlan& layer) const {
    const Family& family = model_.family;
    const bool is_v4 = model_.has(Quirk::deepseek_v4);
    const bool is_scaled = !slides(layer) || family.blocks == Blocks::scaled_both;
    const bool by_type = is_by_type(parameters_);
    if (parameters_.is_filled() && !by_type && !is_v4) {
      parameters_.fail(model_.name() + " needs a block in it for each type of layer, such as " + layer.type);
    }
    RopeBlock found{{{}, is_v4 && !by_type ? Origin::file : Origin::file_by_type},
                    model_[slides(layer) ? family.sliding.base_key : family.keys.base],
                    outer_share(),
                    slides(layer) ? family.sliding.base : family.base,
                    is_scaled};
    std::vector<Setting>& objects = found.block.keys.objects;
    if (by_type && scaling_.is_filled() && (is_v4 || model_.has(Quirk::step3p5))) {
      scaling_.fail("it conflicts with " + parameters_.path());
    }
    if (is_scaled && scaling_.is_filled()) objects.push_back(scaling_);
    if (by_type) {
      objects.push_back(parameters_[!is_v4 ? layer.type : (slides(layer) ? "main" : "compress")]);
      if (objects.size() == 2 && canonical_type(type_setting({{objects.back()}})) != "default") {
        type_setting({{objects.back()}}).yield_to(type_setting({{scaling_}}));
      }
    } else if (is_scaled && objects.empty() && parameters_.is_filled()) {
      objects.push_back(parameters_);
    }
    if (objects.empty()) objects.push_back(nothing_);
    return found;
  }

  const TextModel& model_;
  Setting scaling_;
  Setting parameters_;
  Setting default_;
  Setting nothing_;
};

}  // namespace posenc::detail
