// Suspect settings are reported, and ordinary ones are not.
#include <algorithm>
#include <string>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

Result<ModelPositions> scaled(const std::string& block, const std::string& more = {}) {
  return read_as("llama", R"("rope_scaling": {)" + block + "}" + more);
}

const std::string yarn_by_4 = R"("rope_type": "yarn", "factor": 4)";

TEST(Warnings, IgnoredKeys) {
  EXPECT_TRUE(warns(scaled(yarn_by_4 + R"(, "low_freq_factor": 1)"), "rope_scaling.low_freq_factor"));
  EXPECT_TRUE(warns(scaled(yarn_by_4 + R"(, "mscale": 0.7)"), "without mscale_all_dim"));
  EXPECT_TRUE(warns(scaled(R"("rope_type": "default", "factor": 4)"), "rope_scaling.factor is 4; it is ignored"));
  EXPECT_TRUE(warns(read_as("llama", R"("partial_rotary_factor": 0.5)"), "always rotates 128"));
  EXPECT_TRUE(
      warns(read_as("llava", R"("rope_theta": 1e6, "text_config": {"rope_theta": 5e5})"), "are in text_config"));
}

TEST(Warnings, Conflicts) {
  EXPECT_TRUE(
      warns(scaled(yarn_by_4, R"(, "rope_parameters": {"rope_type": "linear"})"), "conflicts with rope_parameters"));
  EXPECT_TRUE(warns(scaled(yarn_by_4 + R"(, "type": "linear")"), "rope_scaling.type is \"linear\"; it is ignored"));
  EXPECT_TRUE(warns(scaled(R"("rope_theta": 1e6)", R"(, "rope_theta": 5e5)"), "because rope_scaling.rope_theta"));
  EXPECT_TRUE(warns(read_as("llama", R"("rope_theta": 1e4, "rope_theta": 1e6)"), "\"rope_theta\" stands twice"));
}

TEST(Warnings, AWindowBeyondTheScaling) {
  const std::string block = yarn_by_4 + R"(, "original_max_position_embeddings": 4096)";
  EXPECT_TRUE(warns(scaled(block, R"(, "max_position_embeddings": 32768)"), "32768, beyond the 16384"));
  EXPECT_TRUE(scaled(block, R"(, "max_position_embeddings": 16384)").value().warnings.empty());
  EXPECT_TRUE(warns(scaled(R"("type": "linear", "factor": 0.25)"), "shrinks"));
}

TEST(Warnings, ADefaultThatMayNotBeMeant) {
  EXPECT_TRUE(warns(read_as("llama", R"("rope_theta": null)"), "rope_theta is null; the default of llama is used"));
  EXPECT_TRUE(warns(read_as("gpt_oss", R"("rope_parameters": {})"), "rope_parameters is empty"));
  const Result<ModelPositions> borrowed = read_as("novel", R"("hidden_size": 64)", {.family = "llama"});
  EXPECT_TRUE(warns(borrowed, "num_hidden_layers is missing; the default of llama is used, 32"));
  EXPECT_TRUE(warns(borrowed, "rope_theta is missing"));
  EXPECT_TRUE(read_as("llama", "", {.family = "llama"}).value().warnings.empty());
}

TEST(Warnings, NoneForOrdinaryModels) {
  for (const char* name :
       {"llama-2-7b", "llama-3-1-8b", "llama-3-1-8b-v5", "llama-4-scout", "gemma-3-27b", "gemma-4-31b", "gpt-oss-20b",
        "deepseek-v3-1", "kimi-k2", "phi-3-mini-128k", "qwen2-vl-2b", "qwen3-vl-8b", "smollm2-135m", "gpt-j-6b",
        "hunyuan-mt-7b", "ministral-3-3b", "modernbert-base"}) {
    EXPECT_EQ(hugging_face::read_json(recorded_case(name)["config"]).value().warnings, std::vector<std::string>{})
        << name;
  }
  EXPECT_TRUE(read_as("deepseek_v4", R"("rope_theta": 10000)").value().warnings.empty());
}

}  // namespace
}  // namespace posenc::testing
