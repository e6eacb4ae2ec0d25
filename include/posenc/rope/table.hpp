#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/copy_kernel.hpp"
#include "posenc/detail/rotation.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

/// A borrowed table of magnitude * cos and magnitude * sin. Each view has a token a row, one head, and a channel a
/// pair. `T` is const for a table that is only read.
template <detail::ReadableElement T>
struct CosSinTable {
  Heads<T> cos{};
  Heads<T> sin{};

  /// Two [rows, dim / 2] arrays, as ONNX and FlashAttention take them. `dim` is the rotated width.
  template <class Stored>
  static CosSinTable separate(Stored* cosines, Stored* sines, std::int64_t rows, std::int64_t dim) noexcept {
    return {halves(cosines, rows, dim, dim / 2).cos, halves(sines, rows, dim, dim / 2).cos};
  }

  /// One [rows, dim] array, each row its cosines and then its sines, as vLLM and FlashInfer take it.
  template <class Stored>
  static CosSinTable concatenated(Stored* data, std::int64_t rows, std::int64_t dim) noexcept {
    return halves(data, rows, dim, dim);
  }

 private:
  template <class Stored>
  static CosSinTable halves(Stored* data, std::int64_t rows, std::int64_t dim, std::int64_t row_size) noexcept {
    detail::View view = detail::view_of(Heads<T>(data, {.tokens = rows, .dim = row_size}));
    if (dim % 2 != 0) view.flaw = "dim is odd; a rotated width must be even";
    const Heads<T> both = detail::ViewAccess::heads<T>(view);
    return {both.slice_channels(0, dim / 2), both.slice_channels(dim / 2, dim / 2)};
  }
};

namespace detail {

// A CosSinTable without its element type; `copy` converts towards or from float.
struct Table {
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

  [[nodiscard]] Status check_rows(const Positions& rows) const noexcept {
    POSENC_TRY(check());
    POSENC_TRY(rows.check());
    if (rows.axes() != 1) return Status::error("a table takes one coordinate a token, not {}", rows.axes());
    for (std::int64_t token = 0; token < rows.size(); ++token) {
      const double row = rows.at(token);
      const auto whole = static_cast<std::int64_t>(row);
      if (row < 0 || whole >= cos.tokens || row != static_cast<double>(whole)) {
        return Status::error("position {} of token {} is not a row of the table, which has {}", row, token, cos.tokens);
      }
    }
    return {};
  }

  void read_rows(const Positions& rows, std::int64_t first, std::int64_t count, float* angles) const noexcept {
    for (std::int64_t token = first; token < first + count; ++token, angles += angle_row_size(cos.dim)) {
      const auto row = static_cast<std::int64_t>(rows.at(token));
      copy({cos.at(row, 0), reinterpret_cast<std::byte*>(angles), cos.dim});
      copy({sin.at(row, 0), reinterpret_cast<std::byte*>(angles + padded(cos.dim)), cos.dim});
    }
  }

  Status rotate(const Positions& rows, const Layout& layout, std::span<const Operand> operands) const noexcept {
    POSENC_TRY(check_rows(rows));
    POSENC_TRY(check_operands(operands, cos.dim, rows.size(), "positions"));
    turn_tokens(operands, layout, cos.dim, 0, rows.size(),
                [&](std::int64_t first, std::int64_t count, float* angles) { read_rows(rows, first, count, angles); });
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
    const Turn turn = plan.forward();
    for (std::int64_t row = 0; row < cos.tokens && cos.dim > 0; ++row) {
      turn.fill_rows(positions, row, 1, angles);
      copy({reinterpret_cast<const std::byte*>(angles), cos.at(row, 0), cos.dim});
      copy({reinterpret_cast<const std::byte*>(angles + padded(cos.dim)), sin.at(row, 0), cos.dim});
    }
    return {};
  }
};

template <class T>
Table to_read(const CosSinTable<T>& table) noexcept {
  return {view_of(table.cos), view_of(table.sin), kernel<CopyKernel<std::remove_const_t<T>, float>>()};
}

}  // namespace detail

/// Writes the angles of positions[r] to row r, for a kernel that is not posenc's. The table must have one row a
/// position and the Rope's width.
template <Element T>
Status export_table(const Rope& rope, const Positions& positions, const CosSinTable<T>& table) noexcept {
  const detail::Table out{detail::view_of(table.cos), detail::view_of(table.sin),
                          detail::kernel<detail::CopyKernel<float, T>>()};
  return out.fill(detail::RopeAccess::plan(rope), positions);
}

/// Replaces the contents of `angles` with rows of the caller's table. A position that is not a row is an error.
template <class T>
Status look_up(const CosSinTable<T>& table, const Positions& positions, Angles& angles) noexcept {
  const detail::Table in = detail::to_read(table);
  POSENC_TRY(in.check_rows(positions));
  return detail::AnglesAccess::fill(angles, 0, positions.size(), in.cos.dim,
                                    [&](float* rows) { in.read_rows(positions, 0, positions.size(), rows); });
}

/// Turns token t in place by row positions[t] of the caller's table. A position that is not a row is an error.
template <class T, Element Q, Element K>
Status rotate(const CosSinTable<T>& table, const Positions& positions, const Layout& layout, const Heads<Q>& q,
              const Heads<K>& k) noexcept {
  return detail::to_read(table).rotate(positions, layout,
                                       std::array{detail::in_place("q", q), detail::in_place("k", k)});
}

template <class T, Element E>
Status rotate(const CosSinTable<T>& table, const Positions& positions, const Layout& layout,
              const Heads<E>& heads) noexcept {
  return detail::to_read(table).rotate(positions, layout, std::array{detail::in_place("view", heads)});
}

}  // namespace posenc
