// What every kernel's code starts from.
#pragma once

#include "posenc/detail/simd/elements.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// A specialisation has the kernel's code for this file's instruction set, as `static void run(const Key::Job&)`.
template <class Key>
struct Body;

POSENC_END_KERNELS
}  // namespace posenc::detail
