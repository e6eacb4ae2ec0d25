// One instruction set's kernels, as posenc::dispatch compiles and chooses them. A new kernel's key is added here.
#pragma once

#include "posenc/detail/kernels/add_job.hpp"
#include "posenc/detail/kernels/alibi_job.hpp"
#include "posenc/detail/kernels/angle_job.hpp"
#include "posenc/detail/kernels/band_job.hpp"
#include "posenc/detail/kernels/codec_job.hpp"
#include "posenc/detail/kernels/copy_job.hpp"
#include "posenc/detail/kernels/interleave_job.hpp"
#include "posenc/detail/kernels/mix_job.hpp"
#include "posenc/detail/kernels/norm_job.hpp"
#include "posenc/detail/kernels/rotate_job.hpp"

namespace posenc::detail {

template <class Job>
using KernelPointer = void (*)(const Job&) noexcept;

template <class Key>
struct KernelEntry {
  KernelPointer<typename Key::Job> run;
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
                  EncodeKernel<Format::f8_e4m3>, DecodeKernel<Format::f8_e4m3>,                          //
                  EncodeKernel<Format::f8_e5m2>, DecodeKernel<Format::f8_e5m2>,                          //
                  EncodeKernel<Format::i8>, DecodeKernel<Format::i8>,                                    //
                  EncodeKernel<Format::q8_0>, DecodeKernel<Format::q8_0>,                                //
                  EncodeKernel<Format::q4_0>, DecodeKernel<Format::q4_0>,                                //
                  NormKernel<T>..., InterleaveKernel<T>..., AlibiKernel<T>..., BandKernel<T>..., MixKernel<T>...>;

using KernelTable = KernelTableFor<float, Float16, BFloat16>;

// The best table that this CPU can run; defined in src/dispatch/choose.cpp.
const KernelTable& dispatched_kernels() noexcept;

}  // namespace posenc::detail
