// Defines posenc::read.
#pragma once

#include "posenc/models/config/read.hpp"
#include "posenc/models/config/rope_from_block.hpp"
#include "posenc/models/gguf/locate.hpp"
#include "posenc/models/gguf/reader.hpp"

namespace posenc {

POSENC_READER Result<ModelPositions> read(const std::filesystem::path& path, const ReadOptions& options) {
  const Result<std::filesystem::path> gguf_file = detail::gguf::locate(path);
  if (!gguf_file.ok()) return Error{path.string() + ": " + gguf_file.message()};
  if (gguf_file.value().empty()) {
    return hugging_face::read_file(path, options);
  }
  return detail::gguf::read_path(gguf_file.value(), options, detail::read_given_scaling);
}

}  // namespace posenc
