// Gives a call on CUDA tensors to the GPU.
#pragma once

#include <span>

#include "common.hpp"
#include "posenc/layer/detail/plan.hpp"

namespace posenc::python {

struct GpuCall {
  int device = 0;
  void* stream = nullptr;
  const Rope* rope = nullptr;                     // Null for a call that takes no Rope, or takes a table.
  const Rope* from = nullptr;                     // Of a rescaling, which leads to `rope`.
  std::span<const detail::IndexArray> positions;  // One list for each axis. One delta for all is a range of one.
};

// Both hold the GIL, and raise on a failure. Nothing has been checked but what making the plan checks.
void run_on_gpu(const detail::Plan& plan, const GpuCall& call);
void export_table_on_gpu(const detail::View& cos, const detail::View& sin, const GpuCall& call);

}  // namespace posenc::python
