// From C's structs to C++'s. `check` refuses only what the C++ types cannot hold, such as a null pointer or an enum
// value that would wrap; all else is left to the call. The conversions need arguments that have passed it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "api.hpp"
#include "posenc/cache/cache.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/slots.hpp"

// A message names the argument as posenc.h does.
#define POSENC_CHECK(argument) POSENC_TRY(::posenc::c::check(#argument, argument))

namespace posenc::c {

static_assert(POSENC_BF16 == static_cast<int>(ElementType::bf16));
static_assert(POSENC_Q4_0 == static_cast<int>(Format::q4_0) && POSENC_Q4_0 + 1 == detail::format_count);
static_assert(POSENC_PAGE_ORDER_HEAD_CHANNEL_SLOT == static_cast<int>(PageOrder::head_channel_slot));

template <class T>
T or_default(T value, std::type_identity_t<T> fallback) noexcept {
  if constexpr (std::is_floating_point_v<T>) {  // By its bits, so that -ffast-math cannot take a NaN for 0.
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const volatile Bits bits = detail::bit_cast<Bits>(value);
    return bits == 0 ? fallback : value;
  } else {
    return value == 0 ? fallback : value;
  }
}

// Empty if `data` is null.
template <class T>
std::span<T> span_of(T* data, std::int64_t count) noexcept {
  return {data, data == nullptr ? 0 : detail::to_size(detail::greater(count, 0))};
}

POSENC_INLINE Status check_given(const char* name, const void* pointer) noexcept {
  return pointer != nullptr ? Status() : Status::error("{} is a null pointer", name);
}

template <class T>
POSENC_INLINE Status check(const char* name, const T* pointer) noexcept {
  return check_given(name, pointer);
}

POSENC_INLINE Status check_member(const char* name, const char* member, std::int32_t value, std::int32_t last,
                                  const char* choices) noexcept {
  if (value >= 0 && value <= last) return {};
  return Status::error("{}{} is {}; it must be {}", name, member, value, choices);
}

// In C++ this one value would mean "packed".
POSENC_INLINE Status check_strides(const char* name, std::initializer_list<std::int64_t> strides) noexcept {
  for (const std::int64_t stride : strides) {
    if (stride == packed) return Status::error("{} has a stride of {}; a stride may not be negative", name, packed);
  }
  return {};
}

// Heads.

POSENC_INLINE Status check_element_type(const char* name, posenc_format type) noexcept {
  return check_member(name, ".type", type, POSENC_BF16, "POSENC_F32, POSENC_F16 or POSENC_BF16");
}

POSENC_INLINE Status check(const char* name, const posenc_heads* heads) noexcept {
  POSENC_TRY(check_given(name, heads));
  POSENC_TRY(check_strides(name, {heads->token_stride, heads->head_stride}));
  return check_element_type(name, heads->type);
}

template <Element T>
POSENC_INLINE Heads<T> to_heads(const posenc_heads& heads) noexcept {
  return {static_cast<T*>(heads.data),
          {heads.tokens, or_default(heads.heads, 1), heads.dim, or_default(heads.token_stride, packed),
           or_default(heads.head_stride, packed)}};
}

// Returns use(Heads<T>), for the T that the view names.
template <class Use>
auto with_heads(const posenc_heads* heads, const Use& use) noexcept {
  return detail::with_element_type(static_cast<ElementType>(heads->type),
                                   [&]<class T>(std::type_identity<T>) { return use(to_heads<T>(*heads)); });
}

template <class Use>
Status with_heads(const posenc_heads* first, const posenc_heads* second, const Use& use) noexcept {
  return with_heads(
      first, [&](const auto& one) { return with_heads(second, [&](const auto& other) { return use(one, other); }); });
}

inline detail::View to_view(const posenc_heads* heads) noexcept {
  return with_heads(heads, [](const auto& typed) { return detail::view_of(typed); });
}

inline Status check_table(const posenc_heads* cosines, const posenc_heads* sines) noexcept {
  POSENC_CHECK(cosines);
  POSENC_CHECK(sines);
  return cosines->type == sines->type ? Status() : Status::error("cosines and sines must have the same type");
}

// Positions and slots.

template <class List>
POSENC_INLINE Status check_list(const char* name, const List& list, posenc_list_type last,
                                const char* choices) noexcept {
  if (list.type == POSENC_RANGE) {
    if (list.data == nullptr) return {};
    return Status::error("{} has data, so its type must be {}", name, choices);
  }
  if (list.type < POSENC_INT32 || list.type > last) {
    return Status::error("{}.type is {}; it must be POSENC_RANGE, {}", name, list.type, choices);
  }
  if (list.first != 0) return Status::error("{} is a list, so its `first` must be 0, not {}", name, list.first);
  if (list.count < 0 || list.count > detail::max_length) {
    return Status::error("{}.count is {}; it must be from 0 to 2^53", name, list.count);
  }
  if (list.data != nullptr || list.count == 0) return {};
  return Status::error("{} is a list of {}, but its data is a null pointer", name, list.count);
}

POSENC_INLINE Status check(const char* name, const posenc_positions* positions) noexcept {
  POSENC_TRY(check_given(name, positions));
  POSENC_TRY(check_list(name, *positions, POSENC_DOUBLE, "POSENC_INT32, POSENC_INT64 or POSENC_DOUBLE"));
  if ((positions->axes | positions->axis_stride) == 0) return {};
  const std::int64_t most = positions->type == POSENC_RANGE ? 1 : max_axes;
  if (positions->axes < 0 || positions->axes > most) {
    return Status::error("{}.axes is {}; a range has 1, and a list at most {}", name, positions->axes, max_axes);
  }
  const std::int64_t stride = positions->axis_stride;
  if (stride == 0 || (stride >= positions->count && stride <= detail::max_length)) return {};
  return Status::error("{}.axis_stride is {}; it must be from the count, {}, to 2^53", name, stride, positions->count);
}

template <class Number>
Positions to_position_list(const posenc_positions& positions) noexcept {
  const auto axis = [&positions](std::int64_t index) {
    const std::int64_t stride = positions.count == 0 ? 0 : or_default(positions.axis_stride, positions.count);
    return std::span(static_cast<const Number*>(positions.data) + index * stride, detail::to_size(positions.count));
  };
  if (positions.axes <= 1) return {axis(0)};
  if (positions.axes == 2) return {axis(0), axis(1)};
  if (positions.axes == 3) return {axis(0), axis(1), axis(2)};
  return {axis(0), axis(1), axis(2), axis(3)};
}

POSENC_INLINE Positions to_positions(const posenc_positions* positions) noexcept {
  if (positions->type == POSENC_RANGE) return Range{positions->first, positions->count};
  if (positions->type == POSENC_INT32) return to_position_list<std::int32_t>(*positions);
  if (positions->type == POSENC_INT64) return to_position_list<std::int64_t>(*positions);
  return to_position_list<double>(*positions);
}

inline Status check(const char* name, const posenc_slots* list) noexcept {
  POSENC_TRY(check_given(name, list));
  return check_list(name, *list, POSENC_INT64, "POSENC_INT32 or POSENC_INT64");
}

inline Slots to_slots(const posenc_slots* list) noexcept {
  if (list->type == POSENC_RANGE) return Range{list->first, list->count};
  if (list->type == POSENC_INT32) return span_of(static_cast<const std::int32_t*>(list->data), list->count);
  return span_of(static_cast<const std::int64_t*>(list->data), list->count);
}

// Layouts.

inline Status check_pairing(const char* name, const char* member, posenc_pairing pairing) noexcept {
  return check_member(name, member, pairing, POSENC_PAIRING_INTERLEAVED,
                      "POSENC_PAIRING_HALF or POSENC_PAIRING_INTERLEAVED");
}

POSENC_INLINE Status check(const char* name, const posenc_layout* layout) noexcept {
  POSENC_TRY(check_given(name, layout));
  POSENC_TRY(check_pairing(name, ".pairing", layout->pairing));
  return check_member(name, ".placement", layout->placement, POSENC_PLACEMENT_BACK,
                      "POSENC_PLACEMENT_FRONT or POSENC_PLACEMENT_BACK");
}

inline Layout to_layout(const posenc_layout* layout) noexcept {
  return {static_cast<Pairing>(layout->pairing), static_cast<Placement>(layout->placement)};
}

inline posenc_layout from_layout(const Layout& layout) noexcept {
  return {static_cast<posenc_pairing>(layout.pairing), static_cast<posenc_placement>(layout.placement)};
}

// Caches.

inline Status check_format_and_order(const char* name, posenc_format format, posenc_page_order order) noexcept {
  POSENC_TRY(check_member(name, ".format", format, POSENC_Q4_0, "one of POSENC_F32 to POSENC_Q4_0"));
  return check_member(name, ".order", order, POSENC_PAGE_ORDER_HEAD_CHANNEL_SLOT, "a POSENC_PAGE_ORDER_ value");
}

inline Status check(const char* name, const posenc_cache* cache) noexcept {
  POSENC_TRY(check_given(name, cache));
  POSENC_TRY(check_strides(name, {cache->page_stride_bytes, cache->row_stride_bytes}));
  return check_format_and_order(name, cache->format, cache->order);
}

inline Cache to_cache(const posenc_cache* cache) noexcept {
  using detail::saturating_product;
  const std::int64_t pages = or_default(cache->pages, 1);
  const std::int64_t heads = or_default(cache->heads, 1);
  return {.data = cache->data,
          .format = static_cast<Format>(cache->format),
          .pages = pages,
          .page_size = cache->page_size,
          .heads = heads,
          .dim = cache->dim,
          .order = static_cast<PageOrder>(cache->order),
          .scale = or_default(cache->scale, 1),
          .head_scales = span_of(cache->head_scales, heads),
          .token_scales =
              span_of(cache->token_scales, saturating_product(saturating_product(pages, cache->page_size), heads)),
          .page_stride_bytes = or_default(cache->page_stride_bytes, packed),
          .row_stride_bytes = or_default(cache->row_stride_bytes, packed),
          .channel_group = or_default(cache->channel_group, 1)};
}

// Norms and factors. Null means none.

inline Status check(const char* /*name*/, const posenc_norm_and_scale* options) noexcept {
  if (options == nullptr || options->norm == nullptr) return {};
  if (options->norm->weights != nullptr && options->norm->count == 0) {
    return Status::error("norm has weights, so its count must be their number, not 0");
  }
  return check_element_type("norm", options->norm->type);
}

inline NormAndScale to_options(const posenc_norm_and_scale* options, const posenc_heads* source) noexcept {
  if (options == nullptr) return {};
  NormAndScale result{.factor = or_default(options->factor, 1),
                      .token_factors = span_of(options->token_factors, source->tokens)};
  if (const posenc_rms_norm* norm = options->norm) {
    result.norm = RmsNorm{.weights = {norm->weights, static_cast<ElementType>(norm->type), norm->count},
                          .epsilon = or_default(norm->epsilon, RmsNorm().epsilon),
                          .weight_offset = norm->weight_offset};
  }
  return result;
}

}  // namespace posenc::c
