// The GGUF reader, on sound files and on files with a bad key or tensor.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "support/expect.hpp"
#include "support/reference.hpp"
#include "tiny_gguf.hpp"

namespace posenc::testing {
namespace {

using Json = nlohmann::json;

Json recorded(const std::string& name) {
  return Json::parse(std::ifstream(POSENC_TEST_DATA "/models/cases/" + name + ".json"));
}

// The converter's reordering: channel c of a permuted head is this one of the original.
std::size_t original_channel(std::size_t channel, std::size_t dim) { return channel / 2 + (channel % 2) * dim / 2; }

void expect_recorded_rotation(const Rope& rope, const Json& check, bool permuted) {
  const std::size_t dim = check["head_dim"];
  for (std::size_t token = 0; token < check["positions"].size(); ++token) {
    const Json& position = check["positions"][token];
    const std::vector<std::array<int, 3>> coordinates{position.is_array() ? position.get<std::array<int, 3>>()
                                                                          : std::array<int, 3>{position, 0, 0}};
    std::vector<float> head;
    Exact expected;
    for (std::size_t channel = 0; channel < dim; ++channel) {
      const std::size_t source = permuted ? original_channel(channel, dim) : channel;
      head.push_back((static_cast<float>((37 * source + 11) % 101) - 50) / 64);
      expected.push_back(check["rotated"][token][source]);
    }
    const Positions at = position.is_array() ? Positions(coordinates) : Positions(Range{position, 1});
    ASSERT_TRUE(succeeds(rope.apply(at, Heads<float>(head.data(), {.tokens = 1, .dim = std::ssize(head)}))));
    EXPECT_LE(max_error({head.begin(), head.end()}, expected), 2e-6 + 3e-7 * std::ranges::max(coordinates[0]));
  }
}

// `tiny` has the keys that llama.cpp's converter writes for the model whose behaviour in Transformers is recorded.
void expect_as_in_transformers(const std::string& name, TinyGguf tiny, bool permuted = false) {
  SCOPED_TRACE(name);
  const Json record = recorded(name);
  const Json config = record["config"].value("text_config", record["config"]);
  tiny.keys.insert({{"block_count", config["num_hidden_layers"].get<int>()},
                    {"context_length", config.value("max_position_embeddings", 131072)},
                    {"embedding_length", config["hidden_size"].get<int>()},
                    {"attention.head_count", config["num_attention_heads"].get<int>()}});
  if (config.contains("rope_theta")) tiny.keys.emplace("rope.freq_base", config["rope_theta"].get<double>());
  if (config.contains("head_dim")) tiny.keys.emplace("attention.key_length", config["head_dim"].get<int>());
  const Result<ModelPositions> model = tiny.read();
  ASSERT_TRUE(succeeds(model));
  EXPECT_EQ(model.value().warnings, std::vector<std::string>());
  EXPECT_EQ(model.value().layers.size(), config["num_hidden_layers"]);
  for (const Json& check : record["checks"]) {
    const LayerPositions& layer = model.value().layers.at(check["layer"]);
    const Rope rope = layer.rope.for_length(check["sequence_length"]).value();
    EXPECT_EQ(layer.head_dim, check["head_dim"]);
    ASSERT_EQ(rope.dim(), check["rotary_dim"]);
    if (rope.dim() == 0) continue;
    EXPECT_EQ(layer.rotary_offset(), check["rotary_offset"]);
    EXPECT_NEAR(rope.frequencies().magnitude / check["attention_factor"].get<double>(), 1, 1e-6);
    EXPECT_NEAR(layer.softmax_scale_factor / check["softmax_scale_factor"].get<double>(), 1, 1e-6);
    for (std::size_t pair = 0; pair < rope.frequencies().values.size(); ++pair) {
      EXPECT_NEAR(rope.frequencies().values[pair] / check["inverse_frequencies"][pair].get<double>(), 1, 1e-6);
    }
    expect_recorded_rotation(rope, check, permuted);
  }
}

GgufKeys yarn(double factor, int trained_length, GgufKeys more = {}) {
  more.insert({{"rope.scaling.type", "yarn"},
               {"rope.scaling.factor", factor},
               {"rope.scaling.original_context_length", trained_length}});
  return more;
}

TEST(Models, PermutedOnesRotateAsInTransformers) {
  expect_as_in_transformers("llama-3-1-8b", {"llama", {}, {llama3_divisors(128, 5e5)}}, true);
  expect_as_in_transformers("mistral-7b-v0-3", {"llama"}, true);
  expect_as_in_transformers("vicuna-7b-16k", {"llama", {{"rope.scale_linear", 4.0}}}, true);
  expect_as_in_transformers("smollm3-3b", {"smollm3"}, true);
  const GgufKeys ministral{{"rope.freq_base", 1e6}, {"rope.scaling.yarn_log_multiplier", 1.0}};
  expect_as_in_transformers("ministral-3-3b", {"mistral3", yarn(16, 16384, ministral)}, true);
}

TEST(Models, OthersRotateAsInTransformers) {
  expect_as_in_transformers("qwen2-5-3b-yarn", {"qwen2", yarn(4, 32768)});
  expect_as_in_transformers("qwen3-0-6b", {"qwen3"});
  expect_as_in_transformers("qwen2-vl-2b", {"qwen2vl", {{"rope.dimension_sections", std::vector{16, 24, 24, 0}}}});
  expect_as_in_transformers("qwen3-vl-8b", {"qwen3vl", {{"rope.dimension_sections", std::vector{24, 20, 20, 0}}}});
  expect_as_in_transformers("gemma-2-9b", {"gemma2"});
  expect_as_in_transformers(
      "gemma-3-27b",
      {"gemma3", {{"rope.freq_base", 1e6}, {"rope.scaling.factor", 8.0}, {"attention.sliding_window", 1024}}});
  expect_as_in_transformers("gpt-oss-20b", {"gpt-oss", yarn(32, 4096)});
  expect_as_in_transformers("gpt-neox-20b", {"gptneox", {{"rope.dimension_count", 24}}});
  expect_as_in_transformers("command-r7b", {"cohere2", {{"rope.scaling.type", "none"}}});

  GgufKeys latent{{"attention.key_length", 576},
                  {"attention.key_length_mla", 192},
                  {"rope.dimension_count", 64},
                  {"rope.scaling.yarn_log_multiplier", 0.1}};
  expect_as_in_transformers("deepseek-v3-1", {"deepseek2", yarn(40, 4096, latent)});
  latent["rope.scaling.yarn_beta_fast"] = 1.0;
  expect_as_in_transformers("kimi-k2", {"deepseek2", yarn(32, 4096, latent)});

  const Json phi = recorded("phi-3-mini-128k")["config"]["rope_scaling"];
  expect_as_in_transformers(
      "phi-3-mini-128k",
      {"phi3",
       {{"rope.scaling.original_context_length", 4096}, {"rope.scaling.attn_factor", 1.19023807}},
       {{"rope_factors_long.weight", phi["long_factor"]}, {"rope_factors_short.weight", phi["short_factor"]}}});
}

TEST(Description, NamesTheScalingTheWindowsAndTheLayers) {
  const ModelPositions gemma =
      TinyGguf{"gemma3", yarn(8, 4096, {{"block_count", 6}, {"attention.sliding_window", 512}})}.read().value();
  EXPECT_EQ(gemma.family, "gemma3");
  EXPECT_EQ(gemma.trained_length, 4096);
  EXPECT_EQ(gemma.configured_length, 32768);
  const auto summary = [](const LayerPositions& layer) { return std::tuple(layer.type, layer.scaling, layer.factor); };
  EXPECT_EQ(summary(gemma.layers[4]), std::tuple("sliding_attention", "", 1));
  EXPECT_EQ(summary(gemma.layers[5]), std::tuple("full_attention", "yarn", 8));
  const ModelPositions llama = TinyGguf{"llama", {}, {llama3_divisors(32, 5e5)}}.read().value();
  EXPECT_EQ(summary(llama.layers[0]), std::tuple("", "divisors", 8));
}

TEST(Description, SlidingLayersMayHaveTheirOwnWidths) {
  const ModelPositions model =
      TinyGguf{"gemma2", {{"attention.key_length_swa", 16}, {"rope.dimension_count_swa", 8}}}.read().value();
  EXPECT_EQ(std::pair(model.layers[0].head_dim, model.layers[0].rope.dim()), std::pair(16L, 8L));
  EXPECT_EQ(std::pair(model.layers[1].head_dim, model.layers[1].rope.dim()), std::pair(32L, 32L));
}

TEST(Description, MptWithoutAlibiHasALearnedTable) {
  TinyGguf tiny{"mpt", {{"attention.max_alibi_bias", 0.0}, {"context_length", 4}}};
  EXPECT_TRUE(refused(tiny.read(), {"max_alibi_bias is 0", "position_embd.weight"}));
  tiny.tensors = {{"position_embd.weight", std::vector<float>(512), {128, 4}}};
  const ModelPositions model = tiny.read().value();
  EXPECT_FALSE(model.added.alibi.has_value());
  EXPECT_EQ(model.added.learned.value().rows, 4);
  EXPECT_EQ(model.layers.at(1).rope.dim(), 0);
}

TEST(Description, WarnsOfWhatItIgnores) {
  const auto only_warning = [](const GgufKeys& keys) {
    const std::vector<std::string> warnings = TinyGguf{"gemma2", keys}.read().value().warnings;
    return Result<int>(Error{warnings.size() == 1 ? warnings[0] : std::to_string(warnings.size()) + " warnings"});
  };
  EXPECT_TRUE(refused(only_warning({{"rope.scaling.alpha", 2.0}}), {"gemma2.rope.scaling.alpha", "ignored"}));
  EXPECT_TRUE(refused(only_warning({{"rope.scaling.factor", 2.0}, {"rope.scale_linear", 4.0}}), {"scale_linear"}));
  EXPECT_TRUE(refused(only_warning({{"rope.scaling.factor", 2.0}, {"rope.scaling.type", "none"}}), {"factor is 2"}));
  EXPECT_TRUE(refused(only_warning({{"rope.scaling.factor", 0.5}}), {"shrinks"}));
  EXPECT_TRUE(refused(only_warning(yarn(8, 4096, {{"rope.scaling.yarn_attn_factor", 0.9}})), {"attn_factor is 0.9;"}));
  EXPECT_TRUE(refused(only_warning(yarn(8, 4096, {{"rope.scaling.yarn_ext_factor", 0.0}})), {"ext_factor is 0"}));
  EXPECT_TRUE(refused(only_warning(yarn(4, 4096)), {"context_length is 32768", "4096"}));
  EXPECT_TRUE(refused(only_warning(yarn(8, 4096, {{"rope.scaling.finetuned", true}})), {"0 warnings"}));
}

TEST(Refusal, OfAnUnknownArchitectureUnlessAFamilyIsGiven) {
  const TinyGguf tiny{"novel", {{"rope.freq_base", 777.0}}};
  EXPECT_TRUE(refused(tiny.read(), {"model.gguf: general.architecture is \"novel\"", "llama, mistral3"}));
  EXPECT_TRUE(refused(tiny.read("gpt_oss"), {"the given family is \"gpt_oss\"", "gpt-oss"}));
  const LayerPositions layer = tiny.read("llama").value().layers[0];
  EXPECT_EQ(layer.base, 777);
  EXPECT_EQ(layer.rope.layout().pairing, Pairing::interleaved);
  EXPECT_TRUE(refused(TinyGguf{"a\x1b[2J\xff"}.read(), {"\"a?[2J?\""}));
}

TEST(Refusal, OfABadKeyNamesItAndItsValue) {
  const auto read = [](const std::string& key, const GgufValue& value, const std::string& architecture = "llama") {
    return TinyGguf{architecture, yarn(8, 4096, {{key, value}})}.read();
  };
  EXPECT_TRUE(refused(read("/general.architecture", Absent{}), {"general.architecture is missing"}));
  EXPECT_TRUE(refused(read("/general.architecture", 3), {"general.architecture is 3", "text"}));
  EXPECT_TRUE(refused(read("context_length", Absent{}), {"llama.context_length is missing"}));
  EXPECT_TRUE(refused(read("block_count", 10001), {"block_count is 10001", "10000"}));
  EXPECT_TRUE(refused(read("block_count", 2.5), {"block_count is 2.5", "whole"}));
  EXPECT_TRUE(refused(read("attention.head_count", 0), {"head_count is 0"}));
  EXPECT_TRUE(refused(read("attention.head_count", std::vector{4, 4}), {"head_count is a list of 2"}));
  EXPECT_TRUE(refused(read("rope.freq_base", 1.0), {"freq_base is 1", "above 1"}));
  EXPECT_TRUE(refused(read("rope.freq_base", "10000"), {"freq_base is \"10000\"", "number"}));
  EXPECT_TRUE(refused(read("rope.freq_base", not_a_number), {"freq_base is not finite"}));
  EXPECT_TRUE(refused(read("rope.dimension_count", 31), {"dimension_count is 31", "even"}));
  EXPECT_TRUE(refused(read("rope.dimension_count", 34), {"dimension_count is 34", "head of 32"}));
  EXPECT_TRUE(refused(read("rope.dimension_count", Absent{}, "deepseek2"), {"dimension_count is missing"}));
  EXPECT_TRUE(refused(read("rope.scaling.type", "dynamic"), {"type is \"dynamic\"", "longrope"}));
  EXPECT_TRUE(refused(read("rope.scaling.factor", -2.0), {"factor is -2"}));
  EXPECT_TRUE(refused(read("rope.scaling.factor", 1e-30), {"frequency of pair"}));
  EXPECT_TRUE(refused(read("rope.scaling.attn_factor", 0.0), {"attn_factor is 0"}));
  EXPECT_TRUE(refused(read("rope.scaling.yarn_beta_slow", 64.0), {"yarn_beta_slow is 64"}));
  EXPECT_TRUE(refused(read("rope.dimension_sections", Absent{}, "qwen2vl"), {"sections is missing", "4 whole"}));
  EXPECT_TRUE(refused(read("rope.dimension_sections", std::vector{4, 4, 4, 0}, "qwen2vl"), {"add up to the 16"}));
  EXPECT_TRUE(refused(read("rope.dimension_sections", std::vector{4, 4, 4, 4}, "qwen3vl"), {"fourth"}));
  EXPECT_TRUE(refused(read("attention.sliding_window_pattern", std::vector{1}, "gemma2"), {"list of 1", "list 2"}));
}

TEST(Refusal, OfAMissingOrBadTensor) {
  const GgufTensor short_factors = rising_divisors("rope_factors_short.weight", 16, 1, 0);
  const GgufTensor long_factors = rising_divisors("rope_factors_long.weight", 16, 1, 1);
  const auto read = [](const std::vector<GgufTensor>& tensors) { return TinyGguf{"phi3", {}, tensors}.read(); };
  EXPECT_TRUE(refused(read({short_factors}), {"rope_factors_long.weight is missing"}));
  EXPECT_TRUE(refused(read({long_factors}), {"rope_factors_short.weight is missing"}));
  EXPECT_TRUE(refused(TinyGguf{"llama", {{"rope.scaling.type", "longrope"}}}.read(), {"short.weight is missing"}));
  EXPECT_TRUE(refused(read({short_factors, long_factors, llama3_divisors(32, 1e4)}), {"both"}));
  EXPECT_TRUE(refused(read({llama3_divisors(30, 1e4)}), {"rope_freqs.weight has 15 entries", "16"}));
  const GgufTensor tiny_factors = rising_divisors("rope_factors_long.weight", 16, 1.5e-33F, 1);
  EXPECT_TRUE(refused(read({short_factors, tiny_factors}), {"frequency of pair 0"}));
  GgufTensor divisors = llama3_divisors(32, 1e4);
  for (const float bad : {0.0F, -1.0F, std::numeric_limits<float>::quiet_NaN()}) {
    divisors.values[3] = bad;
    EXPECT_TRUE(refused(read({divisors}), {"entry 3 of the tensor rope_freqs.weight"}));
  }
  divisors.type = GGML_TYPE_F16;
  EXPECT_TRUE(refused(read({divisors}), {"rope_freqs.weight is f16"}));
}

TEST(Split, FindsTheFactorsInAnyPartAndNeedsEveryPart) {
  const TinyGguf first{"llama", {{"/split.count", 2}, {"/split.no", 0}}};
  const TinyGguf second{"llama", {{"/split.count", 2}, {"/split.no", 1}}, {llama3_divisors(32, 5e5)}};
  const std::filesystem::path path = first.write("big-00001-of-00002.gguf");
  EXPECT_TRUE(refused(read_gguf_file(path), {"big-00002-of-00002.gguf: No such file"}));
  EXPECT_TRUE(refused(read_gguf_file(second.write("big-00002-of-00002.gguf")), {"later part", "-00001-of-00002.gguf"}));
  EXPECT_EQ(read_gguf_file(path).value().layers[0].factor, 8);
  EXPECT_TRUE(refused(first.read(), {"split.count is 2", "must end in -00001-of-00002.gguf"}));
}

}  // namespace
}  // namespace posenc::testing
