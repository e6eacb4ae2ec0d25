#include <set>

#include "posenc/adapters/hugging_face.hpp"
#include "posenc/models/vision/tower_table.hpp"
#include "posenc/multimodal/resize_grid.hpp"
#include "recordings.hpp"

namespace posenc::testing {
namespace {

VisionTower tower_of(const json& config) { return hugging_face::read_json(config).value().vision.value(); }
VisionTower tower_in(const std::string& config) { return tower_of(json::parse(config)); }

std::vector<float> rotated_by(const VisionTower& tower, const Coordinates& coordinates) {
  std::vector<float> heads = recorded_input(tower.head_dim, coordinates.tokens());
  const Heads<float> view(heads.data(), {.tokens = coordinates.tokens(), .dim = tower.head_dim});
  for (const Rope& rope : tower.ropes) EXPECT_TRUE(succeeds(rope.apply(coordinates, view)));
  return heads;
}

std::int64_t table_rows(const VisionTower& tower) {
  if (!tower.table) return 2 * tower.axis_table_rows;
  const auto& [grid, options] = *tower.table;
  return options.leading_tokens + grid.rows * grid.columns + options.trailing_tokens;
}

// What an engine adds to each token, from a table of one channel.
std::vector<float> added_by(const VisionTower& tower, const Grid& grid, const Coordinates& coordinates) {
  std::vector<float> table = recorded_input(table_rows(tower));
  const ResizeGridOptions options = tower.table.value_or(GridTable{}).resize;
  std::vector<float> resized(
      detail::to_size(options.leading_tokens + grid.rows * grid.columns + options.trailing_tokens));
  if (tower.table) {
    const Heads<float> source(table.data(), {.tokens = std::ssize(table), .dim = 1});
    const Heads<float> destination(resized.data(), {.tokens = std::ssize(resized), .dim = 1});
    EXPECT_TRUE(succeeds(resize_grid(source, tower.table->grid, destination, grid, options)));
  }
  if (tower.table && tower.patches.merge == 1) {
    const std::int64_t registers = tower.patches.leading_tokens - options.leading_tokens;
    resized.insert(resized.begin() + options.leading_tokens, detail::to_size(registers), 0);
    return resized;
  }
  std::vector<float> added;
  for (std::int64_t token = 0; token < coordinates.tokens(); ++token) {
    const auto row = static_cast<std::size_t>(coordinates.at(token, 0));
    const auto column = static_cast<std::size_t>(coordinates.at(token, 1));
    added.push_back(tower.table ? resized[row * detail::to_size(grid.columns) + column]
                                : table[column] + table[detail::to_size(tower.axis_table_rows) + row]);
  }
  return added;
}

TEST(VisionTower, EachMatchesItsOwnForwardPass) {
  std::set<std::string> families{"moonvit", "mistral_vision_encoder"};  // Judged below, by way of their twins.
  for (const json& recording : recorded("towers")) {
    SCOPED_TRACE(recording["config"].dump());
    const VisionTower tower = tower_of(recording["config"]);
    ASSERT_EQ(tower.unsupported, "");
    EXPECT_EQ(tower.family, recording["family"].get<std::string>());
    families.insert(tower.family);

    const Grid grid{recording["grid"][1], recording["grid"][2]};
    const PatchOptions in_attention{.frames = recording["grid"][0], .by_attention_window = true};
    const Coordinates coordinates = tower.patch_coordinates(grid, in_attention).value();
    ASSERT_EQ(!tower.ropes.empty(), recording.contains("rotated"));
    if (!tower.ropes.empty()) {
      EXPECT_TRUE(is_near(rotated_by(tower, coordinates), recording["rotated"], 1e-6));
    }
    ASSERT_EQ(table_rows(tower), recording.value("table_rows", 0));
    if (table_rows(tower) > 0) {
      std::vector<float> added = added_by(tower, grid, coordinates);
      const std::vector<float> frame = added;
      while (std::ssize(added) < coordinates.tokens()) added.insert(added.end(), frame.begin(), frame.end());
      EXPECT_TRUE(is_near(added, recording["added"], 2e-6));
    }
  }
  for (const detail::TowerFamily& row : detail::tower_families) {
    EXPECT_TRUE(families.contains(std::string(row.name))) << row.name << " has no recording";
  }
}

TEST(VisionTower, DefaultsAreThoseOfTransformers) {
  const json recordings = recorded("tower_defaults");
  ASSERT_GE(recordings.size(), 70U);
  for (const json& recording : recordings) {
    SCOPED_TRACE(recording["config"].dump());
    const VisionTower tower = tower_of(recording["config"]);
    const json ours{{"config", recording["config"]}, {"family", tower.family},     {"patch_size", tower.patch_size},
                    {"width", tower.width},          {"head_dim", tower.head_dim}, {"table_rows", table_rows(tower)}};
    EXPECT_EQ(ours.dump(), recording.dump()) << tower.unsupported;
  }
}

TEST(VisionTower, KimisOwnKeysGiveTheSameTower) {
  const VisionTower usual =
      tower_in(R"({"model_type": "kimi_k25_vision", "hidden_size": 96, "num_attention_heads": 4})");
  for (const std::string config :
       {R"({"model_type": "moonvit", "hidden_size": 96, "num_attention_heads": 4, "init_pos_emb_width": 9})",
        R"({"model_type": "kimi_k25", "vision_config": {"vt_hidden_size": 96,
                                       "vt_num_attention_heads": 4, "init_pos_emb_width": 9}})"}) {
    const VisionTower tower = tower_in(config);
    const Coordinates coordinates = tower.patch_coordinates({3, 4}).value();
    EXPECT_EQ(rotated_by(tower, coordinates), rotated_by(usual, coordinates));
    EXPECT_EQ(tower.table->grid, (Grid{64, 9}));
  }
}

TEST(VisionTower, MistralsOwnFileGivesPixtralWithInterleavedPairs) {
  const json params = json::parse(R"({"dim": 5120, "n_layers": 40, "head_dim": 128, "n_heads": 32, "rope_theta": 1e9,
      "vision_encoder": {"hidden_size": 1024, "num_attention_heads": 16, "patch_size": 16, "rope_theta": 10000.0}})");
  const Rope own = tower_of(params).ropes.at(0);
  const Rope converted = tower_in(R"({"model_type": "pixtral"})").ropes.at(0);
  EXPECT_EQ(own.layout().pairing, Pairing::interleaved);
  EXPECT_EQ(own.frequencies().values, converted.frequencies().values);
  EXPECT_EQ(own.axes(), converted.axes());
}

TEST(VisionTower, InputOrderIgnoresAttentionWindows) {
  const VisionTower windowed = tower_in(R"({"model_type": "qwen2_5_vl_vision"})");
  EXPECT_EQ(windowed.patches.attention_window, 8);
  EXPECT_EQ(windowed.patch_coordinates({4, 20}).value().values(),
            tower_in(R"({"model_type": "qwen2_vl_vision"})").patch_coordinates({4, 20}).value().values());
}

TEST(VisionTower, AnImageSizeMayBeAPair) {
  EXPECT_EQ(tower_in(R"({"model_type": "vit", "image_size": [64, 160], "patch_size": [16, 16]})").table->grid,
            (Grid{4, 10}));
}

TEST(VisionTower, OneThatIsUnknownOrBadIsReportedAndTheTextModelIsRead) {
  const std::vector<std::pair<std::string, const char*>> towers{
      {R"({"model_type": "timm_wrapper"})", "timm_wrapper"},
      {R"("siglip")", "vision_config"},
      {R"({"model_type": 7})", "vision_config.model_type is 7"},
      {R"({"patch_size": 0})", "vision_config.patch_size is 0"},
      {R"({"patch_size": [14, 16]})", "square"},
      {R"({"patch_size": [14]})", "2 entries"},
      {R"({"image_size": 8})", "vision_config.image_size is 8"},
      {R"({"image_size": 16000000, "patch_size": 1})", "at most 67108864"},
      {R"({"num_attention_heads": 9999})", "num_attention_heads is 9999"},
      {R"({"model_type": "pixtral", "hidden_size": 96})", "multiple of 4"},
      {R"({"model_type": "pixtral", "rope_theta": -1})", "rope_theta is -1"},
      {R"({"model_type": "pixtral", "rope_parameters": {"rope_type": "yarn"}})", "yarn"},
      {R"({"model_type": "qwen3_vl_vision", "num_position_embeddings": 2303})", "square"},
      {R"({"model_type": "qwen2_5_vl_vision", "window_size": 20})", "window_size is 20"},
      {R"({"model_type": "gemma4_vision", "head_dim": 70})", "head_dim is 70"}};
  for (const auto& [config, cause] : towers) {
    const Result<ModelPositions> model =
        hugging_face::read_text(R"({"model_type": "llava", "vision_config": )" + config + "}", {.strict = true});
    ASSERT_TRUE(succeeds(model));
    EXPECT_EQ(model.value().layers.size(), 32U);
    EXPECT_TRUE(refused(model.value().vision->patch_coordinates({2, 2}), {"not supported", cause}));
  }
}

TEST(VisionTower, AModelThatUsesAKnownTowerInItsOwnWayIsNotSupported) {
  for (const std::string model : {"minicpmv", "idefics3", "minimax_m3_vl"}) {
    const std::string config = R"({"vision_config": {"model_type": "siglip_vision_model"}, "model_type": ")" + model;
    EXPECT_NE(tower_in(config + "\"}").unsupported.find(model), std::string::npos);
  }
}

TEST(VisionTower, IsFoundInsideAModelThatHoldsAWholeModel) {
  const ModelPositions model = hugging_face::read_text(R"({"model_type": "colqwen2",
      "vlm_config": {"model_type": "qwen2_5_vl", "vision_config": {"tokens_per_second": 2}}})")
                                   .value();
  EXPECT_EQ(model.vision->family, "qwen2_5_vl_vision");
  EXPECT_EQ(model.prompt_rule, (PromptRule{PromptStyle::qwen2_5_vl, 2}));
  EXPECT_EQ(tower_in(R"({"model_type": "t5gemma2", "encoder": {"vision_config": {}}})").family, "siglip_vision_model");
}

TEST(VisionTower, ItsOwnConfigHasNoLayersAndABadOneIsAnError) {
  EXPECT_TRUE(hugging_face::read_text(R"({"model_type": "dinov2"})").value().layers.empty());
  EXPECT_TRUE(refused(hugging_face::read_text(R"({"model_type": "vit", "patch_size": -16})"), {"patch_size is -16"}));
  EXPECT_EQ(hugging_face::read_text(R"({"model_type": "mine"})", {.family = "vit"}).value().vision->family, "vit");
  EXPECT_FALSE(hugging_face::read_text(R"({"model_type": "llama"})").value().vision.has_value());
}

TEST(Patches, RefusesBadGrids) {
  const PatchLayout merged{.merge = 2};
  EXPECT_TRUE(refused(patch_coordinates(merged, {0, 4}), {"0 rows"}));
  EXPECT_TRUE(refused(patch_coordinates(merged, {-4, -4}), {"-4 rows"}));
  EXPECT_TRUE(refused(patch_coordinates(merged, {4, 5}), {"5 columns", "merge size, 2"}));
  EXPECT_TRUE(refused(patch_coordinates(merged, {40'000, 40'000}), {"at most 67108864"}));
  EXPECT_TRUE(refused(patch_coordinates(merged, {4, 4}, {.frames = 0}), {"0 frames"}));
  EXPECT_TRUE(refused(patch_coordinates(merged, {4, 4}, {.frames = INT64_MAX}), {"at most 67108864"}));
  EXPECT_TRUE(refused(patch_coordinates({.merge = 0}, {4, 4}), {"merge is 0"}));
  EXPECT_TRUE(refused(patch_coordinates({.merge = 2, .attention_window = 3}, {4, 4}), {"attention_window is 3"}));
}

}  // namespace
}  // namespace posenc::testing
