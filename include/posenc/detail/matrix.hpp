// What the encodings other than RoPE ask of their tables, embeddings and positions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

inline const std::byte* bytes_of(const float* values) noexcept { return reinterpret_cast<const std::byte*>(values); }

inline Status check_one_axis(const char* name, const Positions& positions) noexcept {
  if (positions.axes() == 1) return {};
  return Status::error("the {} have {} coordinates per token, but this encoding takes 1", name, positions.axes());
}

inline Status check_matrix(const char* name, const View& matrix) noexcept {
  POSENC_TRY(check_readable(name, matrix));
  if (matrix.heads == 1 && !matrix.empty()) return {};
  return Status::error("{} has tokens {}, heads {} and dim {}; it must have 1 head, and at least one row and column",
                       name, matrix.tokens, matrix.heads, matrix.dim);
}

// A `dim` of 0 is that of an encoding that does nothing, and fits any view.
inline Status check_embeddings(const char* name, const View& view, const Positions& positions,
                               std::int64_t dim) noexcept {
  POSENC_TRY(positions.check());
  POSENC_TRY(check_writable(name, view));
  if (view.tokens != positions.size()) {
    return Status::error("{} has {} tokens, but there are {} positions", name, view.tokens, positions.size());
  }
  if (dim == 0) return {};
  if (view.dim != dim && view.tokens > 0) {
    return Status::error("{} has dim {}, but the encoding has dim {}", name, view.dim, dim);
  }
  return check_one_axis("positions", positions);
}

template <class T>
float element_at(const Heads<T>& matrix, std::int64_t row, std::int64_t column) noexcept {
  return static_cast<float>(read_as<std::remove_const_t<T>>(view_of(matrix).at(row, 0, column)));
}

// An infinite or NaN weight would turn a masked score into NaN.
template <class T>
Status check_finite_matrix(const char* name, const Heads<T>& matrix) noexcept {
  for (std::int64_t row = 0; row < matrix.tokens(); ++row) {
    for (std::int64_t column = 0; column < matrix.dim(); ++column) {
      const double value = element_at(matrix, row, column);
      if (!is_finite(value)) return Status::error("{}[{}][{}] is {}; it must be finite", name, row, column, value);
    }
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
