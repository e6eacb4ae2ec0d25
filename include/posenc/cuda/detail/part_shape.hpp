// From a part of a checked plan to its shape: what it does, and how wide its accesses can be.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "posenc/cuda/detail/checks.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/layer/detail/check_plan.hpp"

namespace posenc::detail::gpu {

// In couples to a thread.
inline constexpr u32 narrowest = 2;
inline constexpr u32 widest = 8;

POSENC_BEGIN_ISA

inline Encoding encoding_of(Format format) noexcept {
  if (format == Format::f32) return Encoding::f32;
  if (format == Format::f16) return Encoding::f16;
  if (format == Format::bf16) return Encoding::bf16;
  return format == Format::f8_e4m3 ? Encoding::e4m3 : Encoding::e5m2;
}

inline Encoding encoding_of(const NormWeights& values) noexcept {
  return values.size() == 0 ? Encoding::none : encoding_of(static_cast<Format>(values.type()));
}

inline MemoryShape memory_shape(const detail::Place& place) noexcept {
  if (!place) return {};
  const CacheView& memory = place.memory;
  return {encoding_of(memory.format), needs_pages(memory), has_rows(memory) ? 0 : static_cast<u32>(memory.group)};
}

inline NormStep norm_step(const Part& part, const Rotation& rotation) noexcept {
  if (rotation.moves_keys) return undoes_weights(part, rotation) ? NormStep::undo_weights : NormStep::none;
  if (part.norm->kind == NormKind::none) return NormStep::none;
  if (part.norm->kind == NormKind::layer) return NormStep::layer;
  return part.norm->after_rotation ? NormStep::rms_after_rotation : NormStep::rms;
}

// `whole_heads` keeps the channels that do not change among those that are worked on.
inline void cut_head(const Part& part, const Rotation& rotation, bool whole_heads, PartShape& shape) noexcept {
  const auto rotated = static_cast<u32>(part.rotates ? 2 * rotation.pairs : 0);
  const auto first = static_cast<u32>(first_rotated_channel(rotation.layout, shape.dim, rotated / 2));
  shape.rotated = rotated == 0 ? Segment::none : first == 0 || !whole_heads ? Segment::first : Segment::second;
  shape.begin = whole_heads ? 0 : first;
  shape.end = whole_heads ? shape.dim : first + rotated;
  shape.middle = shape.rotated == Segment::second ? first : rotated == 0 ? shape.end : first + rotated;
}

// All but its widths. If nothing is to be done, it has no heads.
inline PartShape part_shape(const Plan& plan, const Part& part, bool read_by_next) noexcept {
  const CacheView& source = part.source.memory;
  if (source.extent_bytes == 0) return {};
  PartShape shape{};
  shape.heads = static_cast<u32>(source.heads);
  shape.dim = static_cast<u32>(source.dim);
  shape.in_place = part.in_place;
  shape.read_by_next = read_by_next;
  shape.source = memory_shape(part.source);
  shape.output = memory_shape(part.output());
  shape.cache = memory_shape(part.cache);
  shape.has_token_factors = !part.token_factors.empty();
  shape.token_factors_repeat = !part.token_factors.empty() && std::ssize(part.token_factors) != plan.tokens;
  shape.scaled = !part.token_factors.empty() || !is_between(part.factor, 1, 1);

  shape.norm = norm_step(part, plan.rotation);
  const bool normalises = shape.norm != NormStep::none && shape.norm != NormStep::undo_weights;
  if (shape.norm != NormStep::none) {
    shape.weights = encoding_of(part.norm->weights);
    shape.bias = encoding_of(part.norm->bias);
    shape.weights_per_head = part.norm->per_head || part.norm->across_heads;
  }
  if (normalises) {
    shape.norm_end = static_cast<u32>(normalised_channels(part, plan.rotation));
    shape.in_one_warp = 1;
    shape.across_heads = shape.whole_token = part.norm->across_heads;
  }
  cut_head(part, plan.rotation, normalises || shape.scaled != 0 || !part.in_place || part.cache || read_by_next, shape);
  return shape.begin == shape.end ? PartShape{} : shape;
}

// Whether every run of `width` values is one aligned access of at most 16 bytes, or for weights two.
inline bool fits_width(const Part& part, const Rotation& rotation, const CallShape& call, const PartShape& shape,
                       u32 width) noexcept {
  if (shape.begin % width != 0 || ((shape.middle - shape.begin) | (shape.end - shape.middle)) % (2 * width) != 0) {
    return false;
  }
  for (const detail::Place* const place : {&part.source, &part.destination, &part.cache}) {
    if (!*place) continue;
    const CacheView& memory = place->memory;
    const std::int64_t bytes = bytes_of(memory.format, width);
    if (bytes > 16 || !is_aligned(memory.data, strides_of(memory), bytes)) return false;
    if (!has_rows(memory) && memory.group % width != 0) return false;
  }
  const auto fits = [](Encoding encoding, const void* data, std::int64_t strides, u32 count) {
    return encoding == Encoding::none ||
           is_aligned(data, strides, lesser(16, std::int64_t{count} * item_bytes(encoding)));
  };
  if (call.angles == AngleSource::table && shape.rotated != Segment::none) {
    if (call.positions[1] != ListKind::none) return false;
    for (const View* const half : {&rotation.table->cos, &rotation.table->sin}) {
      if (!fits(call.table, half->data, strides_of(as_cache(*half)), width / 2)) return false;
    }
  }
  return fits(shape.weights, part.norm->weights.data(), 0, width) && fits(shape.bias, part.norm->bias.data(), 0, width);
}

inline void set_widths(const Part& part, const Rotation& rotation, const CallShape& call, PartShape& shape) noexcept {
  shape.least_width = narrowest;
  while (shape.norm_end > 2 * warp_size * shape.least_width) shape.least_width *= 2;
  if (shape.across_heads != 0 || shape.norm == NormStep::undo_weights) return;
  shape.most_width = widest;
  while (shape.most_width >= narrowest && !fits_width(part, rotation, call, shape, shape.most_width)) {
    shape.most_width /= 2;
  }
}

// K is overwritten, so the thread that writes a channel of it must be the one that has read that channel as V.
inline void share_threads(PartShape& k, PartShape& v) noexcept {
  k.least_width = v.least_width = k.least_width > v.least_width ? k.least_width : v.least_width;
  k.most_width = v.most_width = k.most_width < v.most_width ? k.most_width : v.most_width;
  k.in_one_warp = v.in_one_warp = k.in_one_warp | v.in_one_warp;
  k.whole_token = v.whole_token = k.whole_token | v.whole_token;
  v.middle = k.middle;
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
