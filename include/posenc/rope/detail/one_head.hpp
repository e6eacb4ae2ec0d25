// What rotate_head runs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/layout.hpp"
#include "posenc/detail/kernels/select.hpp"

// A call of the CPU's best kernel beats inlined SSE2, and spares the file the kernel's source.
#if defined(POSENC_HAS_BODIES) || (POSENC_X86_BITS >= 256 && !defined(__CUDACC__))
#define POSENC_INLINES_ONE_HEAD
#include "posenc/detail/kernels/rotate_body.hpp"
#endif

namespace posenc::detail {
POSENC_BEGIN_ISA

template <Element T>
POSENC_INLINE void rotate_one_head(std::byte* head, std::int64_t pairs, Pairing pairing, const float* cos,
                                   const float* sin) noexcept {
#ifdef POSENC_INLINES_ONE_HEAD
  if (pairing == Pairing::half) {
    Body<RotateKernel<T, T>>::template one_head<Pairing::half>(head, head, pairs, cos, sin);
  } else {
    Body<RotateKernel<T, T>>::template one_head<Pairing::interleaved>(head, head, pairs, cos, sin);
  }
#else
  kernel<RotateKernel<T, T>>()(
      {.source = head, .destination = head, .pairs = pairs, .pairing = pairing, .cos = cos, .sin = sin});
#endif
}

POSENC_END_ISA
}  // namespace posenc::detail
