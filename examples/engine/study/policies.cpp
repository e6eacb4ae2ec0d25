#include "study/policies.hpp"

#include <stdexcept>

#include <posenc/posenc.hpp>

#include "errors.hpp"

namespace engine {
namespace {

posenc::Scaling scaling_named(const std::string& name, double factor, Index trained) {
  if (name == "none") return {};
  if (name == "linear") return posenc::Linear{.factor = factor};
  if (name == "NTK") return posenc::Ntk{.factor = factor};
  if (name == "dynamic NTK") return posenc::DynamicNtk{.factor = factor, .trained_length = trained};
  if (name == "YaRN") return posenc::Yarn{.factor = factor, .trained_length = trained};
  if (name == "dynamic YaRN") return posenc::DynamicYarn{.trained_length = trained};
  if (name == "Llama 3") return posenc::Llama3{.factor = factor, .trained_length = trained};
  throw std::runtime_error("there is no policy named '" + name + "'");
}

}  // namespace

posenc::Rope rope_for_policy(const Model& model, const std::string& name, double factor) {
  return rope_with(model, scaling_named(name, factor, model.trained_length));
}

posenc::Rope rope_with(const Model& model, const posenc::Scaling& scaling) {
  return checked(posenc::Rope::create(
      {.dim = model.rope.dim(), .base = model.base, .scaling = scaling, .layout = model.rope.layout()}));
}

}  // namespace engine
