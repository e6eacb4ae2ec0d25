// Whether views, caches and lists of slots fit each other.
#pragma once

#include <cstdint>
#include <cstring>

#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/checks.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// For a View or a CacheView on either side.
template <class One, class Other>
POSENC_INLINE Status check_same_heads(const char* one_name, const One& one, const char* other_name,
                                      const Other& other) noexcept {
  if (one.heads == other.heads && one.dim == other.dim) return {};
  return Status::error(one.heads != other.heads ? "{} has {} heads, but {} has {}" : "{} has dim {}, but {} has dim {}",
                       one_name, one.heads != other.heads ? one.heads : one.dim, other_name,
                       one.heads != other.heads ? other.heads : other.dim);
}

POSENC_INLINE Status check_rotated_width(const char* name, std::int64_t dim, std::int64_t pairs) noexcept {
  if (dim >= 2 * pairs) return {};
  return Status::error("{} has heads of dim {}, narrower than the rotated width {}", name, dim, 2 * pairs);
}

POSENC_INLINE Status check_slot_count(const char* name, std::int64_t tokens, std::int64_t count) noexcept {
  if (count == tokens) return {};
  return Status::error("{} has {} tokens, but there are {} slots", name, tokens, count);
}

// The rest read the slots.
POSENC_INLINE Status check_slots(const char* name, const Slots& list, const CacheView& cache) noexcept {
  if (list.size() < 0 || list.size() > max_position) [[unlikely]] {
    return Status::error("the count of slots is {}; it must be from 0 to 2^31", list.size());
  }
  for (std::int64_t token = 0; token < list.size(); ++token) {
    if (list.at(token) < cache.slot_count) [[likely]]
      continue;
    return Status::error("slot {} of token {} is past the end of {}, which has {} pages of {} slots", list.at(token),
                         token, name, cache.pages, cache.page_size);
  }
  return {};
}

inline bool is_increasing(const Slots& list) noexcept {
  std::int64_t previous = -1;
  for (std::int64_t token = 0; token < list.size(); ++token) {
    const std::int64_t slot = list.at(token);
    if (slot < 0) continue;
    if (slot <= previous) return false;
    previous = slot;
  }
  return true;
}

// The least slot that is `start` or more; INT64_MAX if there is none.
inline std::int64_t least_slot_from(const Slots& list, std::int64_t start) noexcept {
  std::int64_t least = INT64_MAX;
  for (std::int64_t token = 0; token < list.size(); ++token) {
    if (list.at(token) >= start) least = lesser(least, list.at(token));
  }
  return least;
}

// No slot may be in `written` twice, or in `read` too. The slots are checked. With no memory to sort them in, this
// marks them in a bitmap on the stack, one window of the cache at a time, and passes over windows that have none.
POSENC_OUTLINE inline Status check_written_once(const Slots& written, const Slots* read,
                                                std::int64_t slot_count) noexcept {
  if (read == nullptr && is_increasing(written)) return {};
  constexpr std::int64_t window = std::int64_t{1} << 17;
  std::uint8_t marks[window / 8];
  for (std::int64_t start = least_slot_from(written, 0); start != INT64_MAX;
       start = least_slot_from(written, start + window)) {
    const std::int64_t size = lesser(window, slot_count - start);
    std::memset(marks, 0, to_size((size + 7) / 8));
    const auto inside = [=](std::int64_t slot) { return slot >= start && slot < start + size; };
    const auto marked = [&](std::int64_t slot) { return ((marks[(slot - start) / 8] >> (slot - start) % 8) & 1) != 0; };
    for (std::int64_t token = 0; token < written.size(); ++token) {
      const std::int64_t slot = written.at(token);
      if (!inside(slot)) continue;
      if (marked(slot)) return Status::error("slot {} is named twice, the second time by token {}", slot, token);
      marks[(slot - start) / 8] |= static_cast<std::uint8_t>(1 << (slot - start) % 8);
    }
    for (std::int64_t token = 0; read != nullptr && token < read->size(); ++token) {
      if (!inside(read->at(token)) || !marked(read->at(token))) continue;
      return Status::error("slot {} is both a source and a destination; the two may not overlap", read->at(token));
    }
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
