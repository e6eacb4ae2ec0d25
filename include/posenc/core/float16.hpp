#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "posenc/core/detail/bit_cast.hpp"
#include "posenc/core/detail/isa.hpp"

namespace posenc {

/// IEEE 754 binary16 storage. Conversion from float rounds to nearest, ties to even.
class Float16 {
 public:
  Float16() = default;
  POSENC_ISA_TAG constexpr explicit Float16(float value) noexcept
      : bits_(narrow(detail::bit_cast<std::uint32_t>(value))) {}

  static constexpr Float16 from_bits(std::uint16_t bits) noexcept { return detail::bit_cast<Float16>(bits); }
  [[nodiscard]] constexpr std::uint16_t bits() const noexcept { return bits_; }

  POSENC_ISA_TAG constexpr explicit operator float() const noexcept {
    const std::uint32_t sign = (bits_ & 0x8000U) << 16;
    const std::uint32_t size = bits_ & 0x7FFFU;
    std::uint32_t wide = (size << 13) + rebias;
    if (size >= 0x7C00) wide += rebias;  // Infinity and NaN keep an exponent of all ones.
    if (size < 0x0400) wide = detail::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F);  // Subnormal.
    return detail::bit_cast<float>(sign | wide);
  }

 private:
  static constexpr std::uint32_t rebias = (127U - 15U) << 23;

  POSENC_ISA_TAG static constexpr std::uint16_t narrow(std::uint32_t wide) noexcept {
    const std::uint32_t size = wide & 0x7FFF'FFFF;
    std::uint32_t half = 0;
    if (size >= 0x4780'0000) {  // 65,536 and up.
      half = size > 0x7F80'0000 ? 0x7E00 : 0x7C00;
    } else if (size >= 0x3880'0000) {
      half = (size - rebias + 0x0FFF + ((size >> 13) & 1)) >> 13;
    } else {  // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so this sum does the rounding.
      half = detail::bit_cast<std::uint32_t>(detail::bit_cast<float>(size) + 0.5F) - 0x3F00'0000;
    }
    return static_cast<std::uint16_t>(((wide >> 16) & 0x8000) | half);
  }

  std::uint16_t bits_;
};

/// bfloat16 storage: the upper half of a float. Conversion from float rounds to nearest, ties to even.
class BFloat16 {
 public:
  BFloat16() = default;
  POSENC_ISA_TAG constexpr explicit BFloat16(float value) noexcept
      : bits_(narrow(detail::bit_cast<std::uint32_t>(value))) {}

  static constexpr BFloat16 from_bits(std::uint16_t bits) noexcept { return detail::bit_cast<BFloat16>(bits); }
  [[nodiscard]] constexpr std::uint16_t bits() const noexcept { return bits_; }

  POSENC_ISA_TAG constexpr explicit operator float() const noexcept {
    return detail::bit_cast<float>(std::uint32_t{bits_} << 16);
  }

 private:
  POSENC_ISA_TAG static constexpr std::uint16_t narrow(std::uint32_t wide) noexcept {
    if ((wide & 0x7FFF'FFFF) > 0x7F80'0000) return 0x7FC0;  // Rounding could carry a NaN into a number.
    return static_cast<std::uint16_t>((wide + 0x7FFF + ((wide >> 16) & 1)) >> 16);
  }

  std::uint16_t bits_;
};

/// A type that a view can write.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, Float16> || std::same_as<T, BFloat16>;  // Not const.

namespace detail {

template <class T>
concept ReadableElement = Element<std::remove_const_t<T>>;

// Whether an engine's type `Own` may hold the 16-bit format `T`. Raw integers and opaque structs are taken on trust;
// a type that shows itself to be the other format is refused.
template <class Own, class T>
constexpr bool may_hold() {
  if constexpr (sizeof(Own) != 2 || sizeof(T) != 2 || Element<Own>) {
    return false;
  } else if constexpr (std::is_integral_v<Own>) {
    return true;
  } else if constexpr (std::is_class_v<Own> || std::is_union_v<Own> || std::is_enum_v<Own>) {
    using Limits = std::numeric_limits<Own>;
    return !Limits::is_specialized || Limits::digits == (std::same_as<T, Float16> ? 11 : 8);
  } else {
    return detail::bit_cast<std::uint16_t>(static_cast<Own>(1.0F)) == T(1.0F).bits();
  }
}

template <class Own, class T>
concept OwnStorageFor = (std::is_const_v<T> || !std::is_const_v<Own>) && !std::is_void_v<Own> &&
                        may_hold<std::remove_const_t<Own>, std::remove_const_t<T>>();

}  // namespace detail
}  // namespace posenc
