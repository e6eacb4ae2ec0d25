#include "tiny_gguf.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "posenc/adapters/gguf.hpp"

namespace posenc::testing {
namespace {

struct ScratchFolder {
  std::filesystem::path path = ::testing::TempDir() + "posenc-" + std::to_string(std::random_device()());
  ScratchFolder() { std::filesystem::create_directories(path); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }
};

struct Setter {
  gguf_context* header;
  const char* key;

  void operator()(bool value) const { gguf_set_val_bool(header, key, value); }
  void operator()(int value) const { gguf_set_val_u32(header, key, static_cast<std::uint32_t>(value)); }
  void operator()(double value) const { gguf_set_val_f32(header, key, static_cast<float>(value)); }
  void operator()(const std::string& value) const { gguf_set_val_str(header, key, value.c_str()); }
  void operator()(const std::vector<int>& list) const {
    gguf_set_arr_data(header, key, GGUF_TYPE_INT32, list.data(), list.size());
  }
  void operator()(Absent /*nothing*/) const {}
};

}  // namespace

gguf_context_ptr TinyGguf::header() const {
  GgufKeys all = keys;
  all.insert({{"/general.architecture", architecture},
              {"block_count", 2},
              {"context_length", 32768},
              {"embedding_length", 128},
              {"attention.head_count", 4}});
  gguf_context_ptr result(gguf_init_empty());
  for (const auto& [key, value] : all) {
    const std::string name = key.starts_with('/') ? key.substr(1) : architecture + "." + key;
    std::visit(Setter{result.get(), name.c_str()}, value);
  }
  return result;
}

std::filesystem::path TinyGguf::write(const std::string& name) const {
  const gguf_context_ptr file = header();
  const ggml_context_ptr context(ggml_init({(tensors.size() + 1) * ggml_tensor_overhead(), nullptr, true}));
  for (const GgufTensor& tensor : tensors) {
    const std::vector<std::int64_t> shape =
        tensor.shape.empty() ? std::vector{std::ssize(tensor.values)} : tensor.shape;
    ggml_tensor* entry = ggml_new_tensor(context.get(), tensor.type, static_cast<int>(shape.size()), shape.data());
    entry->data = const_cast<float*>(tensor.values.data());
    gguf_add_tensor(file.get(), ggml_set_name(entry, tensor.name.c_str()));
  }
  std::filesystem::path path = scratch_file(name);
  EXPECT_TRUE(gguf_write_to_file(file.get(), path.c_str(), false));
  return path;
}

Result<ModelPositions> TinyGguf::read(const std::string& family) const { return read_gguf_file(write(), family); }

std::filesystem::path scratch_file(const std::string& name) {
  static const ScratchFolder folder;
  return folder.path / name;
}

Result<ModelPositions> read_gguf_file(const std::filesystem::path& path, const std::string& family) {
  return gguf::read_file(path, {.family = family});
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
