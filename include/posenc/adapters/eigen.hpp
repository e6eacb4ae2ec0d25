// Views of Eigen matrices, maps and blocks. Optional: posenc.hpp does not include it.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>

#include "posenc/core/float16.hpp"
#include "posenc/core/heads.hpp"

namespace posenc {
namespace detail {

template <class Scalar>
struct ElementFor {
  using Type = float;
};
template <>
struct ElementFor<Eigen::half> {
  using Type = Float16;
};
template <>
struct ElementFor<Eigen::bfloat16> {
  using Type = BFloat16;
};
template <class Scalar>
struct ElementFor<const Scalar> {
  using Type = const typename ElementFor<Scalar>::Type;
};

// An expression has no memory, and a temporary matrix takes its memory with it.
template <class Matrix, class Plain = std::remove_cvref_t<Matrix>>
concept EigenMemory = (Plain::Flags & Eigen::DirectAccessBit) != 0 &&
                      (std::is_lvalue_reference_v<Matrix> || !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>);

struct EigenAxis {
  std::int64_t size;
  std::int64_t stride;
};

template <class Scalar>
auto eigen_heads(Scalar* data, EigenAxis tokens, EigenAxis channels, std::int64_t head_dim) noexcept {
  using T = typename ElementFor<Scalar>::Type;
  constexpr bool supported = std::is_same_v<const Scalar, const float> || !std::is_same_v<const T, const float>;
  static_assert(supported, "posenc takes Eigen objects of float, Eigen::half or Eigen::bfloat16");
  const std::int64_t heads = head_dim > 0 ? channels.size / head_dim : 0;
  View view =
      view_of(Heads<T>(reinterpret_cast<T*>(data),
                       {.tokens = tokens.size, .heads = heads, .dim = head_dim, .token_stride = tokens.stride}));
  if (head_dim <= 0 || heads * head_dim != channels.size) {
    view.flaw = "head_dim must be positive and divide the matrix's channels";
  } else if (channels.stride != 1 && channels.size > 1 && tokens.size > 0) {
    view.flaw =
        "a token's channels are not contiguous: token_rows needs row-major storage, token_columns needs "
        "column-major, and both an inner stride of 1";
  }
  return ViewAccess::heads<T>(view);
}

}  // namespace detail

/// Views a matrix with one token per row, as heads of `head_dim` channels side by side. The view is of float, Float16
/// or BFloat16, and const if the matrix is. If a row is not contiguous, or head_dim does not divide it, any call that
/// is given the view fails with that cause.
template <detail::EigenMemory Matrix>
auto token_rows(Matrix&& matrix, std::int64_t head_dim) noexcept {
  return detail::eigen_heads(matrix.data(), {matrix.rows(), matrix.rowStride()}, {matrix.cols(), matrix.colStride()},
                             head_dim);
}

/// The same for a matrix with one token per column.
template <detail::EigenMemory Matrix>
auto token_columns(Matrix&& matrix, std::int64_t head_dim) noexcept {
  return detail::eigen_heads(matrix.data(), {matrix.cols(), matrix.colStride()}, {matrix.rows(), matrix.rowStride()},
                             head_dim);
}

}  // namespace posenc
