// Files with the keys that Ollama publishes. Frequencies come from the formulas, in double precision.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "gguf/common.hpp"

namespace posenc::testing {
namespace {

const GgufKeys gemma3_4b{{"attention.head_count", 8},        {"attention.key_length", 256}, {"block_count", 34},
                         {"attention.sliding_window", 1024}, {"context_length", 131072},    {"embedding_length", 2560},
                         {"mm.tokens_per_image", 256},       {"vision.block_count", 27}};

TEST(Ollama, Gemma3HasNoRopeKeys) {
  const ModelPositions model = sure({"gemma3", gemma3_4b});
  expect_frequency(model.layers[5], 0, 0.125);
  expect_frequency(model.layers[5], 64, 0.000125);
  expect_frequency(model.layers[5], 127, 1.39246732e-07);
  expect_frequency(model.layers[0], 1, 0.930572041);
  expect_frequency(model.layers[0], 64, 0.01);
  EXPECT_EQ(model.layers[5].rope.layout().pairing, Pairing::half);
}

TEST(Ollama, Gemma3IsScaledOnlyWhereOllamaScalesIt) {
  const GgufKeys small{{"block_count", 26},
                       {"context_length", 32768},
                       {"attention.sliding_window", 512},
                       {"rope.global.freq_base", 5e5},
                       {"rope.local.freq_base", 2e4}};
  const ModelPositions model = sure({"gemma3", small});
  EXPECT_EQ(std::tuple(model.layers[4].base, model.layers[5].base, model.layers[5].factor), std::tuple(2e4, 5e5, 1));
  EXPECT_EQ(sure({"gemma3", gemma3_4b + GgufKeys{{"context_length", 8192}}}).layers[5].factor, 8);
  EXPECT_EQ(sure({"gemma3", gemma3_4b + GgufKeys{{"rope.scaling.factor", 2.0}}}).layers[5].factor, 2);
  const GgufKeys from_llama_cpp{
      {"rope.freq_base", 1e6}, {"mm.tokens_per_image", Absent{}}, {"vision.block_count", Absent{}}};
  EXPECT_EQ(sure({"gemma3", gemma3_4b + from_llama_cpp}).layers[5].factor, 1);
}

TEST(Ollama, GptOssNamesNoScalingType) {
  const GgufKeys keys{{"attention.key_length", 64},  {"attention.sliding_window", 128},
                      {"context_length", 131072},    {"rope.freq_base", 15e4},
                      {"rope.scaling.factor", 32.0}, {"rope.scaling.original_context_length", 4096}};
  const ModelPositions model = sure({"gptoss", keys});
  EXPECT_NEAR(model.layers[0].rope.frequencies().magnitude, 1.34657359, 1e-8);
  expect_frequency(model.layers[0], 1, 0.689044306);
  expect_frequency(model.layers[0], 16, 0.000456483919);
  expect_frequency(model.layers[0], 31, 3.02351143e-07);
  EXPECT_EQ(sliding(model), "s-");
}

TEST(Ollama, Mistral3HasTheKeysOfConfigJson) {
  const GgufKeys ollamas{{"rope.scaling.beta_fast", 8.0}, {"rope.scaling.beta_slow", 2.0},
                         {"rope.scaling.mscale", 1.0},    {"rope.scaling.mscale_all_dim", 1.0},
                         {"rope.scaling_beta", 0.125},    {"vision.rope.freq_base", 1e4}};
  const GgufKeys usual{{"rope.scaling.yarn_beta_fast", 8.0}, {"rope.scaling.yarn_beta_slow", 2.0}};
  const LayerPositions layer = sure({"mistral3", yarn(8, 4096, ollamas)}).layers[0];
  EXPECT_EQ(layer.rope.frequencies().values,
            sure({"mistral3", yarn(8, 4096, usual)}).layers[0].rope.frequencies().values);
  EXPECT_NE(layer.rope.frequencies().values, sure({"mistral3", yarn(8, 4096)}).layers[0].rope.frequencies().values);
  EXPECT_EQ(layer.rope.frequencies().magnitude, 1);
  EXPECT_EQ(layer.query_temperature.options().beta, 0.125);
  EXPECT_EQ(layer.query_temperature.options().trained_length, 4096);

  const GgufKeys unscaled{{"rope.scaling.type", ""}, {"rope.scaling.factor", 0.0}, {"rope.scaling.beta_fast", 0.0}};
  EXPECT_EQ(sure({"mistral3", unscaled}).warnings, std::vector<std::string>());
}

TEST(Ollama, SectionsHaveThreeEntriesOrAreLeftOut) {
  const auto axes_of = [](const TinyGguf& tiny) {
    std::string letters;
    const ModelPositions model = sure(tiny);
    for (const std::int64_t axis : model.layers.back().rope.axes().axis_of_pair) letters += "thw"[axis];
    return letters;
  };
  EXPECT_EQ(axes_of({"qwen25vl", {{"rope.mrope_section", std::vector{4, 6, 6}}}}), "tttthhhhhhwwwwww");
  EXPECT_EQ(axes_of({"glmocr", {{"rope.mrope_section", std::vector{2, 3, 3}}, {"rope.partial_rotary_factor", 0.5}}}),
            "tthhhwww");
  EXPECT_EQ(axes_of({"qwen3vl", {{"attention.key_length", 128}}}).substr(54), "thwthwtttt");
  const GgufKeys qwen35{{"attention.head_count_kv", std::vector{0, 2}},
                        {"mrope_sections", std::vector{6, 5, 5}},
                        {"rope.mrope_section", std::vector{6, 5, 5}},
                        {"rope.dimension_sections", std::vector{6, 5, 5, 0}},
                        {"rope.mrope_interleaved", true}};
  EXPECT_EQ(axes_of({"qwen35", qwen35}), "thwthwthwthwthwt");
}

TEST(Ollama, AttnFactorIsTheWholeMagnitudeInOlmo3AndLaguna) {
  const GgufKeys keys =
      yarn(8, 4096, {{"rope.scaling.attn_factor", 1.25}, {"attention.sliding_window", 64}, {"block_count", 4}});
  const ModelPositions olmo = sure({"olmo3", keys});
  EXPECT_EQ(olmo.layers[3].rope.frequencies().magnitude, 1.25);
  EXPECT_EQ(olmo.layers[0].rope.frequencies().magnitude, 1);
  const GgufKeys own{{"rope.swa.freq_base", 500.0},          {"rope.swa.dimension_count", 32},
                     {"rope.dimension_count", 16},           {"rope.swa.scaling.type", "linear"},
                     {"rope.swa.scaling.factor", 1.0},       {"rope.partial_rotary_factor", 0.5},
                     {"rope.swa.partial_rotary_factor", 1.0}};
  const ModelPositions laguna = sure({"laguna", keys + own});
  EXPECT_EQ(std::tuple(laguna.layers[0].rope.dim(), laguna.layers[0].rope.frequencies().magnitude),
            std::tuple(16, 1.25));
  EXPECT_EQ(std::tuple(laguna.layers[1].rope.dim(), laguna.layers[1].base), std::tuple(32, 500));
}

TEST(Ollama, OtherNamesAndKeys) {
  const GgufKeys glm{{"attention.key_length", 256}, {"attention.key_length_mla", 576}, {"rope.dimension_count", 64}};
  EXPECT_EQ(sure({"glm4moelite", glm}).layers[0].rotary_offset(), 192);
  EXPECT_EQ(rotating(sure({"mllama", {{"block_count", 5}, {"attention.cross_attention_layers", std::vector{3}}}})),
            "rrr-r");
  const GgufKeys gemma3n{{"block_count", 5}, {"attention.sliding_window", 512}, {"rope.freq_base_local", 2e4}};
  EXPECT_EQ(sure({"gemma3n", gemma3n}).layers[3].base, 2e4);
  EXPECT_EQ(sure({"llama4", {{"attention.chunk_size", 2048}}}).layers[0].attention_chunk, 2048);
  EXPECT_EQ(sure({"command-r", {{"max_position_embeddings", 8192}}}).warnings, std::vector<std::string>());
}

}  // namespace
}  // namespace posenc::testing
