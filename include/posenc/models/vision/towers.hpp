// Each kind of vision tower's position rules. Axis 0 is a patch's row, and axis 1 its column. Not public.
#pragma once

#include <cstdint>
#include <numbers>
#include <vector>

#include "posenc/models/vision/tower_config.hpp"
#include "posenc/multimodal/vision_tower.hpp"
#include "posenc/scaling/linear.hpp"

namespace posenc::detail::towers {

inline VisionTower qwen2_vl(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.patches.merge = TowerConfig::size(config["spatial_merge_size"], 2);
  const Axes axes = config.axes(tower, ImageFrequencies::shared);
  config.add_rope(tower, {.dim = tower.head_dim, .base = config.base(10000), .axes = axes});
  return tower;
}

inline VisionTower qwen2_5_vl(const TowerConfig& config) {
  VisionTower tower = qwen2_vl(config);
  const std::int64_t merge = tower.patches.merge;
  tower.patches.attention_window = TowerConfig::size(config["window_size"], 112) / merge / tower.patch_size * merge;
  if (tower.patches.attention_window == 0) config["window_size"].fail("it must hold a merge window");
  return tower;
}

inline VisionTower qwen3_vl(const TowerConfig& config) {
  VisionTower tower = qwen2_vl(config);
  tower.table = {config.square_grid("num_position_embeddings", 2304),
                 {.interpolation = Interpolation::bilinear, .alignment = ResizeAlignment::corners}};
  return tower;
}

inline VisionTower glm4v(const TowerConfig& config) {
  VisionTower tower = qwen2_vl(config);
  tower.table = GridTable{.grid = config.image_grid(tower)};
  return tower;
}

inline VisionTower pixtral_paired(const TowerConfig& config, Pairing pairing) {
  VisionTower tower = config.sizes();
  const Axes axes = config.axes(tower, ImageFrequencies::alternating);
  config.add_rope(tower, {.dim = tower.head_dim, .base = config.base(10000), .layout = {pairing}, .axes = axes});
  return tower;
}

inline VisionTower pixtral(const TowerConfig& config) { return pixtral_paired(config, Pairing::half); }

// The same tower in Mistral's own checkpoints, whose weights have not been permuted for Transformers.
inline VisionTower mistral_encoder(const TowerConfig& config) { return pixtral_paired(config, Pairing::interleaved); }

// Columns come before rows, and the class token comes last.
inline VisionTower llama4(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.patches = {.trailing_tokens = 1, .numbering = PatchNumbering::from_1};
  tower.table = {config.image_grid(tower), {.trailing_tokens = 1}};
  Axes axes = config.axes(tower, ImageFrequencies::shared);
  for (std::int64_t& axis : axes.axis_of_pair) axis = 1 - axis;
  config.add_rope(tower,
                  {.dim = tower.head_dim, .base = config.base(10000), .layout = {Pairing::interleaved}, .axes = axes});
  return tower;
}

// The front half of a head rotates by the column, and the back half by the row, each as a head of its own.
inline VisionTower gemma4(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.head_dim = config["head_dim"].integer(4, max_rotary_dim).value_or(64);
  if (tower.head_dim % 4 != 0) config["head_dim"].fail("two axes need a multiple of 4");
  tower.axis_table_rows = TowerConfig::size(config["position_embedding_size"], 10240);
  for (const Placement half : {Placement::front, Placement::back}) {
    const std::vector<std::int64_t> axis(to_size(tower.head_dim / 4), half == Placement::front ? 1 : 0);
    config.add_rope(tower, {.dim = tower.head_dim / 2,
                            .base = config.base(100),
                            .layout = {.placement = half},
                            .axes = {.count = 2, .axis_of_pair = axis}});
  }
  return tower;
}

// Column and row take turns at each frequency. This is the pairing of the checkpoints, which Transformers permutes as
// it loads them.
inline VisionTower kimi(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.table =
      GridTable{.grid = {TowerConfig::size(config["init_pos_emb_height"].or_else(config["pos_emb_height"]), 64),
                         TowerConfig::size(config["init_pos_emb_width"].or_else(config["pos_emb_width"]), 64)}};
  Axes axes = config.axes(tower, ImageFrequencies::shared);
  for (std::int64_t pair = 0; pair < std::ssize(axes.axis_of_pair); ++pair) {
    axes.axis_of_pair[to_size(pair)] = 1 - pair % 2;
    axes.frequency_of_pair[to_size(pair)] = pair - pair % 2;
  }
  config.add_rope(tower,
                  {.dim = tower.head_dim, .base = config.base(10000), .layout = {Pairing::interleaved}, .axes = axes});
  return tower;
}

inline std::int64_t class_and_registers(const TowerConfig& config, std::int64_t registers_by_default) {
  return 1 + config["num_register_tokens"].integer(0, max_tower_size).value_or(registers_by_default);
}

// Its frequencies are in whole turns, not radians.
inline VisionTower dinov3(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.patches = {.leading_tokens = class_and_registers(config, 0), .numbering = PatchNumbering::centred};
  const Axes axes = config.axes(tower, ImageFrequencies::shared);
  config.add_rope(tower, {.dim = tower.head_dim,
                          .base = config.base(100),
                          .scaling = Linear{.factor = std::numbers::inv_pi / 2},
                          .axes = axes});
  return tower;
}

// DINOv2 and CLIP too.
inline VisionTower vit(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.patches.leading_tokens = 1;
  tower.table = {config.image_grid(tower), {.leading_tokens = 1}};
  return tower;
}

// The registers come after the class token, and have no row in the table.
inline VisionTower dinov2_with_registers(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.patches.leading_tokens = class_and_registers(config, 4);
  tower.table = {config.image_grid(tower), {.antialias = true, .leading_tokens = 1}};
  return tower;
}

inline VisionTower siglip(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.table = GridTable{.grid = config.image_grid(tower)};
  return tower;
}

inline VisionTower siglip2(const TowerConfig& config) {
  VisionTower tower = config.sizes();
  tower.table = {config.square_grid("num_patches", 256), {.interpolation = Interpolation::bilinear, .antialias = true}};
  return tower;
}

}  // namespace posenc::detail::towers
