// A checked Cache, with every stride in bytes. Nothing here needs xsimd.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/isa.hpp"
#include "posenc/core/format.hpp"

namespace posenc::detail {

// Channel c of a head lies at
//
//     data + page * page_bytes + offset * slot_bytes + head * head_bytes + c / group * group_bytes
//          + bytes_of(format, c % group)
//
// Where a head's channels are contiguous, group is dim. Nothing is initialised, since view_cache sets every member.
struct CacheView {
  std::byte* data;
  Format format;
  std::int64_t pages;
  std::int64_t page_size;
  std::int64_t slot_count;
  std::int64_t heads;
  std::int64_t dim;
  std::int64_t group;
  std::int64_t page_bytes;
  std::int64_t slot_bytes;
  std::int64_t head_bytes;
  std::int64_t group_bytes;
  std::int64_t row_size;      // The bytes of one head of one token, with an i8 scale that follows it.
  std::int64_t row_stride;    // At least row_size.
  std::int64_t extent_bytes;  // From `data` to the end of the last row; 0 if the cache is empty.
  float scale;
  const float* head_scales;  // Null, or [heads].
  float* token_scales;       // Null, or [slot_count, heads].

  POSENC_ISA_TAG [[nodiscard]] std::byte* at(std::int64_t slot) const noexcept {
    if (page_bytes == page_size * slot_bytes) return data + slot * slot_bytes;  // Spares the division.
    return data + slot / page_size * page_bytes + slot % page_size * slot_bytes;
  }
};

POSENC_BEGIN_ISA

constexpr bool is_float(Format format) noexcept { return format <= Format::bf16; }
constexpr bool is_fp8(Format format) noexcept { return format == Format::f8_e4m3 || format == Format::f8_e5m2; }
constexpr bool has_blocks(Format format) noexcept { return format >= Format::q8_0; }

// A block format takes whole blocks.
constexpr std::int64_t bytes_of(Format format, std::int64_t channels) noexcept {
  if (has_blocks(format)) {
    return channels / block_channels * (format == Format::q8_0 ? q8_0_block_bytes : q4_0_block_bytes);
  }
  return channels * (format == Format::f32 ? 4 : is_float(format) ? 2 : 1);
}

constexpr const char* name_of(Format format) noexcept {
  constexpr const char* names[] = {"f32", "f16", "bf16", "f8_e4m3", "f8_e5m2", "i8", "q8_0", "q4_0"};
  return names[static_cast<std::size_t>(format)];
}

POSENC_END_ISA
}  // namespace posenc::detail
