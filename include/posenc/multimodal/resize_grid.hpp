#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/multimodal/detail/grid_checks.hpp"
#include "posenc/multimodal/detail/taps.hpp"
#include "posenc/multimodal/grid.hpp"

namespace posenc {
namespace detail {
POSENC_BEGIN_ISA

inline Status check_grid_table(const char* name, const View& table, const char* grid_name, const Grid& grid,
                               const ResizeGridOptions& options) noexcept {
  POSENC_TRY(check_matrix(name, table));
  POSENC_TRY(check_grid(grid_name, grid));
  const std::int64_t others = options.leading_tokens + options.trailing_tokens;
  if (table.tokens == grid.rows * grid.columns + others) return {};
  return Status::error("{} has {} rows, but a grid of {} by {} and {} leading or trailing tokens need one each", name,
                       table.tokens, grid.rows, grid.columns, others);
}

template <class In, class Out>
void copy_table_row(const Heads<In>& source, std::int64_t from, const Heads<Out>& destination,
                    std::int64_t to) noexcept {
  for (std::int64_t channel = 0; channel < source.dim(); ++channel) {
    const Out element(element_at(source, from, channel));
    std::memcpy(view_of(destination).at(to, 0, channel), &element, sizeof element);
  }
}

// `cells` holds the old grid alone.
template <class In, class Out>
void blend_cell(const Heads<In>& cells, std::int64_t old_columns, const Taps& rows, const Taps& columns,
                const Heads<Out>& destination, std::int64_t to) noexcept {
  constexpr std::int64_t block = 512;
  for (std::int64_t first = 0; first < cells.dim(); first += block) {
    const std::int64_t count = lesser(cells.dim() - first, block);
    std::array<double, block> sums{};
    for (std::int64_t row = rows.first(); row < rows.end(); ++row) {
      for (std::int64_t column = columns.first(); column < columns.end(); ++column) {
        const double weight = rows.weight(row) * columns.weight(column);
        const std::int64_t cell = rows.source(row) * old_columns + columns.source(column);
        if (weight == 0) continue;
        const std::byte* values = view_of(cells).at(cell, 0, first);
        for (std::size_t i = 0; i < to_size(count); ++i) {
          sums[i] += weight * static_cast<float>(read_as<std::remove_const_t<In>>(values + i * sizeof(In)));
        }
      }
    }
    std::byte* values = view_of(destination).at(to, 0, first);
    for (std::size_t i = 0; i < to_size(count); ++i) {
      const Out element(static_cast<float>(sums[i]));
      std::memcpy(values + i * sizeof element, &element, sizeof element);
    }
  }
}

POSENC_END_ISA
}  // namespace detail

/// Resizes a learned table of patch positions from one grid to another, as torch.nn.functional.interpolate does when
/// it is given a size. Both tables are viewed as {.tokens = rows, .dim = width}, and hold their grid row by row. The
/// leading and trailing tokens are copied as they are.
///
/// It allocates nothing, and writes nothing if it fails: on a bad view or grid, a table whose rows are not those of
/// its grid, unequal widths, or views that overlap.
template <class In, Element Out>
POSENC_ISA_TAG Status resize_grid(const Heads<In>& source, const Grid& from, const Heads<Out>& destination,
                                  const Grid& to, const ResizeGridOptions& options = {}) noexcept {
  const detail::View& out = detail::view_of(destination);
  const std::int64_t leading = options.leading_tokens;
  POSENC_TRY(detail::check_enum("interpolation", options.interpolation, Interpolation::bicubic));
  POSENC_TRY(detail::check_enum("alignment", options.alignment, ResizeAlignment::corners));
  POSENC_TRY(detail::check_between("leading_tokens", leading, 0, max_multimodal_tokens));
  POSENC_TRY(detail::check_between("trailing_tokens", options.trailing_tokens, 0, max_multimodal_tokens));
  POSENC_TRY(detail::check_grid_table("source", detail::view_of(source), "the old grid", from, options));
  POSENC_TRY(detail::check_grid_table("destination", out, "the new grid", to, options));
  POSENC_TRY(detail::check_writable("destination", out));
  if (source.dim() != out.dim) {
    return Status::error("source has dim {}, but destination has dim {}", source.dim(), out.dim);
  }
  POSENC_TRY(detail::check_apart("source", detail::view_of(source), "destination", out));

  for (std::int64_t token = 0; token < leading; ++token) detail::copy_table_row(source, token, destination, token);
  const Heads<In> cells = source.slice_tokens(leading, from.rows * from.columns);
  for (std::int64_t row = 0; row < to.rows; ++row) {
    const detail::Taps rows(row, to.rows, from.rows, options);
    for (std::int64_t column = 0; column < to.columns; ++column) {
      const detail::Taps columns(column, to.columns, from.columns, options);
      detail::blend_cell(cells, from.columns, rows, columns, destination, leading + row * to.columns + column);
    }
  }
  for (std::int64_t back = 1; back <= options.trailing_tokens; ++back) {
    detail::copy_table_row(source, source.tokens() - back, destination, out.tokens - back);
  }
  return {};
}

}  // namespace posenc
