// posenc::read: which format it picks, and its options on a GGUF file.
#include "posenc/adapters/read.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "gguf/common.hpp"

namespace posenc::testing {
namespace {

std::string family_at(const std::filesystem::path& path) {
  const Result<ModelPositions> model = posenc::read(path);
  return model.ok() ? model.value().family : model.message();
}

TEST(Read, KnowsAGgufFileByItsFirstBytesOrItsExtension) {
  EXPECT_EQ(family_at(TinyGguf{"qwen3moe"}.write("sha256-1f2e")), "qwen3moe");
  EXPECT_EQ(family_at(write_file("named.json", R"({"model_type": "qwen3_moe"})")), "qwen3_moe");
  EXPECT_PRED2(holds, family_at(write_file("pointer.gguf", "version https://git-lfs")), "not a GGUF file");
  EXPECT_PRED2(holds, family_at(scratch_file("nowhere.gguf")), "nowhere.gguf: No such file");
}

TEST(Read, TakesTheOnlyGgufModelOfAFolderWithoutAConfig) {
  TinyGguf{"clip"}.write("folder/mmproj-f16.gguf");
  write_file("folder/._big.gguf", "Left by macOS.");
  EXPECT_PRED2(holds, family_at(scratch_file("folder")), "config.json");
  TinyGguf{"qwen3moe", {{"/split.count", 2}}}.write("folder/big-00001-of-00002.gguf");
  TinyGguf{"qwen3moe", {{"/split.count", 2}, {"/split.no", 1}}}.write("folder/big-00002-of-00002.gguf");
  EXPECT_EQ(family_at(scratch_file("folder")), "qwen3moe");
  TinyGguf{"llama"}.write("folder/other.gguf");
  EXPECT_PRED2(holds, family_at(scratch_file("folder")), "2 GGUF models");
  write_file("folder/config.json", R"({"model_type": "qwen3_moe"})");
  EXPECT_PRED2(holds, family_at(scratch_file("folder")), "2 GGUF models");  // A stub hides neither.
  write_file("folder/config.json", R"({"model_type": "qwen3_moe", "num_hidden_layers": 2})");
  EXPECT_EQ(family_at(scratch_file("folder")), "qwen3_moe");
}

TEST(Read, PassesOnTheFamilyAndStrict) {
  const std::filesystem::path file = TinyGguf{"novel", {{"attention.sliding_window", 2}}}.write();
  EXPECT_EQ(posenc::read(file, {.family = "qwen2"}).value().doubts.size(), 1U);
  EXPECT_TRUE(refused(posenc::read(file, {.family = "qwen2", .strict = true}), {"model.gguf: ", "sliding_window"}));
}

ModelPositions with_scaling(const TinyGguf& tiny, const std::string& scaling) {
  const Result<ModelPositions> model = posenc::read(tiny.write(), {.scaling = scaling, .strict = true});
  EXPECT_TRUE(succeeds(model));
  return model.ok() ? model.value() : ModelPositions{.layers = std::vector<LayerPositions>(8)};
}

const std::string linear_by_2 = R"({"rope_type": "linear", "factor": 2})";

TEST(NewScaling, ReplacesTheKeysAndTheTensorsOfTheFile) {
  const GgufKeys lost_factors{{"rope.scaling.original_context_length", 4096}};
  for (const TinyGguf& tiny : {TinyGguf{"qwen2", yarn(8, 4096, {{"rope.scaling.attn_factor", 2.0}})},
                               TinyGguf{"llama", {}, {llama3_divisors(32, 1e4)}}, TinyGguf{"phi3", lost_factors}}) {
    const LayerPositions layer = with_scaling(tiny, linear_by_2).layers[1];
    expect_frequency(layer, 0, 0.5);
    expect_frequency(layer, 12, 0.0005);
    EXPECT_EQ(std::tuple(layer.scaling, layer.factor, layer.rope.frequencies().magnitude), std::tuple("linear", 2, 1));
    expect_frequency(with_scaling(tiny, "null").layers[1], 12, 0.001);
  }
}

TEST(NewScaling, IsThatOfTheSameModelsConfig) {
  const std::string config = R"({"model_type": "qwen2", "hidden_size": 128, "num_attention_heads": 4,
                                 "max_position_embeddings": 32768, "rope_theta": 10000})";
  for (const std::string scaling : {R"({"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 8192})",
                                    R"({"rope_type": "dynamic", "factor": 4, "rope_theta": 5e5})"}) {
    const ModelPositions expected = hugging_face::read_text(config, {.scaling = scaling}).value();
    const ModelPositions model = with_scaling({"qwen2"}, scaling);
    const Frequencies one = model.layers[0].rope.for_length(100'000).value().frequencies();
    const Frequencies other = expected.layers[0].rope.for_length(100'000).value().frequencies();
    EXPECT_EQ(std::tie(one.values, one.magnitude, model.trained_length, model.layers[0].base),
              std::tie(other.values, other.magnitude, expected.trained_length, expected.layers[0].base));
    EXPECT_EQ(model.layers[0].trained_base, 1e4);
  }
}

TEST(NewScaling, LeavesUnscaledLayersStillPairsAndAxesAlone) {
  GgufTensor still_pairs{"rope_freqs.weight", std::vector<float>(16, 1e30F)};
  std::fill_n(still_pairs.values.begin(), 4, 1);
  const GgufKeys keys{{"attention.sliding_window", 64}, {"attention.sliding_window_pattern", std::vector{1, 0}}};
  const ModelPositions gemma = with_scaling({"gemma4", keys, {still_pairs}}, linear_by_2);
  expect_frequency(gemma.layers[0], 4, 0.1);
  expect_frequency(gemma.layers[1], 0, 0.5);
  expect_frequency(gemma.layers[1], 4, 0);
  const TinyGguf qwen{"qwen2vl", {{"rope.dimension_sections", std::vector{4, 6, 6, 0}}}};
  EXPECT_EQ(with_scaling(qwen, linear_by_2).layers[0].rope.axes().count, 3);
}

TEST(NewScaling, IsRefusedWithItsCause) {
  const auto read_with = [](const std::string& architecture, const std::string& scaling) {
    return posenc::read(TinyGguf{architecture}.write(), {.scaling = scaling, .strict = true});
  };
  EXPECT_TRUE(refused(read_with("bloom", linear_by_2), {"no layer", "bloom"}));
  EXPECT_TRUE(refused(read_with("llama", "{"), {"model.gguf: the given scaling"}));
  EXPECT_TRUE(refused(read_with("llama", R"({"rope_type": "linear", "factor": -1})"), {"factor", "-1"}));
}

}  // namespace
}  // namespace posenc::testing
