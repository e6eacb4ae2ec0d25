// The one seam between the encodings and the SIMD code.
//
// A kernel is named by a key, whose `Job` is plain data; both are in NAME_job.hpp. Its code is Body<Key>, in
// NAME_body.hpp. Callers get a pointer from kernel<Key>(), which leads to the including file's instruction set or,
// with posenc::dispatch, to the best one that the CPU has. A file that dispatches reads no body, and no xsimd.
#pragma once

#include "posenc/core/detail/isa.hpp"
#include "posenc/detail/kernels/table.hpp"

// nvcc's pass for the GPU emits no host code, and would refuse xsimd's vectors in the functions of phase.hpp.
#if !defined(POSENC_DISPATCH) && !defined(__CUDA_ARCH__)
#define POSENC_HAS_BODIES
#include "posenc/detail/kernels/bodies.hpp"
#endif

namespace posenc::detail {
POSENC_BEGIN_ISA

#ifndef POSENC_HAS_BODIES
template <class Key>
KernelPointer<typename Key::Job> kernel() noexcept {
  return static_cast<const KernelEntry<Key>&>(dispatched_kernels()).run;
}

inline const char* instruction_set_name() noexcept { return dispatched_kernels().instruction_set; }
#else
template <class Key>
KernelPointer<typename Key::Job> kernel() noexcept {
  return &Body<Key>::run;
}

inline const char* instruction_set_name() noexcept { return POSENC_TEXT_OF(POSENC_ISA); }
#endif

POSENC_END_ISA
}  // namespace posenc::detail
