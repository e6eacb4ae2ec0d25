#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "checkpoint.hpp"
#include "engine/fixtures.hpp"

namespace engine {
namespace {

namespace fs = std::filesystem;

// A copy of the embedded model, for a test to damage.
class ModelFiles : public ::testing::Test {
 protected:
  void SetUp() override { fs::copy(embedded_folder(), folder); }
  void TearDown() override { fs::remove_all(folder); }

  static void write(const fs::path& file, const std::string& bytes) { std::ofstream(file, std::ios::binary) << bytes; }

  ::testing::AssertionResult refused(const std::string& words) const {
    return throws([&] { load_model(folder); }, words);
  }

  // With `old` replaced in a file, which is restored afterwards.
  ::testing::AssertionResult refused_with(const fs::path& file, const std::string& old, const std::string& replacement,
                                          const std::string& words) const {
    const std::string sound = read_file(file);
    write(file, std::string(sound).replace(sound.find(old), old.size(), replacement));
    ::testing::AssertionResult result = refused(words);
    write(file, sound);
    return result;
  }

  const fs::path folder = fs::temp_directory_path() / ("posenc-engine-" + std::to_string(std::random_device()()));
  const fs::path config = folder / "config.json";
  const fs::path weights = folder / "model.safetensors";
};

TEST_F(ModelFiles, MissingFilesAreNamed) {
  EXPECT_TRUE(throws([&] { load_model(config); }, "config.json is not a folder"));
  fs::remove(weights);
  EXPECT_TRUE(refused("no weights: expected model.safetensors"));
  fs::remove(config);
  EXPECT_TRUE(refused("config.json"));
}

TEST_F(ModelFiles, WeightsThatAreCutShortAreRefused) {
  for (const auto size : std::vector<std::uintmax_t>{fs::file_size(weights) - 1, 10000, 100, 8, 3, 0}) {
    fs::resize_file(weights, size);
    EXPECT_TRUE(refused("cut short")) << size;
  }
  write(weights, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(refused("Git LFS pointer"));
}

TEST_F(ModelFiles, ADamagedHeaderIsRefused) {
  EXPECT_TRUE(refused_with(weights, "{\"dtype\"", "[\"dtype\"", "model.safetensors: damaged header"));
  EXPECT_TRUE(refused_with(weights, "data_offsets", "data_offsetz", "data_offsets"));
  EXPECT_TRUE(refused_with(weights, "\"BF16\"", "\"I16\" ", "has type I16"));
  EXPECT_TRUE(refused_with(weights, "[0,65536]", "[2,65536]", "has 65534 bytes, but its shape needs 65536"));
  EXPECT_TRUE(refused_with(weights, "[0,65536]", "[65536,0]", "lies outside"));
  EXPECT_TRUE(refused_with(weights, "model.norm.", "model.form.", "no tensor model.norm.weight"));
}

TEST_F(ModelFiles, WeightsThatAreNotFiniteAreRefused) {
  std::string bytes = read_file(weights);
  write(weights, bytes.replace(bytes.size() - 2, 2, "\xC0\x7F"));
  EXPECT_TRUE(refused("model.norm.weight holds a NaN"));
}

TEST_F(ModelFiles, ATensorInTwoShardsIsRefused) {
  fs::copy(weights, folder / "first.safetensors");
  fs::rename(weights, folder / "second.safetensors");
  EXPECT_TRUE(refused("is also in"));
}

TEST_F(ModelFiles, AConfigThatDoesNotFitIsRefused) {
  EXPECT_TRUE(refused_with(config, "\"vocab_size\": 256", "\"vocab_size\": 300", "config.json implies [300,128]"));
  EXPECT_TRUE(refused_with(config, "\"vocab_size\": 256", "\"vocab_size\": -1", "vocab_size must be"));
  EXPECT_TRUE(refused_with(config, "\"vocab_size\": 256", "\"vocab_size\": \"256\"", "vocab_size"));
  EXPECT_TRUE(refused_with(config, "value_heads\": 2", "value_heads\": 3", "must be a multiple"));
  EXPECT_TRUE(refused_with(config, "hidden_layers\": 4", "hidden_layers\": 5", "no tensor model.layers.4."));
  EXPECT_TRUE(refused_with(config, "hidden_layers\": 4", "hidden_layers\": 3", "more layers"));
  EXPECT_TRUE(refused_with(config, "embeddings\": true", "embeddings\": false", "no tensor lm_head.weight"));
  EXPECT_TRUE(refused_with(config, "\"llama\"", "\"qwen3\"", "runs only \"llama\""));
  EXPECT_TRUE(refused_with(config, "mlp_bias\": false", "mlp_bias\": true", "mlp_bias is true"));
  EXPECT_TRUE(refused_with(config, "10000.0", "0.5", "rope_theta"));
  EXPECT_TRUE(refused_with(config, "{", "", "config.json"));
}

TEST_F(ModelFiles, ReadsSinglePrecision) {
  const std::string header = R"({"x":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  const std::string length = static_cast<char>(header.size()) + std::string(7, '\0');
  write(weights, length + header + std::string("\0\0\x80\x3F\0\0\x20\xC0", 8));
  const Matrix read = Checkpoint(folder).read("x", {2});
  EXPECT_EQ(read(0, 0), 1);
  EXPECT_EQ(read(0, 1), -2.5);
}

}  // namespace
}  // namespace engine
