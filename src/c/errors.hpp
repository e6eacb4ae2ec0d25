// Turns a Status, a Result or an exception into a code and a posenc_error.
#pragma once

#include <string_view>
#include <utility>

#include "api.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"

namespace posenc::c {

// None of these allocates. Each returns the code, and `error` may be null.
posenc_status fail(posenc_status code, std::string_view message, posenc_error* error) noexcept;
posenc_status fail(const Status& status, posenc_error* error) noexcept;
posenc_status fail_with_current_exception(posenc_error* error) noexcept;

inline posenc_status succeed(posenc_error* error) noexcept {
  if (error != nullptr) {
    error->code = POSENC_OK;
    error->message[0] = '\0';
  }
  return POSENC_OK;
}

// For a body that returns a Status, and cannot throw.
template <class Body>
posenc_status run(posenc_error* error, const Body& body) noexcept {
  const Status status = body();
  return status.ok() ? succeed(error) : fail(status, error);
}

// Gives `use` the value of the Result that `make` returns. Both may throw.
template <class Make, class Use>
posenc_status run_guarded(posenc_error* error, posenc_status failure, const Make& make, const Use& use) noexcept {
  try {
    auto made = make();
    if (!made.ok()) return fail(failure, made.message(), error);
    const Status status = use(made.value());
    return status.ok() ? succeed(error) : fail(status, error);
  } catch (...) {
    return fail_with_current_exception(error);
  }
}

// A new Handle around the value of the Result that `make` returns, or null.
template <class Handle, class Make>
Handle* create(posenc_error* error, const Make& make, posenc_status failure = POSENC_INVALID_ARGUMENT) noexcept {
  Handle* handle = nullptr;
  run_guarded(error, failure, make, [&handle](auto& value) {
    handle = new Handle{std::move(value)};  // NOLINT(bugprone-unhandled-exception-at-new): run_guarded catches it.
    return Status();
  });
  return handle;
}

}  // namespace posenc::c
