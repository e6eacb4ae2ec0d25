#pragma once

#include <string>

#include "model.hpp"

namespace engine {

/// The model's Rope with its scaling replaced by a policy that needs no training or search: "none", "linear", "NTK",
/// "dynamic NTK", "YaRN", "dynamic YaRN" or "Llama 3".
posenc::Rope rope_for_policy(const Model& model, const std::string& name, double factor);

posenc::Rope rope_with(const Model& model, const posenc::Scaling& scaling);

}  // namespace engine
