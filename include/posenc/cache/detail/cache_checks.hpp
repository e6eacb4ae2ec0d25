// From a Cache to its checked view. Only check_head_scales reads memory, so the rest serves a GPU's cache too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/cache/detail/float_checks.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {

// A head is worked on whole, as floats on the stack.
inline constexpr std::int64_t max_head_dim = 4096;

POSENC_BEGIN_ISA

inline bool is_fp8_scale(const float& scale) noexcept { return is_between(scale, 1e-30F, 1e30F); }

// The members that most caches leave as they are.
POSENC_OUTLINE inline Status check_cache_options(const char* name, const Cache& cache) noexcept {
  const char* const format = name_of(cache.format);
  const bool has_scale = !is_between(cache.scale, 1, 1);
  if (!is_fp8_scale(cache.scale)) {
    return Status::error("{}.scale is {}; it must be from 1e-30 to 1e30", name, as_double(cache.scale));
  }
  if (!is_fp8(cache.format) && (has_scale || !cache.head_scales.empty())) {
    return Status::error("{} has {}, which only the fp8 formats take, but its format is {}", name,
                         has_scale ? "a scale" : "head_scales", format);
  }
  if (!cache.head_scales.empty()) {
    if (has_scale) return Status::error("{} has both a scale and head_scales; give one of them", name);
    if (std::ssize(cache.head_scales) != cache.heads) {
      return Status::error("{} has {} heads, but {} head_scales", name, cache.heads, cache.head_scales.size());
    }
    if (cache.head_scales.data() == nullptr) return Status::error("{}.head_scales has a null pointer", name);
  }
  if (!cache.token_scales.empty()) {
    if (cache.format != Format::i8) {
      return Status::error("{} has token_scales, which only i8 takes, but its format is {}", name, format);
    }
    if (std::ssize(cache.token_scales) !=
        saturating_product(saturating_product(cache.pages, cache.page_size), cache.heads)) {
      return Status::error("{} has {} token_scales, but needs one for each of {} pages x {} slots x {} heads", name,
                           cache.token_scales.size(), cache.pages, cache.page_size, cache.heads);
    }
    if (cache.token_scales.data() == nullptr) return Status::error("{}.token_scales has a null pointer", name);
  }

  if (cache.order != PageOrder::head_channel_slot) {
    if (cache.channel_group == 1) return {};
    return Status::error("{}.channel_group is {}, but only the order head_channel_slot has groups", name,
                         cache.channel_group);
  }
  if (has_blocks(cache.format)) {
    return Status::error("{}: {} needs contiguous channels, so its order cannot be head_channel_slot", name, format);
  }
  if (cache.format == Format::i8 && cache.token_scales.empty() && cache.pages > 0 && cache.page_size > 0 &&
      cache.heads > 0) {
    return Status::error("{}: in the order head_channel_slot no scale can follow a head, so i8 needs token_scales",
                         name);
  }
  if (cache.row_stride_bytes != packed) {
    return Status::error("{} has row_stride_bytes, but the order head_channel_slot has no rows", name);
  }
  if (cache.channel_group < 1 || cache.dim % cache.channel_group != 0) {
    return Status::error("{}.channel_group is {}; it must be above 0 and divide dim {}", name, cache.channel_group,
                         cache.dim);
  }
  return {};
}

POSENC_INLINE Status check_cache_members(const char* name, const Cache& cache) noexcept {
  if (cache.format > Format::q4_0 || cache.order > PageOrder::head_channel_slot) [[unlikely]] {
    POSENC_TRY(check_enum("the cache's format", cache.format, Format::q4_0));
    return check_enum("the cache's order", cache.order, PageOrder::head_channel_slot);
  }
  if ((cache.pages | cache.page_size | cache.heads | cache.dim) < 0) [[unlikely]] {
    return Status::error("{} has pages {}, page_size {}, heads {} and dim {}; no size may be negative", name,
                         cache.pages, cache.page_size, cache.heads, cache.dim);
  }
  if (cache.dim > max_head_dim) [[unlikely]] {
    return Status::error("{} has dim {}; it must be at most {}", name, cache.dim, max_head_dim);
  }
  if (has_blocks(cache.format) && cache.dim % block_channels != 0) [[unlikely]] {
    return Status::error("{} has dim {}, but {} holds blocks of 32 channels, so dim must be a multiple of 32", name,
                         cache.dim, name_of(cache.format));
  }
  if ((is_fp8(cache.format) ? is_fp8_scale(cache.scale) : is_between(cache.scale, 1, 1)) && cache.head_scales.empty() &&
      cache.token_scales.empty() && cache.order != PageOrder::head_channel_slot && cache.channel_group == 1) {
    return {};
  }
  return check_cache_options(name, cache);
}

// Sets `view`, without looking at cache.data.
POSENC_INLINE Status measure_cache(const char* name, const Cache& cache, CacheView& view) noexcept {
  POSENC_TRY(check_cache_members(name, cache));
  const bool scale_follows = cache.format == Format::i8 && cache.token_scales.empty() && cache.dim > 0;
  const std::int64_t row_size = bytes_of(cache.format, cache.dim) + (scale_follows ? size_of<float> : 0);
  const std::int64_t row_stride = cache.row_stride_bytes == packed ? row_size : cache.row_stride_bytes;
  if (row_stride < row_size) [[unlikely]] {
    return Status::error("{}.row_stride_bytes is {}, but a head takes {} bytes", name, row_stride, row_size);
  }
  const std::int64_t slot_count = saturating_product(cache.pages, cache.page_size);
  const std::int64_t page_rows = saturating_product(cache.page_size, cache.heads);
  const std::int64_t whole_page = saturating_product(page_rows, row_stride);
  const std::int64_t page_bytes = cache.page_stride_bytes == packed ? whole_page : cache.page_stride_bytes;
  if (greater(greater(slot_count, page_rows), greater(whole_page, saturating_product(cache.pages, page_bytes))) >
      max_elements) [[unlikely]] {
    return Status::error("{} overflows the address space: {} pages of {} slots and {} heads, or their strides", name,
                         cache.pages, cache.page_size, cache.heads);
  }
  const std::int64_t used = page_rows == 0 || row_size == 0 ? 0 : whole_page - (row_stride - row_size);
  if (page_bytes < used) [[unlikely]] {
    return Status::error("{}.page_stride_bytes is {}, but a page takes {} bytes", name, page_bytes, used);
  }

  const bool transposed = cache.order == PageOrder::head_channel_slot;
  const bool slots_first = cache.order == PageOrder::slot_head_channel;
  const std::int64_t inner = used == 0 ? 0 : transposed ? bytes_of(cache.format, cache.channel_group) : row_stride;
  view = {.data = static_cast<std::byte*>(cache.data),
          .format = cache.format,
          .pages = cache.pages,
          .page_size = cache.page_size,
          .slot_count = slot_count,
          .heads = cache.heads,
          .dim = cache.dim,
          .group = transposed ? cache.channel_group : cache.dim,
          .page_bytes = page_bytes,
          .slot_bytes = slots_first ? cache.heads * inner : inner,
          .head_bytes = slots_first || used == 0 ? inner : cache.page_size * row_stride,
          .group_bytes = cache.page_size * inner,
          .row_size = row_size,
          .row_stride = row_stride,
          .extent_bytes = used == 0 || cache.pages == 0 ? 0 : (cache.pages - 1) * page_bytes + used,
          .scale = cache.scale,
          .head_scales = cache.head_scales.empty() ? nullptr : cache.head_scales.data(),
          .token_scales = cache.token_scales.empty() ? nullptr : cache.token_scales.data()};
  return {};
}

// Sets `view`.
POSENC_INLINE Status view_cache(const char* name, const Cache& cache, CacheView& view) noexcept {
  POSENC_TRY(measure_cache(name, cache, view));
  if (view.data != nullptr || view.extent_bytes == 0) [[likely]]
    return {};
  return Status::error("{} has {} slots, but its pointer is null", name, view.slot_count);
}

inline Status check_head_scales(const char* name, const CacheView& view) noexcept {
  for (std::int64_t head = 0; view.head_scales != nullptr && head < view.heads; ++head) {
    if (is_fp8_scale(view.head_scales[head])) continue;
    return Status::error("{}.head_scales[{}] is {}; it must be from 1e-30 to 1e30", name, head,
                         as_double(view.head_scales[head]));
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
