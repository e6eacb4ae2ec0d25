// Real models, with their settings typed in, against what Transformers recorded.
#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "common.hpp"

namespace posenc::testing {
namespace {

using nlohmann::json;

json read(const std::string& path) { return json::parse(std::ifstream(POSENC_TEST_DATA "/" + path + ".json")); }

void expect_rotations(const Rope& rope, const json& check) {
  ASSERT_FALSE(check.at("positions").empty());
  for (std::size_t i = 0; i < check["positions"].size(); ++i) {
    const auto expected = check["rotated"][i].get<Exact>();
    std::vector<float> head(expected.size());
    for (std::size_t c = 0; c < head.size(); ++c) head[c] = (static_cast<float>((37 * c + 11) % 101) - 50) / 64;

    const json& position = check["positions"][i];
    const auto p = position.is_array() ? position.get<std::vector<double>>() : std::vector{position.get<double>()};
    const auto axis = [&p](std::size_t index) { return std::span(p).subspan(index, 1); };
    const Positions positions =
        p.size() == 1 ? Positions(p)
                      : (p.size() == 2 ? Positions(axis(0), axis(1)) : Positions(axis(0), axis(1), axis(2)));
    ASSERT_TRUE(succeeds(rope.apply(positions, Heads<float>(head.data(), {1, 1, std::ssize(head)}))));
    // Transformers forms its angles in float32.
    EXPECT_LE(max_error({head.begin(), head.end()}, expected), 2e-6 + 3e-7 * *std::max_element(p.begin(), p.end()))
        << position;
  }
}

void expect_model(const std::string& name, const RopeOptions& options, std::int64_t layer = 0) {
  const json model = read("models/cases/" + name);
  int checked = 0;
  for (const json& check : model.at("checks")) {
    if (check["layer"] != layer) continue;
    const Rope rope = make(options).for_length(check["sequence_length"]).value();
    const auto expected = check["inverse_frequencies"].get<std::vector<double>>();
    ASSERT_EQ(rope.frequencies().values.size(), expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_NEAR(rope.frequencies().values[i], expected[i], 1e-6 * expected[i]);
    EXPECT_NEAR(rope.frequencies().magnitude, check["attention_factor"].get<double>(), 1e-6);
    expect_rotations(rope, check);
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

TEST(Models, Llama31) { expect_model("llama-3-1-8b", {.dim = 128, .base = 5e5, .scaling = Llama3{8, 8192}}); }

TEST(Models, Qwen25WithYarn) { expect_model("qwen2-5-3b-yarn", {.dim = 128, .base = 1e6, .scaling = Yarn{4, 32768}}); }

TEST(Models, GptOss) {
  expect_model("gpt-oss-20b",
               {.dim = 64, .base = 150000, .scaling = Yarn{.factor = 32, .trained_length = 4096, .truncate = false}});
}

TEST(Models, Phi3) {
  const json lists = read("models/cases/phi-3-mini-128k")["config"]["rope_scaling"];
  expect_model("phi-3-mini-128k",
               {.dim = 96, .scaling = LongRope{32, 4096, lists["short_factor"], lists["long_factor"]}});
}

TEST(Models, GptJ) { expect_model("gpt-j-6b", {.dim = 64, .layout = {Pairing::interleaved}}); }

TEST(Models, DeepSeekV3) {
  const Yarn yarn{.factor = 40, .trained_length = 4096, .mscale = 1, .mscale_all_dim = 1};
  expect_model("deepseek-v3-1", {.dim = 64, .scaling = yarn, .layout = {Pairing::interleaved, Placement::back}});
  EXPECT_NEAR(yarn.softmax_scale_factor(), 1.87385421, 1e-6);
}

TEST(Models, Gemma4) { expect_model("gemma-4-31b", {.dim = 512, .base = 1e6, .scaling = Proportional{0.25}}, 5); }

TEST(Models, Qwen2Vl) {
  expect_model("qwen2-vl-2b", {.dim = 128, .base = 1e6, .axes = mrope_blocks({16, 24, 24}).value()});
}

TEST(Models, Glm4V) {
  expect_model("glm-4-1v-9b", {.dim = 64, .layout = {Pairing::interleaved}, .axes = mrope_blocks({8, 12, 12}).value()});
}

TEST(Models, Qwen3Vl) {
  expect_model("qwen3-vl-8b", {.dim = 128, .base = 5e6, .axes = mrope_interleaved({24, 20, 20}).value()});
}

TEST(Models, VisionTowers) {
  const json towers = read("rope/image_axes");
  expect_rotations(make({.dim = 80, .axes = image_axes(80, ImageFrequencies::shared).value()}), towers["qwen2_vl"]);
  expect_rotations(make({.dim = 64, .axes = image_axes(64, ImageFrequencies::alternating).value()}), towers["pixtral"]);
}

}  // namespace
}  // namespace posenc::testing
