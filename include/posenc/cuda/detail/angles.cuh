// From a token's coordinates to the angles of a few neighbouring pairs, by the steps of the CPU's AngleKernel.
#pragma once

#include "posenc/core/detail/phase.hpp"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runs.cuh"

namespace posenc::detail::gpu {

struct Coordinates {
  u32 whole[axis_count]{};
  u32 at_limit = 0;  // A bit for each axis whose position is 2^31, which fits no signed word.

  POSENC_DEVICE void set(u32 axis, i64 position) noexcept {
    whole[axis] = static_cast<u32>(position);
    if (position == i64{1} << 31) at_limit |= 1U << axis;
  }

  // An index that is not a constant would put the array in local memory.
  [[nodiscard]] POSENC_DEVICE u32 on(u32 axis) const noexcept {
    u32 found = whole[0];
    POSENC_DEVICE_UNROLL
    for (u32 other = 1; other < axis_count; ++other) {
      const u32 candidate = whole[other];
      if (axis == other) found = candidate;
    }
    return found;
  }
};

// The rates of up to four pairs, from a multiple of `count` on.
template <u32 count>
struct PairRates {
  Words<8 * count> steps;
  Words<count> axes;

  POSENC_DEVICE void read(const Rates& rates, u32 first, bool several_axes) noexcept {
    const u32 offset = 8 * first;
    steps.read(rates.data + offset);
    if (several_axes) axes.read(rates.data + (12 * rates.row_size + first));
  }

  [[nodiscard]] POSENC_DEVICE u32 axis(u32 pair) const noexcept { return axes.at[0] >> 8 * pair & 0xFF; }

  POSENC_DEVICE void phases(const Rates& rates, u32 first, const Coordinates& at, u32* results) const noexcept {
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < count; ++i) {
      results[i] = phase_at<Math>(at.on(axis(i)), steps.at[2 * i], Math::from_bits(steps.at[2 * i + 1]));
    }
    if (at.at_limit == 0) return;
    Words<4 * count> last;
    last.read(rates.data + (8 * rates.row_size + 4 * first));
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < count; ++i) {
      if ((at.at_limit >> axis(i) & 1) != 0) results[i] = last.at[i];
    }
  }
};

POSENC_DEVICE CosSin<float> angle_of(u32 phase, float cos_gain, float sin_gain) noexcept {
  const CosSin<float> angle = cos_and_sin<Math>(phase);
  return {Math::multiply(angle.cos, cos_gain), Math::multiply(angle.sin, sin_gain)};
}

POSENC_DEVICE bool has_several_axes(const CallShape& call) noexcept { return call.positions[1] != ListKind::none; }

// The angles of `count` pairs from `first` on. With a table and several axes, `count` is 1.
template <u32 count>
struct PairAngles {
  PairRates<count> rates;

  // Only the Rope's own memory, so this may come before the wait.
  POSENC_DEVICE void read_rates(const Job& job, const CallShape& call, u32 first) noexcept {
    if (call.angles != AngleSource::table) rates.read(job.rates, first, has_several_axes(call));
  }

  POSENC_DEVICE void make(const Job& job, const CallShape& call, u32 first, const Coordinates& at,
                          CosSin<float>* angles) const noexcept {
    if (call.angles == AngleSource::table) return look_up(job.table, call, first, at, angles);
    u32 phases[count];
    rates.phases(job.rates, first, at, phases);
    if (call.angles == AngleSource::rates_less_old) {
      PairRates<count> old = rates;
      u32 old_phases[count];
      old.read(job.old_rates, first, false);
      old.phases(job.old_rates, first, at, old_phases);
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; ++i) phases[i] -= old_phases[i];
    }
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < count; ++i) angles[i] = angle_of(phases[i], job.cos_gain, job.sin_gain);
  }

 private:
  POSENC_DEVICE static void look_up(const TableRows& table, const CallShape& call, u32 first, const Coordinates& at,
                                    CosSin<float>* angles) noexcept {
    const u32 row = at.on(count == 1 && has_several_axes(call) ? table.axis_bits[first / 16] >> first % 16 * 2 & 3 : 0);
    Run<count> cos_run;
    Run<count> sin_run;
    cos_run.read(call.table, table.cos + row * table.cos_row_bytes + offset_of(first, call.table));
    sin_run.read(call.table, table.sin + row * table.sin_row_bytes + offset_of(first, call.table));
    float cosines[count];
    float sines[count];
    cos_run.widen(call.table, cosines);
    sin_run.widen(call.table, sines);
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < count; ++i) angles[i] = {cosines[i], sines[i]};
  }
};

}  // namespace posenc::detail::gpu
