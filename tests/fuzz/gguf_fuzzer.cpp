// Any bytes, read as a GGUF file, give a message or layers that rotate.
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "gguf/architecture_names.hpp"
#include "gguf/gguf_bytes.hpp"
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
std::string sample_file(unsigned seed) {
  std::mt19937 dice(seed);
  static const std::vector<std::string> architectures = posenc::testing::gguf_architectures();
  const std::string architecture(architectures[dice() % std::size(architectures)]);
  posenc::testing::GgufKeys keys{{"general.architecture", architecture}};
  const auto add = [&](unsigned in_four, std::initializer_list<const char*> names,
                       const posenc::testing::GgufValue& value) {
    for (const char* name : names) {
      if (dice() % 4 < in_four) keys[architecture + "." + name] = value;
    }
  };
  add(4, {"block_count", "context_length", "attention.key_length", "attention.head_count"}, 16);
  add(3,
      {"rope.dimension_count", "attention.sliding_window", "attention.indexer.key_length",
       "attention.relative_buckets_count"},
      16);
  add(1,
      {"rope.scaling.original_context_length", "attention.sliding_window_pattern", "attention.temperature_length",
       "nextn_predict_layers", "full_attention_interval", "leading_dense_block_count", "decoder_block_count"},
      4);
  add(2,
      {"rope.freq_base", "rope.freq_base_swa", "rope.local.freq_base", "rope.scaling.factor",
       "rope.scaling.attn_factor", "rope.scaling.yarn_beta_fast", "rope.scaling.yarn_log_multiplier",
       "rope.scaling.yarn_attn_factor", "rope.scaling.alpha", "attention.max_alibi_bias", "attention.temperature_scale",
       "attention.compress_rope_freq_base"},
      4.0);
  add(2,
      {"attention.sliding_window_pattern", "attention.rope_pattern", "attention.head_count_kv",
       "attention.compress_ratios", "attention.indexer.types", "attention.indexer.source_layers",
       "attention.cross_attention_layers"},
      std::vector{0, 1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 0, 1});
  add(2, {"rope.scaling.type"}, "yarn");
  add(2, {"rope.dimension_sections", "rope.mrope_section"}, std::vector{4, 2, 2, 0});

  std::vector<posenc::testing::GgufTensor> tensors;
  if (dice() % 4 == 0) tensors = {{"rope_freqs.weight", {1, 1, 1, 2, 4, 8, 8, 8}}};
  if (dice() % 4 == 0) {
    tensors = {{"rope_factors_short.weight", std::vector<float>(8, 1)},
               {"rope_factors_long.weight", std::vector<float>(8, 3)}};
  }
  return posenc::testing::gguf_bytes::file(keys, tensors);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

// Now and then it starts afresh from a model, so that the fuzzer needs no corpus to get past the header.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  if (seed % 64 != 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string sample = sample_file(seed);
  return static_cast<std::size_t>(std::copy_n(sample.data(), std::min(sample.size(), max_size), data) - data);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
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
