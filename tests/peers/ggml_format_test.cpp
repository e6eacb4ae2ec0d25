// posenc's GGUF parser, on files that ggml writes.
#include <ggml-cpp.h>
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "gguf/tiny_gguf.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

gguf_context_ptr llama_header() {
  gguf_context_ptr header(gguf_init_empty());
  std::array words{"a", "", "vocabulary"};
  gguf_set_arr_str(header.get(), "tokenizer.ggml.tokens", words.data(), words.size());
  const std::vector<float> scores(100'000);
  gguf_set_arr_data(header.get(), "tokenizer.ggml.scores", GGUF_TYPE_FLOAT32, scores.data(), scores.size());
  gguf_set_val_str(header.get(), "tokenizer.chat_template", std::string(100'000, 'x').c_str());
  gguf_set_val_str(header.get(), "general.architecture", "llama");
  gguf_set_val_u8(header.get(), "llama.block_count", 3);
  gguf_set_val_i64(header.get(), "llama.context_length", 8192);
  gguf_set_val_u16(header.get(), "llama.embedding_length", 256);
  gguf_set_val_i8(header.get(), "llama.attention.head_count", 8);
  gguf_set_val_f64(header.get(), "llama.rope.freq_base", 12345.678);
  const std::array<std::int8_t, 3> rotates{1, 0, 1};
  gguf_set_arr_data(header.get(), "llama.attention.rope_pattern", GGUF_TYPE_BOOL, rotates.data(), rotates.size());
  return header;
}

// 32 rows leave no padding after the last tensor, so the file needs its last byte.
TEST(Format, WeightsOfEveryTypeAreSteppedOverAndMeasured) {
  int types = 0;
  for (int number = 0; number < GGML_TYPE_COUNT; ++number) {
    const auto type = static_cast<ggml_type>(number);
    if (ggml_type_size(type) == 0) continue;  // Withdrawn.
    SCOPED_TRACE(ggml_type_name(type));
    const ggml_context_ptr memory(ggml_init({1 << 20, nullptr, false}));
    ggml_tensor* divisors = ggml_new_tensor_1d(memory.get(), GGML_TYPE_F32, 16);
    for (int pair = 0; pair < 16; ++pair) static_cast<float*>(divisors->data)[pair] = static_cast<float>(pair + 2);
    const gguf_context_ptr header = llama_header();
    const auto add_weight = [&](const char* name) {
      gguf_add_tensor(header.get(),
                      ggml_set_name(ggml_set_zero(ggml_new_tensor_2d(memory.get(), type, 256, 32)), name));
    };
    add_weight("before");
    gguf_add_tensor(header.get(), ggml_set_name(divisors, "rope_freqs.weight"));
    add_weight("after");
    const std::filesystem::path path = scratch_file("from-ggml.gguf");
    ASSERT_TRUE(gguf_write_to_file(header.get(), path.c_str(), false));

    const Result<ModelPositions> model = read_gguf_file(path);
    ASSERT_TRUE(succeeds(model));
    const std::vector<LayerPositions>& layers = model.value().layers;
    EXPECT_EQ(std::tuple(layers.size(), layers[1].rope.dim(), layers[2].base, layers[2].factor),
              std::tuple(3U, 0, 12345.678, 17));
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
    EXPECT_TRUE(refused(read_gguf_file(path), {"truncated", "\"after\""}));
    ++types;
  }
  EXPECT_GE(types, 34);
}

}  // namespace
}  // namespace posenc::testing
