// Runs a tiny model in libllama, and records what each layer does with positions.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "gguf/tiny_gguf.hpp"

namespace posenc::testing {

// A node of llama.cpp's graph, with its first operand. Both are packed, in ggml's order.
struct SeenNode {
  std::array<std::int64_t, 3> size{};
  std::vector<float> input{};
  std::vector<float> output{};
  std::int64_t view_offset = 0;  // Of the operand, in elements.
};

struct SeenLayer {
  std::vector<SeenNode> rotations{};  // Of Q and K.
  std::vector<float> query_temperatures{};
  SeenNode softmax{};
  float softmax_scale = 0;
};

struct LlamaRun {
  std::array<std::vector<std::int32_t>, 4> positions{};  // A model with one axis takes the first list.
  std::uint32_t context_size = 4096;
};

// Writes the model with random weights, and with the other keys that llama.cpp needs.
std::filesystem::path write_runnable(TinyGguf model);

// Empty if llama.cpp fails.
std::vector<SeenLayer> run_in_llama(const std::filesystem::path& file, const LlamaRun& run);

}  // namespace posenc::testing
