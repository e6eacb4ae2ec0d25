// Checks of floats that hold under -ffast-math; core/detail/checks.hpp says how.
#pragma once

#include <cstdint>
#include <cstring>

#include "posenc/core/detail/bit_cast.hpp"
#include "posenc/core/detail/isa.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

inline std::uint32_t opaque_bits(const float& value) noexcept {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const volatile std::uint32_t opaque = bits;
  return opaque;
}

inline bool is_finite_float(const float& value) noexcept { return (opaque_bits(value) << 1) < 0xFF00'0000; }

// For bounds above 0.
inline bool is_between(const float& value, float least, float most) noexcept {
  const std::uint32_t bits = opaque_bits(value);
  return bits >= detail::bit_cast<std::uint32_t>(least) && bits <= detail::bit_cast<std::uint32_t>(most);
}

// For a message.
inline double as_double(const float& value) noexcept { return detail::bit_cast<float>(opaque_bits(value)); }

POSENC_END_ISA
}  // namespace posenc::detail
