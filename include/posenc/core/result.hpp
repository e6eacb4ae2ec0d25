#pragma once

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "posenc/core/status.hpp"

namespace posenc {

/// Why a set-up call failed. Converts to a Result of any type.
struct Error {
  std::string message{};
};

/// The outcome of a set-up call: a value, or a message that names the field, its value and the rule it broke.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : message_(std::move(error.message)) {}
  /// A Status that is ok() has no value to give, and makes a failure too.
  Result(const Status& failure)
      : message_(failure.ok() ? "a Result was made from a Status that is ok" : failure.message()) {}

  [[nodiscard]] bool ok() const noexcept { return value_.has_value(); }

  /// The cause of a failure; empty on success.
  [[nodiscard]] std::string message() const { return message_; }

  /// The value. On a failure, prints the message and aborts.
  [[nodiscard]] const T& value() const& {
    if (!value_) abort_with_message();
    return *value_;
  }
  [[nodiscard]] T& value() & {
    if (!value_) abort_with_message();
    return *value_;
  }
  [[nodiscard]] T value() && { return std::move(value()); }

 private:
  [[noreturn]] void abort_with_message() const {
    std::fprintf(stderr, "posenc: %s\n", message_.c_str());
    std::abort();
  }

  std::optional<T> value_;
  std::string message_;
};

}  // namespace posenc
