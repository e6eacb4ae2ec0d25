// Copies rows of channels from one element type to another.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/float16.hpp"

namespace posenc::detail {

struct CopyJob {
  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::int64_t channels = 0;
  std::int64_t rows = 1;
  std::int64_t source_stride = 0;  // Both in bytes.
  std::int64_t destination_stride = 0;
};

template <Element In, Element Out>
struct CopyKernel {
  using Job = CopyJob;
};

}  // namespace posenc::detail
