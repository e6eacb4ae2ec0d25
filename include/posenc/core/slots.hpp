#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/positions.hpp"

namespace posenc {

/// For each token, the token of a paged cache that it is stored in: a borrowed list of int32_t or int64_t.
/// A negative slot skips the token. If two tokens name one slot, the later stays.
class Slots {
 public:
  template <class List>
    requires detail::Index<detail::ValueOf<List>>
  Slots(const List& list) noexcept
      : data_(reinterpret_cast<const std::byte*>(std::data(list))),
        size_(std::ssize(list)),
        wide_(sizeof(detail::ValueOf<List>) == 8) {}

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
