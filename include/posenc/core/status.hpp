#pragma once

#include <array>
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
}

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
    write([&text](std::string_view part) { text += part; });
    return text;
  }

 private:
  friend struct detail::StatusAccess;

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

  template <class Append>
  POSENC_ISA_TAG void write(const Append& append) const {
    std::size_t next = 0;
    for (const char* cursor = ok() ? "" : format_; *cursor != '\0'; ++cursor) {
      if (cursor[0] == '{' && cursor[1] == '}' && next < count_) {
        write_value(next++, append);
        ++cursor;
      } else {
        append(std::string_view(cursor, 1));
      }
    }
  }

  template <class Append>
  POSENC_ISA_TAG void write_value(std::size_t index, const Append& append) const {
    std::array<char, 32> digits{};
    switch (kinds_[index]) {
      case Kind::text:
        append(values_[index].text);
        return;
      case Kind::integer:
        std::snprintf(digits.data(), digits.size(), "%lld", static_cast<long long>(values_[index].bits));
        break;
      case Kind::real:
        std::snprintf(digits.data(), digits.size(), "%.15g", detail::bit_cast<double>(values_[index].bits));
        break;
    }
    append(digits.data());
  }

  const char* format_ = nullptr;
  std::array<Value, max_values> values_{};
  std::array<Kind, max_values> kinds_{};
  std::uint8_t count_ = 0;
};

namespace detail {

struct StatusAccess {
  // Gives the message to append(std::string_view) part by part, for a caller that may not allocate.
  template <class Append>
  POSENC_ISA_TAG static void write(const Status& status, const Append& append) {
    status.write(append);
  }
};

}  // namespace detail
}  // namespace posenc
