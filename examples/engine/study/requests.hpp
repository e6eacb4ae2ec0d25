#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model.hpp"

namespace engine {

/// Lets a script that has the tokeniser run the engine. A request has the "tokens", and one of these:
///
///     "logits": n          for the logits of the last n tokens
///     "continuation": n    for n more tokens, decoded greedily
nlohmann::json answer(const Model& model, const nlohmann::json& request);

}  // namespace engine
