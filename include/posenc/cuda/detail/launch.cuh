// Launches the general kernels. These are templates, so that only a file that makes a call compiles the kernels.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <utility>

#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/kernel.cuh"
#include "posenc/cuda/detail/launch_shape.hpp"
#include "posenc/cuda/detail/runtime.cuh"
#include "posenc/cuda/detail/step.hpp"
#include "posenc/cuda/error_flag.cuh"

namespace posenc::detail::gpu {

// Where a call goes.
struct Queue {
  Stream stream;
  const cuda::ErrorFlag* flag;
};

POSENC_BEGIN_ISA

template <std::size_t... index>
Status launch_step(Step& step, cudaStream_t stream, std::index_sequence<index...> /*launch_shapes*/) noexcept {
  if (step.is_empty()) return {};
  void (*const kernels[])(Job,
                          KernelShape) = {general_kernel<launch_shapes[index].width, launch_shapes[index].heads>...};
  const std::size_t chosen = choose_launch_shape(step.shape, step.tokens);

  // Only code that was compiled for sm_90 or later waits for the kernel before it. Older PTX on a new GPU would race.
  cudaFuncAttributes loaded{};
  POSENC_TRY(check_cuda("load the kernel", cudaFuncGetAttributes(&loaded, kernels[chosen])));
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;

  cudaLaunchConfig_t config{};
  config.blockDim = dim3(block_size);
  config.stream = stream;
  config.attrs = &overlap;
  config.numAttrs = loaded.ptxVersion >= 90 ? 1 : 0;
  return for_each_launch(step, launch_shapes[chosen], [&](const Job& job, u32 blocks) {
    config.gridDim = dim3(blocks);
    return check_cuda("launch the kernel", cudaLaunchKernelEx(&config, kernels[chosen], job, step.shape));
  });
}

// add_parts(plan) says what the call works on.
template <class AddParts>
Status launch_plan(const Rotation& rotation, Inputs inputs, const Queue& queue, const AddParts& add_parts) noexcept {
  if (queue.flag != nullptr) {
    POSENC_TRY(check_current_device("ErrorFlag", FlagAccess::memory(*queue.flag)));
    inputs.error_flag = FlagAccess::memory(*queue.flag).bytes.get();
  }
  Plan plan(rotation);
  Step step;
  POSENC_TRY(add_parts(plan));
  POSENC_TRY(make_step(plan, inputs, step));
  const cudaStream_t stream = queue.stream.handle;
  POSENC_TRY(for_each_pointer(plan, inputs, [=](const Pointer& pointer) { return check_reachable(pointer, stream); }));
  return launch_step(step, stream, std::make_index_sequence<launch_shape_count>());
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
