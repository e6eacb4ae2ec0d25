// The floor: the least that any in-place kernel must do.
#pragma once

#include <cstddef>
#include <vector>
#include <xsimd/xsimd.hpp>

namespace posenc::bench {

template <class T>
using AlignedVector = std::vector<T, xsimd::aligned_allocator<T, 64>>;

// One vectorised read-modify-write pass, at the widest vectors that this file is compiled for. It flips signs, so the
// data stays ordinary in every element type.
[[gnu::noinline]] inline void floor_pass(void* data, std::size_t bytes) {
  using Vector = xsimd::batch<float>;
  constexpr std::size_t unroll = 4;
  auto* next = static_cast<float*>(data);
  float* const end = next + bytes / sizeof(float);
  for (; static_cast<std::size_t>(end - next) >= unroll * Vector::size; next += unroll * Vector::size) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < unroll; ++i)
      (-Vector::load_unaligned(next + i * Vector::size)).store_unaligned(next + i * Vector::size);
  }
  for (; static_cast<std::size_t>(end - next) >= Vector::size; next += Vector::size)
    (-Vector::load_unaligned(next)).store_unaligned(next);
  for (; next != end; ++next) *next = -*next;
}

}  // namespace posenc::bench
