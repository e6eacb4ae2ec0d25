#pragma once

#include <cstdint>
#include <span>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/multimodal/coordinates.hpp"
#include "posenc/multimodal/detail/grid_checks.hpp"
#include "posenc/multimodal/grid.hpp"

namespace posenc {

/// The coordinate of patch i of n, along a row or a column.
enum class PatchNumbering : std::uint8_t {
  from_0,   ///< i.
  from_1,   ///< i + 1, which leaves 0 to the class token: Llama 4.
  centred,  ///< (2i + 1) / n - 1, from -1 to 1 at any size: DINOv3.
};

/// How a vision tower lays an image's patches out as tokens.
struct PatchLayout {
  /// The side of a merge window, in patches. Windows come row by row, and so do the patches of each.
  std::int64_t merge = 1;
  /// The side of an attention window, in patches: a multiple of `merge`, or 0 if the tower has none.
  std::int64_t attention_window = 0;
  std::int64_t leading_tokens = 0;   ///< Class and register tokens before the patches.
  std::int64_t trailing_tokens = 0;  ///< Those after them.
  PatchNumbering numbering = PatchNumbering::from_0;
};

struct PatchOptions {
  /// The frames of a video; each has the same coordinates.
  std::int64_t frames = 1;
  /// Gives the order inside a tower that regroups its input by attention window, as Qwen2.5-VL's window_index does.
  bool by_attention_window = false;
};

namespace detail {

inline Status check_patches(const PatchLayout& layout, const Grid& grid, const PatchOptions& options) noexcept {
  POSENC_TRY(check_between("merge", layout.merge, 1, max_multimodal_tokens));
  POSENC_TRY(check_between("attention_window", layout.attention_window, 0, max_multimodal_tokens));
  POSENC_TRY(check_between("leading_tokens", layout.leading_tokens, 0, max_multimodal_tokens));
  POSENC_TRY(check_between("trailing_tokens", layout.trailing_tokens, 0, max_multimodal_tokens));
  POSENC_TRY(check_enum("numbering", layout.numbering, PatchNumbering::centred));
  POSENC_TRY(check_grid("the grid", grid));
  if (layout.attention_window % layout.merge != 0) {
    return Status::error("attention_window is {}; it must be a multiple of merge, {}", layout.attention_window,
                         layout.merge);
  }
  if (grid.rows % layout.merge != 0 || grid.columns % layout.merge != 0) {
    return Status::error("the grid has {} rows and {} columns of patches; both must be multiples of the merge size, {}",
                         grid.rows, grid.columns, layout.merge);
  }
  const std::int64_t frame = layout.leading_tokens + grid.rows * grid.columns + layout.trailing_tokens;
  if (options.frames >= 1 && options.frames <= max_multimodal_tokens / frame) return {};
  return Status::error("there are {} frames of {} tokens; there must be at least one, and at most {} tokens in all",
                       options.frames, frame, max_multimodal_tokens);
}

inline double patch_coordinate(PatchNumbering numbering, std::int64_t index, std::int64_t size) noexcept {
  if (numbering == PatchNumbering::centred) {
    return static_cast<double>(2 * index + 1 - size) / static_cast<double>(size);
  }
  return static_cast<double>(numbering == PatchNumbering::from_1 ? index + 1 : index);
}

struct PatchBlock {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t bottom = 0;
  std::int64_t right = 0;

  // Visits the squares of this block row by row. Those at its edges may be cut short.
  template <class Visit>
  void split(std::int64_t side, const Visit& visit) const {
    for (std::int64_t row = top; row < bottom; row += side) {
      for (std::int64_t column = left; column < right; column += side) {
        visit({row, column, lesser(row + side, bottom), lesser(column + side, right)});
      }
    }
  }
};

}  // namespace detail

/// The (row, column) of each token of an image or video, in the order that the tower takes them. Class and register
/// tokens are among them, at (0, 0), where RoPE changes nothing. Fails on an empty grid, one that does not divide into
/// merge windows, no frames, or more than max_multimodal_tokens.
inline Result<Coordinates> patch_coordinates(const PatchLayout& layout, const Grid& grid,
                                             const PatchOptions& options = {}) {
  POSENC_TRY(detail::check_patches(layout, grid, options));
  const std::int64_t frame_tokens = layout.leading_tokens + grid.rows * grid.columns + layout.trailing_tokens;
  const std::int64_t tokens = options.frames * frame_tokens;
  const bool regroups = options.by_attention_window && layout.attention_window > 0;
  const detail::PatchBlock image{.bottom = grid.rows, .right = grid.columns};

  Coordinates coordinates;
  const std::span<double> values = detail::CoordinatesAccess::reset(coordinates, 2, tokens);
  for (std::int64_t frame = 0; frame < options.frames; ++frame) {
    std::int64_t token = frame * frame_tokens + layout.leading_tokens;
    const auto write = [&](const detail::PatchBlock& patch) {
      values[detail::to_size(token)] = detail::patch_coordinate(layout.numbering, patch.top, grid.rows);
      values[detail::to_size(tokens + token++)] = detail::patch_coordinate(layout.numbering, patch.left, grid.columns);
    };
    image.split(regroups ? layout.attention_window : max_multimodal_tokens, [&](const detail::PatchBlock& window) {
      window.split(layout.merge, [&](const detail::PatchBlock& merged) { merged.split(1, write); });
    });
  }
  return coordinates;
}

}  // namespace posenc
