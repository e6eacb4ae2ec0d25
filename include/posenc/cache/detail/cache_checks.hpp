// From a Cache to its checked view. Nothing here reads the cache's memory, so it serves a GPU's cache too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/float_checks.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {

// A head is worked on whole, as floats on the stack.
inline constexpr std::int64_t max_head_dim = 4096;

POSENC_BEGIN_ISA

inline bool is_fp8_scale(const float& scale) noexcept { return is_between(scale, 1e-30F, 1e30F); }

inline Status check_cache_scales(const char* name, const Cache& cache) noexcept {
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
    if (cache.head_scales.size() != 1 && std::ssize(cache.head_scales) != cache.heads) {
      return Status::error("{} has {} heads, but {} head_scales; give one for each, or one for all", name, cache.heads,
                           cache.head_scales.size());
    }
    if (cache.head_scales.data() == nullptr) return Status::error("{}.head_scales has a null pointer", name);
  }
  if (cache.token_scales.empty()) return {};
  if (!makes_head_scales(cache.format)) {
    return Status::error("{} has token_scales, which only i8 takes, but its format is {}", name, format);
  }
  const std::int64_t needed = saturating_product(saturating_product(cache.pages, cache.page_size), cache.heads);
  if (std::ssize(cache.token_scales) != needed) {
    return Status::error("{} has {} token_scales, but needs one for each of {} pages x {} slots x {} heads", name,
                         cache.token_scales.size(), cache.pages, cache.page_size, cache.heads);
  }
  return cache.token_scales.data() != nullptr ? Status() : Status::error("{}.token_scales has a null pointer", name);
}

inline Status check_cache_order(const char* name, const Cache& cache) noexcept {
  if (cache.order != PageOrder::head_channel_slot) {
    if (cache.channel_group != 1) {
      return Status::error("{}.channel_group is {}, but only the order head_channel_slot has groups", name,
                           cache.channel_group);
    }
    if (cache.group_stride_bytes == packed) return {};
    return Status::error("{} has group_stride_bytes, but only the order head_channel_slot has groups", name);
  }
  if (has_blocks(cache.format)) {
    return Status::error("{}: {} needs contiguous channels, so its order cannot be head_channel_slot", name,
                         name_of(cache.format));
  }
  if (makes_head_scales(cache.format) && cache.token_scales.empty() && cache.pages > 0 && cache.page_size > 0 &&
      cache.heads > 0) {
    return Status::error("{}: in the order head_channel_slot no scale can follow a head, so i8 needs token_scales",
                         name);
  }
  if (cache.row_stride_bytes != packed) {
    return Status::error("{} has row_stride_bytes, but the order head_channel_slot has no rows", name);
  }
  if (cache.channel_group >= 1 && cache.dim % cache.channel_group == 0) return {};
  return Status::error("{}.channel_group is {}; it must be above 0 and divide dim {}", name, cache.channel_group,
                       cache.dim);
}

inline Status check_hadamard(const char* name, std::int64_t width, std::int64_t dim) noexcept {
  if (width == 0 || (width >= 32 && (width & (width - 1)) == 0 && dim % width == 0)) return {};
  return Status::error(
      "{} has dim {} and a Hadamard transform of {}; that must be a power of two from 32 on that divides dim", name,
      dim, width);
}

// The members that most caches leave as they are.
POSENC_OUTLINE inline Status check_cache_options(const char* name, const Cache& cache) noexcept {
  POSENC_TRY(check_cache_scales(name, cache));
  POSENC_TRY(check_hadamard(name, cache.hadamard, cache.dim));
  return check_cache_order(name, cache);
}

POSENC_INLINE Status check_cache_members(const char* name, const Cache& cache) noexcept {
  if (!is_known(cache.format)) [[unlikely]] {
    return Status::error("{}.format is {}, which is none of its enum's values", name, static_cast<int>(cache.format));
  }
  POSENC_TRY(check_enum("the cache's order", cache.order, PageOrder::head_channel_slot));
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
      cache.token_scales.empty() && cache.order != PageOrder::head_channel_slot && cache.channel_group == 1 &&
      cache.group_stride_bytes == packed && cache.hadamard == 0) {
    return {};
  }
  return check_cache_options(name, cache);
}

// Settles the strides of a cache, from its innermost axis outwards.
class CacheAxes {
 public:
  explicit CacheAxes(std::int64_t run_bytes) noexcept : extent_(run_bytes), next_(run_bytes) {}

  POSENC_INLINE std::int64_t add(const char* member, std::int64_t count, std::int64_t given) noexcept {
    const std::int64_t stride = given == packed ? next_ : given;
    if (stride < 0 || (stride < extent_ && count > 1 && narrow_ == nullptr)) [[unlikely]] {
      narrow_ = member;
      narrow_stride_ = stride;
      narrow_extent_ = extent_;
      negative_ = negative_ || stride < 0;
      if (stride < 0) return 0;
    }
    next_ = saturating_product(count, stride);
    overflows_ = overflows_ || greater(next_, stride) > max_elements;
    extent_ = count == 0 || extent_ == 0 || overflows_ ? 0 : extent_ + next_ - stride;
    return overflows_ ? 0 : stride;
  }

  [[nodiscard]] std::int64_t extent() const noexcept { return extent_; }

  // Strides in another order than Cache::order are fine, if no two rows meet.
  POSENC_INLINE Status check(const char* name, const CacheView& view) const noexcept {
    if (overflows_ || view.slot_count > max_elements) [[unlikely]] {
      return Status::error("{} overflows the address space: {} pages of {} slots and {} heads, or their strides", name,
                           view.pages, view.page_size, view.heads);
    }
    if (narrow_ == nullptr || (!negative_ && (extent_ == 0 || !footprint_of(view).overlaps_itself()))) return {};
    return Status::error("{}.{} is {}, but what lies inside it takes {} bytes; rows may not overlap or run backwards",
                         name, narrow_, narrow_stride_, narrow_extent_);
  }

 private:
  std::int64_t extent_;
  std::int64_t next_;             // The stride of the next axis, if that is packed.
  const char* narrow_ = nullptr;  // A stride that is less than the extent of the axes inside it.
  std::int64_t narrow_stride_ = 0;
  std::int64_t narrow_extent_ = 0;
  bool negative_ = false;
  bool overflows_ = false;
};

POSENC_OUTLINE inline Status settle_strides(const char* name, const Cache& cache, CacheView& view) noexcept {
  CacheAxes axes(view.run_bytes);
  const bool transposed = cache.order == PageOrder::head_channel_slot;
  const bool heads_inside = cache.order == PageOrder::slot_head_channel;
  const std::int64_t inner = heads_inside ? cache.head_stride_bytes : cache.slot_stride_bytes;
  if (cache.row_stride_bytes != packed) {
    if (inner != packed || cache.row_stride_bytes < view.run_bytes) {
      return Status::error(inner != packed ? "{}.row_stride_bytes is {}, and the same stride is given by its own name"
                                           : "{}.row_stride_bytes is {}, but a head takes {} bytes",
                           name, cache.row_stride_bytes, view.run_bytes);
    }
  }
  const std::int64_t row_stride = inner == packed ? cache.row_stride_bytes : inner;
  if (heads_inside) {
    view.head_bytes = axes.add("head_stride_bytes", cache.heads, row_stride);
    view.slot_bytes = axes.add("slot_stride_bytes", cache.page_size, cache.slot_stride_bytes);
  } else {
    view.slot_bytes = axes.add("slot_stride_bytes", cache.page_size, row_stride);
    if (transposed) {
      view.group_bytes = axes.add("group_stride_bytes", cache.dim / cache.channel_group, cache.group_stride_bytes);
    }
    view.head_bytes = axes.add("head_stride_bytes", cache.heads, cache.head_stride_bytes);
  }
  view.page_bytes = axes.add("page_stride_bytes", cache.pages, cache.page_stride_bytes);
  view.extent_bytes = axes.extent();
  return axes.check(name, view);
}

// Sets `view`, without looking at cache.data.
POSENC_INLINE Status measure_cache(const char* name, const Cache& cache, CacheView& view) noexcept {
  POSENC_TRY(check_cache_members(name, cache));
  const bool transposed = cache.order == PageOrder::head_channel_slot;
  const bool scale_follows = makes_head_scales(cache.format) && cache.token_scales.empty() && cache.dim > 0;
  const std::int64_t group = transposed && cache.dim > 0 ? cache.channel_group : cache.dim;
  view.data = static_cast<std::byte*>(cache.data);
  view.format = cache.format;
  view.scale = cache.scale;
  view.pages = cache.pages;
  view.page_size = cache.page_size;
  view.slot_count = saturating_product(cache.pages, cache.page_size);
  view.heads = cache.heads;
  view.dim = cache.dim;
  view.group = group;
  view.group_bytes = 0;
  view.run_bytes = bytes_of(cache.format, group) + (scale_follows ? size_of<float> : 0);
  view.first_byte = 0;
  view.hadamard = cache.hadamard;
  view.head_scales = cache.head_scales.empty() ? nullptr : cache.head_scales.data();
  view.head_scale_count = std::ssize(cache.head_scales);
  view.token_scales = cache.token_scales.empty() ? nullptr : cache.token_scales.data();

  const bool heads_inside = cache.order == PageOrder::slot_head_channel;
  const auto is_packed = [](auto... strides) { return ((strides == packed) && ...); };
  if (!transposed && (view.slot_count | cache.page_size) < max_position && cache.heads <= 1024 &&
      is_packed(cache.page_stride_bytes, cache.row_stride_bytes, cache.slot_stride_bytes, cache.head_stride_bytes)) {
    // Decoding measures its caches in every layer, and these sizes cannot overflow.
    view.slot_bytes = (heads_inside ? cache.heads : 1) * view.run_bytes;
    view.head_bytes = (heads_inside ? 1 : cache.page_size) * view.run_bytes;
    view.page_bytes = cache.page_size * cache.heads * view.run_bytes;
    view.extent_bytes = cache.pages * view.page_bytes;
    return {};
  }
  return settle_strides(name, cache, view);
}

// Sets `view`.
inline Status view_cache(const char* name, const Cache& cache, CacheView& view) noexcept {
  POSENC_TRY(measure_cache(name, cache, view));
  if (view.extent_bytes == 0) return {};
  if (view.data == nullptr) return Status::error("{} has {} slots, but its pointer is null", name, view.slot_count);
  if (view.token_scales == nullptr ||
      !footprint_of(view).meets({view.token_scales, std::ssize(cache.token_scales) * size_of<float>})) {
    return {};
  }
  return Status::error("{}.token_scales overlaps its data", name);
}

POSENC_END_ISA
}  // namespace posenc::detail
