// The general kernels alone, with none of the host's headers, so that each architecture is quick to check.
#include <posenc/cuda/detail/kernel.cuh>

namespace posenc::detail::gpu {

template __global__ void general_kernel<2, 1>(const __grid_constant__ Job, const __grid_constant__ KernelShape);
template __global__ void general_kernel<4, 1>(const __grid_constant__ Job, const __grid_constant__ KernelShape);
template __global__ void general_kernel<8, 1>(const __grid_constant__ Job, const __grid_constant__ KernelShape);
template __global__ void general_kernel<8, 2>(const __grid_constant__ Job, const __grid_constant__ KernelShape);

}  // namespace posenc::detail::gpu
