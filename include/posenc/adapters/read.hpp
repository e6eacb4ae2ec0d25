// Reads the position settings of a model in any format. Needs nlohmann/json; posenc.hpp does not include it.
#pragma once

#include <filesystem>
#include <string>

#include "posenc/adapters/gguf.hpp"
#include "posenc/adapters/hugging_face.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/config/rope_from_block.hpp"
#include "posenc/models/gguf/locate.hpp"

namespace posenc {

/// From a config.json, a params.json, a GGUF file, or a model's folder. A GGUF file is known by its first bytes or by
/// its extension. In a folder, config.json comes first, then params.json, then the only GGUF model; but a
/// config.json that does not count the layers is a stub, and yields to GGUF.
///
/// Fails as hugging_face::read_file and gguf::read_file do, and on a folder with only GGUF files, of several models.
/// The message starts with the path.
inline Result<ModelPositions> read(const std::filesystem::path& path, const ReadOptions& options = {}) {
  const Result<std::filesystem::path> gguf_file = detail::gguf::locate(path);
  if (!gguf_file.ok()) return Error{path.string() + ": " + gguf_file.message()};
  if (gguf_file.value().empty()) {
    return hugging_face::read_file(path, options);
  }
  return detail::gguf::read_path(gguf_file.value(), options, detail::read_given_scaling);
}

}  // namespace posenc
