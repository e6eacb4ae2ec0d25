// The kernel's path for all that the wide one cannot take: any alignment, a norm across heads or on a very wide head,
// undoing a norm's weights, and filling a table. A warp walks over a head, or a whole token, one value to an access.
#pragma once

#include "posenc/core/detail/phase.hpp"
#include "posenc/cuda/detail/angles.cuh"
#include "posenc/cuda/detail/head.cuh"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runs.cuh"
#include "posenc/cuda/detail/token.cuh"

namespace posenc::detail::gpu {

// One lane's work on a token that is to be written.
struct LaneLoop {
  const Job& job;
  const CallShape& call;
  const PartJob& part;
  const PartShape& shape;
  const Token& token;
  u32 lane;

  POSENC_DEVICE void fill_table() const noexcept {
    POSENC_DEVICE_NO_UNROLL
    for (u32 pair = lane; pair < shape.dim; pair += warp_size) {
      const CosSin<float> angle = angle_at(pair);
      const u32 offset = offset_of(pair, call.table);
      Run<1>::write(call.table, part.output.data + token.index * part.output.slot_bytes + offset, &angle.cos, 1, 1);
      Run<1>::write(call.table, part.cache.data + token.index * part.cache.slot_bytes + offset, &angle.sin, 1, 1);
    }
  }

  [[nodiscard]] POSENC_DEVICE Cause run_heads(u32 first_head, u32 end_head) const noexcept {
    const bool normalises = shape.norm != NormStep::none && shape.norm != NormStep::undo_weights;
    Cause cause = Cause::none;
    float mean = 0;
    float gain = 1;
    POSENC_DEVICE_NO_UNROLL
    for (u32 head = first_head; head < end_head; ++head) {
      if (normalises && (shape.across_heads == 0 || head == first_head)) {
        measure(head, shape.across_heads != 0 ? end_head : head + 1, mean, gain);
      }
      HeadScales scales;
      scales.read(part, shape, head);
      if (!scales.are_good(token)) {
        if (lane == 0) cause = Cause::scale;
        continue;
      }
      POSENC_DEVICE_NO_UNROLL
      for (u32 number = lane; number < couples_of(shape); number += warp_size) {
        if (!run_pair(head, couple_at(shape, number), scales, mean, gain)) cause = Cause::weight;
      }
    }
    return cause;
  }

 private:
  [[nodiscard]] POSENC_DEVICE CosSin<float> angle_at(u32 pair) const noexcept {
    PairAngles<1> source;
    CosSin<float> angle{};
    source.read_rates(job, call, pair);
    source.make(job, call, pair, token.coordinates, &angle);
    return angle;
  }

  [[nodiscard]] POSENC_DEVICE Pair<float> read_two(u32 head, u32 x, u32 y, float scale) const noexcept {
    const char* const start = head_at(part.source, shape.source, token.source, head);
    Run<1> x_run;
    Run<1> y_run;
    Pair<float> values{};
    x_run.read(shape.source.encoding, start + channel_offset(part.source, shape.source, x));
    y_run.read(shape.source.encoding, start + channel_offset(part.source, shape.source, y));
    x_run.decode(shape.source.encoding, scale, &values.x);
    y_run.decode(shape.source.encoding, scale, &values.y);
    return values;
  }

  // A couple's values as the norm meets them. Interleaved, they are rotated as parts of two pairs.
  [[nodiscard]] POSENC_DEVICE Pair<float> norm_input(u32 head, const Couple& couple) const noexcept {
    const float scale = read_scale(part.source, shape.source, head);
    const bool rotates = couple.rotates && shape.norm == NormStep::rms_after_rotation;
    const bool split = rotates && call.interleaved != 0;
    Pair<float> found{};
    POSENC_DEVICE_NO_UNROLL
    for (u32 side = 0; side < (split ? 2 : 1); ++side) {
      const u32 offset = couple.index + side * couple.half;
      const u32 pair = split ? offset / 2 : couple.index;
      const u32 x = split ? couple.start + 2 * pair : couple.x();
      Pair<float> values = read_two(head, x, split ? x + 1 : couple.has_y ? couple.y() : x, scale);
      if (rotates) values = rotate_pair<Math>(angle_at(pair), values);
      found = split ? Pair<float>{found.y, offset % 2 == 0 ? values.x : values.y} : values;
    }
    return found;
  }

  // The variance takes a second pass, since a difference of sums would lose it beside a large mean.
  POSENC_DEVICE void measure(u32 first_head, u32 end_head, float& mean, float& gain) const noexcept {
    mean = 0;
    POSENC_DEVICE_NO_UNROLL
    for (u32 power = shape.norm == NormStep::layer ? 1 : 2; power <= 2; ++power) {
      float sum = 0;
      POSENC_DEVICE_NO_UNROLL
      for (u32 head = first_head; head < end_head; ++head) {
        POSENC_DEVICE_NO_UNROLL
        for (u32 step = 0; step * warp_size < couples_of(shape); ++step) {
          const float term = term_of(head, step * warp_size + lane, power, mean);
          if (shape.across_heads != 0) {
            sum = Math::add(sum, term);
            continue;
          }
          // The wide path's tree: lane i keeps the sum of the i-th 32 couples.
          const float of_step = sum_over_lanes(term, warp_size);
          if (step % warp_size == lane) sum = Math::add(sum, of_step);
        }
      }
      sum = sum_over_lanes(sum, warp_size);
      if (power == 1) mean = Math::multiply(sum, part.inverse_count);
      gain = norm_gain(part, sum);
    }
  }

  [[nodiscard]] POSENC_DEVICE float term_of(u32 head, u32 number, u32 power, float mean) const noexcept {
    const Couple couple = couple_at(shape, number);
    if (number >= couples_of(shape) || couple.x() >= shape.norm_end) return 0;
    const Pair<float> values = norm_input(head, couple);
    const float x = Math::add(values.x, Math::negate(mean));
    const float y = couple.has_y ? Math::add(values.y, Math::negate(mean)) : 0;
    return power == 2 ? Math::multiply_add(x, x, Math::multiply(y, y)) : Math::add(x, y);
  }

  [[nodiscard]] POSENC_DEVICE float weight_at(u32 index) const noexcept {
    if (shape.weights == Encoding::none) return 1;
    return Math::add(read_value(shape.weights, part.weights, index), part.weight_offset);
  }

  [[nodiscard]] POSENC_DEVICE float normalised(float value, u32 index, float mean, float gain) const noexcept {
    const float result = Math::multiply(Math::multiply(Math::add(value, Math::negate(mean)), gain), weight_at(index));
    return shape.bias == Encoding::none ? result : Math::add(result, read_value(shape.bias, part.bias, index));
  }

  POSENC_DEVICE static bool can_be_undone(float weight) noexcept {
    const u32 exponent = Math::bits_of(weight) & infinity_word;
    return exponent != 0 && exponent != infinity_word;
  }

  // The pair of the couple's number, or the couple itself if it does not rotate. Returns false for a bad weight.
  [[nodiscard]] POSENC_DEVICE bool run_pair(u32 head, const Couple& couple, const HeadScales& scales, float mean,
                                            float gain) const noexcept {
    const bool neighbours = couple.rotates && call.interleaved != 0;
    const u32 x = neighbours ? couple.x() + couple.index : couple.x();
    const u32 y = neighbours ? x + 1 : couple.has_y ? couple.y() : x;
    const u32 first = first_weight(shape, head);
    const bool rotates = couple.rotates && token.moves;
    const bool undoes = rotates && shape.norm == NormStep::undo_weights;
    const bool norm_is_last = shape.norm == NormStep::rms_after_rotation || undoes;

    Pair<float> values = read_two(head, x, y, scales.source);
    const CosSin<float> angle = rotates ? angle_at(couple.index) : CosSin<float>{};
    if (undoes) {
      const Pair<float> weights{weight_at(first + x), weight_at(first + y)};
      if (!can_be_undone(weights.x) || !can_be_undone(weights.y)) return false;
      values = {Math::divide(values.x, weights.x), Math::divide(values.y, weights.y)};
    }
    if (rotates && norm_is_last) values = rotate_pair<Math>(angle, values);
    if (undoes || x < shape.norm_end) {
      values = {normalised(values.x, first + x, mean, gain), normalised(values.y, first + y, mean, gain)};
    }
    if (rotates && !norm_is_last) values = rotate_pair<Math>(angle, values);

    const float factor = token.factor(part, shape);
    const float results[] = {Math::multiply(values.x, factor), Math::multiply(values.y, factor)};
    write_results<1, 4>(part, shape, token, head, x, y, results, scales);
    return true;
  }
};

// The lanes of a warp share a token, so they all leave early or none does.
POSENC_DEVICE Fault run_loop(const Job& job, const CallShape& call, const PartJob& part, const PartShape& shape,
                             u32 thread) noexcept {
  const u32 rows = shape.whole_token != 0 ? 1 : shape.heads;
  const u32 lane = thread % warp_size;
  const u32 head = thread / warp_size % rows;
  Token token{job.first_token + thread / warp_size / rows};
  wait_for_previous_kernel();
  if (token.index >= job.end_token) return {};
  token.find_source(job, call);
  token.read(job, call, part, shape);
  if (!token.check(job, call, shape)) return {token.index, lane == 0 ? token.cause : Cause::none};

  const LaneLoop loop{job, call, part, shape, token, lane};
  if (call.fills_table == 0)
    return {token.index, loop.run_heads(head, shape.whole_token != 0 ? shape.heads : head + 1)};
  loop.fill_table();
  return {};
}

}  // namespace posenc::detail::gpu
