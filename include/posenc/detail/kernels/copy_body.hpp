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
  POSENC_FLATTEN static void run(const CopyJob& shared_job) noexcept {
    CopyJob job = shared_job;  // Stores of bytes could change the original, for all that the compiler knows.
    if (job.source_stride == job.channels * size_of<In> && job.destination_stride == job.channels * size_of<Out>) {
      job.channels *= job.rows;
      job.rows = 1;
    }
    for (std::int64_t row = 0; row < job.rows; ++row) {
      const std::byte* source = job.source + row * job.source_stride;
      std::byte* destination = job.destination + row * job.destination_stride;
      if constexpr (std::is_same_v<In, Out>) {
        std::memcpy(destination, source, static_cast<std::size_t>(job.channels) * sizeof(In));
      } else {
        convert<Floats, 4>(source, destination, job.channels);
      }
    }
  }

 private:
  // `count` vectors at a time.
  template <class V, int count>
  POSENC_INLINE static void convert(const std::byte* source, std::byte* destination, std::int64_t channels) noexcept {
    for (; channels >= count * lanes<V>; channels -= count * lanes<V>) {
      POSENC_UNROLL
      for (int i = 0; i < count; ++i) {
        store<Out>(destination, load<V, In>(source));
        source += lanes<V> * size_of<In>;
        destination += lanes<V> * size_of<Out>;
      }
    }
    if constexpr (lanes<V> > 1)
      convert<std::conditional_t<count == 1, Narrower<V>, V>, 1>(source, destination, channels);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
