#pragma once

#include "posenc/detail/kernel.hpp"

namespace posenc {

/// The name of the instruction set that the kernels use, such as "sse2", "avx2", "avx512" or "neon". That is the
/// best that the compiler flags allow or, when the program links posenc::dispatch, the best that the CPU has.
inline const char* instruction_set() noexcept { return detail::instruction_set_name(); }

}  // namespace posenc
