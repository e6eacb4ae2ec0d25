// Memory that a call writes may share no byte with anything else that it is given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/detail/overlap.hpp"
#include "posenc/layer/detail/plan.hpp"

namespace posenc::detail {

// Some memory of a call. Nothing is initialised, since a call has room for many and uses few.
struct Region {
  const char* name;  // A message has `name`, and then `member`.
  const char* member;
  std::uintptr_t start;
  std::uintptr_t end;
  const CacheView* memory;  // If null, every byte from start to end.
};

POSENC_BEGIN_ISA

inline Region region_of(const char* name, const char* member, const void* data, std::int64_t bytes) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(data);
  return {name, member, start, start + to_size(bytes), nullptr};
}

inline Region region_of(const char* name, const CacheView& memory) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data) + static_cast<std::uintptr_t>(memory.first_byte);
  return {name, "", start, start + to_size(memory.extent_bytes), &memory};
}

inline Region region_of(const char* name, const IndexArray& list) noexcept {
  const bool in_memory = list.item_bytes > 0 && list.size > 0;
  return region_of(name, "", list.data, in_memory ? (list.size - 1) * list.stride_bytes + list.item_bytes : 0);
}

class OverlapCheck {
 public:
  // All that is written must be added before anything is read.
  POSENC_INLINE void write(const Place& place) noexcept {
    const CacheView& memory = place.memory;
    if (memory.extent_bytes == 0) return;
    write(region_of(place.name, memory));
    if (memory.token_scales != nullptr) write(token_scales_of(place));
  }

  // It may be the very memory of `same`, which may be absent.
  POSENC_INLINE void read(const Place& place, const Place& same) noexcept {
    const bool excused = same && same_memory(place.memory, same.memory);
    if (excused || place.memory.extent_bytes == 0) return;
    read(region_of(place.name, place.memory));
    if (place.memory.token_scales != nullptr) read(token_scales_of(place));
  }

  POSENC_INLINE void read(const Region& region) noexcept {
    if (region.start >= end_ || region.end <= start_ || region.start == region.end) return;
    // With the copy, only a call that needs `compare` puts the region in memory.
    for (std::size_t i = 0; i < count_; ++i) {
      if (region.start < written_[i].end && written_[i].start < region.end) compare(Region(region), written_[i]);
    }
  }

  POSENC_INLINE Status result() const noexcept {
    if (!found_) [[likely]]
      return {};
    return Status::error("{}{} and {}{} overlap in memory; they must share no byte", names_[0], names_[1], names_[2],
                         names_[3]);
  }

 private:
  static Region token_scales_of(const Place& place) noexcept {
    const CacheView& memory = place.memory;
    return region_of(place.name, ".token_scales", memory.token_scales,
                     memory.slot_count * memory.heads * size_of<float>);
  }

  POSENC_INLINE void write(const Region& region) noexcept {
    written_[count_] = region;
    for (std::size_t i = 0; i < count_; ++i) {
      if (region.start < written_[i].end && written_[i].start < region.end) compare(written_[i], written_[count_]);
    }
    ++count_;
    start_ = region.start < start_ ? region.start : start_;
    end_ = region.end > end_ ? region.end : end_;
  }

  static Footprint bytes_in(const Region& region) noexcept {
    if (region.memory != nullptr) return footprint_of(*region.memory);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is only compared.
    return {reinterpret_cast<const void*>(region.start), static_cast<std::int64_t>(region.end - region.start)};
  }

  POSENC_OUTLINE void compare(const Region& one, const Region& other) noexcept {
    if (found_ || !bytes_in(one).meets(bytes_in(other))) return;
    found_ = true;
    names_[0] = one.name;
    names_[1] = one.member;
    names_[2] = other.name;
    names_[3] = other.member;
  }

  Region written_[12];  // Three parts, with two results each, and their token_scales.
  std::size_t count_ = 0;
  std::uintptr_t start_ = UINTPTR_MAX;  // Of them all.
  std::uintptr_t end_ = 0;
  bool found_ = false;
  const char* names_[4]{};
};

POSENC_INLINE void read_small_inputs(OverlapCheck& check, const Part& part) noexcept {
  const auto read_values = [&](const char* member, const NormWeights& values) {
    check.read(
        region_of(part.prefix, member, values.data(), values.size() * (values.type() == ElementType::f32 ? 4 : 2)));
  };
  if (part.norm->weights.size() > 0) read_values("norm.weights", part.norm->weights);
  if (part.norm->bias.size() > 0) read_values("norm.bias", part.norm->bias);
  if (!part.token_factors.empty()) {
    check.read(region_of(part.prefix, "token_factors", part.token_factors.data(),
                         std::ssize(part.token_factors) * size_of<float>));
  }
  const auto read_lists = [&check](const Place& place) {
    if (!place) return;
    if (place.slot_list != nullptr) check.read(region_of("the slots", *place.slot_list));
    if (place.memory.head_scales == nullptr) return;
    check.read(region_of(place.name, ".head_scales", place.memory.head_scales,
                         place.memory.head_scale_count * size_of<float>));
  };
  read_lists(part.source);
  read_lists(part.destination);
  read_lists(part.cache);
}

POSENC_INLINE void read_angles(OverlapCheck& check, const Rotation& rotation) noexcept {
  if (rotation.noun == nullptr) return;  // One delta for all is read before anything is written.
  for (std::int64_t axis = 0; rotation.positions != nullptr && axis < rotation.positions->axes(); ++axis) {
    const std::span<const std::byte> bytes = RangeAccess::bytes_of(*rotation.positions, axis);
    check.read(region_of("the positions", "", bytes.data(), std::ssize(bytes)));
  }
  if (rotation.table == nullptr) return;
  check.read(region_of("table.cos", as_cache(rotation.table->cos)));
  check.read(region_of("table.sin", as_cache(rotation.table->sin)));
}

// Of a plan whose sizes are checked. Two sources may be written memory all the same: V may be K, and a shift may go
// from some slots of a cache to others.
POSENC_FLATTEN inline Status check_overlap(const Plan& plan, std::span<const Region> more_inputs) noexcept {
  OverlapCheck check;
  for (const Part& part : plan.parts()) {
    if (part.output()) check.write(part.output());
    if (part.cache) check.write(part.cache);
  }
  for (const Part& part : plan.parts()) {
    if (!part.in_place) {
      const Part* const k = !part.rotates && &part != plan.storage ? &part - 1 : nullptr;
      const bool between_slots = part.source.slot_list != nullptr;
      Place none;
      none.name = nullptr;
      check.read(part.source, between_slots ? part.cache : k != nullptr && k->in_place ? k->source : none);
    }
    read_small_inputs(check, part);
  }
  read_angles(check, plan.rotation);
  for (const Region& region : more_inputs) check.read(region);
  return check.result();
}

POSENC_END_ISA
}  // namespace posenc::detail
