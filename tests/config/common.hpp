#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "posenc/adapters/hugging_face.hpp"
#include "support/expect.hpp"

namespace posenc::testing {

using nlohmann::json;

inline const std::filesystem::path recorded_models = POSENC_TEST_DATA "/models";

inline json load_json(const std::filesystem::path& path) { return json::parse(std::ifstream(path)); }

inline json recorded_case(const std::string& name) { return load_json(recorded_models / "cases" / (name + ".json")); }

// The input of every recorded rotation.
inline std::vector<float> known_head(std::size_t width) {
  std::vector<float> head(width);
  for (std::size_t c = 0; c < width; ++c) head[c] = (static_cast<float>((37 * c + 11) % 101) - 50) / 64;
  return head;
}

// The text of a config.json with these members.
inline std::string config_of(const std::string& family, const std::string& members = {}) {
  return R"({"model_type": ")" + family + (members.empty() ? "\"" : "\", ") + members + "}";
}

inline Result<ModelPositions> read_as(const std::string& family, const std::string& members = {},
                                      const hugging_face::Options& options = {}) {
  return hugging_face::read_text(config_of(family, members), options);
}

// A folder that lasts as long as the test.
class Scratch {
 public:
  Scratch() { std::filesystem::create_directories(path); }
  ~Scratch() { std::filesystem::remove_all(path); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::ofstream(path / name, std::ios::binary) << text;
    return path / name;
  }

  const std::filesystem::path path = ::testing::TempDir() + "posenc-" + std::to_string(std::random_device{}());
};

}  // namespace posenc::testing
