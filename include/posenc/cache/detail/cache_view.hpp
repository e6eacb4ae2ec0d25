// Checked memory that holds heads: a Cache, a view, or a batch of views. Nothing here needs xsimd.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/overlap.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/format.hpp"

namespace posenc::detail {

// Channel c of a head lies at
//
//     data + page * page_bytes + offset * slot_bytes + head * head_bytes + c / group * group_bytes
//          + bytes_of(format, c % group)
//
// Where a head's channels are contiguous, group is dim. A view is one page, whose slots are its tokens. A batch has a
// page for each sequence, and only its strides can be negative. Nothing is initialised, since every maker sets it all.
struct CacheView {
  std::byte* data;
  Format format;
  float scale;
  std::int64_t pages;
  std::int64_t page_size;
  std::int64_t slot_count;
  std::int64_t heads;
  std::int64_t dim;
  std::int64_t group;
  std::int64_t page_bytes;
  std::int64_t slot_bytes;
  std::int64_t head_bytes;
  std::int64_t group_bytes;
  std::int64_t run_bytes;     // Of one group, with an i8 scale that follows it.
  std::int64_t first_byte;    // From `data` to the lowest byte: 0 unless a stride is negative.
  std::int64_t extent_bytes;  // From the lowest byte to the end of the highest; 0 if there are none.
  std::int64_t hadamard;
  const float* head_scales;  // Null, or head_scale_count of them: 1 or `heads`.
  std::int64_t head_scale_count;
  float* token_scales;  // Null, or [slot_count, heads].

  POSENC_ISA_TAG [[nodiscard]] std::byte* at(std::int64_t slot) const noexcept {
    if (page_bytes == page_size * slot_bytes) return data + slot * slot_bytes;  // Spares the division.
    return data + slot / page_size * page_bytes + slot % page_size * slot_bytes;
  }
};

POSENC_BEGIN_ISA

inline bool has_rows(const CacheView& cache) noexcept { return cache.group == cache.dim; }

// Of a checked view.
POSENC_INLINE CacheView as_cache(const View& view) noexcept {
  const bool empty = view.empty();
  const std::int64_t token_bytes = empty ? 0 : view.token_bytes();
  return {.data = view.data,
          .format = static_cast<Format>(view.type),
          .scale = 1,
          .pages = 1,
          .page_size = view.tokens,
          .slot_count = view.tokens,
          .heads = view.heads,
          .dim = view.dim,
          .group = view.dim,
          .page_bytes = view.tokens * token_bytes,
          .slot_bytes = token_bytes,
          .head_bytes = empty ? 0 : view.head_bytes(),
          .group_bytes = 0,
          .run_bytes = empty ? 0 : view.dim_bytes(),
          .first_byte = 0,
          .extent_bytes = empty ? 0 : view.extent_bytes(),
          .hadamard = 0,
          .head_scales = nullptr,
          .head_scale_count = 0,
          .token_scales = nullptr};
}

// Of memory that is not empty.
inline Footprint footprint_of(const CacheView& cache) noexcept {
  return Footprint(cache.data, cache.run_bytes)
      .repeat(has_rows(cache) ? 1 : cache.dim / cache.group, cache.group_bytes)
      .repeat(cache.heads, cache.head_bytes)
      .repeat(cache.page_size, cache.slot_bytes)
      .repeat(cache.pages, cache.page_bytes);
}

// Whether a slot is the same bytes in both.
inline bool same_memory(const CacheView& one, const CacheView& other) noexcept {
  // The stride of an axis of one says nothing, and PyTorch gives it any value.
  const bool same_strides = (one.page_bytes == other.page_bytes || greater(one.pages, other.pages) == 1) &&
                            (one.slot_bytes == other.slot_bytes || one.page_size == 1) &&
                            (one.head_bytes == other.head_bytes || one.heads == 1) &&
                            (one.group_bytes == other.group_bytes || one.group == one.dim);
  return one.data == other.data && one.format == other.format && one.page_size == other.page_size &&
         one.heads == other.heads && one.dim == other.dim && one.group == other.group && same_strides &&
         one.token_scales == other.token_scales && (one.token_scales == nullptr || one.pages == other.pages);
}

POSENC_END_ISA
}  // namespace posenc::detail
