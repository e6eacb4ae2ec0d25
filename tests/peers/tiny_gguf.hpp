// Small GGUF files, written by ggml.
#pragma once

#include <ggml-cpp.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"

namespace posenc::testing {

// An int is stored as a u32 and a double as an f32, as llama.cpp wants them. Absent{} takes a key away.
struct Absent {};
using GgufValue = std::variant<bool, int, double, std::string, std::vector<int>, Absent>;

// A key goes under the architecture, unless it starts with a slash.
using GgufKeys = std::map<std::string, GgufValue>;

struct GgufTensor {
  std::string name;
  std::vector<float> values;
  std::vector<std::int64_t> shape{};  // If empty, a vector.
  ggml_type type = GGML_TYPE_F32;
};

struct TinyGguf {
  std::string architecture;
  GgufKeys keys{};  // Over those of a model with 2 layers, 4 heads of 32 channels and a window of 32,768.
  std::vector<GgufTensor> tensors{};

  [[nodiscard]] gguf_context_ptr header() const;
  std::filesystem::path write(const std::string& name = "model.gguf") const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] Result<ModelPositions> read(const std::string& family = "") const;
};

// A file in a folder that is this process's own, and goes when it ends.
std::filesystem::path scratch_file(const std::string& name);

// gguf::read_file, compiled once.
Result<ModelPositions> read_gguf_file(const std::filesystem::path& path, const std::string& family = "");

// The divisors that stand for Llama 3.1's scaling, by Meta's formula in wavelengths.
GgufTensor llama3_divisors(int dim, double base);

// `count` divisors from `first`, `step` apart.
GgufTensor rising_divisors(const std::string& name, int count, float first, float step);

}  // namespace posenc::testing
