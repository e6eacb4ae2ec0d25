// A [sequences, tokens, heads, dim] array with strides of any sign, as one operand of a plan.
#pragma once

#include <cstdint>

#include "posenc/cache/detail/cache_checks.hpp"

namespace posenc::detail {

// In bytes.
struct BatchStrides {
  std::int64_t sequence;
  std::int64_t token;
  std::int64_t head;
};

POSENC_BEGIN_ISA

// Sets `view`. `shape` has a page for each sequence, and gives the data, the format and the scales too.
inline Status view_batch(const char* name, const Cache& shape, const BatchStrides& strides, bool written,
                         CacheView& view) noexcept {
  if (!is_float(shape.format) || !shape.head_scales.empty() || !is_between(shape.scale, 1, 1)) {
    POSENC_TRY(check_cache_members(name, shape));
  }
  view = as_cache({static_cast<std::byte*>(shape.data), ElementType::f32, 0, shape.heads, shape.dim});
  view.format = shape.format;
  view.scale = shape.scale;
  view.head_scales = shape.head_scales.empty() ? nullptr : shape.head_scales.data();
  view.head_scale_count = std::ssize(shape.head_scales);
  view.pages = shape.pages;
  view.page_size = shape.page_size;
  view.slot_count = saturating_product(shape.pages, shape.page_size);
  if (view.slot_count == 0 || shape.heads == 0 || shape.dim == 0) return {};

  view.extent_bytes = view.run_bytes = bytes_of(shape.format, shape.dim);
  bool fits = view.slot_count <= max_elements;
  const auto add_axis = [&](std::int64_t count, std::int64_t stride) {
    const std::int64_t reach = saturating_product(count - 1, stride < 0 ? -stride : stride);
    fits = fits && reach <= max_elements;
    view.extent_bytes += reach;
    view.first_byte -= stride < 0 ? reach : 0;
    return stride;
  };
  view.head_bytes = add_axis(shape.heads, shape.heads > 1 ? strides.head : view.run_bytes);
  view.slot_bytes = add_axis(shape.page_size, shape.page_size > 1 ? strides.token : view.extent_bytes);
  if (!fits) return Status::error("{} overflows the address space", name);
  view.page_bytes = add_axis(shape.pages, shape.pages > 1 ? strides.sequence : shape.page_size * view.slot_bytes);
  if (!fits) return Status::error("{} overflows the address space", name);
  if (!written || !footprint_of(view).overlaps_itself()) return {};
  return Status::error("{} overlaps itself in memory, as after expand or broadcast_to; pass a copy", name);
}

POSENC_END_ISA
}  // namespace posenc::detail
