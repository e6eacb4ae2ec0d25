// Reads and writes a caller's table of cosines and sines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/detail/position_runs.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/axes.hpp"
#include "posenc/rope/detail/rope_plan.hpp"
#include "posenc/rope/detail/tiles.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// A CosSinTable whose element type is a run-time value; `copy` converts towards or from float.
struct TableView {
  View cos;
  View sin;
  KernelPointer<CopyJob> copy;

  [[nodiscard]] Status check() const noexcept {
    POSENC_TRY(check_readable("table.cos", cos));
    POSENC_TRY(check_readable("table.sin", sin));
    if (cos.heads != 1 || sin.heads != 1) {
      return Status::error("table.cos has {} heads and table.sin {}; each must have 1", cos.heads, sin.heads);
    }
    if (cos.tokens != sin.tokens || cos.dim != sin.dim) {
      return Status::error("table.cos has {} rows of {}, but table.sin has {} rows of {}", cos.tokens, cos.dim,
                           sin.tokens, sin.dim);
    }
    return check_between("the table's rotated width", 2 * (cos.dim < max_elements ? cos.dim : max_elements), 0,
                         max_rotary_dim);
  }

  [[nodiscard]] Status check_rows(const Positions& rows, const Axes& axes) const noexcept {
    POSENC_TRY(check());
    POSENC_TRY(rows.check());
    if (rows.axes() != 1 && axes.count == 1) {
      return Status::error("a table takes one coordinate a token, not {}, unless it is given the Axes", rows.axes());
    }
    if (rows.axes() != 1 && rows.axes() != axes.count) {
      return Status::error("the positions have {} coordinates a token, but the axes have {}", rows.axes(), axes.count);
    }
    POSENC_TRY(check_axes(axes, cos.dim));
    for (std::int64_t axis = 0; axis < rows.axes(); ++axis) {
      for (std::int64_t token = 0; token < rows.size(); ++token) {
        const double row = rows.at(token, axis);
        if (row < 0 || static_cast<std::int64_t>(row) >= cos.tokens || !is_whole(row)) {
          return Status::error("position {} of token {} is not a row of the table, which has {}", row, token,
                               cos.tokens);
        }
      }
    }
    return {};
  }

  // Neighbouring pairs that follow one axis come from one row, in one copy.
  void read_rows(const Positions& rows, const Axes& axes, std::int64_t first, std::int64_t count,
                 float* angles) const noexcept {
    const std::int64_t* const axis_of_pair = rows.axes() == 1 ? nullptr : axes.axis_of_pair.data();
    for (std::int64_t token = first; token < first + count; ++token, angles += angle_row_size(cos.dim)) {
      for (std::int64_t pair = 0, end = 0; pair < cos.dim; pair = end) {
        const std::int64_t axis = axis_of_pair == nullptr ? 0 : axis_of_pair[pair];
        end = axis_of_pair == nullptr ? cos.dim : pair + 1;
        while (end < cos.dim && axis_of_pair[end] == axis) ++end;
        const auto row = static_cast<std::int64_t>(rows.at(token, axis));
        copy({cos.at(row, 0, pair), reinterpret_cast<std::byte*>(angles + pair), end - pair});
        copy({sin.at(row, 0, pair), reinterpret_cast<std::byte*>(angles + padded(cos.dim) + pair), end - pair});
      }
    }
  }

  Status look_up(const Positions& rows, const Axes& axes, Angles& angles) const noexcept {
    POSENC_TRY(check_rows(rows, axes));
    return AnglesAccess::fill(angles, 0, rows.size(), cos.dim,
                              [&](float* out) { read_rows(rows, axes, 0, rows.size(), out); });
  }

  Status rotate(const Positions& rows, const Layout& layout, const Axes& axes,
                std::span<const Operand> operands) const noexcept {
    POSENC_TRY(check_rows(rows, axes));
    POSENC_TRY(check_layout(layout));
    POSENC_TRY(check_operands(operands, cos.dim, rows.size(), "positions"));
    for (const Operand& operand : operands) {
      POSENC_TRY(check_apart("table.cos", cos, operand.name, *operand.source));
      POSENC_TRY(check_apart("table.sin", sin, operand.name, *operand.source));
    }
    rotate_tokens(
        operands, layout, cos.dim, 0, rows.size(),
        [&](std::int64_t first, std::int64_t count, float* angles) { read_rows(rows, axes, first, count, angles); });
    return {};
  }

  Status fill(const RopePlan& plan, const Positions& positions) const noexcept {
    POSENC_TRY(plan.check_positions(positions));
    POSENC_TRY(check());
    if (cos.tokens != positions.size() || cos.dim != plan.pairs()) {
      return Status::error("the table has {} rows of {} pairs, but there are {} positions of {} pairs", cos.tokens,
                           cos.dim, positions.size(), plan.pairs());
    }
    POSENC_TRY(check_writable("table.cos", cos));
    POSENC_TRY(check_writable("table.sin", sin));
    POSENC_TRY(check_apart("table.cos", cos, "table.sin", sin));

    alignas(64) float angles[tile_floats];
    const AngleRule rule = plan.forward();
    for (std::int64_t row = 0; row < cos.tokens && cos.dim > 0; ++row) {
      fill_angle_rows(rule, positions, row, 1, angles);
      copy({reinterpret_cast<const std::byte*>(angles), cos.at(row, 0), cos.dim});
      copy({reinterpret_cast<const std::byte*>(angles + padded(cos.dim)), sin.at(row, 0), cos.dim});
    }
    return {};
  }
};

POSENC_END_ISA
}  // namespace posenc::detail
