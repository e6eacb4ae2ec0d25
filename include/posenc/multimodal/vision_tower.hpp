#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/core/result.hpp"
#include "posenc/multimodal/coordinates.hpp"
#include "posenc/multimodal/grid.hpp"
#include "posenc/multimodal/patches.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

/// A learned table with a row for each patch of one grid.
struct GridTable {
  Grid grid{};
  /// What to give resize_grid for an image with another grid.
  ResizeGridOptions resize{};
};

/// The positions of a vision tower, which are the same in all its layers.
struct VisionTower {
  /// The tower's model type, such as "pixtral"; empty if the file gives none.
  std::string family{};
  /// Why posenc cannot describe this tower; empty if it can. If it is set, the members below mean nothing.
  std::string unsupported{};

  std::int64_t patch_size = 0;  ///< The side of a patch, in pixels.
  std::int64_t width = 0;       ///< Channels of an embedding, and of a learned table's row.
  std::int64_t head_dim = 0;
  PatchLayout patches{};

  /// Apply each to Q and K, at the patches' coordinates. A tower without RoPE has none. Gemma 4 has two, because it
  /// pairs channels within each half of a head.
  std::vector<Rope> ropes{};
  /// The base of the ropes; 0 if there are none.
  double base = 0;

  /// The learned table that is added to the embeddings, if the tower has one.
  std::optional<GridTable> table{};
  /// Gemma 4 has two learned tables of this many rows instead: add row `column` of the first and `row` of the second.
  std::int64_t axis_table_rows = 0;

  /// See posenc::patch_coordinates. Fails as that does, and for a tower that is not supported.
  [[nodiscard]] Result<Coordinates> patch_coordinates(const Grid& grid, const PatchOptions& options = {}) const {
    if (!unsupported.empty()) return Error{"the vision tower is not supported: " + unsupported};
    return posenc::patch_coordinates(patches, grid, options);
  }
};

}  // namespace posenc
