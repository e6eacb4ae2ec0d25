// All that the kernels ask of a GPU: arithmetic that rounds once, and accesses to global memory. The tests put a file
// of their own in this one's place, and so run every other line on a CPU.
//
// The arithmetic is PTX because no flag reaches it there. nvcc may contract a * b + c, and under --use_fast_math even
// __fmul_rn flushes subnormals to zero.
#pragma once

#if !defined(__CUDACC__)
#error "posenc/cuda needs a CUDA compiler: include it from a .cu file"
#endif

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#define POSENC_DEVICE __device__ __forceinline__
#define POSENC_DEVICE_UNROLL _Pragma("unroll")
#define POSENC_DEVICE_NO_UNROLL _Pragma("unroll 1")

namespace posenc::detail::gpu {

// As core/detail/phase.hpp describes it.
struct Math {
  using Float = float;
  using Word = std::uint32_t;

  POSENC_DEVICE static float multiply(float a, float b) noexcept {
    float result;
    asm("mul.rn.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
  }
  POSENC_DEVICE static float divide(float a, float b) noexcept {
    float result;
    asm("div.rn.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
  }
  POSENC_DEVICE static float multiply_add(float a, float b, float c) noexcept {
    float result;
    asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(result) : "f"(a), "f"(b), "f"(c));
    return result;
  }
  POSENC_DEVICE static float multiply_subtract(float a, float b, float c) noexcept {
    float negated;
    asm("neg.f32 %0, %1;" : "=f"(negated) : "f"(c));
    return multiply_add(a, b, negated);
  }
  POSENC_DEVICE static Word truncate(float value) noexcept {
    Word result;
    asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(result) : "f"(value));
    return result;
  }
  POSENC_DEVICE static float to_float(Word word) noexcept { return __int2float_rn(static_cast<int>(word)); }
  POSENC_DEVICE static Word bits_of(float value) noexcept { return __float_as_uint(value); }
  POSENC_DEVICE static float from_bits(Word word) noexcept { return __uint_as_float(word); }
  POSENC_DEVICE static Word sign_mask(Word word) noexcept { return static_cast<Word>(static_cast<int>(word) >> 31); }
};

// Each is one instruction, so the address must be a multiple of sizeof(T).
template <class T>
POSENC_DEVICE T load(const std::byte* address) noexcept {
  return *reinterpret_cast<const T*>(address);
}

// For what no thread of the launch writes.
template <class T>
POSENC_DEVICE T load_read_only(const std::byte* address) noexcept {
  return __ldg(reinterpret_cast<const T*>(address));
}

template <class T>
POSENC_DEVICE void store(std::byte* address, T value) noexcept {
  *reinterpret_cast<T*>(address) = value;
}

}  // namespace posenc::detail::gpu
