// What every call asks of a grid of patches. Not public.
#pragma once

#include <cstdint>

#include "posenc/core/detail/isa.hpp"
#include "posenc/core/status.hpp"
#include "posenc/multimodal/coordinates.hpp"
#include "posenc/multimodal/grid.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

inline Status check_grid(const char* name, const Grid& grid) noexcept {
  if (grid.rows >= 1 && grid.columns >= 1 && grid.rows <= max_multimodal_tokens / grid.columns) return {};
  return Status::error("{} has {} rows and {} columns; it must have at least one of each, and at most {} patches", name,
                       grid.rows, grid.columns, max_multimodal_tokens);
}

POSENC_END_ISA
}  // namespace posenc::detail
