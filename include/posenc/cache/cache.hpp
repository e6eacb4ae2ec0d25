#pragma once

#include <cstdint>
#include <span>

#include "posenc/core/format.hpp"
#include "posenc/core/heads.hpp"

namespace posenc {

/// The order of the axes within one page, from the outermost.
enum class PageOrder : std::uint8_t {
  slot_head_channel,  ///< NHD.
  head_slot_channel,  ///< HND.
  head_channel_slot,  ///< Transposed. With Cache::channel_group = x, it is [head, dim / x, slot, x].
};

/// A borrowed view of the engine's keys or values for one layer, at any alignment. A slot holds one token, and
/// slot = page * page_size + offset. A contiguous cache is one page.
///
/// Making a view cannot fail. A call that is given a bad one returns the cause, and writes nothing.
struct Cache {
  void* data = nullptr;
  Format format = Format::f32;
  std::int64_t pages = 1;
  std::int64_t page_size = 0;  ///< Slots in a page.
  std::int64_t heads = 1;
  std::int64_t dim = 0;  ///< Channels of a head: at most 4,096, and for q8_0 and q4_0 a multiple of 32.
  PageOrder order = PageOrder::slot_head_channel;

  /// fp8 only: a value is its code times this. From 1e-30 to 1e30.
  float scale = 1;

  /// fp8 only: in place of `scale`, borrowed scales that each call reads: one for each head, or one for all.
  std::span<const float> head_scales{};

  /// i8 only: the scales as a second array, [pages, page_size, heads]. If this is empty, each head's channels are
  /// followed by its scale, so that a head takes dim + 4 bytes.
  std::span<float> token_scales{};

  /// From one page to the next, for K and V that share a pool.
  std::int64_t page_stride_bytes = packed;

  /// From one row to the next in memory, where a row is one head of one token: for padded heads, or K and V side by
  /// side. Not for head_channel_slot.
  std::int64_t row_stride_bytes = packed;

  /// head_channel_slot only: this many channels of a token stay together. It must divide dim.
  std::int64_t channel_group = 1;

  /// From one slot of a page to the next, and from one head to the next. Left packed, each follows from `order` and the
  /// strides inside it. Any strides will do that keep all rows apart.
  std::int64_t slot_stride_bytes = packed;
  std::int64_t head_stride_bytes = packed;

  /// head_channel_slot only: from one group of channels to the next.
  std::int64_t group_stride_bytes = packed;

  /// If above 0, each run of this many channels is stored times the orthonormal Hadamard matrix, as llama.cpp does
  /// before it quantises. A power of two from 32 on that divides dim. Loading and shifting undo it.
  std::int64_t hadamard = 0;
};

}  // namespace posenc
