// A token's positions, slots and factor: read from device memory, and checked as the host could not.
#pragma once

#include "posenc/cuda/detail/angles.cuh"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runs.cuh"

namespace posenc::detail::gpu {

// An entry of a list. Reading it is apart from using it, so that a thread need not wait for each in turn.
struct Entry {
  Words<8> words;

  POSENC_DEVICE void read(const List& list, ListKind kind, u32 index) noexcept {
    if (kind == ListKind::int64) {
      words.read(list.data + index * list.step);
    } else if (kind == ListKind::int32) {
      words.read<4>(list.data + index * list.step);
    } else if (kind == ListKind::range) {
      const i64 number = list.first + index * list.step;
      words = {{static_cast<u32>(number), static_cast<u32>(number >> 32)}};
    }
  }

  [[nodiscard]] POSENC_DEVICE i64 value(ListKind kind) const noexcept {
    if (kind == ListKind::int32) return static_cast<int>(words.at[0]);
    return join_words(words.at[0], words.at[1]);
  }
};

struct Token {
  u32 index;
  i64 source = 0;  // Its slot in the source.
  Entry slot_entry{};
  Entry position_entries[axis_count]{};
  float own_factor = 1;

  // Set by check.
  i64 slot = 0;
  Coordinates coordinates{};
  bool moves = true;
  Cause cause = Cause::none;

  // Returns whether the source has it.
  POSENC_DEVICE bool find_source(const Job& job, const CallShape& call) noexcept {
    source = index;
    if (call.source_slots == ListKind::none) return true;
    Entry entry;
    entry.read(job.source_slots, call.source_slots, index_in_list(job, call.source_slots_repeat));
    source = entry.value(call.source_slots);
    return source >= 0 && source < job.source_slot_count;
  }

  POSENC_DEVICE void read(const Job& job, const CallShape& call, const PartJob& part, const PartShape& shape) noexcept {
    const u32 position_index = index_in_list(job, call.positions_repeat);
    POSENC_DEVICE_UNROLL
    for (u32 axis = 0; axis < axis_count; ++axis) {
      if (axis > 0 && !has_several_axes(call)) break;
      position_entries[axis].read(job.positions[axis], call.positions[axis], position_index);
    }
    slot_entry.read(job.slot_list, call.slot_list, index);
    if (shape.has_token_factors != 0) {
      own_factor = read_float(part.token_factors + i64{4} * index_in_list(job, shape.token_factors_repeat));
    }
  }

  // Returns whether it is to be written. Every part makes the same checks, so a bad token is written in none.
  POSENC_DEVICE bool check(const Job& job, const CallShape& call, const PartShape& shape) noexcept {
    bool good_position = true;
    moves = call.is_shift == 0;
    POSENC_DEVICE_UNROLL
    for (u32 axis = 0; axis < axis_count; ++axis) {
      if (call.positions[axis] == ListKind::none) break;
      const i64 position = position_entries[axis].value(call.positions[axis]);
      good_position = good_position && position >= job.least_position && position <= job.last_position;
      moves = moves || position != 0;
      coordinates.set(axis, position);
    }
    slot = slot_entry.value(call.slot_list);
    const bool good_slots = (call.slot_list == ListKind::none || slot < job.slot_count) &&
                            (call.source_slots == ListKind::none || source < job.source_slot_count);
    if (good_position && good_slots) return source >= 0 && (moves || shape.in_place == 0);
    // A token with a negative slot may be padding, whose position means nothing.
    cause = !good_slots ? Cause::slot : slot < 0 || source < 0 ? Cause::none : job.bad_position;
    return false;
  }

  [[nodiscard]] POSENC_DEVICE float factor(const PartJob& part, const PartShape& shape) const noexcept {
    return shape.has_token_factors != 0 ? Math::multiply(part.factor, own_factor) : part.factor;
  }

 private:
  [[nodiscard]] POSENC_DEVICE u32 index_in_list(const Job& job, u32 repeats) const noexcept {
    return repeats == 0 ? index : index - quotient(index, job.sequence_tokens) * job.sequence_tokens.value;
  }
};

}  // namespace posenc::detail::gpu
