#include "gguf/tiny_gguf.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numbers>
#include <random>

#include "posenc/adapters/gguf.hpp"

namespace posenc::testing {
namespace {

struct ScratchFolder {
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("posenc-" + std::to_string(std::random_device()()));
  ScratchFolder() { std::filesystem::create_directories(path); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }
};

}  // namespace

std::string TinyGguf::bytes() const {
  GgufKeys all = keys;
  all.insert({{"/general.architecture", architecture},
              {"block_count", 2},
              {"context_length", 32768},
              {"embedding_length", 128},
              {"attention.head_count", 4}});
  GgufKeys named;
  for (const auto& [key, value] : all) named[key.starts_with('/') ? key.substr(1) : architecture + "." + key] = value;
  return gguf_bytes::file(named, tensors);
}

std::filesystem::path TinyGguf::write(const std::string& name) const { return write_file(name, bytes()); }

std::filesystem::path write_file(const std::string& name, const std::string& content) {
  std::filesystem::path path = scratch_file(name);
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);  // Quicker than truncating it, which some file systems follow with a flush.
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

Result<ModelPositions> TinyGguf::read(const std::string& family) const {
  return read_gguf_file(write(), {.family = family});
}

std::filesystem::path scratch_file(const std::string& name) {
  static const ScratchFolder folder;
  return folder.path / name;
}

Result<ModelPositions> read_gguf_file(const std::filesystem::path& path, const ReadOptions& options) {
  return gguf::read_file(path, options);
}

GgufTensor llama3_divisors(int dim, double base) {
  GgufTensor tensor{"rope_freqs.weight", {}};
  for (int channel = 0; channel < dim; channel += 2) {
    const double wavelength = 2 * std::numbers::pi * std::pow(base, static_cast<double>(channel) / dim);
    const double kept = std::clamp((8192 / wavelength - 1) / (4 - 1), 0.0, 1.0);
    tensor.values.push_back(static_cast<float>(1 / (kept + (1 - kept) / 8)));
  }
  return tensor;
}

GgufTensor rising_divisors(const std::string& name, int count, float first, float step) {
  GgufTensor tensor{name, {}};
  for (int pair = 0; pair < count; ++pair) tensor.values.push_back(first + step * static_cast<float>(pair));
  return tensor;
}

}  // namespace posenc::testing
