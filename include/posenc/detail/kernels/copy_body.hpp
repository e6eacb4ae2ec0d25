// The code of CopyKernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/copy_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element In, Element Out>
struct Body<CopyKernel<In, Out>> {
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
