// The rules of OLMo, and of LLaDA, which has the code of the first OLMo. Not public.
#pragma once

#include <string_view>

#include "posenc/models/config/rules.hpp"

namespace posenc::detail::rules {

inline void llada(TextModel& model) {
  if (model["alibi"].flag(false)) model["alibi"].fail("posenc does not describe the ALiBi of this code");
  model.rotates = model["rope"].flag(true);
  if (!model.rotates) model.family.encoding = Encoding::learned;
  model["alibi_bias_max"].mark_as_read();
}

// The first OLMo was published under this model type, with that code's keys.
inline void olmo(TextModel& model) {
  if (!model["d_model"].given()) return;
  model.family.keys = table::llada_keys;
  model.family.attention.reset();
  llada(model);
}

}  // namespace posenc::detail::rules
