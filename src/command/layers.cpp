// What the commands share about a model's layers.
#include <array>
#include <cstddef>
#include <map>
#include <tuple>

#include "commands.hpp"

namespace cli {

const LayerPositions& layer_at(const ModelPositions& model, std::int64_t index) {
  return model.layers.at(static_cast<std::size_t>(index));
}

std::optional<Error> check_layer(const ModelPositions& model, std::int64_t index) {
  if (index >= 0 && index < std::ssize(model.layers)) return std::nullopt;
  if (model.layers.empty()) return Error{"the file holds only a vision tower, so it has no layers of a text model"};
  return Error{"--layer is " + std::to_string(index) + "; the model's layers are 0 to " +
               std::to_string(model.layers.size() - 1)};
}

std::vector<Indices> kinds_of_layer(const ModelPositions& model) {
  std::vector<Indices> kinds;
  std::map<std::tuple<std::array<std::int64_t, 5>, std::array<double, 4>, std::string>, std::size_t> known;
  std::int64_t index = 0;
  for (const LayerPositions& layer : model.layers) {
    const auto pairing = static_cast<std::int64_t>(layer.rope.layout().pairing);
    const auto [kind, is_new] =
        known.try_emplace({{layer.angles_group, layer.head_dim, layer.rope.dim(), layer.rotary_offset(), pairing},
                           {layer.base, layer.trained_base, layer.factor, layer.softmax_scale_factor},
                           layer.scaling + words::temperature(layer.query_temperature)},
                          kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[kind->second].push_back(index++);
  }
  return kinds;
}

bool has_new_base(const LayerPositions& layer) { return layer.trained_base > 0 && layer.trained_base != layer.base; }

Result<std::vector<posenc::PairBand>> bands_of(const ModelPositions& model, const LayerPositions& layer,
                                               std::int64_t length) {
  // Under a dynamic scaling or a new base, the factor does not give the full stretch.
  const bool factor_tells = !layer.scaling.starts_with("dynamic") && layer.factor != 1 && !has_new_base(layer);
  return posenc::analyze_bands(layer.rope, {.trained_length = model.trained_length,
                                            .length = length,
                                            .factor = factor_tells ? layer.factor : 0,
                                            .base_ratio = has_new_base(layer) ? layer.base / layer.trained_base : 1});
}

const char* band_name(posenc::Band band) {
  return std::array{"kept", "blended", "interpolated", "still"}.at(static_cast<std::size_t>(band));
}

}  // namespace cli
