// Reads a model, and what the commands share about it.
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "commands.hpp"
#include "posenc/adapters/read.hpp"

namespace cli {
namespace {

// A model goes by its folder, unless its file has a name of its own.
std::string name_of(const std::string& file) {
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::absolute(file, ignored).lexically_normal();
  if (path.filename().empty() || path.filename() == "config.json") path = path.parent_path();
  const nlohmann::json name =
      (path.extension() == ".json" || path.extension() == ".gguf" ? path.stem() : path.filename()).string();
  // A file's name need not be UTF-8, and an SVG must be.
  return nlohmann::json::parse(name.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace

Result<NamedModel> load(const Source& source) {
  Result<ModelPositions> model = posenc::read(source.file, {.family = source.family, .scaling = source.scaling});
  if (!model.ok()) return Error{model.message()};
  return NamedModel{name_of(source.file), std::move(model).value()};
}

Result<LayerPositions> layer_at(const ModelPositions& model, std::int64_t index) {
  if (index >= 0 && index < std::ssize(model.layers)) return model.layers[static_cast<std::size_t>(index)];
  return Error{"--layer is " + std::to_string(index) + "; the model's layers are 0 to " +
               std::to_string(model.layers.size() - 1)};
}

Result<std::vector<posenc::PairBand>> bands_of(const ModelPositions& model, const LayerPositions& layer,
                                               std::int64_t length) {
  // A dynamic scaling's stretch follows the length, not its factor.
  const double factor = layer.scaling.starts_with("dynamic") ? 0 : layer.factor;
  return posenc::analyze_bands(layer.rope,
                               {.trained_length = model.trained_length, .length = length, .factor = factor});
}

const char* band_name(posenc::Band band) {
  return std::array{"kept", "blended", "interpolated", "still"}.at(static_cast<std::size_t>(band));
}

const char* pairing_name(posenc::Pairing pairing) { return pairing == posenc::Pairing::half ? "half" : "interleaved"; }

const char* layout_name(posenc::SinusoidalLayout layout) {
  return std::array{"interleaved", "sines_first", "cosines_first"}.at(static_cast<std::size_t>(layout));
}

const char* exponent_name(posenc::SinusoidalExponent exponent) {
  return exponent == posenc::SinusoidalExponent::paper ? "paper" : "fairseq";
}

std::string scaling_label(const LayerPositions& layer) {
  if (layer.scaling.empty()) return "no scaling";
  return layer.scaling + (layer.factor == 1 ? "" : " x" + number(layer.factor));
}

std::string number(double value) {
  const bool is_whole = std::abs(value) >= 1000 && std::abs(value) < 1e15;
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), is_whole ? "%.0f" : "%.6g", value);
  std::string text = digits.data();
  for (std::size_t end = text.size(); is_whole && end > (value < 0 ? 4U : 3U); end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace cli
