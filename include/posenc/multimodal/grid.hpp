#pragma once

#include <cstdint>

#include "posenc/absolute/resize.hpp"

namespace posenc {

/// The patches of an image, before any are merged.
struct Grid {
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  friend bool operator==(const Grid&, const Grid&) = default;
};

/// The `mode` of torch.nn.functional.interpolate.
enum class Interpolation : std::uint8_t { bilinear, bicubic };

struct ResizeGridOptions {
  Interpolation interpolation = Interpolation::bicubic;
  ResizeAlignment alignment = ResizeAlignment::edges;
  bool antialias = false;            ///< PyTorch's antialias=True: a wider filter when shrinking, and another cubic.
  std::int64_t leading_tokens = 0;   ///< Rows of the table before the grid's, such as a class token's.
  std::int64_t trailing_tokens = 0;  ///< Rows after the grid's.
};

}  // namespace posenc
