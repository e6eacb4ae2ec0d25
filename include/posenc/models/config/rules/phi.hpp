// The rules of Phi-3 and its relatives. Not public.
#pragma once

#include <string_view>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

// Early files call LongRoPE "yarn", and the trained length is 4,096 by default.
inline void phi3(const TextModel& model, const ScalingBlock& block, ScalingContext& context) {
  const std::string type = canonical_type(type_setting(block.keys));
  if (type == "default") return;
  if (type == "yarn" && block.origin != Origin::caller) context.type = "longrope";
  context.outer_length =
      context.outer_length.or_else(Setting::built_in("4096", "the family's outer default", model.findings));
}

// rope_position_scale multiplies the positions.
inline void phi3small(TextModel& model) {
  const double factor = 1 / model["rope_position_scale"].factor().value_or(1);
  if (factor != 1) model.implied_scaling = {"linear", Linear{factor}, factor};
}

inline void phimoe(const TextModel& /*model*/, const ScalingBlock& block, ScalingContext& /*context*/) {
  const Setting setting = type_setting(block.keys);
  const std::string type = canonical_type(setting);
  if (block.origin != Origin::caller && !is_one_of(type, {"default", "longrope"})) {
    setting.fail("phimoe takes only longrope");
  }
  for (const std::string_view key : {"short_mscale", "long_mscale"}) {
    if (type == "longrope" && !block.keys[key].given()) block.keys[key].fail("longrope scaling needs it");
  }
}

}  // namespace posenc::detail::rules
