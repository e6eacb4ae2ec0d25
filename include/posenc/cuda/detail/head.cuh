// What both of the kernel's paths know of a head: its couples, its norm, and where its results go.
#pragma once

#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runs.cuh"
#include "posenc/cuda/detail/token.cuh"

namespace posenc::detail::gpu {

// Channels x and y, as PartShape describes them.
struct Couple {
  u32 start;  // Of its segment, which has `half` couples.
  u32 half;
  u32 index;  // Within the segment.
  bool rotates;
  bool has_y;  // The last couple of an odd segment has none.

  [[nodiscard]] POSENC_DEVICE u32 x() const noexcept { return start + index; }
  [[nodiscard]] POSENC_DEVICE u32 y() const noexcept { return start + half + index; }
};

POSENC_DEVICE Couple couple_at(const PartShape& shape, u32 number) noexcept {
  const u32 first_half = (shape.middle - shape.begin + 1) / 2;
  const bool in_first = shape.middle == shape.end || number < first_half;
  const u32 size = in_first ? shape.middle - shape.begin : shape.end - shape.middle;
  const u32 index = in_first ? number : number - first_half;
  return {in_first ? shape.begin : shape.middle, (size + 1) / 2, index,
          shape.rotated == (in_first ? Segment::first : Segment::second), index < size / 2};
}

// A norm's sum is one tree: each couple, then neighbouring couples, and so on, first within a thread and then across
// lanes. The tree is the same at every width and in the loop, so a token's bits do not depend on its batch.
POSENC_DEVICE float sum_over_lanes(float sum, u32 lanes) noexcept {
  POSENC_DEVICE_UNROLL
  for (u32 step = 1; step < warp_size; step *= 2) {
    if (step < lanes) sum = Math::add(sum, shuffle_xor(sum, step));
  }
  return sum;
}

POSENC_DEVICE float norm_gain(const PartJob& part, float sum_of_squares) noexcept {
  return Math::reciprocal_root(Math::multiply_add(sum_of_squares, part.inverse_count, part.epsilon));
}

// Where a head's weights start, in values.
POSENC_DEVICE u32 first_weight(const PartShape& shape, u32 head) noexcept {
  return shape.weights_per_head != 0 ? head * shape.dim : 0;
}

struct HeadScales {
  float source = 1;
  float output = 1;
  float cache = 1;

  POSENC_DEVICE void read(const PartJob& part, const PartShape& shape, u32 head) noexcept {
    source = read_scale(part.source, shape.source, head);
    output = read_scale(part.output, shape.output, head);
    cache = read_scale(part.cache, shape.cache, head);
  }

  [[nodiscard]] POSENC_DEVICE bool are_good(const Token& token) const noexcept {
    return is_good_scale(source) && is_good_scale(output) && (token.slot < 0 || is_good_scale(cache));
  }
};

// Writes `width` values from channel x on, and the next `width` from y on.
template <u32 width, u32 widest>
POSENC_DEVICE void write_runs(const Memory& memory, const MemoryShape& shape, i64 slot, u32 head, u32 x, u32 y,
                              const float* values, float scale) noexcept {
  char* const start = head_at(memory, shape, slot, head);
  const float reciprocal = has_scale(shape.encoding) ? Math::reciprocal(scale) : 1;
  Run<width, widest>::write(shape.encoding, start + channel_offset(memory, shape, x), values, scale, reciprocal);
  Run<width, widest>::write(shape.encoding, start + channel_offset(memory, shape, y), values + width, scale,
                            reciprocal);
}

template <u32 width, u32 widest>
POSENC_DEVICE void write_results(const PartJob& part, const PartShape& shape, const Token& token, u32 head, u32 x,
                                 u32 y, const float* values, const HeadScales& scales) noexcept {
  if (shape.output.encoding != Encoding::none) {
    write_runs<width, widest>(shape.in_place != 0 ? part.source : part.output, shape.output,
                              shape.in_place != 0 ? token.source : i64{token.index}, head, x, y, values, scales.output);
  }
  if (shape.cache.encoding != Encoding::none && token.slot >= 0) {
    write_runs<width, widest>(part.cache, shape.cache, token.slot, head, x, y, values, scales.cache);
  }
}

}  // namespace posenc::detail::gpu
