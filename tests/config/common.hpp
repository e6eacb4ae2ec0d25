#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "posenc/adapters/hugging_face.hpp"
#include "support/expect.hpp"

namespace posenc::testing {

using nlohmann::json;

inline const std::filesystem::path recorded_models = POSENC_TEST_DATA "/models";

inline json load_json(const std::filesystem::path& path) { return json::parse(std::ifstream(path)); }

inline json recorded_case(const std::string& name) { return load_json(recorded_models / "cases" / (name + ".json")); }

// The runs of sweep.json that are refused.
inline const std::set<std::string> refused_runs = {
    "cohere2_moe dynamic",    "cohere2_moe mscale",  "cohere2_moe own0",         "cohere2_moe saved_own0",
    "deepseek_ocr2 head_dim", "dory partial",        "gemma3_text parameters",   "gpt_neox head_dim",
    "mimo_v2_flash partial",  "mistral4 partial",    "olmo3 parameters",         "step3p7 parameters",
    "step3p7 partial",        "t5gemma2 parameters", "t5gemma2_text parameters", "unlimited_ocr head_dim",
};

// The runs in which posenc departs from Transformers, and no other spelling makes the two agree.
inline const std::set<std::string> departing_runs = {"beam sizes",           "dory saved_yarn", "dots3_note yarn",
                                                     "dots3_note_text yarn", "muse_spark yarn", "laguna sizes",
                                                     "olmo3 sizes",          "zaya sizes"};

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

inline ::testing::AssertionResult reports(const Result<ModelPositions>& model,
                                          std::vector<std::string> ModelPositions::* list, const std::string& words) {
  if (!model.ok()) return ::testing::AssertionFailure() << model.message();
  for (const std::string& entry : model.value().*list) {
    if (entry.find(words) != std::string::npos) return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "the warnings are " << ::testing::PrintToString(model.value().warnings);
}

inline ::testing::AssertionResult warns(const Result<ModelPositions>& model, const std::string& words) {
  return reports(model, &ModelPositions::warnings, words);
}

inline ::testing::AssertionResult doubts(const Result<ModelPositions>& model, const std::string& words) {
  return reports(model, &ModelPositions::doubts, words);
}

// One value of each layer.
inline std::vector<std::int64_t> of_layers(const Result<ModelPositions>& model, std::int64_t LayerPositions::* member) {
  std::vector<std::int64_t> values;
  EXPECT_TRUE(succeeds(model));
  if (!model.ok()) return values;
  for (const LayerPositions& layer : model.value().layers) values.push_back(layer.*member);
  return values;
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
