// Defines the functions of adapters/hugging_face.hpp.
#pragma once

#include "posenc/models/config/config_file.hpp"
#include "posenc/models/config/json_text.hpp"
#include "posenc/models/config/reader.hpp"
#include "posenc/models/diff/other_stacks.hpp"
#include "posenc/models/finish.hpp"
#include "posenc/models/vision/reader.hpp"

namespace posenc::hugging_face {

POSENC_READER Result<ModelPositions> read_json(const nlohmann::json& config, const ReadOptions& options) {
  if (!config.is_object()) return Error{std::string("it holds a JSON ") + config.type_name() + ", not an object"};
  if (!detail::nests_within(config, detail::max_nesting)) return Error{detail::too_deep};
  if (auto tower = detail::read_tower_alone(config, options.family)) return *std::move(tower);
  detail::Findings findings{.ignored_keys = options.ignored_keys};
  const detail::Json* scaling = nullptr;
  if (!options.scaling.empty()) {
    Result<detail::Json> parsed = detail::parse_json(options.scaling, findings.warnings);
    if (!parsed.ok()) return Error{"the given scaling: " + parsed.message()};
    // As in a file, null means no scaling.
    if (parsed.value().is_null()) parsed.value() = detail::Json::object();
    scaling = &findings.documents.emplace_back(std::move(parsed.value()));
  }

  Result<ModelPositions> positions =
      detail::read_config({&config, "", findings}, options.family, {scaling, "scaling", findings}, findings);
  if (!positions.ok()) return positions;
  detail::read_multimodal(config, options.family, positions.value());
  int reads_left = 32;
  detail::find_other_stacks(config, options, positions.value(), reads_left);
  const detail::Family* family = detail::find_family(positions.value().family);
  return detail::finish(std::move(positions.value()), family, options.strict);
}

POSENC_READER Result<ModelPositions> read_text(std::string_view text, const ReadOptions& options) {
  std::vector<std::string> warnings;
  const Result<detail::Json> config = detail::parse_json(text, warnings);
  if (!config.ok()) return Error{config.message()};
  Result<ModelPositions> positions = read_json(config.value(), options);
  if (positions.ok()) {
    for (std::string& warning : warnings) positions.value().warnings.push_back(std::move(warning));
  }
  return positions;
}

POSENC_READER Result<ModelPositions> read_file(const std::filesystem::path& path, const ReadOptions& options) {
  const std::filesystem::path file = detail::config_file(path);
  const Result<std::string> text = detail::read_config_text(file);
  Result<ModelPositions> positions = text.ok() ? read_text(text.value(), options) : Error{text.message()};
  if (!positions.ok()) return Error{file.string() + ": " + positions.message()};
  return positions;
}

}  // namespace posenc::hugging_face
