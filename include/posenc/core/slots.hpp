#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/compiler.hpp"
#include "posenc/core/positions.hpp"

namespace posenc {
namespace detail {

// Indices in memory, or consecutive ones from `first`.
struct IndexArray {
  const std::byte* data = nullptr;
  std::int64_t size = 0;
  std::int64_t first = 0;
  std::int64_t item_bytes = 0;  // 4 or 8; 0 if they are consecutive.
  std::int64_t stride_bytes = 0;

  POSENC_ISA_TAG [[nodiscard]] std::int64_t at(std::int64_t index) const noexcept {
    if (item_bytes == 8) return read_as<std::int64_t>(data + stride_bytes * index);
    if (item_bytes == 4) return read_as<std::int32_t>(data + stride_bytes * index);
    return first > INT64_MAX - index ? INT64_MAX : first + index;
  }
};

struct SlotsAccess;

}  // namespace detail

/// For each token, its place in a cache: a borrowed list of int32_t or int64_t, or a Range of consecutive slots.
/// A negative slot skips the token. If a store names one slot twice, the later token stays.
class Slots {
 public:
  /// No tokens.
  POSENC_ISA_TAG Slots() noexcept = default;

  POSENC_ISA_TAG Slots(const Range& range) noexcept : list_{.size = range.count, .first = range.first} {}

  template <detail::IndexList List>
  POSENC_ISA_TAG Slots(const List& list) noexcept
      : list_{.data = reinterpret_cast<const std::byte*>(std::data(list)),
              .size = std::ssize(list),
              .item_bytes = sizeof(detail::ValueOf<List>),
              .stride_bytes = sizeof(detail::ValueOf<List>)} {}

  template <detail::OwnsItsValues List>
    requires detail::IndexList<List>
  POSENC_ISA_TAG Slots(const List&& temporary POSENC_BORROWED) noexcept : Slots(temporary) {}

  template <detail::AnyList Wrong>
    requires(!detail::IndexList<Wrong>)
  Slots(const Wrong&) = delete;  // Slots are a span, vector or array of int32_t or int64_t.

  [[nodiscard]] std::int64_t size() const noexcept { return list_.size; }

  /// The slot of a token; the index is not checked.
  POSENC_ISA_TAG [[nodiscard]] std::int64_t at(std::int64_t token) const noexcept { return list_.at(token); }

 private:
  friend struct detail::SlotsAccess;

  detail::IndexArray list_;
};

namespace detail {

struct SlotsAccess {
  static const IndexArray& of(const Slots& list) noexcept { return list.list_; }
};

}  // namespace detail
}  // namespace posenc
