// Checks each kind of transfer, and runs it. The angles are checked already.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_checks.hpp"
#include "posenc/cache/detail/cache_overlap.hpp"
#include "posenc/cache/detail/norm_checks.hpp"
#include "posenc/cache/detail/slot_checks.hpp"
#include "posenc/cache/detail/transfer.hpp"
#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/heads.hpp"

namespace posenc::detail {

// A function that takes its Cache as this is a template, and so costs no time to compile until it is used.
template <class T>
concept IsCache = std::same_as<T, Cache>;

POSENC_BEGIN_ISA

// Sets `view`.
POSENC_INLINE Status check_cache(const char* name, const Cache& cache, const Slots& list, CacheView& view) noexcept {
  POSENC_TRY(view_cache(name, cache, view));
  POSENC_TRY(check_head_scales(name, view));
  POSENC_TRY(check_token_scales_apart(name, view));
  return check_slots(name, list, view);
}

POSENC_INLINE Status check_rotation_fits(const Rotation& rotation, const char* name, std::int64_t tokens,
                                         std::int64_t dim) noexcept {
  POSENC_TRY(check_token_count(rotation, name, tokens));
  return tokens == 0 ? Status() : check_rotated_width(name, dim, rotation.pairs);
}

// Of a checked view that a cache is stored from or loaded into. Sets `view`.
POSENC_INLINE Status check_view_and_cache(const Rotation& rotation, const char* name, const View& heads,
                                          const Cache& cache, const Slots& list, CacheView& view) noexcept {
  POSENC_TRY(check_slot_count(name, heads.tokens, list.size()));
  POSENC_TRY(check_cache("the cache", cache, list, view));
  POSENC_TRY(check_same_heads(name, heads, "the cache", view));
  POSENC_TRY(check_rotation_fits(rotation, name, heads.tokens, heads.dim));
  return check_apart(name, heads, view);
}

inline Status check_options(const NormAndScale& options, const View& source) noexcept {
  POSENC_TRY(check_norm_and_scale(options, source));
  return check_token_factors(options);
}

// Of a source and a destination that are both views.
inline Status check_two_views(const Rotation& rotation, const View& source, const View& destination) noexcept {
  POSENC_TRY(check_readable("source", source));
  POSENC_TRY(check_writable("destination", destination));
  POSENC_TRY(check_same_heads("source", source, "destination", destination));
  if (source.tokens != destination.tokens) {
    return Status::error("source has {} tokens, but destination has {}", source.tokens, destination.tokens);
  }
  POSENC_TRY(check_rotation_fits(rotation, "source", source.tokens, source.dim));
  return check_apart("source", source, "destination", destination);
}

// From a view into a cache.
template <bool rotates = true, class Source>
Status transfer(const Rotation& rotation, const Heads<Source>& source, const Cache& cache, const Slots& list,
                const NormAndScale& options) noexcept {
  using In = std::remove_const_t<Source>;
  const View& heads = view_of(source);
  CacheView to;
  if (!is_ordinary(heads)) POSENC_TRY(check_readable("source", heads));
  POSENC_TRY(check_view_and_cache(rotation, "source", heads, cache, list, to));
  const bool plain = is_neutral(options);
  if (!plain) POSENC_TRY(check_options(options, heads));
  if (heads.empty()) return {};
  if (plain && rotation.rule == nullptr && is_float(to.format) && has_rows(to)) {
    with_element_of<Cache>(to.format, [&](auto out) {
      store_without_tiles<rotates, In, typename decltype(out)::type>(rotation, heads, to, list);
    });
    return {};
  }
  const CacheView from = as_cache(heads);
  run_transfer({from, Range{0, heads.tokens}, to, list, rotation,
                plain ? plain_stages<rotates, In, Cache>(from.format, to.format)
                      : stages_with_norm<rotates, In, Cache>(options, to.format),
                &options});
  return {};
}

// From a cache into a view.
template <bool rotates = true, Element Out>
Status transfer(const Rotation& rotation, const Cache& cache, const Slots& list,
                const Heads<Out>& destination) noexcept {
  const View& heads = view_of(destination);
  CacheView from;
  if (!is_ordinary(heads)) POSENC_TRY(check_writable("destination", heads));
  POSENC_TRY(check_view_and_cache(rotation, "destination", heads, cache, list, from));
  if (heads.empty()) return {};
  const CacheView to = as_cache(heads);
  run_transfer(
      {from, list, to, Range{0, heads.tokens}, rotation, plain_stages<rotates, Cache, Out>(from.format, to.format)});
  return {};
}

// Within a view, with a norm or a factor.
template <Element T>
Status transfer(const Rotation& rotation, const Heads<T>& heads, const NormAndScale& options) noexcept {
  const View& view = view_of(heads);
  if (!is_ordinary(view)) POSENC_TRY(check_writable("view", view));
  POSENC_TRY(check_rotation_fits(rotation, "view", view.tokens, view.dim));
  POSENC_TRY(check_options(options, view));
  if (view.empty()) return {};
  const CacheView both = as_cache(view);
  const Slots all = Range{0, view.tokens};
  run_transfer({both, all, both, all, rotation, stages_with_norm<true, T, T>(options, both.format), &options});
  return {};
}

// From one view into another, with a norm or a factor.
template <class Source, Element Out>
Status transfer(const Rotation& rotation, const Heads<Source>& source, const Heads<Out>& destination,
                const NormAndScale& options) noexcept {
  POSENC_TRY(check_two_views(rotation, view_of(source), view_of(destination)));
  POSENC_TRY(check_options(options, view_of(source)));
  if (view_of(source).empty()) return {};
  const CacheView to = as_cache(view_of(destination));
  const Slots all = Range{0, source.tokens()};
  run_transfer({as_cache(view_of(source)), all, to, all, rotation,
                stages_with_norm<true, std::remove_const_t<Source>, Out>(options, to.format), &options});
  return {};
}

// From one view into another. This takes no tile, so the heads may have any width.
template <class Source, Element Out>
Status transfer(const Rotation& rotation, const Heads<Source>& source, const Heads<Out>& destination) noexcept {
  POSENC_TRY(check_two_views(rotation, view_of(source), view_of(destination)));
  if (view_of(source).empty()) return {};
  const CacheView from = as_cache(view_of(source));
  const CacheView to = as_cache(view_of(destination));
  const Slots all = Range{0, source.tokens()};
  run_transfer(
      {from, all, to, all, rotation, plain_stages<true, std::remove_const_t<Source>, Out>(from.format, to.format)});
  return {};
}

// Within a cache.
template <IsCache C>
Status transfer(const Rotation& rotation, const C& cache, const Slots& list) noexcept {
  CacheView both;
  POSENC_TRY(check_cache("the cache", cache, list, both));
  POSENC_TRY(check_token_count(rotation, "the list of slots", list.size()));
  POSENC_TRY(check_rotated_width("the cache", both.dim, rotation.pairs));
  POSENC_TRY(check_written_once(list, nullptr, both.slot_count));
  if (both.extent_bytes > 0) run_transfer({both, list, both, list, rotation, in_place_stages<C>(both.format)});
  return {};
}

// Whether a slot is the same bytes in both.
inline bool same_memory(const CacheView& one, const CacheView& other) noexcept {
  return one.data == other.data && one.format == other.format && one.page_size == other.page_size &&
         one.page_bytes == other.page_bytes && one.slot_bytes == other.slot_bytes &&
         one.head_bytes == other.head_bytes && one.group == other.group && one.token_scales == other.token_scales &&
         (one.token_scales == nullptr || one.pages == other.pages);
}

// From slots to other slots, of the same cache or another.
template <IsCache C>
Status transfer(const Rotation& rotation, const C& source, const Slots& source_slots, const C& destination,
                const Slots& destination_slots) noexcept {
  CacheView from;
  CacheView to;
  POSENC_TRY(check_cache("source", source, source_slots, from));
  POSENC_TRY(check_cache("destination", destination, destination_slots, to));
  POSENC_TRY(check_same_heads("source", from, "destination", to));
  if (source_slots.size() != destination_slots.size()) {
    return Status::error("there are {} source slots, but {} destination slots", source_slots.size(),
                         destination_slots.size());
  }
  POSENC_TRY(check_token_count(rotation, "the list of slots", source_slots.size()));
  POSENC_TRY(check_rotated_width("source", from.dim, rotation.pairs));
  const bool one_cache = same_memory(from, to);
  if (!one_cache && (meets_cache(to, from) || meets_cache(to, token_scales_of(from)))) {
    return Status::error("source and destination overlap in memory, but are not the same cache");
  }
  POSENC_TRY(check_written_once(destination_slots, one_cache ? &source_slots : nullptr, to.slot_count));
  if (to.extent_bytes == 0) return {};
  run_transfer({from, source_slots, to, destination_slots, rotation, plain_stages<true, C, C>(from.format, to.format)});
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
