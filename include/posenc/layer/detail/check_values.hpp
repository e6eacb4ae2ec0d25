// The checks of a plan that read memory: its slots, scales and factors. On a GPU the kernel makes them, or nobody.
#pragma once

#include <cstdint>
#include <cstring>

#include "posenc/layer/detail/check_plan.hpp"
#include "posenc/layer/detail/plan.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

inline Status check_head_scales(const char* name, const CacheView& view) noexcept {
  for (std::int64_t head = 0; head < view.head_scale_count; ++head) {
    if (is_fp8_scale(view.head_scales[head])) continue;
    return Status::error("{}.head_scales[{}] is {}; it must be from 1e-30 to 1e30", name, head,
                         as_double(view.head_scales[head]));
  }
  return {};
}

POSENC_INLINE Status check_scales_and_slots(const Place& place) noexcept {
  const CacheView& cache = place.memory;
  if (cache.head_scales != nullptr) POSENC_TRY(check_head_scales(place.name, cache));
  for (std::int64_t token = 0; place.slot_list != nullptr && token < place.slot_list->size; ++token) {
    if (place.slot_list->at(token) < cache.slot_count) [[likely]]
      continue;
    return Status::error("slot {} of token {} is past the end of {}, which has {} pages of {} slots",
                         place.slot_list->at(token), token, place.name, cache.pages, cache.page_size);
  }
  return {};
}

inline bool is_increasing(const IndexArray& list) noexcept {
  std::int64_t previous = -1;
  for (std::int64_t token = 0; token < list.size; ++token) {
    const std::int64_t slot = list.at(token);
    if (slot < 0) continue;
    if (slot <= previous) return false;
    previous = slot;
  }
  return true;
}

// The least slot that is `start` or more; INT64_MAX if there is none.
inline std::int64_t least_slot_from(const IndexArray& list, std::int64_t start) noexcept {
  std::int64_t least = INT64_MAX;
  for (std::int64_t token = 0; token < list.size; ++token) {
    if (list.at(token) >= start) least = lesser(least, list.at(token));
  }
  return least;
}

// No slot may be in `written` twice, or in `read` too. The slots are checked. With no memory to sort them in, this
// marks them in a bitmap on the stack, one window of the cache at a time, and passes over windows that have none.
POSENC_OUTLINE inline Status check_written_once(const IndexArray& written, const IndexArray* read,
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
    for (std::int64_t token = 0; token < written.size; ++token) {
      const std::int64_t slot = written.at(token);
      if (!inside(slot)) continue;
      if (marked(slot)) return Status::error("slot {} is named twice, the second time by token {}", slot, token);
      marks[(slot - start) / 8] |= static_cast<std::uint8_t>(1 << (slot - start) % 8);
    }
    for (std::int64_t token = 0; read != nullptr && token < read->size; ++token) {
      if (!inside(read->at(token)) || !marked(read->at(token))) continue;
      return Status::error("slot {} is both a source and a destination; the two may not overlap", read->at(token));
    }
  }
  return {};
}

// What a weight of 0 took from a key cannot be rotated back in.
inline Status check_weights_can_be_undone(const Part& part, const Rotation& rotation) noexcept {
  const NormWeights& weights = part.norm->weights;
  const std::int64_t dim = part.source.memory.dim;
  const std::int64_t first = first_rotated_channel(rotation.layout, dim, rotation.pairs);
  for (std::int64_t index = 0; index < weights.size(); ++index) {
    if (index % dim < first || index % dim >= first + 2 * rotation.pairs) continue;
    const float weight =
        part.norm->weight_offset + with_element_type(weights.type(), [&]<class T>(std::type_identity<T>) {
          return static_cast<float>(read_as<T>(static_cast<const std::byte*>(weights.data()) + index * size_of<T>));
        });
    if (is_finite_float(weight) && (opaque_bits(weight) & 0x7F80'0000) != 0) continue;
    return Status::error("the norm multiplied channel {} by {}, which cannot be undone", index, as_double(weight));
  }
  return {};
}

// Of a plan that has passed check_plan.
inline Status check_values(const Plan& plan) noexcept {
  for (const Part& part : plan.parts()) {
    POSENC_TRY(check_scales_and_slots(part.source));
    if (part.destination) POSENC_TRY(check_scales_and_slots(part.destination));
    if (part.cache) POSENC_TRY(check_scales_and_slots(part.cache));
    for (std::size_t token = 0; token < part.token_factors.size(); ++token) {
      if (is_finite_float(part.token_factors[token])) continue;
      return Status::error("{}token_factors[{}] is {}; it must be finite", part.prefix, token,
                           as_double(part.token_factors[token]));
    }
    if (undoes_weights(part, plan.rotation)) POSENC_TRY(check_weights_can_be_undone(part, plan.rotation));

    const Place& source = part.source;
    if (source.slot_list == nullptr || part.destination) continue;
    const Place& to = part.in_place ? source : part.cache;
    const bool within = !part.in_place && same_memory(source.memory, to.memory);
    POSENC_TRY(check_written_once(*to.slot_list, within ? source.slot_list : nullptr, to.memory.slot_count));
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
