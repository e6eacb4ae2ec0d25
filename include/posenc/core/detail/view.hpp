// A Heads whose element type is a run-time value.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/element.hpp"

namespace posenc::detail {

struct ViewAccess;

// No machine addresses more, and sums of a few such offsets in bytes still fit an int64.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 56;

struct View {
  std::byte* data = nullptr;
  ElementType type = ElementType::f32;
  std::int64_t tokens = 0;
  std::int64_t heads = 0;
  std::int64_t dim = 0;
  std::int64_t token_stride = 0;  // Both in elements.
  std::int64_t head_stride = 0;
  const char* flaw = nullptr;  // Set by a slice or an adapter that could not give what was asked.

  [[nodiscard]] std::int64_t element_size() const noexcept { return type == ElementType::f32 ? 4 : 2; }
  [[nodiscard]] bool empty() const noexcept { return tokens == 0 || heads == 0 || dim == 0; }

  // The rest need a view that passed check_readable and is not empty.
  [[nodiscard]] std::int64_t token_bytes() const noexcept { return token_stride * element_size(); }
  [[nodiscard]] std::int64_t head_bytes() const noexcept { return head_stride * element_size(); }
  [[nodiscard]] std::int64_t dim_bytes() const noexcept { return dim * element_size(); }
  [[nodiscard]] std::int64_t extent_bytes() const noexcept {
    return (tokens - 1) * token_bytes() + (heads - 1) * head_bytes() + dim_bytes();
  }
  [[nodiscard]] std::byte* at(std::int64_t token, std::int64_t head, std::int64_t channel = 0) const noexcept {
    return data + (token * token_stride + head * head_stride + channel) * element_size();
  }
};

POSENC_BEGIN_ISA

// Exact up to max_elements, and above max_elements otherwise; -1 if a factor is negative.
constexpr std::int64_t saturating_product(std::int64_t a, std::int64_t b) noexcept {
  if (((a | b) >> 28) == 0) [[likely]]
    return a * b;
  if (a < 0 || b < 0) return -1;
  return a != 0 && b > max_elements / a ? max_elements + 1 : a * b;
}

POSENC_END_ISA
}  // namespace posenc::detail
