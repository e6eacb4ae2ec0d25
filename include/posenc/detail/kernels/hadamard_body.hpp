// The code of HadamardKernel. Each round takes the sum and the difference of channels whose indices differ in one bit,
// from the lowest bit up, so every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/kernels/hadamard_job.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <Element T>
struct Body<HadamardKernel<T>> {
  POSENC_FLATTEN static void run(const HadamardJob& job) noexcept { transform<Floats>(HadamardJob(job)); }

 private:
  template <class V>
  POSENC_INLINE static void transform(const HadamardJob& job) noexcept {
    const auto at = [&job](std::int64_t index) { return job.values + index * size_of<T>; };
    const V gain = divide(V(1.F), square_root(V(static_cast<float>(job.width))));
    for (std::int64_t first = 0; first < job.count; first += 2 * lanes<V>) {
      Two<V> two{load<V, T>(at(first)), load<V, T>(at(first + lanes<V>))};
      // Each round also moves the index's lowest bit to the top, so after the last all are back in place.
      POSENC_UNROLL
      for (std::int64_t bit = 1; bit <= lanes<V>; bit *= 2) {
        const auto [evens, odds] = unzip(two.first, two.second);
        two = {natural_order(evens + odds), natural_order(evens - odds)};
      }
      store<T>(at(first), two.first * gain);
      store<T>(at(first + lanes<V>), two.second * gain);
    }
    for (std::int64_t bit = 2 * lanes<V>; bit < job.width; bit *= 2) {
      for (std::int64_t first = 0; first < job.count; first += 2 * bit) {
        for (std::int64_t index = first; index < first + bit; index += lanes<V>) {
          const V low = load<V, T>(at(index));
          const V high = load<V, T>(at(index + bit));
          store<T>(at(index), low + high);
          store<T>(at(index + bit), low - high);
        }
      }
    }
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
