// Reads a GGUF model, in a build that has ggml.
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

#include "commands.hpp"

#ifdef POSENC_WITH_GGUF
#include "posenc/adapters/gguf.hpp"
#endif

namespace cli {

// Some model stores name a file by its hash, so the first bytes count too. A pipe's are left for its reader.
bool is_gguf(const std::string& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  std::string start(4, ' ');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "GGUF" || file.ends_with(".gguf");
}

Result<ModelPositions> load_gguf(const Source& source) {
#ifdef POSENC_WITH_GGUF
  if (!source.scaling.empty()) return Error{source.file + ": --scaling needs the model's config.json, not a GGUF file"};
  return posenc::gguf::read_file(source.file, {.family = source.family});
#else
  return Error{source.file +
               ": this posenc was built without ggml, which reads GGUF files; build it with -Dggml_ROOT=PREFIX, or "
               "give the model's config.json"};
#endif
}

}  // namespace cli
