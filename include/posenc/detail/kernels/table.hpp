// One instruction set's kernels, as posenc::dispatch compiles and chooses them. A new kernel's key is added here.
#pragma once

#include <cstddef>
#include <utility>

#include "posenc/detail/kernels/add_job.hpp"
#include "posenc/detail/kernels/alibi_job.hpp"
#include "posenc/detail/kernels/angle_job.hpp"
#include "posenc/detail/kernels/band_job.hpp"
#include "posenc/detail/kernels/codec_job.hpp"
#include "posenc/detail/kernels/copy_job.hpp"
#include "posenc/detail/kernels/hadamard_job.hpp"
#include "posenc/detail/kernels/interleave_job.hpp"
#include "posenc/detail/kernels/mix_job.hpp"
#include "posenc/detail/kernels/norm_job.hpp"
#include "posenc/detail/kernels/norm_rotate_job.hpp"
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

// Only its type is used. It has a codec for each row of format_table past those of the element types.
template <class... T, std::size_t... row>
KernelTableOf<AngleKernel, MomentsKernel<float>, AffineKernel<float>, HadamardKernel<float>,                     //
              RotateKernel<float, T>..., RotateKernel<Float16, T>..., RotateKernel<BFloat16, T>...,              //
              NormRotateKernel<float, T>..., NormRotateKernel<Float16, T>..., NormRotateKernel<BFloat16, T>...,  //
              CopyKernel<float, T>..., CopyKernel<Float16, T>..., CopyKernel<BFloat16, T>...,                    //
              AddKernel<float, T>..., AddKernel<Float16, T>..., AddKernel<BFloat16, T>...,                       //
              EncodeKernel<quantised_format(row)>..., DecodeKernel<quantised_format(row)>...,                    //
              InterleaveKernel<T>..., AlibiKernel<T>..., BandKernel<T>..., MixKernel<T>...>
    kernel_table_for(std::index_sequence<row...>);

using KernelTable = decltype(kernel_table_for<float, Float16, BFloat16>(QuantisedFormats()));

// The best table that this CPU can run; defined in src/dispatch/choose.cpp.
const KernelTable& dispatched_kernels() noexcept;

}  // namespace posenc::detail
