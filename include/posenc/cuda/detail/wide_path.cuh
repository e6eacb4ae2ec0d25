// The kernel's fast path. A thread keeps `width` couples of each of its heads in registers, as two runs, and the lanes
// of a head sum by shuffles. No thread leaves before the last shuffle: one with nothing to do computes on zeros.
#pragma once

#include "posenc/core/detail/phase.hpp"
#include "posenc/cuda/detail/angles.cuh"
#include "posenc/cuda/detail/head.cuh"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runs.cuh"
#include "posenc/cuda/detail/token.cuh"

namespace posenc::detail::gpu {

// A thread's share of a norm's weights or bias.
template <u32 width>
struct WeightRuns {
  Run<width> x;
  Run<width> y;

  POSENC_DEVICE void read(Encoding encoding, const char* row, u32 first, const Couple& couple) noexcept {
    x.read(encoding, row + offset_of(first + couple.x(), encoding));
    y.read(encoding, row + offset_of(first + couple.y(), encoding));
  }

  POSENC_DEVICE void widen(Encoding encoding, float* values) const noexcept {
    x.widen(encoding, values);
    y.widen(encoding, values + width);
  }
};

// Of the values or their squares. A thread that is not `in_norm` adds nothing.
template <u32 width, bool squares>
POSENC_DEVICE float sum_of_head(const float* values, bool in_norm, u32 lanes) noexcept {
  float sums[width];
  POSENC_DEVICE_UNROLL
  for (u32 i = 0; i < width; ++i) {
    const float y = values[width + i];
    sums[i] = squares ? Math::multiply_add(values[i], values[i], Math::multiply(y, y)) : Math::add(values[i], y);
  }
  POSENC_DEVICE_UNROLL
  for (u32 step = 1; step < width; step *= 2) {
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < width; i += 2 * step) sums[i] = Math::add(sums[i], sums[i + step]);
  }
  return sum_over_lanes(in_norm ? sums[0] : 0, lanes);
}

template <u32 width>
POSENC_DEVICE void normalise_runs(const PartJob& part, const PartShape& shape, const WeightRuns<width>& weight_runs,
                                  u32 head, const Couple& couple, bool in_norm, u32 lanes, float* values) noexcept {
  if (shape.norm == NormStep::layer) {
    const float mean = Math::multiply(sum_of_head<width, false>(values, in_norm, lanes), part.inverse_count);
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < 2 * width; ++i) values[i] = in_norm ? Math::add(values[i], Math::negate(mean)) : values[i];
  }
  const float gain = norm_gain(part, sum_of_head<width, true>(values, in_norm, lanes));
  if (!in_norm) return;
  POSENC_DEVICE_UNROLL
  for (u32 i = 0; i < 2 * width; ++i) values[i] = Math::multiply(values[i], gain);

  float row[2 * width];
  if (shape.weights != Encoding::none) {
    weight_runs.widen(shape.weights, row);
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < 2 * width; ++i) values[i] = Math::multiply(values[i], Math::add(row[i], part.weight_offset));
  }
  if (shape.bias == Encoding::none) return;
  WeightRuns<width> bias;  // It is rare, and read this late to spare registers.
  bias.read(shape.bias, part.bias, first_weight(shape, head), couple);
  bias.widen(shape.bias, row);
  POSENC_DEVICE_UNROLL
  for (u32 i = 0; i < 2 * width; ++i) values[i] = Math::add(values[i], row[i]);
}

// Interleaved, each run holds whole pairs.
template <u32 width>
POSENC_DEVICE void rotate_runs(const CallShape& call, const CosSin<float>* angles, float* values) noexcept {
  const auto rotate = [&](u32 pair, u32 x, u32 y) {
    const Pair<float> rotated = rotate_pair<Math>(angles[pair], Pair<float>{values[x], values[y]});
    values[x] = rotated.x;
    values[y] = rotated.y;
  };
  if (call.interleaved != 0) {
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < width; ++i) rotate(i, 2 * i, 2 * i + 1);
  } else {
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < width; ++i) rotate(i, i, width + i);
  }
}

// Thread (token * rows + row) * lanes + lane takes `heads` heads from row * heads on.
template <u32 width, u32 heads>
POSENC_DEVICE Fault run_wide(const Job& job, const CallShape& call, const PartJob& part, const PartShape& shape,
                             u32 lanes, u32 thread) noexcept {
  constexpr u32 widest = width > 4 ? 2 : 4;  // A run of a head is one access.
  const u32 rows = (shape.heads + heads - 1) / heads;
  const u32 lane = thread % lanes;
  const u32 first_head = thread / lanes % rows * heads;
  const auto has_head = [&](u32 i) { return i == 0 || shape.heads % heads == 0 || first_head + i < shape.heads; };
  Token token{job.first_token + thread / lanes / rows};
  const Couple couple = couple_at(shape, lane * width);
  const bool has_work = token.index < job.end_token && couple.has_y;
  const bool in_norm = couple.has_y && couple.x() < shape.norm_end;

  const u32 low_pair = call.interleaved != 0 ? couple.index / 2 : couple.index;
  const u32 high_pair = call.interleaved != 0 ? (couple.half + couple.index) / 2 : couple.index + width / 2;
  PairAngles<width / 2> low;
  PairAngles<width / 2> high;
  if (couple.rotates && couple.has_y) {
    low.read_rates(job, call, low_pair);
    high.read_rates(job, call, high_pair);
  }
  wait_for_previous_kernel();

  // Every load is issued before the first is used.
  Run<width, widest> xs[heads];
  Run<width, widest> ys[heads];
  HeadScales scales[heads];
  WeightRuns<width> weights;
  if (has_work) {
    const bool found = token.find_source(job, call);
    token.read(job, call, part, shape);
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < heads; ++i) {
      if (!found || !has_head(i)) continue;
      const char* const head = head_at(part.source, shape.source, token.source, first_head + i);
      xs[i].read(shape.source.encoding, head + channel_offset(part.source, shape.source, couple.x()));
      ys[i].read(shape.source.encoding, head + channel_offset(part.source, shape.source, couple.y()));
      scales[i].read(part, shape, first_head + i);
    }
    if (shape.weights != Encoding::none && in_norm) {
      weights.read(shape.weights, part.weights, first_weight(shape, first_head), couple);
    }
  }

  const bool written = token.check(job, call, shape) && has_work;
  const bool rotates = couple.rotates && token.moves;
  CosSin<float> angles[width]{};
  if (rotates && (written || call.angles == AngleSource::rates) && couple.has_y) {
    low.make(job, call, low_pair, token.coordinates, angles);
    high.make(job, call, high_pair, token.coordinates, angles + width / 2);
  }

  POSENC_DEVICE_UNROLL
  for (u32 i = 0; i < heads; ++i) {
    const u32 head = first_head + i;
    float values[2 * width];
    xs[i].decode(shape.source.encoding, scales[i].source, values);
    ys[i].decode(shape.source.encoding, scales[i].source, values + width);
    if (i > 0 && shape.weights_per_head != 0 && shape.weights != Encoding::none && in_norm && has_head(i)) {
      weights.read(shape.weights, part.weights, first_weight(shape, head), couple);
    }

    const bool norm_is_last = shape.norm == NormStep::rms_after_rotation;
    if (rotates && norm_is_last) rotate_runs<width>(call, angles, values);
    if (shape.norm != NormStep::none) {
      normalise_runs<width>(part, shape, weights, head, couple, in_norm && has_head(i), lanes, values);
    }
    if (rotates && !norm_is_last) rotate_runs<width>(call, angles, values);
    if (shape.scaled != 0) {
      const float factor = token.factor(part, shape);
      POSENC_DEVICE_UNROLL
      for (float& value : values) value = Math::multiply(value, factor);
    }

    if (!written || !has_head(i)) continue;
    if (scales[i].are_good(token)) {
      write_results<width, widest>(part, shape, token, head, couple.x(), couple.y(), values, scales[i]);
    } else {
      token.cause = Cause::scale;
    }
  }
  return {token.index, has_work && lane == 0 ? token.cause : Cause::none};
}

}  // namespace posenc::detail::gpu
