// Prints the position settings of each layer of a GGUF model. Without an argument, it writes a model to read.
#include <ggml-cpp.h>

#include <cstdio>
#include <filesystem>
#include <posenc/adapters/gguf.hpp>

namespace {

int describe(const std::filesystem::path& path) {
  const posenc::Result<posenc::ModelPositions> model = posenc::gguf::read_file(path);
  if (!model.ok()) {
    std::puts(model.message().c_str());
    return 1;
  }
  for (const posenc::LayerPositions& layer : model.value().layers) {
    const posenc::Rope rope = layer.rope.for_length(model.value().configured_length).value();
    std::printf("%d channels, base %g, magnitude %g\n", static_cast<int>(rope.dim()), layer.base,
                rope.frequencies().magnitude);
  }
  return 0;
}

int describe_a_sample() {
  const gguf_context_ptr file(gguf_init_empty());
  gguf_set_val_str(file.get(), "general.architecture", "qwen3");
  gguf_set_val_u32(file.get(), "qwen3.block_count", 2);
  gguf_set_val_u32(file.get(), "qwen3.context_length", 40960);
  gguf_set_val_u32(file.get(), "qwen3.attention.key_length", 128);
  gguf_set_val_f32(file.get(), "qwen3.rope.freq_base", 1e6F);
  constexpr const char* path = "posenc-sample.gguf";
  const int status = gguf_write_to_file(file.get(), path, false) ? describe(path) : 1;
  std::filesystem::remove(path);
  return status;
}

}  // namespace

int main(int argc, char** argv) { return argc > 1 ? describe(argv[1]) : describe_a_sample(); }
