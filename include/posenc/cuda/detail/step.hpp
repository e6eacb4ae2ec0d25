// From a plan to the kernel's arguments. It is plain C++, so the launchers for nvcc and for NVRTC share it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/checks.hpp"
#include "posenc/cuda/detail/inputs.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/part_shape.hpp"
#include "posenc/layer/detail/plan.hpp"

namespace posenc::detail::gpu {

// The parts that have work come first.
struct Step {
  Job job{};
  KernelShape shape{};
  std::int64_t tokens = 0;

  [[nodiscard]] bool is_empty() const noexcept { return shape.parts[0].heads == 0; }
};

POSENC_BEGIN_ISA

// From 1 to 2^31.
inline Divisor divisor_of(std::int64_t value) noexcept {
  const auto wide = static_cast<std::uint64_t>(value);
  const auto shift = static_cast<u32>(std::bit_width(wide - 1));
  return {static_cast<u32>(wide), static_cast<u32>((((std::uint64_t{1} << shift) - wide) << 32) / wide + 1), shift};
}

inline void set_list(const IndexArray& from, List& list, ListKind& kind) noexcept {
  kind = from.item_bytes == 0 ? ListKind::range : from.item_bytes == 4 ? ListKind::int32 : ListKind::int64;
  list = {reinterpret_cast<const char*>(from.data), from.first, from.item_bytes == 0 ? 1 : from.stride_bytes};
}

inline Memory memory_of(const CacheView& view) noexcept {
  return {.data = reinterpret_cast<char*>(view.data),
          .page_bytes = view.page_bytes,
          .slot_bytes = view.slot_bytes,
          .head_bytes = view.head_bytes,
          .group_bytes = view.group_bytes,
          .scales = reinterpret_cast<const char*>(view.head_scales),
          .scale_step = view.head_scale_count > 1 ? 4U : 0U,
          .scale = view.scale,
          .page_size = needs_pages(view) ? divisor_of(greater(view.page_size, 1)) : Divisor{}};
}

inline void set_table(const Table& table, Step& step) noexcept {
  const CacheView cos = as_cache(table.cos);
  const CacheView sin = as_cache(table.sin);
  step.shape.call.angles = AngleSource::table;
  step.shape.call.table = encoding_of(cos.format);
  step.job.table = {memory_of(cos).data, memory_of(sin).data, cos.slot_bytes, sin.slot_bytes, {}};
  step.job.least_position = 0;
  step.job.last_position = lesser(cos.slot_count, max_position) - 1;
  step.job.bad_position = Cause::position_not_a_row;
  for (std::int64_t pair = 0; step.shape.call.positions[1] != ListKind::none && pair < cos.dim; ++pair) {
    step.job.table.axis_bits[pair / 16] |= static_cast<u32>(table.axis_of_pair[pair]) << pair % 16 * 2;
  }
}

// Needs step.tokens.
inline void set_angles(const Rotation& rotation, const Inputs& inputs, Step& step) noexcept {
  Job& job = step.job;
  CallShape& call = step.shape.call;
  for (std::size_t axis = 0; axis < inputs.positions.size(); ++axis) {
    set_list(inputs.positions[axis], job.positions[axis], call.positions[axis]);
    if (rotation.noun == nullptr) job.positions[axis].step = 0;
    call.positions_repeat = rotation.noun != nullptr && rotation.count != step.tokens;
  }
  call.interleaved = rotation.layout.pairing == Pairing::interleaved;
  call.is_shift = rotation.is_shift;
  job.least_position = -max_position;
  job.last_position = inputs.last_position;
  job.bad_position = job.last_position < max_position ? Cause::position_past_length : Cause::position_too_far;
  job.error_flag = static_cast<char*>(inputs.error_flag);
  if (rotation.table != nullptr) return set_table(*rotation.table, step);
  if (rotation.pairs == 0) return;
  call.angles = rotation.rule->minus == nullptr ? AngleSource::rates : AngleSource::rates_less_old;
  job.rates = rates_at(inputs.rates, rotation.pairs);
  job.old_rates = rates_at(inputs.old_rates, rotation.pairs);
  job.cos_gain = rotation.rule->cos_gain;
  job.sin_gain = rotation.rule->sin_gain;
}

// All parts of a plan share their lists of slots.
inline void set_slots(const Part& part, Step& step) noexcept {
  Job& job = step.job;
  CallShape& call = step.shape.call;
  if (part.cache) {
    const std::int64_t count = part.cache.memory.slot_count;
    job.slot_count = call.slot_list == ListKind::none ? count : lesser(job.slot_count, count);
    set_list(*part.cache.slot_list, job.slot_list, call.slot_list);
  }
  if (part.source.slot_list == nullptr) return;
  job.source_slot_count = part.source.memory.slot_count;
  call.source_slots_repeat = part.source.slot_list->size != step.tokens;
  set_list(*part.source.slot_list, job.source_slots, call.source_slots);
}

inline void set_part(const Part& part, const PartShape& shape, PartJob& job) noexcept {
  job.source = memory_of(part.source.memory);
  if (part.output()) job.output = memory_of(part.output().memory);
  if (part.cache) job.cache = memory_of(part.cache.memory);
  job.weights = static_cast<const char*>(part.norm->weights.data());
  job.bias = static_cast<const char*>(part.norm->bias.data());
  job.token_factors = reinterpret_cast<const char*>(part.token_factors.data());
  job.factor = part.factor;
  job.epsilon = part.norm->epsilon;
  job.weight_offset = part.norm->weight_offset;
  const u32 count = shape.norm_end * (shape.across_heads != 0 ? shape.heads : 1);
  job.inverse_count = count == 0 ? 0 : 1 / static_cast<float>(count);
}

// Whether part `index` is K, in place, and the next one is a V that is the same memory.
inline bool is_read_by_next(const Plan& plan, std::size_t index) noexcept {
  if (index + 1 >= plan.part_count || !plan.storage[index].in_place) return false;
  const Part& next = plan.storage[index + 1];
  return !next.rotates && same_memory(plan.storage[index].source.memory, next.source.memory);
}

// With Inputs::fills_table, these are a plan's parts: memory that is written, and does not rotate.
inline Status add_table(Plan& plan, const TableView& table) noexcept {
  POSENC_TRY(table.check());
  if (table.cos.tokens != plan.rotation.count || table.cos.dim != plan.rotation.pairs) {
    return Status::error("the table has {} rows of {} pairs, but there are {} positions of {} pairs", table.cos.tokens,
                         table.cos.dim, plan.rotation.count, plan.rotation.pairs);
  }
  if (table.cos.type != table.sin.type) return Status::error("table.cos and table.sin differ in their element type");
  POSENC_TRY(add_part(plan, {.rotates = false}, {"table.cos", &table.cos}));
  return add_part(plan, {.rotates = false}, {"table.sin", &table.sin});
}

inline void set_table_to_fill(const CacheView& cos, const CacheView& sin, Step& step) noexcept {
  step.shape.call.fills_table = 1;
  step.shape.call.table = encoding_of(cos.format);
  step.shape.parts[0].heads = cos.dim == 0 ? 0 : 1;
  step.shape.parts[0].dim = static_cast<u32>(cos.dim);
  step.shape.parts[0].least_width = narrowest;
  step.job.parts[0].output = memory_of(cos);
  step.job.parts[0].cache = memory_of(sin);
}

// Checks the plan, and fills a new Step. The positions have passed take_rope or check_table_rows.
inline Status make_step(const Plan& plan, const Inputs& inputs, Step& step) noexcept {
  POSENC_TRY(check_on_host(plan, inputs));
  step.tokens = plan.tokens;
  if (plan.tokens == 0) return {};
  step.job.sequence_tokens = divisor_of(plan.sequence_tokens);
  set_angles(plan.rotation, inputs, step);
  if (inputs.fills_table) {
    set_table_to_fill(plan.storage[0].source.memory, plan.storage[1].source.memory, step);
    return {};
  }
  std::size_t count = 0;
  for (std::size_t index = 0; index < plan.part_count; ++index) {
    const Part& part = plan.storage[index];
    const PartShape found = part_shape(plan, part, is_read_by_next(plan, index));
    if (found.heads == 0) continue;
    PartShape& shape = step.shape.parts[count] = found;
    set_widths(part, plan.rotation, step.shape.call, shape);
    if (count > 0 && step.shape.parts[count - 1].read_by_next != 0) share_threads(step.shape.parts[count - 1], shape);
    set_slots(part, step);
    set_part(part, shape, step.job.parts[count++]);
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
