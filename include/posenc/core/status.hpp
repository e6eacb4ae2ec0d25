#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <type_traits>

#include "posenc/core/detail/bit_cast.hpp"
#include "posenc/core/detail/isa.hpp"

/// Leaves the enclosing function with the Status of `call` if that is an error.
#define POSENC_TRY(call)                                                                 \
  do {                                                                                   \
    if (const ::posenc::Status posenc_status = (call); !posenc_status.ok()) [[unlikely]] \
      return posenc_status;                                                              \
  } while (false)

namespace posenc {

/// The outcome of a per-step call. Making one never allocates: the text is put together by message().
class [[nodiscard]] Status {
 public:
  /// Success.
  POSENC_ISA_TAG constexpr Status() noexcept = default;

  /// A failure. Each "{}" stands for the next value, a number or a text. Texts are kept by address, so they and
  /// `format` must be string literals.
  template <class... Values>
  POSENC_ISA_TAG POSENC_COLD static Status error(const char* format, const Values&... values) noexcept {
    static_assert(sizeof...(Values) <= max_values, "a Status quotes at most five values");
    Status status;
    status.format_ = format;
    (status.quote(values), ...);
    return status;
  }

  [[nodiscard]] constexpr bool ok() const noexcept { return format_ == nullptr; }

  /// The cause of a failure; empty on success.
  POSENC_ISA_TAG [[nodiscard]] std::string message() const {
    std::string text;
    std::size_t next = 0;
    for (const char* cursor = ok() ? "" : format_; *cursor != '\0'; ++cursor) {
      if (cursor[0] == '{' && cursor[1] == '}' && next < count_) {
        append_value(next++, text);
        ++cursor;
      } else {
        text += *cursor;
      }
    }
    return text;
  }

 private:
  enum class Kind : std::uint8_t { integer, real, text };
  union Value {
    std::int64_t bits;
    const char* text;
  };
  static constexpr std::size_t max_values = 5;

  template <class T>
  POSENC_ISA_TAG void quote(const T& value) noexcept {
    if constexpr (std::is_integral_v<T>) {
      values_[count_].bits = static_cast<std::int64_t>(value);
      kinds_[count_] = Kind::integer;
    } else if constexpr (std::is_same_v<T, double>) {
      std::memcpy(&values_[count_].bits, &value, sizeof value);  // As bits, so that -ffast-math keeps a NaN.
      kinds_[count_] = Kind::real;
    } else if constexpr (std::is_floating_point_v<T>) {
      values_[count_].bits = detail::bit_cast<std::int64_t>(static_cast<double>(value));
      kinds_[count_] = Kind::real;
    } else {
      values_[count_].text = value;
      kinds_[count_] = Kind::text;
    }
    ++count_;
  }

  POSENC_ISA_TAG void append_value(std::size_t index, std::string& text) const {
    std::array<char, 32> digits{};
    switch (kinds_[index]) {
      case Kind::text:
        text += values_[index].text;
        return;
      case Kind::integer:
        std::snprintf(digits.data(), digits.size(), "%lld", static_cast<long long>(values_[index].bits));
        break;
      case Kind::real:
        std::snprintf(digits.data(), digits.size(), "%.15g", detail::bit_cast<double>(values_[index].bits));
        break;
    }
    text += digits.data();
  }

  const char* format_ = nullptr;
  std::array<Value, max_values> values_{};
  std::array<Kind, max_values> kinds_{};
  std::uint8_t count_ = 0;
};

}  // namespace posenc
