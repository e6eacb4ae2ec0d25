// What only a GPU minds of a call. All else goes to the plan's own checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/inputs.hpp"
#include "posenc/layer/detail/check_plan.hpp"
#include "posenc/rope/detail/rope_plan.hpp"
#include "posenc/rope/detail/table_view.hpp"

namespace posenc::detail::gpu {

// Some memory that a kernel reads or writes. A message has `name`, and then `member`.
struct Pointer {
  const char* name;
  const char* member;
  const void* data;
  std::int64_t item_bytes;
  std::int64_t strides = 0;  // The bits of them all.
};

POSENC_BEGIN_ISA

inline bool is_aligned(const void* data, std::int64_t strides, std::int64_t bytes) noexcept {
  return ((reinterpret_cast<std::uintptr_t>(data) | static_cast<std::uintptr_t>(strides)) & to_size(bytes - 1)) == 0;
}

// The stride of an axis of one is never used, and may be anything.
inline std::int64_t strides_of(const CacheView& memory) noexcept {
  return (memory.pages > 1 ? memory.page_bytes : 0) | (memory.page_size > 1 ? memory.slot_bytes : 0) |
         (memory.heads > 1 ? memory.head_bytes : 0) | (has_rows(memory) ? 0 : memory.group_bytes);
}

inline Pointer pointer_of(const char* name, const CacheView& memory) noexcept {
  return {name, "", memory.extent_bytes == 0 ? nullptr : memory.data, bytes_of(memory.format, 1), strides_of(memory)};
}

inline Pointer pointer_of(const char* name, const IndexArray& list) noexcept {
  return {name, "", list.size > 0 ? list.data : nullptr, list.item_bytes, list.size > 1 ? list.stride_bytes : 0};
}

// Returns the first error of visit(pointer), over all the caller's memory in a checked plan.
template <class Visit>
Status for_each_pointer(const Plan& plan, const Inputs& inputs, const Visit& visit) noexcept {
  const auto given = [&](const Pointer& pointer) { return pointer.data == nullptr ? Status() : visit(pointer); };
  const auto weights = [&](const char* prefix, const char* member, const NormWeights& values) {
    return given(
        {prefix, member, values.size() > 0 ? values.data() : nullptr, values.type() == ElementType::f32 ? 4 : 2});
  };
  if (plan.tokens == 0) return {};
  for (const IndexArray& list : inputs.positions) {
    POSENC_TRY(given(pointer_of(plan.rotation.is_shift ? "the list of deltas" : "the list of positions", list)));
  }
  if (const Table* const table = plan.rotation.table) {
    POSENC_TRY(given(pointer_of("table.cos", as_cache(table->cos))));
    POSENC_TRY(given(pointer_of("table.sin", as_cache(table->sin))));
  }
  for (const Part& part : plan.parts()) {
    for (const detail::Place* const place : {&part.source, &part.destination, &part.cache}) {
      if (!*place) continue;
      POSENC_TRY(given(pointer_of(place->name, place->memory)));
      POSENC_TRY(given({place->name, ".head_scales", place->memory.head_scales, 4}));
      if (place->slot_list != nullptr) POSENC_TRY(given(pointer_of("the list of slots", *place->slot_list)));
    }
    POSENC_TRY(weights(part.prefix, "norm.weights", part.norm->weights));
    POSENC_TRY(weights(part.prefix, "norm.bias", part.norm->bias));
    if (!part.token_factors.empty()) POSENC_TRY(given({part.prefix, "token_factors", part.token_factors.data(), 4}));
  }
  return {};
}

inline Status check_aligned(const Pointer& pointer) noexcept {
  if (is_aligned(pointer.data, pointer.strides, pointer.item_bytes)) return {};
  return Status::error("{}{} is not aligned; on a GPU, each of its values must start at a multiple of {} bytes",
                       pointer.name, pointer.member, pointer.item_bytes);
}

inline Status check_list(const char* name, const IndexArray& list) noexcept {
  if (list.size < 0) return Status::error("the count of {} is {}; it may not be negative", name, list.size);
  if (list.item_bytes == 0 || list.size == 0) return {};
  if (list.data == nullptr) return Status::error("there are {} {}, but their pointer is null", list.size, name);
  if (list.stride_bytes < 0) return Status::error("the stride of the {} may not be negative", name);
  if (saturating_product(list.size, list.stride_bytes) <= max_elements) return {};
  return Status::error("the {} overflow the address space, by their count or stride", name);
}

// Holds the positions to a Rope: a Range as the CPU does, and an array by the limit that it leaves for the kernel.
inline Status take_rope(const RopePlan& rope, const Rotation& rotation, Inputs& inputs) noexcept {
  POSENC_TRY(rope.check_pinned());
  POSENC_TRY(rope.check_coordinate_count(std::ssize(inputs.positions)));
  if (!rotation.is_shift) inputs.last_position = lesser(inputs.last_position, last_position_of(rope));
  for (const IndexArray& list : inputs.positions) {
    if (list.item_bytes != 0) continue;
    const Range range{list.first, list.size};
    POSENC_TRY(rotation.is_shift ? rope.check_offsets(range) : rope.check_positions(range));
  }
  return {};
}

// The same for rows of a table.
inline Status check_table_rows(const TableView& table, std::span<const IndexArray> rows, const Axes& axes) noexcept {
  POSENC_TRY(table.check());
  if (table.cos.type != table.sin.type) return Status::error("table.cos and table.sin differ in their element type");
  if (rows.size() != 1 && std::ssize(rows) != axes.count) {
    return Status::error("the positions have {} coordinates per token, but the table's axes have {}", rows.size(),
                         axes.count);
  }
  POSENC_TRY(check_axes(axes, table.cos.dim));
  if (rows.size() != 1 && table.cos.dim > most_table_pairs_with_axes) {
    return Status::error("the table has {} pairs; on a GPU, one with several axes may have {}", table.cos.dim,
                         most_table_pairs_with_axes);
  }
  for (const IndexArray& list : rows) {
    if (list.item_bytes != 0 || list.size <= 0) continue;
    if (list.first >= 0 && list.first <= lesser(table.cos.tokens, max_position) - list.size) continue;
    return Status::error("the {} positions from {} on are not all rows of the table, which has {}", list.size,
                         list.first, table.cos.tokens);
  }
  return {};
}

inline bool needs_pages(const CacheView& memory) noexcept {
  return memory.pages > 1 && memory.page_bytes != memory.page_size * memory.slot_bytes;
}

inline Status check_place(const detail::Place& place) noexcept {
  const CacheView& memory = place.memory;
  if (!is_float(memory.format) && memory.format != Format::f8_e4m3 && memory.format != Format::f8_e5m2) {
    return Status::error("{} has the format {}; on a GPU it must be f32, f16, bf16, f8_e4m3 or f8_e5m2", place.name,
                         name_of(memory.format));
  }
  if (memory.hadamard != 0) return Status::error("{} has a Hadamard transform, which only the CPU makes", place.name);
  if (needs_pages(memory) && memory.slot_count > max_position) {
    return Status::error("{} has {} slots; on a GPU, pages may hold 2^31 in all", place.name, memory.slot_count);
  }
  if (memory.extent_bytes > 0 && saturating_product(memory.heads, greater(memory.dim, warp_size)) > (1 << 28)) {
    return Status::error("{} has {} heads of dim {}, more than a token may have on a GPU", place.name, memory.heads,
                         memory.dim);
  }
  const IndexArray* const list = place.slot_list;
  if (list == nullptr) return {};
  POSENC_TRY(check_list("slots", *list));
  if (list->item_bytes != 0 || list->size == 0 || list->first <= memory.slot_count - list->size) return {};
  return Status::error("the range of {} slots from {} goes past the end of {}, which has {} slots", list->size,
                       list->first, place.name, memory.slot_count);
}

// Sets a region for each axis.
inline Status check_position_lists(std::span<const IndexArray> axes, bool are_deltas, Region* regions) noexcept {
  for (const IndexArray& list : axes) {
    if (list.size != axes[0].size) return Status::error("positions: the axes have different lengths");
    POSENC_TRY(check_list(are_deltas ? "deltas" : "positions", list));
    *regions++ = region_of("the positions", list);
  }
  return {};
}

inline Status check_on_host(const Plan& plan, const Inputs& inputs) noexcept {
  Region positions[max_axes];
  POSENC_TRY(check_position_lists(inputs.positions, plan.rotation.is_shift, positions));
  for (const Part& part : plan.parts()) {
    for (const detail::Place* const place : {&part.source, &part.destination, &part.cache}) {
      if (*place) POSENC_TRY(check_place(*place));
    }
  }
  POSENC_TRY(check_plan(plan, {positions, inputs.positions.size()}));
  if (plan.tokens > max_position) return Status::error("there are {} tokens; a call may have 2^31", plan.tokens);
  return for_each_pointer(plan, inputs, check_aligned);
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
