// Whether a cache shares a byte with a view or with another cache. It reads no memory.
#pragma once

#include <cstdint>

#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/overlap.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// Floats that lie together, such as a cache's token_scales.
struct FloatRun {
  const void* data;
  std::int64_t count;
};

inline FloatRun token_scales_of(const CacheView& cache) noexcept {
  return {cache.token_scales, cache.token_scales == nullptr ? 0 : cache.slot_count * cache.heads};
}

inline std::int64_t extent_of(const FloatRun& run) noexcept { return run.count * size_of<float>; }
inline std::int64_t extent_of(const View& view) noexcept { return view.empty() ? 0 : view.extent_bytes(); }
inline std::int64_t extent_of(const CacheView& cache) noexcept { return cache.extent_bytes; }

inline Stripes stripes_of(const FloatRun& run, std::int64_t start) noexcept {
  return {{start, 1, 1, extent_of(run)}, 1, 1};
}
inline Stripes stripes_of(const View& view, std::int64_t start) noexcept { return Stripes::of(view, start); }
inline Stripes stripes_of(const CacheView& cache, std::int64_t start) noexcept {
  const std::int64_t rows = cache.page_size * cache.heads;
  if (cache.row_stride == cache.row_size) return {{start, cache.page_bytes, cache.pages, rows * cache.row_size}, 1, 1};
  if (cache.page_bytes == rows * cache.row_stride) {
    return {{start, cache.row_stride, cache.pages * rows, cache.row_size}, 1, 1};
  }
  if (rows < cache.pages) return {{start, cache.page_bytes, cache.pages, cache.row_size}, cache.row_stride, rows};
  return {{start, cache.row_stride, rows, cache.row_size}, cache.page_bytes, cache.pages};
}

POSENC_COLD inline bool any_stripes_meet(const Stripes& one, const Stripes& other) noexcept {
  for (std::int64_t i = 0; i < one.count; ++i) {
    for (std::int64_t j = 0; j < other.count; ++j) {
      if (one[i].meet(other[j])) return true;
    }
  }
  return false;
}

template <class One, class Other>
POSENC_INLINE bool share_bytes(const One& one, const Other& other) noexcept {
  const auto distance = reinterpret_cast<std::uintptr_t>(other.data) - reinterpret_cast<std::uintptr_t>(one.data);
  if (distance >= to_size(extent_of(one)) && 0 - distance >= to_size(extent_of(other))) [[likely]]
    return false;
  if (extent_of(one) == 0 || extent_of(other) == 0) return false;
  return any_stripes_meet(stripes_of(one, 0), stripes_of(other, static_cast<std::int64_t>(distance)));
}

// With the cache's token_scales.
template <class Other>
POSENC_INLINE bool meets_cache(const CacheView& cache, const Other& other) noexcept {
  return share_bytes(cache, other) || (cache.token_scales != nullptr && share_bytes(token_scales_of(cache), other));
}

POSENC_INLINE Status check_apart(const char* name, const View& view, const CacheView& cache) noexcept {
  if (!meets_cache(cache, view)) return {};
  return Status::error("{} and the cache overlap in memory; they must share no byte", name);
}

POSENC_INLINE Status check_token_scales_apart(const char* name, const CacheView& cache) noexcept {
  if (cache.token_scales == nullptr || !share_bytes(cache, token_scales_of(cache))) return {};
  return Status::error("{}.token_scales overlaps its data", name);
}

POSENC_END_ISA
}  // namespace posenc::detail
