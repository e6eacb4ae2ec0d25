#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/compiler.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

/// The positions first, first + 1, ..., first + count - 1.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

namespace detail {

struct PositionsAccess;
struct RangeAccess;

template <class Container>
using ValueOf = std::remove_cvref_t<decltype(*std::data(std::declval<const Container&>()))>;

template <class T>
concept Index = std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

// float is left out on purpose: it cannot tell position 16,777,217 from its neighbour.
template <class T>
concept PositionNumber = Index<T> || std::same_as<T, double>;

// data() alone does not tell: a row of a column-major matrix has that too.
template <class Container>
concept Contiguous = std::contiguous_iterator<decltype(std::begin(std::declval<const Container&>()))>;

template <class Container>
concept IndexList = Index<ValueOf<Container>> && Contiguous<Container>;

template <class Container>
concept PositionList = PositionNumber<ValueOf<Container>> && Contiguous<Container>;

template <class Container>
concept CoordinateList = PositionList<ValueOf<Container>> && Contiguous<Container> &&
                         (std::tuple_size<ValueOf<Container>>::value <= max_axes);

template <class Container>
concept AnyList = requires { typename ValueOf<Container>; };

// A vector or an array, as against a span.
template <class Container>
concept OwnsItsValues = !std::is_trivially_destructible_v<Container> || requires { std::tuple_size<Container>::value; };

// What a forwarding reference deduces for such a temporary.
template <class Argument>
concept OwningTemporary = !std::is_reference_v<Argument> && OwnsItsValues<Argument>;

template <class First, class... More>
inline constexpr bool are_axis_lists =
    sizeof...(More) < max_axes && (std::same_as<ValueOf<First>, ValueOf<More>> && ...);

template <class... Lists>
concept AxisLists = (PositionList<Lists> && ...) && are_axis_lists<Lists...>;

template <class T>
POSENC_ISA_TAG T read_as(const void* address) noexcept {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

}  // namespace detail

/// The position of each token, borrowed from the caller. Positions may be negative, unordered, repeated or
/// fractional; they must be finite and within ±2^31. Calls take any of these:
///
///     positions                            a span, vector or array of int32_t, int64_t or double
///     posenc::Range{.first = p, .count = n}
///     {time, height, width}                two to four such lists of one type, one per axis
///     coordinates                          a list of std::array<int32_t, 3> or the like, one per token
///
/// As with a std::string_view, a temporary list may go to a call, but not into a variable of this type.
class Positions {
 public:
  POSENC_ISA_TAG Positions(const Range& range) noexcept : size_(range.count), first_(range.first) {}

  template <detail::PositionList List>
  POSENC_ISA_TAG Positions(const List& list) noexcept
      : kind_(kind_of<detail::ValueOf<List>>), size_(std::ssize(list)), stride_(sizeof(detail::ValueOf<List>)) {
    data_[0] = bytes(std::data(list));
  }

  template <class List, class... More>
    requires(sizeof...(More) >= 1 && detail::AxisLists<List, More...>)
  POSENC_ISA_TAG Positions(const List& first_axis, const More&... more_axes) noexcept : Positions(first_axis) {
    data_ = {data_[0], bytes(std::data(more_axes))...};
    axes_ = 1 + sizeof...(More);
    if (((std::ssize(more_axes) != size_) || ...)) flaw_ = "the axes have different lengths";
  }

  template <detail::CoordinateList List>
  POSENC_ISA_TAG Positions(const List& list) noexcept
      : size_(std::ssize(list)), stride_(sizeof(detail::ValueOf<List>)) {
    using Number = detail::ValueOf<detail::ValueOf<List>>;
    kind_ = kind_of<Number>;
    axes_ = std::tuple_size_v<detail::ValueOf<List>>;
    for (std::size_t axis = 0; size_ > 0 && axis < detail::to_size(axes_); ++axis) {
      data_[axis] = bytes(std::data(list)) + axis * sizeof(Number);
    }
  }

  template <detail::OwnsItsValues List>
    requires detail::PositionList<List> || detail::CoordinateList<List>
  POSENC_ISA_TAG Positions(const List&& temporary POSENC_BORROWED) noexcept : Positions(temporary) {}

  template <class... Lists>
    requires(sizeof...(Lists) >= 2 && detail::AxisLists<std::remove_cvref_t<Lists>...> &&
             (detail::OwningTemporary<Lists> || ...))
  POSENC_ISA_TAG Positions(Lists&&... some_temporary POSENC_BORROWED) noexcept
      : Positions(std::as_const(some_temporary)...) {}

  // The compiler quotes the line of a deleted function, and so gives the rule.
  template <class Wrong>
    requires std::is_arithmetic_v<Wrong>
  Positions(Wrong) = delete;  // For one position, write posenc::Range{.first = position, .count = 1}.
  template <detail::AnyList Wrong>
    requires(!detail::PositionList<Wrong> && !detail::CoordinateList<Wrong>)
  Positions(const Wrong&) = delete;  // Positions are a span, vector or array of int32_t, int64_t or double.

  [[nodiscard]] std::int64_t size() const noexcept { return size_; }

  /// Coordinates per token.
  [[nodiscard]] std::int64_t axes() const noexcept { return axes_; }

  /// One coordinate of a token; the indices are not checked. Every valid position is exact in a double.
  POSENC_ISA_TAG [[nodiscard]] double at(std::int64_t token, std::int64_t axis = 0) const noexcept {
    switch (kind_) {
      case Kind::range:
        return static_cast<double>(first_ + token);
      case Kind::int32:
        return detail::read_as<std::int32_t>(address(token, axis));
      case Kind::int64:
        return static_cast<double>(detail::read_as<std::int64_t>(address(token, axis)));
      case Kind::real:
        break;
    }
    return detail::read_as<double>(address(token, axis));
  }

  /// The positions that go with Heads::slice_tokens(first, count).
  POSENC_ISA_TAG [[nodiscard]] Positions slice_tokens(std::int64_t first, std::int64_t count) const noexcept {
    Positions part = *this;
    if (!detail::is_slice_of(first, count, size_)) {
      part.flaw_ = "slice_tokens went outside the list";
    } else if (check_form().ok()) {
      part.size_ = count;
      part.first_ += first;
      for (std::int64_t axis = 0; axis < axes_; ++axis) part.data_[detail::to_size(axis)] = address(first, axis);
    }
    return part;
  }

  /// Fails on the first position that is not finite or lies beyond ±2^31.
  POSENC_ISA_TAG Status check() const noexcept {
    POSENC_TRY(check_form());
    if (kind_ == Kind::range || kind_ == Kind::int32) return {};
    for (std::int64_t axis = 0; axis < axes_; ++axis) {
      for (std::int64_t token = 0; token < size_; ++token) POSENC_TRY(check_one(token, address(token, axis)));
    }
    return {};
  }

 private:
  friend struct detail::PositionsAccess;
  friend struct detail::RangeAccess;

  enum class Kind : std::uint8_t { range, int32, int64, real };

  template <class T>
  static constexpr Kind kind_of = std::same_as<T, double> ? Kind::real : (sizeof(T) == 4 ? Kind::int32 : Kind::int64);

  static const std::byte* bytes(const void* data) noexcept { return static_cast<const std::byte*>(data); }

  POSENC_ISA_TAG [[nodiscard]] const std::byte* address(std::int64_t token, std::int64_t axis) const noexcept {
    return data_[detail::to_size(axis)] + token * stride_;
  }

  POSENC_ISA_TAG Status check_form() const noexcept {
    if (flaw_ != nullptr) return Status::error("positions: {}", flaw_);
    if (size_ < 0) return Status::error("the count of positions is {}; it may not be negative", size_);
    if (kind_ != Kind::range || size_ == 0) return {};
    if (first_ >= -max_position && first_ <= max_position && size_ <= max_position - first_ + 1) return {};
    return Status::error("the range of {} positions from {} goes beyond ±2^31", size_, first_);
  }

  POSENC_ISA_TAG Status check_one(std::int64_t token, const void* position) const noexcept {
    constexpr const char* rule = "position {} of token {} must be finite and within ±2^31";
    if (kind_ == Kind::real) {
      const double& real = *static_cast<const double*>(position);
      return detail::is_within(real, max_position) ? Status() : Status::error(rule, real, token);
    }
    const auto whole = detail::read_as<std::int64_t>(position);
    return whole >= -max_position && whole <= max_position ? Status() : Status::error(rule, whole, token);
  }

  Kind kind_ = Kind::range;
  std::int64_t size_ = 0;
  std::int64_t axes_ = 1;
  std::int64_t first_ = 0;   // Of a range.
  std::int64_t stride_ = 0;  // Bytes from one token to the next.
  std::array<const std::byte*, max_axes> data_{};
  const char* flaw_ = nullptr;
};

namespace detail {

struct RangeAccess {
  // The memory of one axis of checked positions; none for a range.
  static std::span<const std::byte> bytes_of(const Positions& positions, std::int64_t axis) noexcept {
    if (positions.kind_ == Positions::Kind::range || positions.size_ == 0) return {};
    const std::int64_t item_bytes = positions.kind_ == Positions::Kind::int32 ? 4 : 8;
    return {positions.address(0, axis),
            static_cast<std::size_t>((positions.size_ - 1) * positions.stride_ + item_bytes)};
  }

  // How many checked positions, from the first on, are known to be below `end` without reading them.
  static std::int64_t known_below(const Positions& positions, std::int64_t end) noexcept {
    if (positions.kind_ != Positions::Kind::range || positions.size_ == 0 || end <= positions.first_) return 0;
    return end > max_position ? positions.size_ : end - positions.first_;
  }
};

}  // namespace detail
}  // namespace posenc
