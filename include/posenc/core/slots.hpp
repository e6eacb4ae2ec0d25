#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/compiler.hpp"
#include "posenc/core/positions.hpp"

namespace posenc {

/// For each token, its place in a cache: a borrowed list of int32_t or int64_t, or a Range of consecutive slots.
/// A negative slot skips the token. If a store names one slot twice, the later token stays.
class Slots {
 public:
  POSENC_ISA_TAG Slots(const Range& range) noexcept : size_(range.count), first_(range.first) {}

  template <detail::IndexList List>
  POSENC_ISA_TAG Slots(const List& list) noexcept
      : data_(reinterpret_cast<const std::byte*>(std::data(list))),
        size_(std::ssize(list)),
        width_(sizeof(detail::ValueOf<List>)) {}

  template <detail::OwnsItsValues List>
    requires detail::IndexList<List>
  POSENC_ISA_TAG Slots(const List&& temporary POSENC_BORROWED) noexcept : Slots(temporary) {}

  template <detail::AnyList Wrong>
    requires(!detail::IndexList<Wrong>)
  Slots(const Wrong&) = delete;  // Slots are a span, vector or array of int32_t or int64_t.

  [[nodiscard]] std::int64_t size() const noexcept { return size_; }

  /// Unchecked.
  POSENC_ISA_TAG [[nodiscard]] std::int64_t at(std::int64_t token) const noexcept {
    if (width_ == 8) return detail::read_as<std::int64_t>(data_ + 8 * token);
    if (width_ == 4) return detail::read_as<std::int32_t>(data_ + 4 * token);
    return first_ > INT64_MAX - token ? INT64_MAX : first_ + token;
  }

 private:
  const std::byte* data_ = nullptr;
  std::int64_t size_;
  std::int64_t first_ = 0;  // Of a range.
  std::int64_t width_ = 0;  // The bytes of a slot in the list; 0 for a range.
};

}  // namespace posenc
