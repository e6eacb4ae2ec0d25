#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/element.hpp"
#include "posenc/core/float16.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

/// As a stride: no gaps on this axis.
inline constexpr std::int64_t packed = INT64_MIN;

/// Channel c of head h of token t is element t * token_stride + h * head_stride + c. A matrix has one head.
struct Shape {
  std::int64_t tokens = 0;
  std::int64_t heads = 1;
  std::int64_t dim = 0;                ///< Channels of a head; they are contiguous.
  std::int64_t token_stride = packed;  ///< In elements; heads * head_stride if packed.
  std::int64_t head_stride = packed;   ///< In elements; dim if packed.
};

/// A borrowed [tokens, heads, dim] view of the engine's memory, at any alignment. `T` is float, Float16 or BFloat16,
/// and const for a source that is only read.
///
/// Making or slicing a view cannot fail. A call that is given a bad one (a negative size or stride, a null pointer,
/// strides that overflow or make written heads overlap, a slice past the end) returns the cause.
template <detail::ReadableElement T>
class Heads {
 public:
  /// No tokens.
  POSENC_ISA_TAG Heads() noexcept = default;

  POSENC_ISA_TAG Heads(T* data, const Shape& shape) noexcept : view_(make_view(data, shape)) {}

  /// Views the engine's own 16-bit type, such as _Float16, uint16_t or Eigen::half. posenc reads and writes it as
  /// bytes, so no aliasing rule is broken.
  template <detail::OwnStorageFor<T> Own>
  POSENC_ISA_TAG Heads(Own* data, const Shape& shape) noexcept : view_(make_view(data, shape)) {}

  template <Element Writable>
    requires std::is_same_v<const Writable, T>
  POSENC_ISA_TAG Heads(const Heads<Writable>& writable) noexcept : view_(writable.view_) {}

  template <class Wrong>
    requires(!std::is_convertible_v<Wrong*, T*> && !detail::OwnStorageFor<Wrong, T>)
  Heads(Wrong*, const Shape&) = delete;  // The pointer must be to T or your own type for it; if const, T is const too.

  [[nodiscard]] T* data() const noexcept { return reinterpret_cast<T*>(view_.data); }
  [[nodiscard]] std::int64_t tokens() const noexcept { return view_.tokens; }
  [[nodiscard]] std::int64_t heads() const noexcept { return view_.heads; }
  [[nodiscard]] std::int64_t dim() const noexcept { return view_.dim; }
  [[nodiscard]] std::int64_t token_stride() const noexcept { return view_.token_stride; }
  [[nodiscard]] std::int64_t head_stride() const noexcept { return view_.head_stride; }

  /// The part for one thread or tensor-parallel rank. Results do not depend on how the work is cut.
  POSENC_ISA_TAG [[nodiscard]] Heads slice_tokens(std::int64_t first, std::int64_t count) const noexcept {
    return slice(&detail::View::tokens, view_.token_stride, first, count, "slice_tokens went outside the view");
  }
  POSENC_ISA_TAG [[nodiscard]] Heads slice_heads(std::int64_t first, std::int64_t count) const noexcept {
    return slice(&detail::View::heads, view_.head_stride, first, count, "slice_heads went outside the view");
  }
  POSENC_ISA_TAG [[nodiscard]] Heads slice_channels(std::int64_t first, std::int64_t count) const noexcept {
    return slice(&detail::View::dim, 1, first, count, "slice_channels went outside the view");
  }

  /// The error that any call would return for this view; ok() if the view is valid.
  POSENC_ISA_TAG Status check() const noexcept {
    return std::is_const_v<T> ? detail::check_readable("view", view_) : detail::check_writable("view", view_);
  }

 private:
  template <detail::ReadableElement>
  friend class Heads;
  friend struct detail::ViewAccess;

  POSENC_ISA_TAG explicit Heads(const detail::View& view) noexcept : view_(view) {}

  POSENC_ISA_TAG static detail::View make_view(const void* data, const Shape& shape) noexcept {
    const std::int64_t head_stride = shape.head_stride == packed ? shape.dim : shape.head_stride;
    return {
        .data = static_cast<std::byte*>(const_cast<void*>(data)),
        .type = detail::element_type_of<T>,
        .tokens = shape.tokens,
        .heads = shape.heads,
        .dim = shape.dim,
        .token_stride =
            shape.token_stride == packed ? detail::saturating_product(shape.heads, head_stride) : shape.token_stride,
        .head_stride = head_stride,
    };
  }

  POSENC_ISA_TAG Heads slice(std::int64_t detail::View::* size, std::int64_t stride, std::int64_t first,
                             std::int64_t count, const char* flaw) const noexcept {
    detail::View part = view_;
    if (!detail::check_readable("view", part).ok()) return *this;  // Keep the first cause, and move no bad pointer.
    if (!detail::is_slice_of(first, count, part.*size)) {
      part.flaw = flaw;
      return Heads(part);
    }
    part.*size = count;
    if (!part.empty()) part.data += first * stride * part.element_size();
    return Heads(part);
  }

  detail::View view_{.type = detail::element_type_of<T>};
};

namespace detail {

struct ViewAccess {
  template <class T>
  static const View& of(const Heads<T>& heads) noexcept {
    return heads.view_;
  }

  template <class T>
  POSENC_ISA_TAG static Heads<T> heads(const View& view) noexcept {
    return Heads<T>(view);
  }
};

template <class T>
const View& view_of(const Heads<T>& heads) noexcept {
  return ViewAccess::of(heads);
}

}  // namespace detail
}  // namespace posenc
