#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "posenc/core/detail/bit_cast.hpp"
#include "posenc/core/detail/isa.hpp"

/// Leaves the enclosing function with the Status of `call` if that is an error.
#define POSENC_TRY(call)                                                               \
  do {                                                                                 \
    if (const ::posenc::Status posenc_tried = (call); !posenc_tried.ok()) [[unlikely]] \
      return posenc_tried;                                                             \
  } while (false)

namespace posenc {
namespace detail {

struct StatusAccess;

// A number or a text for a message. A double travels as its bits, so that -ffast-math keeps a NaN.
struct Quoted {
  template <class T>
  POSENC_ISA_TAG Quoted(const T& value) noexcept {
    if constexpr (std::is_integral_v<T>) {
      bits = static_cast<std::int64_t>(value);
    } else if constexpr (std::is_same_v<T, double>) {
      kind = Kind::real;
      std::memcpy(&bits, &value, sizeof value);
    } else if constexpr (std::is_floating_point_v<T>) {
      kind = Kind::real;
      bits = detail::bit_cast<std::int64_t>(static_cast<double>(value));
    } else {
      kind = Kind::text;
      text = value;
    }
  }

  enum class Kind : std::uint8_t { integer, real, text } kind = Kind::integer;
  std::int64_t bits = 0;
  std::string_view text{};
};

}  // namespace detail

enum class StatusCode : std::uint8_t {
  ok,
  invalid_argument,
  out_of_memory,
  device_error,  ///< CUDA refused a call.
};

/// The outcome of a per-step call. It holds its message itself, so making one never allocates.
class [[nodiscard]] Status {
 public:
  /// Success.
  POSENC_ISA_TAG Status() noexcept {}  // Not defaulted: `return {}` would then clear the text.

  /// A failure. Each "{}" stands for the next value, a number or a text. All text is copied, up to 300 bytes in all.
  template <class... Values>
  POSENC_ISA_TAG POSENC_COLD static Status error(const char* format, const Values&... values) noexcept {
    const detail::Quoted quoted[] = {values..., 0};
    return {StatusCode::invalid_argument, format, quoted, sizeof...(Values)};
  }
  template <class... Values>
  POSENC_ISA_TAG POSENC_COLD static Status error(StatusCode code, const char* format,
                                                 const Values&... values) noexcept {
    const detail::Quoted quoted[] = {values..., 0};
    return {code == StatusCode::ok ? StatusCode::invalid_argument : code, format, quoted, sizeof...(Values)};
  }

  POSENC_ISA_TAG Status(const Status& other) noexcept { *this = other; }
  POSENC_ISA_TAG Status& operator=(const Status& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    code_ = other.code_;
    size_ = other.size_;
    if (size_ > 0) std::memmove(text_, other.text_, size_);
    return *this;
  }

  [[nodiscard]] bool ok() const noexcept { return code_ == StatusCode::ok; }
  [[nodiscard]] StatusCode code() const noexcept { return code_; }

  /// The cause of a failure; empty on success.
  POSENC_ISA_TAG [[nodiscard]] std::string message() const { return ok() ? std::string() : std::string(text_, size_); }

 private:
  friend struct detail::StatusAccess;

  POSENC_ISA_TAG POSENC_COLD Status(StatusCode code, const char* format, const detail::Quoted* values,
                                    std::size_t count) noexcept
      : code_(code) {
    for (bool fits = true; fits && *format != '\0'; ++format) {
      if (format[0] != '{' || format[1] != '}' || count == 0) {
        fits = append(format, 1);
        continue;
      }
      fits = append(*values++);
      --count;
      ++format;
    }
  }

  POSENC_ISA_TAG bool append(const detail::Quoted& value) noexcept {
    if (value.kind == detail::Quoted::Kind::text) return append(value.text.data(), value.text.size());
    char digits[32];
    const int size = value.kind == detail::Quoted::Kind::integer
                         ? std::snprintf(digits, sizeof digits, "%lld", static_cast<long long>(value.bits))
                         : std::snprintf(digits, sizeof digits, "%.15g", detail::bit_cast<double>(value.bits));
    return append(digits, static_cast<std::size_t>(size));
  }

  // Returns false if the text was cut, which is between two UTF-8 characters.
  POSENC_ISA_TAG bool append(const char* text, std::size_t size) noexcept {
    for (std::size_t i = 0; i < size; ++i) {
      if (size_ == sizeof text_) {
        for (char next = text[i]; size_ > 0 && (next & 0xC0) == 0x80;) next = text_[--size_];
        return false;
      }
      text_[size_++] = text[i];
    }
    return true;
  }

  StatusCode code_ = StatusCode::ok;
  std::uint16_t size_ = 0;
  char text_[300];
};

namespace detail {

struct StatusAccess {
  // For a caller that may not allocate.
  static std::string_view text(const Status& status) noexcept { return {status.text_, status.size_}; }
};

}  // namespace detail
}  // namespace posenc
