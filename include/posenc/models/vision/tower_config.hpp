// The settings that most vision towers share, and the steps that build a VisionTower from them. Not public.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "posenc/models/config/setting.hpp"
#include "posenc/multimodal/vision_tower.hpp"

namespace posenc::detail {

inline constexpr std::int64_t max_tower_size = std::int64_t{1} << 24;

class TowerConfig;

// The sizes hold where a file gives none.
struct TowerFamily {
  std::string_view name{};  // model_type
  VisionTower (*describe)(const TowerConfig&) = nullptr;
  std::int64_t width = 0;
  std::int64_t heads = 0;
  std::int64_t patch_size = 0;
  std::int64_t image_size = 0;
  std::string_view width_key = "hidden_size";
};

// As with any Setting, a bad value is recorded and then reads as the default.
class TowerConfig {
 public:
  TowerConfig(Setting config, const TowerFamily& defaults) : config_(std::move(config)), defaults_(defaults) {}

  Setting operator[](std::string_view key) const { return config_[key]; }

  [[nodiscard]] static std::int64_t size(const Setting& setting, std::int64_t by_default) {
    return setting.integer(1, max_tower_size).value_or(by_default);
  }

  // The tower's sizes, without any positions yet. Kimi's files put vt_ before the usual names.
  [[nodiscard]] VisionTower sizes() const {
    const Setting heads = config_["vt_num_attention_heads"].or_else(config_["num_attention_heads"]);
    const Grid patch = sides("patch_size", defaults_.patch_size);
    if (patch.rows != patch.columns) config_["patch_size"].fail("a patch must be square");
    VisionTower tower{.patch_size = patch.rows};
    tower.width = size(config_["vt_hidden_size"].or_else(config_[defaults_.width_key]), defaults_.width);
    tower.head_dim = tower.width / size(config_["num_heads"].or_else(heads), defaults_.heads);
    if (tower.head_dim == 0) config_["num_heads"].or_else(heads).fail("the tower's width leaves no channel for a head");
    return tower;
  }

  // The patches of an image of image_size pixels.
  [[nodiscard]] Grid image_grid(const VisionTower& tower) const {
    const Grid pixels = sides("image_size", defaults_.image_size);
    const Grid grid{pixels.rows / tower.patch_size, pixels.columns / tower.patch_size};
    if (grid.rows == 0 || grid.columns == 0) config_["image_size"].fail("it must be at least patch_size");
    return grid;
  }

  // The grid of a table whose count of rows is given.
  [[nodiscard]] Grid square_grid(std::string_view key, std::int64_t by_default) const {
    const std::int64_t rows = size(config_[key], by_default);
    const std::int64_t side = std::llround(std::sqrt(static_cast<double>(rows)));
    if (side * side != rows) config_[key].fail("it must be the square of a whole number");
    return {side, side};
  }

  [[nodiscard]] double base(double by_default) const {
    const Setting block = config_["rope_scaling"].is_filled() ? config_["rope_scaling"] : config_["rope_parameters"];
    const Setting type = block["rope_type"].or_else(block["type"]);
    if (!is_one_of(type.text().value_or("axial"), {"axial", "default"})) type.fail("a tower's RoPE takes no scaling");
    return block["rope_theta"].or_else(config_["rope_theta"]).above(1).value_or(by_default);
  }

  // For the patches' rows and columns to share a head, as image_axes deals its pairs out.
  [[nodiscard]] Axes axes(const VisionTower& tower, ImageFrequencies frequencies) const {
    Result<Axes> dealt = image_axes(tower.head_dim, frequencies);
    if (dealt.ok()) return std::move(dealt).value();
    fail("a head's " + dealt.message());
    return {};
  }

  void add_rope(VisionTower& tower, const RopeOptions& options) const {
    const Result<Rope> rope = Rope::create(options);
    if (!rope.ok()) return fail("its RoPE's " + rope.message());
    tower.ropes.push_back(rope.value());
    tower.base = options.base;
  }

 private:
  // One number, or [height, width].
  [[nodiscard]] Grid sides(std::string_view key, std::int64_t by_default) const {
    const Setting setting = config_[key];
    if (!setting.is_list()) return {size(setting, by_default), size(setting, by_default)};
    const std::vector<Setting> both = setting.items(2, 2, ", for height and width");
    if (both.empty()) return {by_default, by_default};
    return {size(both[0], by_default), size(both[1], by_default)};
  }

  void fail(const std::string& cause) const { config_[defaults_.width_key].fail(cause); }

  Setting config_;
  TowerFamily defaults_;
};

}  // namespace posenc::detail
