// Feeds checked views to the rotation kernel, a tile of tokens at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/layout.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/detail/angle_rows.hpp"
#include "posenc/rope/detail/operand.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// The angles of `count` tokens, the first of which is token `first` of the views.
struct Tile {
  const float* rows;
  std::int64_t row_stride;  // 0 if all tokens share one row.
  std::int64_t pairs;
  std::int64_t first;
  std::int64_t count;
};

// Rotates the tile's tokens into consecutive tokens of the destination, from `slot` on.
inline void rotate_run(const Operand& operand, const Layout& layout, const Tile& tile, std::int64_t slot) noexcept {
  const View& source = *operand.source;
  const View& destination = *operand.destination;
  const std::int64_t channel = first_rotated_channel(layout, source.dim, tile.pairs);
  RotateJob job{.source = source.at(tile.first, 0, channel),
                .destination = destination.at(slot, 0, channel),
                .source_strides = {source.token_bytes(), source.head_bytes()},
                .destination_strides = {destination.token_bytes(), destination.head_bytes()},
                .tokens = tile.count,
                .heads = source.heads,
                .pairs = tile.pairs,
                .pairing = layout.pairing,
                .cos = tile.rows,
                .sin = tile.rows + padded(tile.pairs),
                .angle_stride = tile.row_stride};

  if (source.head_stride <= source.token_stride || tile.count == 1) {
    operand.rotate(job);
  } else {  // Head-major: a few heads at a time, each a stream that the prefetcher can follow.
    constexpr std::int64_t streams = 2;
    for (std::int64_t head = 0; head < source.heads; head += streams) {
      job.heads = source.heads - head < streams ? source.heads - head : streams;
      job.source = source.at(tile.first, head, channel);
      job.destination = destination.at(slot, head, channel);
      operand.rotate(job);
    }
  }

  if (operand.copy == nullptr || source.dim == 2 * tile.pairs) return;
  const std::int64_t unrotated = layout.placement == Placement::back ? 0 : 2 * tile.pairs;
  for (std::int64_t token = 0; token < tile.count; ++token) {
    operand.copy({.source = source.at(tile.first + token, 0, unrotated),
                  .destination = destination.at(slot + token, 0, unrotated),
                  .channels = source.dim - 2 * tile.pairs,
                  .rows = source.heads,
                  .source_stride = source.head_bytes(),
                  .destination_stride = destination.head_bytes()});
  }
}

// Whether K's heads follow Q's, as in a fused buffer. One pass over both then leaves the prefetcher no gaps.
inline bool continues(const Operand& q, const Operand& k) noexcept {
  const View& a = *q.source;
  const View& b = *k.source;
  return q.rotate == k.rotate && a.dim == b.dim && a.head_stride == b.head_stride && a.token_stride == b.token_stride &&
         !a.empty() &&
         reinterpret_cast<std::uintptr_t>(b.data) - reinterpret_cast<std::uintptr_t>(a.data) ==
             to_size(a.heads * a.head_bytes());
}

inline void rotate_tile(std::span<const Operand> operands, const Layout& layout, const Tile& tile) noexcept {
  if (operands.size() == 2 && tile.pairs > 0 && continues(operands[0], operands[1])) {
    View both = *operands[0].source;
    both.heads += operands[1].source->heads;
    return rotate_run({"", &both, &both, operands[0].rotate}, layout, tile, tile.first);
  }
  for (const Operand& operand : operands) {
    if (operand.source->empty() || (tile.pairs == 0 && operand.copy == nullptr)) continue;
    if (operand.slot_list == nullptr) {
      rotate_run(operand, layout, tile, tile.first);
      continue;
    }
    for (std::int64_t token = 0; token < tile.count; ++token) {
      const std::int64_t slot = operand.slot_list->at(tile.first + token);
      if (slot < 0) continue;
      rotate_run(operand, layout, {tile.rows + token * tile.row_stride, 0, tile.pairs, tile.first + token, 1}, slot);
    }
  }
}

// A tile's angles live on the stack. This holds one row at the greatest width.
inline constexpr std::int64_t tile_floats = angle_row_size(max_rotary_dim / 2);

// Rotates tokens [first, end), whose rows of angles `fill_rows(first, count, rows)` writes.
template <class FillRows>
void rotate_tokens(std::span<const Operand> operands, const Layout& layout, std::int64_t pairs, std::int64_t first,
                   std::int64_t end, FillRows fill_rows) noexcept {
  if (operands.front().source->empty() && operands.back().source->empty()) return;  // A rank may have no heads.
  alignas(64) float rows[tile_floats];
  const std::int64_t stride = angle_row_size(pairs);
  while (first < end) {
    const std::int64_t count = (end - first) * stride <= tile_floats ? end - first : tile_floats / stride;
    if (pairs > 0) fill_rows(first, count, rows);
    rotate_tile(operands, layout, {rows, stride, pairs, first, count});
    first += count;
  }
}

inline void rotate_tokens(std::span<const Operand> operands, const Layout& layout, const AngleRule& rule,
                          const Positions& positions, std::int64_t first, std::int64_t end) noexcept {
  rotate_tokens(
      operands, layout, rule.rates.pairs, first, end,
      [&](std::int64_t from, std::int64_t count, float* rows) { fill_angle_rows(rule, positions, from, count, rows); });
}

POSENC_END_ISA
}  // namespace posenc::detail
