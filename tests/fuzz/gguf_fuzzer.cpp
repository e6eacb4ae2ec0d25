// Any bytes, read as a GGUF file, give a message or layers that rotate.
#include <ggml-cpp.h>
#include <gguf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "posenc/adapters/gguf.hpp"
#include "require.hpp"

namespace {

void rotate_with(const posenc::LayerPositions& layer, std::int64_t length) {
  require(layer.rope.dim() <= layer.head_dim);
  const posenc::Result<posenc::Rope> rope = layer.rope.for_length(length);
  require(rope.ok());
  std::vector<float> head(static_cast<std::size_t>(layer.rope.dim()), 1);
  const posenc::Heads<float> view(head.data(), {.tokens = 1, .dim = layer.rope.dim()});
  require(rope.value().apply(posenc::Range{.first = 0, .count = 1}, view).ok());
}

// A model with a random choice of the keys and tensors that the reader knows.
std::vector<std::uint8_t> sample_file(unsigned seed) {
  std::mt19937 dice(seed);
  const auto& architectures = posenc::detail::gguf_architectures;
  const std::string architecture(architectures[dice() % architectures.size()].name);
  const auto key = [&architecture](const char* name) { return architecture + "." + name; };
  const gguf_context_ptr file(gguf_init_empty());
  gguf_set_val_str(file.get(), "general.architecture", architecture.c_str());
  for (const char* name : {"block_count", "context_length", "attention.key_length", "attention.head_count"}) {
    gguf_set_val_u32(file.get(), key(name).c_str(), 16);
  }
  for (const char* name : {"rope.dimension_count", "rope.scaling.original_context_length", "attention.sliding_window",
                           "attention.sliding_window_pattern", "attention.temperature_length"}) {
    if (dice() % 2 == 0) gguf_set_val_u64(file.get(), key(name).c_str(), 16);
  }
  for (const char* name : {"rope.freq_base", "rope.freq_base_swa", "rope.scaling.factor", "rope.scaling.attn_factor",
                           "rope.scaling.yarn_beta_fast", "rope.scaling.yarn_log_multiplier",
                           "attention.max_alibi_bias", "attention.temperature_scale"}) {
    if (dice() % 2 == 0) gguf_set_val_f32(file.get(), key(name).c_str(), 4);
  }
  gguf_set_val_str(file.get(), key("rope.scaling.type").c_str(), dice() % 2 == 0 ? "yarn" : "linear");
  const std::array sections{4, 2, 2, 0};
  gguf_set_arr_data(file.get(), key("rope.dimension_sections").c_str(), GGUF_TYPE_INT32, sections.data(), 4);

  const ggml_context_ptr context(ggml_init({3 * ggml_tensor_overhead(), nullptr, true}));
  for (const char* name : {"rope_freqs.weight", "rope_factors_short.weight", "rope_factors_long.weight"}) {
    ggml_tensor* tensor = ggml_set_name(ggml_new_tensor_1d(context.get(), GGML_TYPE_F32, 8), name);
    if (dice() % 2 == 0) gguf_add_tensor(file.get(), tensor);
  }
  // Four bytes of 0x40 are a float near 3.
  std::vector<std::uint8_t> bytes(gguf_get_meta_size(file.get()) + sizeof(float) * 3 * 8, 0x40);
  gguf_get_meta_data(file.get(), bytes.data());
  return bytes;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

// Now and then it starts afresh from a model, so that the fuzzer needs no corpus to get past the header.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  if (seed % 64 != 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::vector<std::uint8_t> sample = sample_file(seed);
  return static_cast<std::size_t>(std::copy_n(sample.data(), std::min(sample.size(), max_size), data) - data);
}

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
// NOLINTEND(readability-identifier-naming)
