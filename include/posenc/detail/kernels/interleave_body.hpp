// The code of InterleaveKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/interleave_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element T>
struct Body<InterleaveKernel<T>> {
  POSENC_FLATTEN static void run(const InterleaveJob& shared) noexcept {
    const InterleaveJob job = shared;
    if (job.add) {
      weave<true, Floats>(job, 0);
    } else {
      weave<false, Floats>(job, 0);
    }
  }

 private:
  // `add` is a constant because g++ 12, for AVX-512, applies a choice of vector by a run-time bool to lane 0 alone.
  template <bool add, class V>
  POSENC_INLINE static void weave(const InterleaveJob& job, std::int64_t pair) noexcept {
    for (; pair + lanes<V> <= job.pairs; pair += lanes<V>) {
      const auto [first, second] =
          zip(unzipped_order(load_bytes<V>(job.sin + pair)), unzipped_order(load_bytes<V>(job.cos + pair)));
      std::byte* const low = job.destination + 2 * pair * size_of<T>;
      std::byte* const high = low + lanes<V> * size_of<T>;
      store<T>(low, add ? load<V, T>(low) + first : first);
      store<T>(high, add ? load<V, T>(high) + second : second);
    }
    if constexpr (lanes<V> > 1) weave<add, Narrower<V>>(job, pair);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
