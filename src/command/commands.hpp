// The parts of the posenc command. Each gives the whole of its output, or an error.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/diff/words.hpp"
#include "posenc/rope/analysis.hpp"

namespace cli {

namespace words = posenc::detail::words;  // So that inspect and posenc::diff call a thing by the same words.
using posenc::Error;
using posenc::LayerPositions;
using posenc::ModelPositions;
using posenc::Result;

using Indices = std::vector<std::int64_t>;

struct NamedModel {
  std::string name;
  ModelPositions model;
};

const LayerPositions& layer_at(const ModelPositions& model, std::int64_t index);
std::optional<Error> check_layer(const ModelPositions& model, std::int64_t index);
// The layers that rotate and scale alike, in the order of their first.
std::vector<Indices> kinds_of_layer(const ModelPositions& model);
Result<std::vector<posenc::PairBand>> bands_of(const ModelPositions& model, const LayerPositions& layer,
                                               std::int64_t length);
const char* band_name(posenc::Band band);
bool has_new_base(const LayerPositions& layer);

Result<std::string> explain(const ModelPositions& model, const Selection& selection);
Result<std::string> inspect_json(const ModelPositions& model, const Selection& selection);
std::string rotated_json(const std::vector<float>& channels, std::int64_t head_dim);
Result<std::string> rotate(const ModelPositions& model, const Selection& selection, std::istream& input);
Result<std::string> plot(const std::vector<NamedModel>& models, const Selection& selection);

}  // namespace cli
