// Finds some heads of one token in a cache, and moves their bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/view.hpp"

namespace posenc::detail {

// Heads whose channels are contiguous.
struct Rows {
  std::byte* data;
  std::int64_t stride;  // In bytes.
};

// Some channels of some heads. The channels are whole blocks and whole groups.
struct Patch {
  std::int64_t first_head;
  std::int64_t heads;
  std::int64_t first_channel;
  std::int64_t channels;
};

POSENC_BEGIN_ISA

// A checked view that is not empty is a cache of one page, whose slots are its tokens.
inline CacheView as_cache(const View& view) noexcept {
  return {.data = view.data,
          .format = static_cast<Format>(view.type),
          .pages = 1,
          .page_size = view.tokens,
          .slot_count = view.tokens,
          .heads = view.heads,
          .dim = view.dim,
          .group = view.dim,
          .page_bytes = view.tokens * view.token_bytes(),
          .slot_bytes = view.token_bytes(),
          .head_bytes = view.head_bytes(),
          .group_bytes = 0,
          .row_size = view.dim_bytes(),
          .row_stride = view.dim_bytes(),
          .extent_bytes = view.extent_bytes(),
          .scale = 1,
          .head_scales = nullptr,
          .token_scales = nullptr};
}

inline bool has_rows(const CacheView& cache) noexcept { return cache.group == cache.dim; }

// For a cache that has rows. `token` is cache.at(slot).
inline Rows rows_at(const CacheView& cache, std::byte* token, const Patch& patch) noexcept {
  return {token + patch.first_head * cache.head_bytes + bytes_of(cache.format, patch.first_channel), cache.head_bytes};
}

// The scale of each head, for fp8 and i8.
inline Rows scales_at(const CacheView& cache, std::int64_t slot, std::byte* token, std::int64_t first_head) noexcept {
  const auto bytes = [](const float* scales) { return reinterpret_cast<std::byte*>(const_cast<float*>(scales)); };
  if (cache.head_scales != nullptr) return {bytes(cache.head_scales + first_head), size_of<float>};
  if (cache.format != Format::i8) return {bytes(&cache.scale), 0};
  if (cache.token_scales != nullptr)
    return {bytes(cache.token_scales + slot * cache.heads + first_head), size_of<float>};
  return {token + first_head * cache.head_bytes + cache.dim, cache.head_bytes};
}

inline void copy_rows(Rows from, Rows to, std::int64_t count, std::int64_t bytes) noexcept {
  const auto copy = [&](std::size_t size) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to.data + i * to.stride, from.data + i * from.stride, size);
  };
  switch (bytes) {  // A size that the compiler knows is one move, and not a call.
    case 1:
      return copy(1);
    case 2:
      return copy(2);
    case 4:
      return copy(4);
    case 8:
      return copy(8);
    case 16:
      return copy(16);
    default:
      return copy(to_size(bytes));
  }
}

// Copies between rows and a cache that has none.
template <bool into_cache>
POSENC_OUTLINE POSENC_FLATTEN void copy_groups(const CacheView& cache, std::byte* token, const Patch& patch,
                                               Rows rows) noexcept {
  const std::int64_t bytes = bytes_of(cache.format, cache.group);
  const std::int64_t groups = patch.channels / cache.group;
  token += patch.first_head * cache.head_bytes + patch.first_channel / cache.group * cache.group_bytes;
  for (std::int64_t head = 0; head < patch.heads; ++head) {
    const Rows scattered{token + head * cache.head_bytes, cache.group_bytes};
    const Rows together{rows.data + head * rows.stride, bytes};
    copy_rows(into_cache ? together : scattered, into_cache ? scattered : together, groups, bytes);
  }
}

POSENC_END_ISA
}  // namespace posenc::detail
