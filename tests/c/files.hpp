#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "gguf/gguf_bytes.hpp"

namespace posenc::testing {

// Published configs, each with what Transformers does to a known head.
inline std::vector<nlohmann::json> recorded_cases() {
  std::vector<nlohmann::json> cases;
  for (const auto& file : std::filesystem::directory_iterator(POSENC_TEST_DATA "/models/cases")) {
    cases.push_back(nlohmann::json::parse(std::ifstream(file.path())));
  }
  return cases;
}

// The settings of Gemma 3 4B, with 12 layers, in a file that lasts as long as the test.
struct GemmaFile {
  GemmaFile() {
    const GgufKeys keys{{"general.architecture", std::string("gemma3")},
                        {"gemma3.block_count", 12},
                        {"gemma3.context_length", 131072},
                        {"gemma3.embedding_length", 2560},
                        {"gemma3.attention.head_count", 8},
                        {"gemma3.attention.key_length", 256},
                        {"gemma3.attention.sliding_window", 1024},
                        {"gemma3.rope.freq_base", 1e6},
                        {"gemma3.rope.scaling.type", std::string("linear")},
                        {"gemma3.rope.scaling.factor", 8.0}};
    std::ofstream(path, std::ios::binary) << gguf_bytes::file(keys, {});
  }
  ~GemmaFile() { std::filesystem::remove(path); }

  const std::string path = ::testing::TempDir() + "gemmä-" + std::to_string(std::random_device{}()) + ".gguf";
};

}  // namespace posenc::testing
