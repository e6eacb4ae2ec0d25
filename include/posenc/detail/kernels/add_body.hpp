// The code of AddKernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/detail/kernels/add_job.hpp"
#include "posenc/detail/kernels/body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element In, Element Out>
struct Body<AddKernel<In, Out>> {
  POSENC_FLATTEN static void run(const CopyJob& shared) noexcept {
    const CopyJob job = shared;  // Stores of bytes could change the original, for all that the compiler knows.
    for (std::int64_t row = 0; row < job.rows; ++row) {
      add<Floats, 4>(job.source + row * job.source_stride, job.destination + row * job.destination_stride,
                     job.channels);
    }
  }

 private:
  // Takes blocks of `count` vectors while they fit, then single vectors, then narrower ones.
  template <class V, int count>
  POSENC_INLINE static void add(const std::byte* source, std::byte* destination, std::int64_t channels) noexcept {
    if constexpr (std::is_same_v<In, BFloat16> && std::is_same_v<Out, BFloat16> && count > 1) {
      // A word holds two values, so nothing needs shuffling; and a NaN's payload cannot carry, being a bfloat16's.
      for (; channels >= 2 * lanes<V>; channels -= 2 * lanes<V>, source += sizeof(V), destination += sizeof(V)) {
        const Two<V> a = load_bfloat16_words<V>(destination);
        const Two<V> b = load_bfloat16_words<V>(source);
        store_bytes(destination, (round_to_bfloat16(a.first + b.first) >> 16) |
                                     (round_to_bfloat16(a.second + b.second) & Words<V>(0xFFFF'0000)));
      }
    }
    for (; channels >= count * lanes<V>; channels -= count * lanes<V>) {
      POSENC_UNROLL
      for (int i = 0; i < count; ++i) {
        store<Out>(destination, load<V, Out>(destination) + load<V, In>(source));
        source += lanes<V> * size_of<In>;
        destination += lanes<V> * size_of<Out>;
      }
    }
    if (channels == 0) return;
    if constexpr (count > 1) {
      add<V, 1>(source, destination, channels);
    } else if constexpr (lanes<V> > 1) {
      add<Narrower<V>, 1>(source, destination, channels);
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
