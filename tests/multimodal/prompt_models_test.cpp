// Prompt coordinates from a config.json, against each family's own code.
#include <set>

#include "posenc/adapters/hugging_face.hpp"
#include "posenc/models/families/transformers.hpp"
#include "recordings.hpp"

namespace posenc::testing {
namespace {

std::vector<Segment> recorded_segments(const json& segments) {
  std::vector<Segment> prompt;
  for (const json& segment : segments) {
    if (segment[0] == "text") prompt.emplace_back(Text{segment[1]});
    if (segment[0] == "audio") prompt.emplace_back(Audio{segment[1]});
    if (segment[0] == "image") prompt.emplace_back(Image{segment[1], segment[2]});
    if (segment[0] == "video") prompt.emplace_back(Video{segment[1], segment[2], segment[3], segment[4], segment[5]});
  }
  return prompt;
}

TEST(PromptModels, EachFamilyMatchesItsOwnCode) {
  std::set<std::string> families;
  for (const json& recording : recorded("prompts")) {
    SCOPED_TRACE(recording["config"].dump());
    const Result<ModelPositions> model = hugging_face::read_json(recording["config"]);
    ASSERT_TRUE(succeeds(model));
    families.insert(model.value().family);
    for (const json& prompt : recording["prompts"]) {
      SCOPED_TRACE(prompt["segments"].dump());
      const Result<PromptPositions> positions = model.value().prompt_positions(recorded_segments(prompt["segments"]));
      ASSERT_TRUE(succeeds(positions));
      // Qwen3-Omni's code adds its positions up in float32.
      const double next = prompt["next_position"];
      const double tolerance = model.value().prompt_rule.fractional() ? next * 0x1p-21 : 0;
      EXPECT_TRUE(is_near(positions.value().coordinates.values(), prompt["coordinates"], tolerance));
      EXPECT_NEAR(positions.value().next_position, next, tolerance);
    }
  }
  for (const detail::Family& row : detail::table::transformers_families) {
    if (row.prompt.style == PromptStyle::images_only) continue;
    EXPECT_TRUE(families.contains(std::string(row.name))) << row.name << " has no recording";
  }
}

PromptRule rule_of(const std::string& config) { return hugging_face::read_text(config).value().prompt_rule; }

TEST(PromptModels, AModelWithOneAxisCountsPlainPositions) {
  const ModelPositions model = hugging_face::read_text(R"({"model_type": "llava"})").value();
  const auto [coordinates, next_position] = model.prompt_positions({Text{2}, Image{2, 2}, Text{1}}).value();
  EXPECT_EQ(coordinates.values(), (std::vector<double>{0, 1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(next_position, 7);
}

TEST(PromptModels, AWrapperWithoutGetRopeIndexCountsPlainPositionsForAnyTextModel) {
  for (const std::string wrapper : {"minicpmv4_6", "llava", "idefics3", "internvl"}) {
    const std::string config = R"({"text_config": {"model_type": "qwen3_5_text"}, "model_type": ")" + wrapper + "\"}";
    EXPECT_EQ(rule_of(config), PromptRule{}) << wrapper;
  }
}

TEST(PromptModels, AFileThatDoesNotTellTheRateRefusesOnlyVideo) {
  const ModelPositions model = hugging_face::read_text(R"({"model_type": "qwen2_5_vl_text"})").value();
  EXPECT_EQ(model.prompt_positions({Text{1}, Image{2, 3}}).value().next_position, 4);
  EXPECT_TRUE(refused(model.prompt_positions({Text{1}, Video{2, 2, 3}}), {"prompt[1]", "Video", "does not tell"}));
}

TEST(PromptModels, ABadRateIsAWarningAndTheTextModelIsStillRead) {
  for (const std::string rate : {"0", "-2", "\"2\"", "1e30", "NaN"}) {
    const Result<ModelPositions> model = hugging_face::read_text(
        R"({"model_type": "qwen2_5_vl", "vision_config": {"tokens_per_second": )" + rate + "}}");
    ASSERT_TRUE(succeeds(model));
    EXPECT_EQ(model.value().prompt_rule.style, PromptStyle::images_only);
    ASSERT_EQ(model.value().warnings.size(), 1U) << rate;
    EXPECT_NE(model.value().warnings[0].find("vision_config.tokens_per_second"), std::string::npos);
  }
}

TEST(PromptModels, CoordinatesRotateAsTheirIntegersDo) {
  const ModelPositions model = hugging_face::read_text(R"({"model_type": "qwen2_vl"})").value();
  const std::vector<Segment> prompt{Text{30}, Image{5, 7}, Text{5}};
  std::vector<std::int32_t> whole(210);
  ASSERT_TRUE(succeeds(model.prompt_positions(prompt, {.count = 70}, whole)));
  const std::span<const std::int32_t> all(whole);

  std::vector<float> by_coordinates = recorded_input(128, 70);
  std::vector<float> by_integers = by_coordinates;
  const Rope& rope = model.layers[0].rope;
  const Shape shape{.tokens = 70, .dim = 128};
  ASSERT_TRUE(
      succeeds(rope.apply(model.prompt_positions(prompt).value().coordinates, Heads(by_coordinates.data(), shape))));
  ASSERT_TRUE(
      succeeds(rope.apply({all.first(70), all.subspan(70, 70), all.last(70)}, Heads(by_integers.data(), shape))));
  EXPECT_EQ(by_coordinates, by_integers);
}

}  // namespace
}  // namespace posenc::testing
