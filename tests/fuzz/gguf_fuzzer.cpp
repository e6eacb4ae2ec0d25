// Any bytes, read as a GGUF file, give a message or layers that rotate.
#include <ggml.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "posenc/adapters/gguf.hpp"

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

void rotate_with(const posenc::LayerPositions& layer, std::int64_t length) {
  require(layer.rope.dim() <= layer.head_dim);
  const posenc::Result<posenc::Rope> rope = layer.rope.for_length(length);
  require(rope.ok());
  std::vector<float> head(static_cast<std::size_t>(layer.rope.dim()), 1);
  const posenc::Heads<float> view(head.data(), {.tokens = 1, .dim = layer.rope.dim()});
  require(rope.value().apply(posenc::Range{.first = 0, .count = 1}, view).ok());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ggml_log_set([](ggml_log_level /*level*/, const char* /*text*/, void* /*unused*/) {}, nullptr);
  static const auto path = std::filesystem::temp_directory_path() / ("posenc-" + std::to_string(getpid()) + ".gguf");
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  const posenc::Result<posenc::ModelPositions> model = posenc::gguf::read_file(path);
  std::filesystem::remove(path);
  if (!model.ok()) {
    require(model.message().size() > path.string().size() + 2);
    return 0;
  }
  const posenc::ModelPositions& positions = model.value();
  rotate_with(positions.layers.front(), positions.trained_length);
  rotate_with(positions.layers.back(), positions.configured_length);
  if (positions.added.alibi) require(posenc::Alibi::create(*positions.added.alibi).ok());
  return 0;
}
