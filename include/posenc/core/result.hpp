#pragma once

#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <type_traits>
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
  Result(T value) : value_(std::move(value)), ok_(true) {}  // NOLINT(performance-unnecessary-value-param)
  Result(Error error) : message_(std::move(error.message)) {}
  /// A Status that is ok() has no value to give, and makes a failure too.
  Result(const Status& failure)
      : message_(failure.ok() ? "a Result was made from a Status that is ok" : failure.message()) {}

  Result(const Result& other)
    requires std::is_copy_constructible_v<T>
      : message_(other.message_) {
    if (other.ok_) hold(other.value_);
  }
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>) : message_(std::move(other.message_)) {
    if (other.ok_) hold(std::move(other.value_));
  }
  Result& operator=(Result other) {
    if (std::exchange(ok_, false)) value_.~T();
    if (other.ok_) hold(std::move(other.value_));
    message_ = std::move(other.message_);
    return *this;
  }
  ~Result() {
    if (ok_) value_.~T();
  }

  [[nodiscard]] bool ok() const noexcept { return ok_; }

  /// The cause of a failure; empty on success.
  [[nodiscard]] std::string message() const { return message_; }

  /// The value. On a failure, prints the message and aborts.
  [[nodiscard]] const T& value() const& {
    if (!ok_) abort_with_message();
    return value_;
  }
  [[nodiscard]] T& value() & {
    if (!ok_) abort_with_message();
    return value_;
  }
  [[nodiscard]] T value() && { return std::move(value()); }

 private:
  [[noreturn]] void abort_with_message() const {
    std::fprintf(stderr, "posenc: %s\n", message_.c_str());
    std::abort();
  }

  template <class Value>
  void hold(Value&& value) {
    ::new (static_cast<void*>(&value_)) T(std::forward<Value>(value));
    ok_ = true;
  }

  // Not a std::optional: one for each encoding took a tenth of the time to compile a file that includes posenc.hpp.
  union {
    T value_;  // NOLINT(readability-identifier-naming)
  };
  bool ok_ = false;
  std::string message_;
};

}  // namespace posenc
