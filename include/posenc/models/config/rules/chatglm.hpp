// The rules of ChatGLM 2 and 3 and of GLM-4, as published with their own code. Not public.
#pragma once

#include <string>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

inline void chatglm(TextModel& model) {
  const Setting two_axes = model["position_encoding_2d"];
  if (two_axes.given()) {
    two_axes.fail(
        "that is the first ChatGLM-6B, which rotates each half of a head by a position of its own; "
        "posenc does not describe it");
  }
  if (!model["original_rope"].flag(true)) {
    model["original_rope"].doubt("its own code pairs neighbours whatever this says, as posenc does, but vLLM does not");
  }

  // rope_ratio divides the positions in ChatGLM2-6B-32K, where it is 16. Later models multiply the base by it.
  const Setting setting = model["rope_ratio"];
  const double ratio = setting.factor().value_or(1);
  if (ratio == 1) return;
  const std::string origin = lower_case(model["_name_or_path"].text_or_empty());
  if (contains(origin, "chatglm2")) {
    model.implied_scaling = {"linear", Linear{ratio}, ratio};
    return;
  }
  model.family.base *= ratio;
  if (model.family.base <= 1) setting.fail("the base, 10000 times that, must be above 1");
  if (ratio <= 16 && !contains(origin, "chatglm3") && !contains(origin, "glm-4")) {
    setting.doubt("posenc multiplies the base by it, as ChatGLM3 does, but ChatGLM2 divides the positions by it");
  }
}

}  // namespace posenc::detail::rules
