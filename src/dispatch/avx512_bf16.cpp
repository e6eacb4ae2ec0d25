// The one kernel that AVX512-BF16 changes. It is built as kernels.cpp is.
#define POSENC_KERNELS

#include "posenc/detail/kernels/rotate_body.hpp"
#include "tables.hpp"

namespace posenc::detail {

void rotate_with_avx512_bf16(const RotateJob& job) noexcept { Body<RotateKernel<BFloat16, BFloat16>>::run(job); }

}  // namespace posenc::detail
