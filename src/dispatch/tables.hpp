// All that the objects of posenc::dispatch export to each other.
#pragma once

#include "posenc/detail/kernels/table.hpp"

namespace posenc::detail {

extern const KernelTable sse2_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;
extern const KernelTable avx512_bf16_kernels;  // AVX-512's, but for the function below.

void rotate_with_avx512_bf16(const RotateJob& job) noexcept;

}  // namespace posenc::detail
