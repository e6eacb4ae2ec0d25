// Copies rows of channels from one element type to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "posenc/core/float16.hpp"
#include "posenc/detail/convert.hpp"
#include "posenc/detail/kernel.hpp"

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

POSENC_BEGIN_KERNELS

template <Element In, Element Out>
struct Kernel<CopyKernel<In, Out>> {
  POSENC_FLATTEN static void run(const CopyJob& job) noexcept {
    for (std::int64_t row = 0; row < job.rows; ++row) {
      const std::byte* source = job.source + row * job.source_stride;
      std::byte* destination = job.destination + row * job.destination_stride;
      if constexpr (std::is_same_v<In, Out>) {
        std::memcpy(destination, source, static_cast<std::size_t>(job.channels) * sizeof(In));
      } else {
        convert<Floats>(source, destination, job.channels);
      }
    }
  }

 private:
  template <class V>
  POSENC_INLINE static void convert(const std::byte* source, std::byte* destination, std::int64_t channels) noexcept {
    for (; channels >= lanes<V>; channels -= lanes<V>) {
      store<Out>(destination, load<V, In>(source));
      source += lanes<V> * size_of<In>;
      destination += lanes<V> * size_of<Out>;
    }
    if constexpr (lanes<V> > 1) convert<Narrower<V>>(source, destination, channels);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
