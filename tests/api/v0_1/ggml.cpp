// The adapters that need ggml.
#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <filesystem>
#include <posenc/adapters/ggml.hpp>
#include <posenc/adapters/gguf.hpp>
#include <random>
#include <string>

#include "check.hpp"

namespace v0_1 {

TEST(Names, Ggml) {
  const ggml_context_ptr memory(ggml_init({.mem_size = 1 << 20, .mem_buffer = nullptr, .no_alloc = false}));
  ggml_context* context = memory.get();
  ggml_tensor* q = ggml_set_f32(ggml_new_tensor_3d(context, GGML_TYPE_F32, 2, 1, 1), 1);
  ggml_tensor* positions = ggml_set_i32(ggml_new_tensor_1d(context, GGML_TYPE_I32, 1), 3);

  posenc::ggml::RopeOperator rotary(posenc::Rope::create({.dim = 2}).value());
  ggml_tensor* once = rotary.apply(context, q, positions).value();
  ggml_tensor* twice = rotary.apply_in_place(context, once, positions).value();
  ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, twice);
  expect(ggml_graph_compute_with_ctx(context, graph, 1) == GGML_STATUS_SUCCESS);
  expect_ok(rotary.take_status());

  const posenc::Heads<const float> result = posenc::ggml::heads<const float>(twice);
  expect_values({result.data(), 2}, {std::cos(6.0) - std::sin(6.0), std::cos(6.0) + std::sin(6.0)});
  expect_values({posenc::ggml::heads<float>(q, 0).data(), 2}, {1, 1});
}

TEST(Names, Gguf) {
  const gguf_context_ptr header(gguf_init_empty());
  gguf_set_val_str(header.get(), "general.architecture", "our_own");
  gguf_set_val_u32(header.get(), "our_own.block_count", 2);
  gguf_set_val_u32(header.get(), "our_own.context_length", 4096);
  gguf_set_val_u32(header.get(), "our_own.embedding_length", 128);
  gguf_set_val_u32(header.get(), "our_own.attention.head_count", 4);
  const std::string file = testing::TempDir() + std::to_string(std::random_device()()) + ".gguf";
  expect(gguf_write_to_file(header.get(), file.c_str(), false));

  expect(!posenc::gguf::read_file(file).ok());
  const posenc::gguf::Options options{.family = "llama"};
  const posenc::ModelPositions model = posenc::gguf::read_file(file, options).value();
  const posenc::Rope& rope = model.layers.at(1).rope;
  expect(rope.dim() == 32 && rope.layout().pairing == posenc::Pairing::interleaved);
  std::filesystem::remove(file);
}

}  // namespace v0_1
