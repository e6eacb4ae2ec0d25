// The vector types that kernels are written in.
#pragma once

#include <cstdint>
#include <cstring>

// xsimd declares functions of these names, which windows.h defines as macros.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
#include <xsimd/xsimd.hpp>
#pragma pop_macro("max")
#pragma pop_macro("min")

#include "posenc/core/detail/isa.hpp"

// posenc::dispatch leaves this empty, for an unnamed namespace.
#ifndef POSENC_KERNELS
#define POSENC_KERNELS POSENC_ISA_AND_FLAGS
#endif

// g++ 12 warns of the undefined filler in its own AVX-512 intrinsics (GCC bug 105593).
#if defined(__GNUC__) && !defined(__clang__) && POSENC_X86_BITS == 512
#define POSENC_BEGIN_KERNELS                                                                 \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"") \
      _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") inline namespace POSENC_KERNELS {
#define POSENC_END_KERNELS \
  }                        \
  _Pragma("GCC diagnostic pop")
#else
#define POSENC_BEGIN_KERNELS inline namespace POSENC_KERNELS {
#define POSENC_END_KERNELS }
#endif

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Kernels are written for a vector type V: Floats, or a narrower one down to float for the end of a row.
using Floats = xsimd::batch<float, POSENC_ARCH>;

template <class V>
inline constexpr std::int64_t lanes = sizeof(V) / 4;

template <class V, std::int64_t count>
concept WithLanes = lanes<V> == count;

template <class V>
using Words = xsimd::batch<std::uint32_t, typename V::arch_type>;
template <class V>
using Ints = xsimd::batch<std::int32_t, typename V::arch_type>;

template <class V>
struct NextNarrower {
  using Type = float;
};
template <class V>
using Narrower = typename NextNarrower<V>::Type;

template <class V>
struct Two {
  V first;
  V second;
};

// 32 channels, the step of every quantised format.
template <class V>
struct Block {
  V parts[32 / lanes<V>];
};

// Defined for the vectors that have an instruction for bfloat16.
template <class V>
class FlushingRounder {};

// Copies bytes, so `address` may hold any type at any alignment.
template <class V>
POSENC_INLINE V load_bytes(const void* address) noexcept {
  V value;
  std::memcpy(static_cast<void*>(&value), address, sizeof value);
  return value;
}

template <class V>
POSENC_INLINE void store_bytes(void* address, V value) noexcept {
  std::memcpy(address, &value, sizeof value);
}

POSENC_END_KERNELS
}  // namespace posenc::detail
