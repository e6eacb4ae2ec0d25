// Finds and loads the text of a config.json or params.json. Not public.
#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/config/json_text.hpp"

namespace posenc::detail {

// `path` itself, unless it is a folder.
inline std::filesystem::path config_file(const std::filesystem::path& path) {
  std::error_code error;
  if (!is_directory(path, error)) return path;
  const bool has_only_params = !exists(path / "config.json", error) && exists(path / "params.json", error);
  return path / (has_only_params ? "params.json" : "config.json");
}

// A message does not name the file.
inline Result<std::string> read_config_text(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(file, error);
  if (error) return Error{error.message()};
  if (is_regular_file(status) && file_size(file, error) > max_config_bytes) return Error{too_large};

  // A pipe has no size, so the limit is kept while reading too.
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  std::array<char, 4096> chunk{};
  while (stream && text.size() <= max_config_bytes) {
    stream.read(chunk.data(), std::ssize(chunk));
    text.append(chunk.data(), to_size(stream.gcount()));
  }
  if (stream.bad() || (stream.fail() && !stream.eof())) return Error{"it cannot be read"};
  if (text.size() > max_config_bytes) return Error{too_large};
  return text;
}

}  // namespace posenc::detail
