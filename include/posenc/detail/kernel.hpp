// The one seam between the encodings and the SIMD code.
//
// A kernel is named by a key: a type outside the instruction set's namespace, whose `Job` is plain data. Its code is
// the specialisation Kernel<Key>, inside. Callers get a pointer from kernel<Key>(), which leads to the including
// file's instruction set or, with posenc::dispatch, to the best one that the CPU has.
#pragma once

#include "posenc/detail/simd.hpp"

#ifdef POSENC_DISPATCH
#include "posenc/detail/kernel_table.hpp"
#endif

#define POSENC_TEXT(tokens) #tokens
#define POSENC_TEXT_OF(macro) POSENC_TEXT(macro)

namespace posenc::detail {

template <class Job>
using KernelPointer = void (*)(const Job&) noexcept;

POSENC_BEGIN_KERNELS

template <class Key>
struct Kernel;

#ifdef POSENC_DISPATCH
template <class Key>
KernelPointer<typename Key::Job> kernel() noexcept {
  const KernelEntry<Key>& entry = dispatched_kernels();
  return *static_cast<const KernelPointer<typename Key::Job>*>(entry.pointer);
}

inline const char* instruction_set_name() noexcept { return dispatched_kernels().instruction_set; }
#else
template <class Key>
KernelPointer<typename Key::Job> kernel() noexcept {
  return &Kernel<Key>::run;
}

inline const char* instruction_set_name() noexcept { return POSENC_TEXT_OF(POSENC_ISA); }
#endif

POSENC_END_KERNELS
}  // namespace posenc::detail
