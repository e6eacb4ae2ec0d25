// Adds rows of channels to others, in float, with one rounding to the destination's type.
#pragma once

#include "posenc/core/float16.hpp"
#include "posenc/detail/kernels/copy_job.hpp"

namespace posenc::detail {

template <Element In, Element Out>
struct AddKernel {
  using Job = CopyJob;
};

}  // namespace posenc::detail
