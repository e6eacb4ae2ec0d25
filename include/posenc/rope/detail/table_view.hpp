// Reads and writes a caller's table of cosines and sines.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/position_runs.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/plain_rotation.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/axes.hpp"
#include "posenc/rope/detail/rope_plan.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// A CosSinTable whose element type is a run-time value.
struct TableView : Table {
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

  [[nodiscard]] Status check_rows(const Positions& rows, const AxisList& axes) const noexcept {
    POSENC_TRY(check());
    POSENC_TRY(rows.check());
    if (rows.axes() != 1 && axes.count == 1) {
      return Status::error("a table takes one coordinate per token, not {}, unless it is given the Axes", rows.axes());
    }
    if (rows.axes() != 1 && rows.axes() != axes.count) {
      return Status::error("the positions have {} coordinates per token, but the axes have {}", rows.axes(),
                           axes.count);
    }
    POSENC_TRY(check_axis_list(axes, cos.dim));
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

  Status look_up(const Positions& rows, const AxisList& axes, Angles& angles) noexcept {
    POSENC_TRY(check_rows(rows, axes));
    axis_of_pair = axes.axis_of_pair.data();
    return AnglesAccess::fill(angles, 0, rows.size(), cos.dim,
                              [&](float* out) { read_table_rows(*this, rows, 0, rows.size(), out); });
  }

  // Returns use(rotation), if the table, its rows and the layout are good.
  template <class Use>
  Status with_rows(const Positions& rows, const Layout& layout, const AxisList& axes, const Use& use) noexcept {
    POSENC_TRY(check_rows(rows, axes));
    POSENC_TRY(check_layout(layout));
    axis_of_pair = axes.axis_of_pair.data();
    return use(Rotation{layout, cos.dim, rows.size(), "positions", nullptr, nullptr, this, &rows});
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
    POSENC_TRY(check_positions_apart(positions, "table.cos", cos));
    POSENC_TRY(check_positions_apart(positions, "table.sin", sin));

    alignas(64) float angles[max_angle_floats];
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
