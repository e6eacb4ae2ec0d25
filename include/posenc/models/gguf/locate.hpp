// Tells whether a path stands for a GGUF model. Not public.
#pragma once

#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <system_error>

#include "posenc/core/result.hpp"
#include "posenc/models/config/config_file.hpp"
#include "posenc/models/families/family.hpp"
#include "posenc/models/gguf/format.hpp"
#include "posenc/models/gguf/header.hpp"

namespace posenc::detail::gguf {

// Ollama names a file by its hash, so the first bytes count too. A pipe's are left for its reader.
inline bool is_gguf_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(magic.size(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic || path.extension() == ".gguf";
}

// Not a hidden file, a vision tower, or a later part of a split model.
inline bool names_a_model(const std::string& name) {
  const bool is_later_part = name.find("-of-0") != std::string::npos && name.find("-00001-of-0") == std::string::npos;
  return name.ends_with(".gguf") && !name.starts_with('.') && name.find("mmproj") == std::string::npos &&
         !is_later_part;
}

// The GGUF file that `path` is, or that is the only model in that folder. Empty if the model is in another format.
inline Result<std::filesystem::path> locate(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(path, error)) return is_gguf_file(path) ? path : fs::path();
  // Repositories of GGUF files often have a config.json that only names the model's type.
  const Result<std::string> config = read_config_text(config_file(path));
  const bool is_stub = config.ok() && !mentions(config.value(), R"(layers" layer" layer_types)");
  if (!is_stub && fs::exists(config_file(path), error)) return fs::path();
  std::set<std::string> names;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    if (const std::string name = entry->path().filename().string(); names_a_model(name)) names.insert(name);
  }
  if (names.size() < 2) return names.empty() ? fs::path() : path / *names.begin();
  return Error{"it holds " + std::to_string(names.size()) + " GGUF models; give one, such as " +
               in_quotes(*names.begin())};
}

}  // namespace posenc::detail::gguf
