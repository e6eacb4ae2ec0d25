// The parts of the posenc command. Each gives the whole of its output, or an error.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/rope/analysis.hpp"

namespace cli {

using posenc::Error;
using posenc::LayerPositions;
using posenc::ModelPositions;
using posenc::Result;

struct Source {
  std::string file;
  std::string family;
  std::string scaling;
};

struct Selection {
  std::optional<std::int64_t> layer;
  std::optional<std::int64_t> length;
};

struct NamedModel {
  std::string name;
  ModelPositions model;
};

Result<NamedModel> load(const Source& source);
Result<LayerPositions> layer_at(const ModelPositions& model, std::int64_t index);
Result<std::vector<posenc::PairBand>> bands_of(const ModelPositions& model, const LayerPositions& layer,
                                               std::int64_t length);
const char* band_name(posenc::Band band);
const char* pairing_name(posenc::Pairing pairing);
const char* layout_name(posenc::SinusoidalLayout layout);
const char* exponent_name(posenc::SinusoidalExponent exponent);
std::string scaling_label(const LayerPositions& layer);  // Such as "yarn x4".
std::string number(double value);                        // Six digits, in groups of three.

Result<std::string> explain(const ModelPositions& model, const Selection& selection);
Result<std::string> inspect_json(const ModelPositions& model, const Selection& selection);
Result<std::string> rotate(const ModelPositions& model, const Selection& selection, std::istream& input);
Result<std::string> plot(const std::vector<NamedModel>& models, const Selection& selection);

}  // namespace cli
