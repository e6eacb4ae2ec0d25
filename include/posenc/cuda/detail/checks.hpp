// What the host checks of a call. Shapes go to the CPU path's own checks; the rest is what only a GPU minds.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_checks.hpp"
#include "posenc/cache/detail/cache_overlap.hpp"
#include "posenc/cache/detail/slot_checks.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/geometry.hpp"
#include "posenc/cuda/device_list.hpp"
#include "posenc/rope/detail/operand.hpp"
#include "posenc/rope/detail/rope_plan.hpp"

namespace posenc::detail::gpu {
POSENC_BEGIN_ISA

inline Status check_aligned(const char* name, const void* data, std::int64_t strides, std::int64_t bytes) noexcept {
  if (are_aligned(data, strides, bytes)) return {};
  return Status::error("{} is not aligned; on a GPU, each of its values must start at a multiple of {} bytes", name,
                       bytes);
}

inline Status check_array(const char* name, const List& list) noexcept {
  if (list.count < 0) return Status::error("the count of {} is {}; it may not be negative", name, list.count);
  if (list.is_range || list.count == 0) return {};
  if (list.indices.list == nullptr)
    return Status::error("there are {} {}, but their pointer is null", list.count, name);
  if (list.indices.step < 0) return Status::error("the stride of the {} may not be negative", name);
  if (list.indices.step > max_elements || saturating_product(list.count, list.indices.step) > max_elements) {
    return Status::error("the {} overflow the address space, by their count or stride", name);
  }
  return check_aligned("a DeviceList", list.indices.list, 0, list.indices.wide ? 8 : 4);
}

// Asks the CPU's check, with as many empty lists.
inline Status check_axis_count(const RopePlan& plan, std::size_t count) noexcept {
  if (count == 1) return {};
  const std::span<const std::int32_t> none;
  const Positions with_axes[] = {{none, none}, {none, none, none}, {none, none, none, none}};
  return plan.check_offsets(with_axes[count - 2]);
}

inline Status check_positions(const RopePlan& plan, const cuda::DevicePositions& positions, bool are_deltas) noexcept {
  const std::span<const cuda::DeviceList> axes = ListAccess::axes_of(positions);
  POSENC_TRY(check_axis_count(plan, axes.size()));
  for (const cuda::DeviceList& axis : axes) {
    const List& list = ListAccess::of(axis);
    if (list.count != ListAccess::of(axes[0]).count) return Status::error("positions: the axes have different lengths");
    POSENC_TRY(check_array(are_deltas ? "deltas" : "positions", list));
    if (!list.is_range) continue;
    const Range range{list.indices.first, list.count};
    POSENC_TRY(are_deltas ? plan.check_offsets(range) : plan.check_positions(range));
  }
  return {};
}

// `k` may be null.
inline Status check_in_place(const View& q, const View* k, std::int64_t pairs, std::int64_t tokens,
                             const char* counted) noexcept {
  const std::array both{Operand{k == nullptr ? "view" : "q", &q, &q, nullptr}, Operand{"k", k, k, nullptr}};
  const std::span<const Operand> operands(both.data(), k == nullptr ? 1 : 2);
  POSENC_TRY(check_operands(operands, pairs, tokens, counted));
  for (const Operand& operand : operands) {
    const View& view = *operand.source;
    if (!view.empty()) POSENC_TRY(check_aligned(operand.name, view.data, 0, view.element_size()));
  }
  return {};
}

// Sets `view`.
inline Status check_device_cache(const Cache& cache, const List& slot_list, std::int64_t pairs, std::int64_t tokens,
                                 const char* counted, CacheView& view) noexcept {
  POSENC_TRY(view_cache("the cache", cache, view));
  if (!is_float(view.format) && !is_fp8(view.format)) {
    return Status::error("the cache's format is {}; on a GPU it must be f32, f16, bf16, f8_e4m3 or f8_e5m2",
                         name_of(view.format));
  }
  if (tokens > 0) POSENC_TRY(check_rotated_width("the cache", view.dim, pairs));
  POSENC_TRY(check_array("slots", slot_list));
  if (slot_list.count != tokens)
    return Status::error("there are {} {}, but {} slots", tokens, counted, slot_list.count);
  if (slot_list.is_range && tokens > 0 && slot_list.indices.first > view.slot_count - tokens) {
    return Status::error("the range of {} slots from {} goes past the end of a cache of {} slots", tokens,
                         slot_list.indices.first, view.slot_count);
  }
  if (view.extent_bytes == 0) return {};
  POSENC_TRY(check_aligned("cache.head_scales", view.head_scales, 0, size_of<float>));
  return check_aligned("the cache", view.data, view.page_bytes | view.slot_bytes | view.head_bytes,
                       bytes_of(view.format, 1));
}

inline Status check_source(const View& source, const CacheView& cache, std::int64_t tokens) noexcept {
  POSENC_TRY(check_readable("source", source));
  POSENC_TRY(check_slot_count("source", source.tokens, tokens));
  POSENC_TRY(check_same_heads("source", source, "the cache", cache));
  POSENC_TRY(detail::check_apart("source", source, cache));
  return source.empty() ? Status() : check_aligned("source", source.data, 0, source.element_size());
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
