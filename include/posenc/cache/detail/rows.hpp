// Finds some heads of one token in a cache, and moves their bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/positions.hpp"

namespace posenc::detail {

// Heads whose channels are contiguous.
struct Rows {
  std::byte* data;
  std::int64_t stride;  // In bytes.
};

// Some channels of some heads. The channels are whole blocks and whole groups.
struct Slab {
  std::int64_t first_head;
  std::int64_t heads;
  std::int64_t first_channel;
  std::int64_t channels;
};

POSENC_BEGIN_ISA

// For a cache that has rows. `token` is cache.at(slot).
inline Rows rows_at(const CacheView& cache, std::byte* token, const Slab& slab) noexcept {
  return {token + slab.first_head * cache.head_bytes + bytes_of(cache.format, slab.first_channel), cache.head_bytes};
}

// The scale of each head, for fp8 and i8.
inline Rows scales_at(const CacheView& cache, std::int64_t slot, std::byte* token, std::int64_t first_head) noexcept {
  const auto bytes = [](const float* scales) { return reinterpret_cast<std::byte*>(const_cast<float*>(scales)); };
  if (cache.head_scale_count > 1) return {bytes(cache.head_scales + first_head), size_of<float>};
  if (!makes_head_scales(cache.format))
    return {bytes(cache.head_scale_count == 1 ? cache.head_scales : &cache.scale), 0};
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
POSENC_OUTLINE POSENC_FLATTEN void copy_groups(const CacheView& cache, std::byte* token, const Slab& slab,
                                               Rows rows) noexcept {
  const std::int64_t bytes = bytes_of(cache.format, cache.group);
  const std::int64_t groups = slab.channels / cache.group;
  token += slab.first_head * cache.head_bytes + slab.first_channel / cache.group * cache.group_bytes;
  for (std::int64_t head = 0; head < slab.heads; ++head) {
    const Rows scattered{token + head * cache.head_bytes, cache.group_bytes};
    const Rows together{rows.data + head * rows.stride, bytes};
    copy_rows(into_cache ? together : scattered, into_cache ? scattered : together, groups, bytes);
  }
}

// Whether the same bytes mean the same values in both.
inline bool same_encoding(const CacheView& one, const CacheView& other) noexcept {
  if (one.format != other.format || one.hadamard != other.hadamard) return false;
  if (&one == &other || !is_fp8(one.format)) return true;
  for (std::int64_t head = 0; head < greater(1, greater(one.head_scale_count, other.head_scale_count)); ++head) {
    const auto scale = [head](const CacheView& of) { return read_as<float>(scales_at(of, 0, nullptr, head).data); };
    if (scale(one) != scale(other)) return false;
  }
  return true;
}

POSENC_END_ISA
}  // namespace posenc::detail
