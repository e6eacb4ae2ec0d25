// Checks a plan and runs it on the CPU: a run of tokens at a time, whose angles then serve every part.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/layer/detail/check_plan.hpp"
#include "posenc/layer/detail/check_values.hpp"
#include "posenc/layer/detail/part_runner.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// Cuts a plan's tokens into runs, and gives each its angles. A run lies in one sequence, and either moves or does not.
class TokenRuns {
 public:
  TokenRuns(const Plan& plan, float* room, std::int64_t floats) noexcept
      : plan_(plan), rotation_(plan.rotation), room_(room), floats_(floats) {}

  TokenRun from(std::int64_t first) noexcept {
    const bool in_first_sequence = first < plan_.sequence_tokens;
    const std::int64_t offset = in_first_sequence ? first : first % plan_.sequence_tokens;
    std::int64_t count = lesser(plan_.sequence_tokens - offset, max_run_tokens);
    if (rotation_.pairs == 0) return {nullptr, 0, first, count};
    if (rotation_.noun == nullptr) {
      if (first == 0 && !moves(0)) room_ = nullptr;
      if (first == 0 && room_ != nullptr) fill(0, 1);
      return {room_, 0, first, count};
    }

    const std::int64_t index = rotation_.count == plan_.tokens ? first : offset;
    const std::int64_t stride = angle_row_size(rotation_.pairs);
    if (rotation_.positions == nullptr) return {rotation_.rows + index * stride, stride, first, count};
    if (count * stride > floats_) count = floats_ / stride;
    if (rotation_.is_shift) {
      const std::int64_t most = count;
      for (count = 1; count < most && moves(index + count) == moves(index);) ++count;
      if (!moves(index)) return {nullptr, 0, first, count};
    }
    fill(index, count);
    return {room_, stride, first, count};
  }

 private:
  [[nodiscard]] bool moves(std::int64_t index) const noexcept {
    bool any = !rotation_.is_shift;
    for (std::int64_t axis = 0; axis < rotation_.positions->axes(); ++axis) {
      any = any || rotation_.positions->at(index, axis) != 0;
    }
    return any;
  }

  void fill(std::int64_t index, std::int64_t count) const noexcept {
    if (rotation_.table != nullptr) return read_table_rows(*rotation_.table, *rotation_.positions, index, count, room_);
    fill_angle_rows(*rotation_.rule, *rotation_.positions, index, count, room_);
  }

  const Plan& plan_;
  const Rotation& rotation_;
  float* room_;
  std::int64_t floats_;
};

// Not inlined, so that narrow heads do not pay for the widest: 20 KiB of stack against 52.
template <std::int64_t channels, std::int64_t angle_floats>
POSENC_OUTLINE void run_parts(const Plan& plan, const Stages* stages) noexcept {
  static_assert(channels <= max_tile_channels && channels >= 2 * max_norm_rotate_dim);
  alignas(64) float angles[angle_floats];
  alignas(64) float tile[channels];
  alignas(64) float weights[max_widened_weights];
  alignas(64) float staging[channels];
  const Workspace memory{tile, weights, staging, channels};
  TokenRuns runs(plan, angles, angle_floats);
  for (std::int64_t first = 0; first < plan.tokens;) {
    const TokenRun run = runs.from(first);
    for (std::size_t index = plan.part_count; index-- > 0;) {
      const Part& part = plan.storage[index];
      if (part.source.memory.extent_bytes > 0) PartRunner(part, stages[index], plan.rotation, memory).run(run);
    }
    first += run.count;
  }
}

// `From` and `To` say what the sources and the results may be, as in stages.hpp. A call that never rotates says so, and
// spares its file the rotation kernels.
template <class From, class To, bool rotates = true>
Status run_plan(const Plan& plan) noexcept {
  POSENC_TRY(check_plan(plan));
  POSENC_TRY(check_values(plan));
  Stages stages[3];
  std::int64_t widest = 0;
  for (std::size_t index = 0; index < plan.part_count; ++index) {
    const Part& part = plan.storage[index];
    if (part.source.memory.extent_bytes == 0) continue;
    pick_stages<From, To, rotates>(part, plan.rotation, stages[index]);
    widest = greater(widest, part.source.memory.dim);
  }
  constexpr std::int64_t narrow = 1024;
  if (widest > narrow) {
    run_parts<max_head_dim, max_angle_floats>(plan, stages);
  } else if (widest > 0) {
    run_parts<narrow, 2 * narrow>(plan, stages);
  }
  return {};
}

// A call on one array: in place if there is no `to`.
template <class From, class To, bool rotates = true>
Status run_one(const Rotation& rotation, const Operand& from, const Operand& to = {}, const Norm& norm = {},
               float factor = 1, std::span<const float> token_factors = {}) noexcept {
  Plan plan(rotation);
  POSENC_TRY(
      add_part(plan, {.norm = &NormAccess::of(norm), .factor = factor, .token_factors = token_factors}, from, to));
  return run_plan<std::remove_const_t<From>, To, rotates>(plan);
}

template <class From, class To, bool rotates = true>
Status run_one(const Rotation& rotation, const Operand& from, const Operand& to, const NormAndScale& options) noexcept {
  return run_one<From, To, rotates>(rotation, from, to, options.norm, options.factor, options.token_factors);
}

template <Element T>
Status run_qkv(const Rotation& rotation, const Qkv<T>& qkv) noexcept {
  Plan plan(rotation);
  POSENC_TRY(add_qkv(plan, qkv, SlotsAccess::of(qkv.cache_slots)));
  return run_plan<T, Cache>(plan);
}

template <class T>
POSENC_INLINE Operand operand(const char* name, const Heads<T>& heads) noexcept {
  return {name, &view_of(heads)};
}

POSENC_INLINE Operand operand(const char* name, const View& view) noexcept { return {name, &view}; }

// Token t is in slot list[t] of a view or a cache.
template <class T>
POSENC_INLINE Operand operand(const char* name, const Heads<T>& heads, const Slots& list) noexcept {
  return {name, &view_of(heads), nullptr, &SlotsAccess::of(list)};
}

POSENC_INLINE Operand operand(const char* name, const Cache& cache, const Slots& list) noexcept {
  return {name, nullptr, &cache, &SlotsAccess::of(list)};
}

POSENC_END_ISA

// Makes a function on a Cache a template, so that a file which never calls it compiles none of its kernels.
template <class T>
concept IsCache = std::same_as<T, Cache>;

}  // namespace posenc::detail
