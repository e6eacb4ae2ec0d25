// Checks the views of a rotation, and feeds them to the kernel a tile of tokens at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/core/view.hpp"
#include "posenc/detail/copy_kernel.hpp"
#include "posenc/detail/rotate_kernel.hpp"
#include "posenc/detail/turn.hpp"

namespace posenc::detail {

// A view to rotate, in place or into another, with the kernels for its element types.
struct Operand {
  const char* name;
  const View* source;
  const View* destination;
  KernelPointer<RotateJob> rotate;
  KernelPointer<CopyJob> copy = nullptr;  // For the channels that do not rotate; null in place.
  const Slots* slots = nullptr;
};

template <Element T>
Operand in_place(const char* name, const Heads<T>& heads) noexcept {
  return {name, &view_of(heads), &view_of(heads), kernel<RotateKernel<T, T>>()};
}

template <class Source, Element Out>
Operand out_of_place(const Heads<Source>& source, const Heads<Out>& destination, const Slots* slots) noexcept {
  using In = std::remove_const_t<Source>;
  return {
      "source", &view_of(source), &view_of(destination), kernel<RotateKernel<In, Out>>(), kernel<CopyKernel<In, Out>>(),
      slots};
}

inline Status check_destination(const Operand& operand) noexcept {
  const View& source = *operand.source;
  const View& destination = *operand.destination;
  POSENC_TRY(check_writable("destination", destination));
  if (source.heads != destination.heads || source.dim != destination.dim) {
    return Status::error("source has {} heads of dim {}, but destination has {} of dim {}", source.heads, source.dim,
                         destination.heads, destination.dim);
  }
  if (operand.slots == nullptr && source.tokens != destination.tokens) {
    return Status::error("source has {} tokens, but destination has {}", source.tokens, destination.tokens);
  }
  if (operand.slots != nullptr && operand.slots->size() != source.tokens) {
    return Status::error("source has {} tokens, but there are {} slots", source.tokens, operand.slots->size());
  }
  for (std::int64_t token = 0; operand.slots != nullptr && token < source.tokens; ++token) {
    if (operand.slots->at(token) >= destination.tokens) {
      return Status::error("slot {} of token {} is past the end of a destination of {} tokens",
                           operand.slots->at(token), token, destination.tokens);
    }
  }
  return check_apart("source", source, "destination", destination);
}

POSENC_OUTLINE inline Status check_any_operands(std::span<const Operand> operands, std::int64_t pairs,
                                                std::int64_t tokens, const char* counted) noexcept {
  for (const Operand& operand : operands) {
    const View& source = *operand.source;
    if (operand.copy == nullptr) {
      POSENC_TRY(check_writable(operand.name, source));
    } else {
      POSENC_TRY(check_readable(operand.name, source));
      POSENC_TRY(check_destination(operand));
    }
    if (source.tokens != tokens) {
      return Status::error("{} has {} tokens, but there are {} {}", operand.name, source.tokens, tokens, counted);
    }
    if (source.dim < 2 * pairs && tokens > 0) {
      return Status::error("{} has heads of dim {}, narrower than the rotated width {}", operand.name, source.dim,
                           2 * pairs);
    }
  }
  if (operands.size() < 2) return {};
  return check_apart(operands[0].name, *operands[0].source, operands[1].name, *operands[1].source);
}

// `counted` names what there are `tokens` of.
POSENC_INLINE Status check_operands(std::span<const Operand> operands, std::int64_t pairs, std::int64_t tokens,
                                    const char* counted) noexcept {
  bool ordinary = true;
  for (const Operand& operand : operands) {
    const View& view = *operand.source;
    ordinary =
        ordinary && operand.copy == nullptr && is_ordinary(view) && view.tokens == tokens && view.dim >= 2 * pairs;
  }
  if (ordinary && (operands.size() < 2 || !overlap(*operands[0].source, *operands[1].source))) [[likely]]
    return {};
  return check_any_operands(operands, pairs, tokens, counted);
}

// The angles of `count` tokens, the first of which is token `first` of the views.
struct Tile {
  const float* rows;
  std::int64_t row_stride;  // 0 if all tokens share one row.
  std::int64_t pairs;
  std::int64_t first;
  std::int64_t count;
};

constexpr std::int64_t first_rotated_channel(const Layout& layout, std::int64_t dim, std::int64_t pairs) noexcept {
  return layout.placement == Placement::back ? dim - 2 * pairs : 0;
}

// Turns the tile's tokens into consecutive tokens of the destination, from `slot` on.
inline void turn_run(const Operand& operand, const Layout& layout, const Tile& tile, std::int64_t slot) noexcept {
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
  const std::int64_t still = layout.placement == Placement::back ? 0 : 2 * tile.pairs;
  for (std::int64_t token = 0; token < tile.count; ++token) {
    operand.copy({.source = source.at(tile.first + token, 0, still),
                  .destination = destination.at(slot + token, 0, still),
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

inline void turn_tile(std::span<const Operand> operands, const Layout& layout, const Tile& tile) noexcept {
  if (operands.size() == 2 && tile.pairs > 0 && continues(operands[0], operands[1])) {
    View both = *operands[0].source;
    both.heads += operands[1].source->heads;
    return turn_run({"", &both, &both, operands[0].rotate}, layout, tile, tile.first);
  }
  for (const Operand& operand : operands) {
    if (operand.source->empty() || (tile.pairs == 0 && operand.copy == nullptr)) continue;
    if (operand.slots == nullptr) {
      turn_run(operand, layout, tile, tile.first);
      continue;
    }
    for (std::int64_t token = 0; token < tile.count; ++token) {
      const std::int64_t slot = operand.slots->at(tile.first + token);
      if (slot < 0) continue;
      turn_run(operand, layout, {tile.rows + token * tile.row_stride, 0, tile.pairs, tile.first + token, 1}, slot);
    }
  }
}

// A tile's angles live on the stack. This holds one row at the greatest width.
inline constexpr std::int64_t tile_floats = angle_row_size(max_rotary_dim / 2);

// Turns tokens [first, end), whose rows of angles `fill_rows(first, count, rows)` writes.
template <class FillRows>
void turn_tokens(std::span<const Operand> operands, const Layout& layout, std::int64_t pairs, std::int64_t first,
                 std::int64_t end, FillRows fill_rows) noexcept {
  if (operands.front().source->empty() && operands.back().source->empty()) return;  // A rank may have no heads.
  alignas(64) float rows[tile_floats];
  const std::int64_t stride = angle_row_size(pairs);
  while (first < end) {
    const std::int64_t count = (end - first) * stride <= tile_floats ? end - first : tile_floats / stride;
    if (pairs > 0) fill_rows(first, count, rows);
    turn_tile(operands, layout, {rows, stride, pairs, first, count});
    first += count;
  }
}

inline void turn_tokens(std::span<const Operand> operands, const Layout& layout, const Turn& turn,
                        const Positions& positions, std::int64_t first, std::int64_t end) noexcept {
  turn_tokens(operands, layout, turn.rates.pairs, first, end, [&](std::int64_t from, std::int64_t count, float* rows) {
    turn.fill_rows(positions, from, count, rows);
  });
}

}  // namespace posenc::detail
