// Prompt coordinates, vision towers, learned grids and axial RoPE.
#include <array>
#include <cstdint>
#include <posenc/adapters/hugging_face.hpp>
#include <posenc/multimodal/axial_rope.hpp>
#include <posenc/multimodal/coordinates.hpp>
#include <posenc/multimodal/grid.hpp>
#include <posenc/multimodal/patches.hpp>
#include <posenc/multimodal/prompt.hpp>
#include <posenc/multimodal/prompt_rule.hpp>
#include <posenc/multimodal/resize_grid.hpp>
#include <posenc/multimodal/segments.hpp>
#include <posenc/multimodal/vision_tower.hpp>
#include <string>
#include <vector>

#include "check.hpp"

namespace v0_2 {

using Numbers = std::vector<double>;

posenc::ModelPositions read_qwen3_vl() {
  return posenc::hugging_face::read_text(R"({"model_type": "qwen3_vl",
    "text_config": {"head_dim": 128, "rope_theta": 5000000,
      "rope_scaling": {"rope_type": "default", "mrope_interleaved": true, "mrope_section": [24, 20, 20]}},
    "vision_config": {"model_type": "qwen3_vl", "hidden_size": 1024, "num_heads": 16, "patch_size": 16,
      "spatial_merge_size": 2, "num_position_embeddings": 2304}})")
      .value();
}

TEST(Names, Prompts) {
  const posenc::ModelPositions model = read_qwen3_vl();
  const std::vector<posenc::Segment> prompt{posenc::Text{.tokens = 1}, posenc::Image{.rows = 1, .columns = 2}};
  const posenc::PromptPositions positions = model.prompt_positions(prompt).value();
  const posenc::Coordinates& coordinates = positions.coordinates;
  expect(coordinates.axes() == 3 && coordinates.tokens() == 3 && coordinates.at(2, 2) == 2);
  expect(coordinates.values() == Numbers{0, 1, 1, 0, 1, 1, 0, 1, 2} && positions.next_position == 3);
  expect(posenc::Positions(coordinates).axes() == 3);
  expect(!model.prompt_positions({posenc::Text{posenc::max_multimodal_tokens + 1}}).ok());

  const posenc::PromptSize size = posenc::measure_prompt(model.prompt_rule, prompt).value();
  expect(size.tokens == 3 && size.next_position == 3);
  std::array<std::int32_t, 5> chunk{};
  expect_ok(model.prompt_positions(prompt, {.first = 2, .count = 1}, chunk, 2));
  expect(chunk == std::array{1, 0, 1, 0, 2});
  expect_ok(posenc::prompt_positions(model.prompt_rule, prompt, {.first = 1, .count = 1}, chunk));
  expect(chunk == std::array{1, 1, 1, 0, 2});

  using enum posenc::PromptStyle;
  const posenc::PromptRule omni{.style = qwen3_omni, .positions_per_second = 1.5, .seconds_per_chunk = 2};
  expect(omni.axes() == 3 && omni.fractional() && omni != model.prompt_rule);
  const std::vector<posenc::Segment> film{
      posenc::Audio{.tokens = 1},
      posenc::Video{.frames = 2, .rows = 1, .columns = 1, .seconds_per_frame = 1, .audio_tokens = 0}};
  expect(posenc::prompt_positions(omni, film).value().coordinates.at(2) == 2.5);
  std::string names;
  for (const auto style : {consecutive, qwen2_vl, qwen2_5_vl, model.prompt_rule.style, qwen2_5_omni, images_only}) {
    names.append(posenc::to_string(style)).append(" ");
  }
  expect(names == "consecutive qwen2_vl qwen2_5_vl qwen3_vl qwen2_5_omni images_only ");
  expect(model.prompt_rule.style == posenc::PromptStyle::qwen3_vl);
}

TEST(Names, VisionTowers) {
  const posenc::VisionTower tower = read_qwen3_vl().vision.value();
  expect(tower.unsupported.empty() && tower.family == "qwen3_vl_vision" && tower.patch_size == 16 &&
         tower.width == 1024);
  expect(tower.head_dim == 64 && tower.base == 10000 && tower.ropes.at(0).dim() == 64 && tower.axis_table_rows == 0);
  const posenc::GridTable& table = tower.table.value();
  expect(table.grid == posenc::Grid{.rows = 48, .columns = 48} && tower.patches.merge == 2);
  expect(table.resize.interpolation == posenc::Interpolation::bilinear);
  expect(tower.patch_coordinates({2, 4}).value().values() == Numbers{0, 0, 1, 1, 0, 0, 1, 1, 0, 1, 0, 1, 2, 3, 2, 3});

  posenc::PatchLayout layout{.merge = 1,
                             .attention_window = 2,
                             .leading_tokens = 1,
                             .trailing_tokens = 0,
                             .numbering = posenc::PatchNumbering::from_0};
  const posenc::PatchOptions options{.frames = 2, .by_attention_window = true};
  const auto column_of = [&](std::int64_t token) {
    return posenc::patch_coordinates(layout, {2, 4}, options).value().at(token, 1);
  };
  expect(column_of(3) == 0 && column_of(14) == 2);
  layout.numbering = posenc::PatchNumbering::from_1;
  expect(column_of(3) == 1);
  layout.numbering = posenc::PatchNumbering::centred;
  expect(column_of(3) == -0.75);
}

TEST(Names, GridsAndAxialRope) {
  const Floats table{7, 0, 1};
  Floats resized(4);
  const posenc::ResizeGridOptions options{.interpolation = posenc::Interpolation::bicubic,
                                          .alignment = posenc::ResizeAlignment::corners,
                                          .antialias = false,
                                          .leading_tokens = 1,
                                          .trailing_tokens = 0};
  expect_ok(posenc::resize_grid(posenc::Heads<const float>(table.data(), {.tokens = 3, .dim = 1}), {1, 2},
                                posenc::Heads<float>(resized.data(), {.tokens = 4, .dim = 1}), {1, 3}, options));
  expect_values(resized, {7, 0, 0.5, 1});

  const posenc::RopeAxis slow{.dim = 4, .base = 100, .scaling = posenc::Linear{.factor = 2}};
  const posenc::Rope rope = posenc::axial_rope({{.dim = 2}, slow}, {.pairing = posenc::Pairing::interleaved}).value();
  expect(rope.axes().axis_of_pair == std::vector<std::int64_t>{0, 1, 1});
  expect_near(rope.frequencies().values.at(2), 0.05);
}

}  // namespace v0_2
