#pragma once

#include "posenc/core/detail/isa.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// std::bit_cast, for scalars. Unoptimised, that is a function which files with different flags would share.
template <class To, class From>
constexpr To bit_cast(const From& value) noexcept {
  return __builtin_bit_cast(To, value);
}

POSENC_END_ISA
}  // namespace posenc::detail
