// Reads the position settings of a Hugging Face config.json, or of Meta's or Mistral's params.json.
// Needs nlohmann/json; posenc.hpp does not include it.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/adapters/read_options.hpp"
#include "posenc/core/result.hpp"

namespace posenc::hugging_face {

using Options = ReadOptions;

/// From JSON that the engine has parsed. Fails, naming the key and its value, on an unknown model_type, an invalid
/// value, an unread key that may change positions, nesting deeper than 200, or over 10,000 layers or 1,000 kinds of
/// them.
Result<ModelPositions> read_json(const nlohmann::json& config, const Options& options = {});

/// From the text of a config.json, in UTF-8. It may have a BOM, comments, trailing commas, and Python's NaN and
/// Infinity. Fails as read_json does, and on text that is not JSON, or is over 64 MiB or 5 million values.
Result<ModelPositions> read_text(std::string_view text, const Options& options = {});

/// From a config.json or params.json, or a model's folder that holds one; of both, config.json. Fails as read_text
/// does, and if the file cannot be read. The message starts with the path.
Result<ModelPositions> read_file(const std::filesystem::path& path, const Options& options = {});

}  // namespace posenc::hugging_face

#ifndef POSENC_COMPILED_READERS
#include "posenc/models/config/read.hpp"
#endif
