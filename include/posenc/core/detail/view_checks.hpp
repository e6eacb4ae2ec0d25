// The checks of geometry that every encoding shares.
#pragma once

#include <cstdint>

#include "posenc/core/detail/overlap.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

inline Status check_readable(const char* name, const View& view) noexcept {
  if (view.flaw != nullptr) return Status::error("{}: {}", name, view.flaw);
  if ((view.tokens | view.heads | view.dim) < 0) {
    return Status::error("{} has tokens {}, heads {} and dim {}; no size may be negative", name, view.tokens,
                         view.heads, view.dim);
  }
  if (view.empty()) return {};
  if ((view.token_stride | view.head_stride) < 0) {
    const bool of_heads = view.head_stride < 0;
    return Status::error("{} has {} {}; a stride may not be negative", name, of_heads ? "head_stride" : "token_stride",
                         of_heads ? view.head_stride : view.token_stride);
  }
  if (view.data == nullptr) return Status::error("{} has {} tokens, but its pointer is null", name, view.tokens);
  if (view.dim > max_elements || view.token_stride > max_elements || view.head_stride > max_elements ||
      saturating_product(view.tokens - 1, view.token_stride) > max_elements ||
      saturating_product(view.heads - 1, view.head_stride) > max_elements) {
    return Status::error("{} overflows the address space: {} tokens at token_stride {}, {} heads at head_stride {}",
                         name, view.tokens, view.token_stride, view.heads, view.head_stride);
  }
  return {};
}

// True of nearly every real view, and enough for it to pass check_writable. Decoding checks its views in every layer.
inline bool is_ordinary(const View& view) noexcept {
  if (((view.tokens | view.heads | view.dim | view.token_stride | view.head_stride) >> 28) != 0) return false;
  const auto nests = [&view](std::int64_t inner_stride, std::int64_t inner_count, std::int64_t outer_stride) {
    return inner_stride >= view.dim && outer_stride >= inner_count * inner_stride;
  };
  return view.data != nullptr && view.flaw == nullptr &&
         (nests(view.head_stride, view.heads, view.token_stride) ||
          nests(view.token_stride, view.tokens, view.head_stride));
}

inline Status check_writable(const char* name, const View& view) noexcept {
  POSENC_TRY(check_readable(name, view));
  if (view.empty() || !footprint_of(view).overlaps_itself()) return {};
  return Status::error("{} overlaps itself: {} heads of dim {} at head_stride {} and token_stride {}", name, view.heads,
                       view.dim, view.head_stride, view.token_stride);
}

inline Status check_apart(const char* one_name, const View& one, const char* other_name, const View& other) noexcept {
  if (!overlap(one, other)) return {};
  return Status::error("{} and {} overlap in memory; they must share no element", one_name, other_name);
}

POSENC_END_ISA
}  // namespace posenc::detail
