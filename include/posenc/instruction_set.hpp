#pragma once

#include "posenc/detail/kernels/select.hpp"

namespace posenc {

/// The name of the instruction set that the kernels use, such as "sse2", "avx2", "avx512" or "neon". That is the
/// best that the calling file's flags allow or, when it links posenc::dispatch, the best that the CPU has.
POSENC_ISA_TAG inline const char* instruction_set() noexcept { return detail::instruction_set_name(); }

}  // namespace posenc
