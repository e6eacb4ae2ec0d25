// Reads all of a layer's Rope but its scaling: the base, the rotated width, the layout and the axes. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "posenc/models/config/rope_block.hpp"
#include "posenc/models/families/from_family.hpp"
#include "posenc/scaling/proportional.hpp"

namespace posenc::detail {

class RopeGeometry {
 public:
  // `keys` is the layer's block, after the caller's if there is one. `scaling` is the block whose scaling holds.
  RopeGeometry(const TextModel& model, const LayerPlan& plan, const RopeBlock& found, const Scope& keys,
               const ScalingBlock& scaling)
      : model_(model), plan_(plan), found_(found), keys_(keys), scaling_(scaling) {}

  [[nodiscard]] double base() const {
    const Setting inner = keys_["rope_theta"];
    if (plan_.base > 0) return plan_.base;
    const Setting base = found_.block_gives_base ? inner.or_else(found_.outer_base) : found_.outer_base;
    if (found_.takes_new_scaling || found_.default_base > 0 || base.is_default()) found_.outer_base.yield_to(base);
    if (!base.given() && found_.default_base == 0) inner.fail("each type of layer needs its base");
    const double value = base.above(1).value_or(found_.default_base);
    if (!base.given()) model_.note_default(inner.is_null() ? inner : found_.outer_base, value);
    return value;
  }

  [[nodiscard]] std::int64_t width() const {
    if (plan_.rotated) {
      keys_["partial_rotary_factor"].mark_as_read();
      return checked_width(*plan_.rotated, head_setting());
    }
    if (is_proportional()) return whole_width();
    if (model_.family.share > 0) return width_by_share();
    const Setting channels_key = model_[model_.family.keys.rotated];
    if (channels_key.given() || model_.family.rotated > 0) {
      if (channels_key.is_null()) channels_key.fail("it must be the number of rotated channels");
      return checked_width(channels_key.integer(2, max_rotary_dim).value_or(model_.family.rotated), channels_key);
    }
    const std::int64_t whole = whole_width();
    const Setting share = keys_["partial_rotary_factor"].or_else(model_["partial_rotary_factor"]);
    if (const double value = share.share().value_or(1); value != 1 && width_of(value) != whole) {
      // Transformers drops it without scaling, and cannot run with both.
      const std::string rule = model_.name() + " always rotates " + std::to_string(whole) + " channels here";
      is_scaled(scaling_) ? share.fail(rule) : share.doubt(rule + ", but vLLM rotates only that share");
    }
    return whole;
  }

  [[nodiscard]] Layout layout() const {
    if (plan_.layout) return *plan_.layout;
    Pairing pairing = model_.family.pairing;
    if (model_.family.latent.switchable && !model_["rope_interleave"].flag(true)) pairing = Pairing::half;
    // mlx-lm's name for it. Its files have false in every family that does not look at it.
    if (model_["rope_traditional"].flag(false)) pairing = Pairing::interleaved;
    const Setting halves =
        is_draft(model_) ? model_["rope_is_neox_style"].or_else(model_["is_neox_style"]) : model_[""];
    if (halves.given()) pairing = halves.flag(true) ? Pairing::half : Pairing::interleaved;
    return {pairing, model_.family.head == HeadWidth::latent ? Placement::back : model_.family.placement};
  }

  // Adds the policies that stay when the caller replaces the scaling.
  [[nodiscard]] Scaling with_fixed_policies(Scaling scaling) const {
    if (is_proportional()) scaling = scaling | read_proportional();
    return model_.family.backwards ? scaling | Backwards{} : scaling;
  }

  [[nodiscard]] Axes axes(std::int64_t pairs) const {
    Multimodal multimodal = model_.family.axes;
    const Setting sections = keys_["mrope_section"];
    if (multimodal.order == AxisOrder::none) {
      // vLLM gives M-RoPE to any model with sections, such as a draft model that has its target's.
      if (!sections.given()) return {};
      multimodal.order = keys_["mrope_interleaved"].flag(false) ? AxisOrder::interleaved : AxisOrder::blocks;
    }
    const bool is_interleaved = multimodal.order == AxisOrder::interleaved;
    if (!is_interleaved && multimodal.order != AxisOrder::blocks && scaling_.origin != Origin::caller &&
        is_scaled(scaling_)) {
      type_setting(scaling_.keys).fail("Transformers orders the pairs of " + model_.name() + " only without scaling");
    }
    for (const std::string_view key : {"mrope_interleaved", "interleaved"}) {
      if (keys_[key].given() && keys_[key].flag(false) != is_interleaved) {
        keys_[key].doubt("in Transformers and posenc " + model_.name() + " has one order of axes, but not in vLLM");
      }
    }
    std::size_t axis = 0;
    for (const Setting& entry : sections.items(3, 3, ", for time, height and width")) {
      multimodal.sections[axis++] = entry.integer(0, max_rotary_dim / 2).value_or(0);
    }
    const std::int64_t sum = multimodal.sections[0] + multimodal.sections[1] + multimodal.sections[2];
    if (is_interleaved && sum != pairs && sections.given()) {
      sections.warn("the sections add up to " + std::to_string(sum) + ", not to the " + std::to_string(pairs) +
                    " rotated pairs");
    }
    const Result<Axes> axes = multimodal_axes(multimodal, pairs);
    if (axes.ok()) return axes.value();
    sections.fail(axes.message());
    return {};
  }

 private:
  static bool is_scaled(const ScalingBlock& block) { return canonical_type(type_setting(block.keys)) != "default"; }

  [[nodiscard]] bool is_proportional() const {
    return found_.is_proportional || canonical_type(type_setting(found_.block.keys)) == "proportional" ||
           canonical_type(type_setting(scaling_.keys)) == "proportional";
  }

  [[nodiscard]] Proportional read_proportional() const {
    const bool is_partial = model_.family.share > 0;
    const Setting share =
        keys_["partial_rotary_factor"].or_else(is_partial ? found_.outer_share : model_["partial_rotary_factor"]);
    if (is_partial && !share.given()) share.fail("proportional scaling needs it in " + model_.name());
    return {share.share().value_or(1)};
  }

  // `width`, if a Rope can have it. `cause` is the setting that it comes from.
  [[nodiscard]] std::int64_t checked_width(std::int64_t width, const Setting& cause) const {
    if (width < 2 || width % 2 != 0 || width > (std::min)(plan_.head_dim, max_rotary_dim)) {
      cause.fail("that makes " + std::to_string(width) + " rotated channels in a head of " +
                 std::to_string(plan_.head_dim) +
                 ", and they must be an even number from 2 to the head's width, at most 4096");
    }
    return width;
  }

  [[nodiscard]] Setting head_setting() const { return model_["head_dim"].or_else(model_["hidden_size"]); }

  [[nodiscard]] std::int64_t width_of(double share) const {
    return static_cast<std::int64_t>(static_cast<double>(plan_.head_dim) * share);
  }

  [[nodiscard]] std::int64_t whole_width() const {
    if (model_.family.head != HeadWidth::latent) return checked_width(plan_.head_dim, head_setting());
    return checked_width(model_.latent_rotated, model_["qk_rope_head_dim"]);
  }

  [[nodiscard]] std::int64_t width_by_share() const {
    const double usual = model_.family.share;
    const Setting inner = keys_["partial_rotary_factor"];
    const Setting share = inner.or_else(found_.outer_share);
    const Setting channels_key = model_[model_.family.keys.rotated];
    found_.outer_share.yield_to(inner);
    if (!share.given() && channels_key.given())
      return checked_width(channels_key.integer(2, max_rotary_dim).value_or(2), channels_key);
    if (!share.given() && found_.block.origin == Origin::file_by_type) {
      // Transformers takes the outer or the default share here for some scalings and not for others.
      if (model_["partial_rotary_factor"].share().value_or(is_scaled(found_.block) ? 1 : usual) != usual) {
        inner.fail("the rotated share of " + plan_.type + " layers is in doubt without it");
      }
    }
    const std::int64_t width = width_of(share.share().value_or(usual));
    if (channels_key.given() && !channels_key.equals(Json(width))) {
      channels_key.doubt("posenc follows the share instead, and " + share.described());
    }
    return checked_width(width, share.or_else(head_setting()));
  }

  const TextModel& model_;
  const LayerPlan& plan_;
  const RopeBlock& found_;
  const Scope& keys_;
  const ScalingBlock& scaling_;
};

}  // namespace posenc::detail
