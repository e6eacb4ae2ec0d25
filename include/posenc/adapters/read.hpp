// Reads the position settings of a model in any format. Needs nlohmann/json; posenc.hpp does not include it.
#pragma once

#include <filesystem>
#include <string>

#include "posenc/adapters/gguf.hpp"
#include "posenc/adapters/hugging_face.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"

namespace posenc {

/// From a config.json, a params.json, a GGUF file, or a model's folder. A GGUF file is known by its first bytes or by
/// its extension. In a folder, config.json comes first, then params.json, then the only GGUF model; but a
/// config.json that does not count the layers is a stub, and yields to GGUF.
///
/// Fails as hugging_face::read_file and gguf::read_file do, and on a folder with only GGUF files, of several models.
/// The message starts with the path.
Result<ModelPositions> read(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace posenc

#ifndef POSENC_COMPILED_READERS
#include "posenc/models/read.hpp"
#endif
