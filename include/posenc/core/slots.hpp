#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/compiler.hpp"
#include "posenc/core/positions.hpp"

namespace posenc {

/// For each token, the token of a paged cache that it is stored in: a borrowed list of int32_t or int64_t.
/// A negative slot skips the token. If two tokens name one slot, the later stays.
class Slots {
 public:
  template <detail::IndexList List>
  POSENC_ISA_TAG Slots(const List& list) noexcept
      : data_(reinterpret_cast<const std::byte*>(std::data(list))),
        size_(std::ssize(list)),
        wide_(sizeof(detail::ValueOf<List>) == 8) {}

  template <detail::OwnsItsValues List>
    requires detail::IndexList<List>
  POSENC_ISA_TAG Slots(const List&& temporary POSENC_BORROWED) noexcept : Slots(temporary) {}

  template <detail::AnyList Wrong>
    requires(!detail::IndexList<Wrong>)
  Slots(const Wrong&) = delete;  // Slots are a span, vector or array of int32_t or int64_t.

  [[nodiscard]] std::int64_t size() const noexcept { return size_; }

  /// Unchecked.
  [[nodiscard]] std::int64_t at(std::int64_t token) const noexcept {
    return wide_ ? detail::read_as<std::int64_t>(data_ + 8 * token) : detail::read_as<std::int32_t>(data_ + 4 * token);
  }

 private:
  const std::byte* data_;
  std::int64_t size_;
  bool wide_;
};

}  // namespace posenc
