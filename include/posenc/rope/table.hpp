#pragma once

#include <cstdint>
#include <type_traits>

#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/layer/detail/run_plan.hpp"
#include "posenc/layer/qkv.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/axes.hpp"
#include "posenc/rope/detail/table_view.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

/// A borrowed table of magnitude * cos and magnitude * sin. Each view is [rows, 1, pairs]: its tokens are the rows.
/// `T` is const for a table that is only read.
template <detail::ReadableElement T>
struct CosSinTable {
  Heads<T> cos{};
  Heads<T> sin{};

  /// Two [rows, dim / 2] arrays, as ONNX and FlashAttention take them. `dim` is the rotated width.
  template <class Stored>
  POSENC_ISA_TAG static CosSinTable separate(Stored* cosines, Stored* sines, std::int64_t rows,
                                             std::int64_t dim) noexcept {
    return {halves(cosines, rows, dim, dim / 2).cos, halves(sines, rows, dim, dim / 2).cos};
  }

  /// One [rows, dim] array, each row its cosines and then its sines, as vLLM and FlashInfer take it.
  template <class Stored>
  POSENC_ISA_TAG static CosSinTable concatenated(Stored* data, std::int64_t rows, std::int64_t dim) noexcept {
    return halves(data, rows, dim, dim);
  }

 private:
  template <class Stored>
  POSENC_ISA_TAG static CosSinTable halves(Stored* data, std::int64_t rows, std::int64_t dim,
                                           std::int64_t row_size) noexcept {
    detail::View view = detail::view_of(Heads<T>(data, {.tokens = rows, .dim = row_size}));
    if (dim % 2 != 0) view.flaw = "dim is odd; a rotated width must be even";
    const Heads<T> both = detail::ViewAccess::heads<T>(view);
    return {both.slice_channels(0, dim / 2), both.slice_channels(dim / 2, dim / 2)};
  }
};

namespace detail {

template <class T>
POSENC_ISA_TAG TableView to_read(const CosSinTable<T>& table) noexcept {
  return {{view_of(table.cos), view_of(table.sin), kernel<CopyKernel<std::remove_const_t<T>, float>>()}};
}

}  // namespace detail

/// Writes the angles of positions[r] to row r, for a kernel that is not posenc's. The table must have one row per
/// position and the Rope's width.
template <Element T>
POSENC_ISA_TAG Status export_table(const Rope& rope, const Positions& positions, const CosSinTable<T>& table) noexcept {
  const detail::TableView out{
      {detail::view_of(table.cos), detail::view_of(table.sin), detail::kernel<detail::CopyKernel<float, T>>()}};
  return out.fill(detail::RopeAccess::plan(rope), positions);
}

/// Replaces the contents of `angles` with rows of the caller's table. A position that is not a row is an error.
///
/// With `axes`, a token has several coordinates, and pair i comes from the row of coordinate axes.axis_of_pair[i], as
/// in vLLM's M-RoPE. Each pair keeps its own column: export_table has applied axes.frequency_of_pair already.
template <class T>
POSENC_ISA_TAG Status look_up(const CosSinTable<T>& table, const Positions& positions, Angles& angles,
                              const Axes& axes = {}) noexcept {
  return detail::to_read(table).look_up(positions, axes, angles);
}

/// A layer's whole step, or the rotation in place alone, by the angles that look_up gives each token. These fail as
/// look_up and Rope::apply do, and if the table overlaps what they write.
template <class T, Element E>
POSENC_ISA_TAG Status rotate(const CosSinTable<T>& table, const Positions& positions, const Layout& layout,
                             const Qkv<E>& qkv, const Axes& axes = {}) noexcept {
  return detail::to_read(table).with_rows(positions, layout, axes,
                                          [&](const detail::Rotation& by) { return detail::run_qkv(by, qkv); });
}

template <class T, Element Q, Element K>
POSENC_ISA_TAG Status rotate(const CosSinTable<T>& table, const Positions& positions, const Layout& layout,
                             const Heads<Q>& q, const Heads<K>& k, const Axes& axes = {}) noexcept {
  using Both = std::conditional_t<std::is_same_v<Q, K>, Q, detail::Anything>;
  return detail::to_read(table).with_rows(positions, layout, axes, [&](const detail::Rotation& by) {
    detail::Plan plan(by);
    POSENC_TRY(detail::add_part(plan, {}, detail::operand("q", q)));
    POSENC_TRY(detail::add_part(plan, {}, detail::operand("k", k)));
    return detail::run_plan<Both, Both>(plan);
  });
}

template <class T, Element E>
POSENC_ISA_TAG Status rotate(const CosSinTable<T>& table, const Positions& positions, const Layout& layout,
                             const Heads<E>& heads, const Axes& axes = {}) noexcept {
  return detail::to_read(table).with_rows(positions, layout, axes, [&](const detail::Rotation& by) {
    return detail::run_one<E, E>(by, detail::operand("view", heads));
  });
}

}  // namespace posenc
