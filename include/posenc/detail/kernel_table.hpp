// One instruction set's kernels, as posenc::dispatch compiles and chooses them. A new kernel's key is added here.
#pragma once

#include "posenc/core/float16.hpp"

namespace posenc::detail {

struct AngleKernel;
template <Element In, Element Out>
struct RotateKernel;
template <Element In, Element Out>
struct CopyKernel;
template <Element In, Element Out>
struct AddKernel;
template <Element T>
struct InterleaveKernel;
template <Element T>
struct AlibiKernel;
template <Element T>
struct BandKernel;
template <Element T>
struct MixKernel;

// The address of a KernelPointer<Key::Job>, a type that cannot be named before the kernel's own header is read.
template <class Key>
struct KernelEntry {
  const void* pointer;
};

template <class... Keys>
struct KernelTableOf : KernelEntry<Keys>... {
  const char* instruction_set;
};

template <class... T>
using KernelTableFor =
    KernelTableOf<AngleKernel,                                                                           //
                  RotateKernel<float, T>..., RotateKernel<Float16, T>..., RotateKernel<BFloat16, T>...,  //
                  CopyKernel<float, T>..., CopyKernel<Float16, T>..., CopyKernel<BFloat16, T>...,        //
                  AddKernel<float, T>..., AddKernel<Float16, T>..., AddKernel<BFloat16, T>...,           //
                  InterleaveKernel<T>..., AlibiKernel<T>..., BandKernel<T>..., MixKernel<T>...>;

using KernelTable = KernelTableFor<float, Float16, BFloat16>;

// The best table that this CPU can run; defined in src/dispatch/choose.cpp.
const KernelTable& dispatched_kernels() noexcept;

}  // namespace posenc::detail
