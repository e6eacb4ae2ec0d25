// What the reader gives beyond the recorded rotations: windows, precedence, departures and the caller's options.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <tuple>
#include <utility>

#include "common.hpp"
#include "posenc/adapters/read.hpp"

namespace posenc::testing {
namespace {

double frequency(const ModelPositions& model, std::size_t layer, std::size_t pair, std::int64_t length = 1) {
  return model.layers.at(layer).rope.for_length(length).value().frequencies().values.at(pair);
}

// docs/models.md quotes this.
posenc::Status rotate_first_layer(const std::filesystem::path& folder, const Range& positions, const Heads<float>& q,
                                  const Heads<float>& k, std::int64_t sequence_length) {
  const posenc::Result<posenc::ModelPositions> model = posenc::read(folder);
  if (!model.ok()) {
    std::cerr << model.message() << '\n';  // Names the key, its value and the rule.
    return posenc::Status::error("the model cannot be loaded");
  }
  for (const std::string& warning : model.value().warnings) std::cerr << warning << '\n';

  const posenc::LayerPositions& layer = model.value().layers[0];
  const posenc::Rope rope = layer.rope.for_length(sequence_length).value();
  return rope.apply(positions, q, k);  // A NoPE layer rotates nothing.
}

TEST(Reading, TheManualsExampleRotates) {
  const Scratch folder;
  folder.write("config.json", config_of("llama", R"("head_dim": 2)"));
  std::vector<float> q{1, 0};
  std::vector<float> k{0, 1};
  ASSERT_TRUE(succeeds(rotate_first_layer(folder.path, {1, 1}, {q.data(), {1, 1, 2}}, {k.data(), {1, 1, 2}}, 2)));
  EXPECT_NEAR(q[1], std::sin(1), 1e-6);
  EXPECT_NEAR(k[1], std::cos(1), 1e-6);
}

TEST(Reading, GivesBothWindows) {
  for (const auto& [name, trained, configured] : {std::tuple{"llama-2-7b", 4096, 4096},
                                                  {"llama-3-1-8b", 8192, 131072},
                                                  {"phi-3-mini-128k", 4096, 131072},
                                                  {"gpt-oss-20b", 4096, 131072},
                                                  {"gpt-j-6b", 2048, 2048}}) {
    const ModelPositions model = hugging_face::read_json(recorded_case(name)["config"]).value();
    EXPECT_EQ(model.trained_length, trained) << name;
    EXPECT_EQ(model.configured_length, configured) << name;
  }
}

TEST(Reading, TakesOrderedJsonToo) {
  const nlohmann::ordered_json config = {{"model_type", "llama"}, {"rope_theta", 500000}};
  EXPECT_EQ(hugging_face::read_json(config).value().layers[0].base, 500000);
}

TEST(Reading, FollowsThePrecedenceOfTransformers) {
  const ModelPositions model = read_as("llama", R"("rope_theta": 20000, "original_max_position_embeddings": 1024,
      "rope_parameters": {"rope_type": "linear", "factor": 9},
      "rope_scaling": {"rope_type": "yarn", "type": "dynamic", "factor": 2, "rope_theta": 30000,
                       "original_max_position_embeddings": 512})")
                                   .value();
  EXPECT_EQ(model.layers[0].scaling, "yarn");
  EXPECT_EQ(model.layers[0].factor, 2);
  EXPECT_EQ(model.layers[0].base, 30000);
  EXPECT_EQ(model.trained_length, 1024);
}

TEST(Reading, Llama4HasATemperatureOnItsNopeLayersOnly) {
  const ModelPositions model = read_as("llama4").value();
  EXPECT_EQ(model.layers[2].query_temperature.options().beta, 0);
  EXPECT_EQ(model.layers[3].rope.dim(), 0);
  const QueryTemperatureOptions options = model.layers[3].query_temperature.options();
  EXPECT_EQ(std::tuple(options.beta, options.trained_length, options.offset), std::tuple(0.1, 8192, 1));
}

TEST(Reading, InternLm2WorksAsPublished) {
  const ModelPositions model = read_as("internlm2", R"("max_position_embeddings": 4096, "rope_theta": 10000,
      "rope_scaling": {"type": "dynamic", "factor": 2.0})")
                                   .value();
  EXPECT_NEAR(frequency(model, 0, 32, 4096), 0.01, 1e-12);
  EXPECT_NEAR(frequency(model, 0, 32, 8192), 1 / std::sqrt(30527.7367), 1e-10);
}

TEST(Reading, NemotronHCountsItsLayersFromItsPattern) {
  EXPECT_EQ(read_as("nemotron_h", R"("hybrid_override_pattern": "M-M*-M")").value().layers.size(), 6U);
}

TEST(Departures, PhimoeUsesItsLongFactors) {
  const ModelPositions model = read_as("phimoe", R"("head_dim": 2, "rope_scaling": {"type": "longrope",
      "original_max_position_embeddings": 4096, "short_factor": [2], "long_factor": [8],
      "short_mscale": 1.1, "long_mscale": 1.3})")
                                   .value();
  EXPECT_EQ(frequency(model, 0, 0, 4096), 0.5);
  EXPECT_EQ(frequency(model, 0, 0, 4097), 0.125);
}

TEST(Departures, HunyuanKeepsAlphaPastTheWindow) {
  const ModelPositions model =
      read_as("hunyuan_v1_dense", R"("rope_scaling": {"type": "dynamic", "alpha": 4, "factor": 1})").value();
  EXPECT_NEAR(frequency(model, 0, 32, 1 << 20), 1 / std::sqrt(40889.9424), 1e-10);
}

TEST(Departures, TruncateHoldsInPerLayerSettings) {
  const ModelPositions model = read_as("gemma3_text", R"("head_dim": 64, "rope_parameters": {
      "sliding_attention": {"rope_theta": 10000},
      "full_attention": {"rope_type": "yarn", "rope_theta": 150000, "factor": 32, "truncate": false,
                         "original_max_position_embeddings": 4096}})")
                                   .value();
  EXPECT_NEAR(frequency(model, 5, 17), 1.29318701e-4, 1e-12);
}

TEST(Departures, SuTakesTheOuterTrainedLength) {
  const ModelPositions model = read_as("phi3", R"("head_dim": 2, "original_max_position_embeddings": 4096,
      "max_position_embeddings": 131072, "rope_scaling": {"type": "su", "short_factor": [1], "long_factor": [4]})")
                                   .value();
  EXPECT_NEAR(model.layers[0].rope.frequencies().magnitude, 1.19023807, 1e-8);
}

TEST(Options, AFamilyReadsAnUnknownModel) {
  const std::string sizes = R"("hidden_size": 512, "num_attention_heads": 8, "num_hidden_layers": 3)";
  for (const std::string& members : {sizes, R"("text_config": {)" + sizes + "}", R"("llm_config": {)" + sizes + "}"}) {
    const ModelPositions model = read_as("novel", members, {.family = "cohere"}).value();
    EXPECT_EQ(model.family, "cohere");
    ASSERT_EQ(model.layers.size(), 3U);
    EXPECT_EQ(model.layers[0].rope.dim(), 64);
    EXPECT_EQ(model.layers[0].rope.layout().pairing, Pairing::interleaved);
  }
  EXPECT_TRUE(refused(read_as("llama", "", {.family = "lama"}), {"\"lama\"", "unknown"}));
}

TEST(Options, AScalingReplacesTheFilesAndKeepsTheBase) {
  const std::string members = R"("rope_parameters": {"rope_type": "linear", "factor": 2, "rope_theta": 1e6})";
  const auto middle_pair = [&members](const std::string& scaling) {
    return frequency(read_as("llama", members, {.scaling = scaling}).value(), 0, 32);
  };
  EXPECT_NEAR(middle_pair(""), 1e-3 / 2, 1e-15);
  EXPECT_NEAR(middle_pair(R"({"type": "linear", "factor": 8})"), 1e-3 / 8, 1e-15);
  EXPECT_NEAR(middle_pair(R"({"rope_type": "ntk", "factor": 4})"), 1e-3 * std::pow(4, -64.0 / 126), 1e-15);
  EXPECT_NEAR(middle_pair("null"), 1e-3, 1e-15);
  EXPECT_NEAR(middle_pair("{}"), 1e-3, 1e-15);
}

TEST(Options, AScalingLeavesSlidingLayersAndAxesAlone) {
  const hugging_face::Options options{.scaling = R"({"rope_type": "linear", "factor": 4})"};
  const ModelPositions gemma = read_as("gemma3", "", options).value();
  EXPECT_EQ(frequency(gemma, 0, 0), 1);
  EXPECT_EQ(frequency(gemma, 5, 0), 0.25);
  const ModelPositions qwen =
      read_as("qwen2_vl", R"("rope_scaling": {"type": "mrope", "mrope_section": [8, 28, 28]})", options).value();
  EXPECT_EQ(qwen.layers[0].rope.axes(), mrope_blocks({8, 28, 28}).value());
  EXPECT_EQ(frequency(qwen, 0, 0), 0.25);
}

TEST(Options, ABadScalingIsRefused) {
  EXPECT_TRUE(refused(read_as("llama", "", {.scaling = "yarn"}), {"the given scaling", "not valid JSON"}));
  EXPECT_TRUE(refused(read_as("llama", "", {.scaling = "4"}), {"scaling is 4", "object"}));
  EXPECT_TRUE(refused(read_as("bloom", "", {.scaling = R"({"type": "linear", "factor": 2})"}), {"no layer", "bloom"}));
}

}  // namespace
}  // namespace posenc::testing
