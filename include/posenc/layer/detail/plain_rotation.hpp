// Rotation and nothing else, of consecutive tokens. The plan's runner uses it too, but Rope::apply(positions, q, k) and
// rotate(angles, layout, q, k) come here with no plan: while decoding, making one would take as long as their work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/layer/detail/check_plan.hpp"
#include "posenc/layer/detail/rotation.hpp"

namespace posenc::detail {

// The angles of `count` tokens, from token `first` on.
struct TokenRun {
  const float* rows;        // Null if they do not rotate.
  std::int64_t row_stride;  // 0 if all share one row.
  std::int64_t first;
  std::int64_t count;
};

struct InPlace {
  const char* name;
  const View* view;
  KernelPointer<RotateJob> rotate;
};

POSENC_BEGIN_ISA

// A run's angles live on the stack. This holds one row at the greatest width.
inline constexpr std::int64_t max_angle_floats = angle_row_size(max_rotary_dim / 2);

// Holds the angles in cache from Q to K, and from head to head.
inline constexpr std::int64_t max_run_tokens = 32;

// `job` has all but its angles, and points to the first rotated channels.
POSENC_INLINE void rotate_run(KernelPointer<RotateJob> rotate, RotateJob job, const TokenRun& run) noexcept {
  job.tokens = run.count;
  job.cos = run.rows;
  job.sin = run.rows + padded(job.pairs);
  job.angle_stride = run.row_stride;
  if (job.source_strides.head <= job.source_strides.token || run.count == 1) return rotate(job);

  // Head-major: a few heads at a time, each a stream that the prefetcher can follow.
  constexpr std::int64_t streams = 2;
  for (std::int64_t left = job.heads; left > 0; left -= streams) {
    job.heads = lesser(left, streams);
    rotate(job);
    if (left <= streams) break;
    job.source += streams * job.source_strides.head;
    job.destination += streams * job.destination_strides.head;
  }
}

template <Element T>
InPlace in_place(const char* name, const Heads<T>& heads) noexcept {
  return {name, &view_of(heads), kernel<RotateKernel<T, T>>()};
}

POSENC_OUTLINE inline Status check_positions_apart(const Positions& positions, const char* name,
                                                   const View& written) noexcept {
  for (std::int64_t axis = 0; axis < positions.axes() && !written.empty(); ++axis) {
    const std::span<const std::byte> bytes = RangeAccess::bytes_of(positions, axis);
    if (bytes.empty() || !footprint_of(written).meets({bytes.data(), std::ssize(bytes)})) continue;
    return Status::error("the positions and {} overlap in memory; they must share no byte", name);
  }
  return {};
}

POSENC_COLD inline Status check_any_in_place(const Rotation& rotation, std::span<const InPlace> arrays) noexcept {
  for (const auto& [name, view, rotate] : arrays) {
    POSENC_TRY(check_writable(name, *view));
    if (view->tokens != rotation.count) {
      return Status::error("{} has {} tokens, but there are {} {}", name, view->tokens, rotation.count, rotation.noun);
    }
    if (view->tokens > 0) POSENC_TRY(check_head_width(name, view->dim, rotation.pairs, rotation.model));
    if (rotation.positions != nullptr) POSENC_TRY(check_positions_apart(*rotation.positions, name, *view));
  }
  return arrays.size() < 2 ? Status() : check_apart(arrays[0].name, *arrays[0].view, arrays[1].name, *arrays[1].view);
}

// True of nearly every real call, and enough for it to pass check_any_in_place.
POSENC_INLINE bool is_ordinary(const Rotation& rotation, std::span<const InPlace> arrays) noexcept {
  for (const InPlace& array : arrays) {
    const View& view = *array.view;
    if (!is_ordinary(view) || view.tokens != rotation.count || view.dim < 2 * rotation.pairs) return false;
    if (view.dim > rotation.model.dim && rotation.model.dim != 0 && view.dim != rotation.model.latent_row) return false;
    for (std::int64_t axis = 0; rotation.positions != nullptr && axis < rotation.positions->axes(); ++axis) {
      const std::span<const std::byte> bytes = RangeAccess::bytes_of(*rotation.positions, axis);
      const auto distance =
          reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(view.data);
      if (!bytes.empty() && (distance < to_size(view.extent_bytes()) || 0 - distance < bytes.size())) return false;
    }
  }
  return arrays.size() < 2 || !overlap(*arrays[0].view, *arrays[1].view);
}

// Whether K's heads follow Q's, as in a fused buffer. One pass over both then leaves the prefetcher no gaps.
inline bool continues(const InPlace& q, const InPlace& k) noexcept {
  const View& a = *q.view;
  const View& b = *k.view;
  return q.rotate == k.rotate && a.dim == b.dim && a.head_stride == b.head_stride && a.token_stride == b.token_stride &&
         !a.empty() &&
         reinterpret_cast<std::uintptr_t>(b.data) - reinterpret_cast<std::uintptr_t>(a.data) ==
             to_size(a.heads * a.head_bytes());
}

inline void rotate_run(const Rotation& rotation, std::span<const InPlace> arrays, const TokenRun& run) noexcept {
  const bool joined = arrays.size() == 2 && continues(arrays[0], arrays[1]);
  for (const InPlace& array : arrays) {
    const View& view = *array.view;
    if (view.empty()) continue;  // A rank may have no heads.
    std::byte* const data = view.at(run.first, 0, first_rotated_channel(rotation.layout, view.dim, rotation.pairs));
    const Strides strides{view.token_bytes(), view.head_bytes()};
    rotate_run(array.rotate,
               {.source = data,
                .destination = data,
                .source_strides = strides,
                .destination_strides = strides,
                .heads = view.heads + (joined ? arrays[1].view->heads : 0),
                .pairs = rotation.pairs,
                .pairing = rotation.layout.pairing},
               run);
    if (joined) return;
  }
}

// By rows of angles, or by a rule.
template <bool has_rows>
POSENC_INLINE Status rotate_in_place(const Rotation& rotation, std::span<const InPlace> arrays) noexcept {
  if (!is_ordinary(rotation, arrays)) [[unlikely]]
    POSENC_TRY(check_any_in_place(rotation, arrays));
  if (rotation.pairs == 0 || (arrays.front().view->empty() && arrays.back().view->empty())) return {};
  const std::int64_t stride = angle_row_size(rotation.pairs);
  alignas(64) float rows[has_rows ? 1 : max_angle_floats];
  for (std::int64_t first = 0, count = 0; first < rotation.count; first += count) {
    count = rotation.count - first;
    if constexpr (has_rows) {
      count = lesser(count, max_run_tokens);
    } else {
      if (count * stride > max_angle_floats) count = max_angle_floats / stride;
      fill_angle_rows(*rotation.rule, *rotation.positions, first, count, rows);
    }
    rotate_run(rotation, arrays, {has_rows ? rotation.rows + first * stride : rows, stride, first, count});
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
