#pragma once

#include <cuda_runtime.h>

#include "posenc/core/layout.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/launch.cuh"
#include "posenc/cuda/rope.cuh"
#include "posenc/rope/axes.hpp"
#include "posenc/rope/table.hpp"

namespace posenc::cuda {

/// Writes the angles of positions[r] to row r of a table in device memory. It fails as posenc::export_table and the
/// calls of cuda::Rope do.
template <Element T>
POSENC_ISA_TAG Status export_table(const Rope& rope, const DevicePositions& positions, const CosSinTable<T>& table,
                                   detail::gpu::Stream stream, const ErrorFlag* flag = nullptr) noexcept {
  const detail::TableView view{{detail::view_of(table.cos), detail::view_of(table.sin)}};
  detail::gpu::RopeCall call(detail::gpu::RopeAccess::copy(rope), detail::Motion::apply, positions, {stream, flag});
  call.inputs.fills_table = true;
  return call.run([&](detail::Plan& plan) { return detail::gpu::add_table(plan, view); });
}

/// Rope::apply, with the angles of token t taken from row positions[t] of a table in device memory. A position past
/// the table is an error; see ErrorFlag. `axes` is as in posenc::look_up; with several, up to 256 pairs.
template <class T, Element E>
POSENC_ISA_TAG Status rotate(const CosSinTable<T>& table, const DevicePositions& positions, const Layout& layout,
                             const Qkv<E>& qkv, detail::gpu::Stream stream, const ErrorFlag* flag = nullptr,
                             const Axes& axes = {}) noexcept {
  namespace gpu = detail::gpu;
  const detail::TableView view{
      {detail::view_of(table.cos), detail::view_of(table.sin), nullptr, axes.axis_of_pair.data()}};
  const gpu::Inputs inputs{gpu::ListAccess::axes_of(positions)};
  POSENC_TRY(gpu::check_table_rows(view, inputs.positions, axes));
  POSENC_TRY(detail::check_layout(layout));
  const detail::Rotation rotation{
      .layout = layout, .pairs = view.cos.dim, .count = inputs.positions[0].size, .noun = "positions", .table = &view};
  return gpu::launch_plan(rotation, inputs, {stream, flag}, [&](detail::Plan& plan) {
    return detail::add_qkv(plan, qkv, gpu::ListAccess::of(qkv.cache_slots));
  });
}

/// The same with a row for each token, in order. So each request of a batch can have the angles of its own length.
template <class T, Element E>
POSENC_ISA_TAG Status rotate(const CosSinTable<T>& rows, const Layout& layout, const Qkv<E>& qkv,
                             detail::gpu::Stream stream, const ErrorFlag* flag = nullptr) noexcept {
  return cuda::rotate(rows, Range{0, rows.cos.tokens()}, layout, qkv, stream, flag);
}

}  // namespace posenc::cuda
