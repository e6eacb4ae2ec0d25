// Small GGUF models.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gguf/gguf_bytes.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/adapters/read_options.hpp"
#include "posenc/core/result.hpp"

namespace posenc::testing {

// Both, and the second's value where they share a key.
inline GgufKeys operator+(GgufKeys keys, GgufKeys more) {
  more.merge(keys);
  return more;
}

// A key goes under the architecture, unless it starts with a slash.
struct TinyGguf {
  std::string architecture;
  GgufKeys keys{};  // Over those of a model with 2 layers, 4 heads of 32 channels and a window of 32,768.
  std::vector<GgufTensor> tensors{};

  [[nodiscard]] std::string bytes() const;
  std::filesystem::path write(const std::string& name = "model.gguf") const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] Result<ModelPositions> read(const std::string& family = "") const;
};

// A file in a folder that is this process's own, and goes when it ends.
std::filesystem::path scratch_file(const std::string& name);

std::filesystem::path write_file(const std::string& name, const std::string& content);

// gguf::read_file, compiled once.
Result<ModelPositions> read_gguf_file(const std::filesystem::path& path, const ReadOptions& options = {});

// The divisors that stand for Llama 3.1's scaling, by Meta's formula in wavelengths.
GgufTensor llama3_divisors(int dim, double base);

// `count` divisors from `first`, `step` apart.
GgufTensor rising_divisors(const std::string& name, int count, float first, float step);

}  // namespace posenc::testing
