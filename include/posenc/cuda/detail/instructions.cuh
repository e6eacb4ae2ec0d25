// All that the kernel asks of a GPU. The tests put a file of their own in this one's place, and so run every other line
// on a CPU.
//
// The arithmetic is PTX because no flag reaches it there. nvcc may contract a * b + c, and under --use_fast_math even
// __fmul_rn flushes subnormals to zero. Accesses are PTX so that they keep their width, and their side of the wait.
#pragma once

#if !defined(__CUDACC__)
#error "posenc/cuda needs a CUDA compiler: include it from a .cu file"
#endif

#include "posenc/cuda/detail/job.hpp"

#define POSENC_DEVICE __device__ __forceinline__
#define POSENC_DEVICE_UNROLL _Pragma("unroll")
#define POSENC_DEVICE_NO_UNROLL _Pragma("unroll 1")

#if defined(__CUDA_ARCH__)
#define POSENC_SM (__CUDA_ARCH__ / 10)
#else
#define POSENC_SM 0
#endif

#if !defined(__CUDACC_RTC__)
extern "C" __device__ void __assertfail(const char*, const char*, unsigned, const char*, decltype(sizeof 0));
#endif

namespace posenc::detail::gpu {

// As core/detail/phase.hpp describes it.
struct Math {
  using Float = float;
  using Word = u32;

  POSENC_DEVICE static float add(float a, float b) noexcept {
    float result;
    asm("add.rn.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
  }
  POSENC_DEVICE static float negate(float a) noexcept {
    float result;
    asm("neg.f32 %0, %1;" : "=f"(result) : "f"(a));
    return result;
  }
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
  POSENC_DEVICE static float reciprocal(float a) noexcept {
    float result;
    asm("rcp.rn.f32 %0, %1;" : "=f"(result) : "f"(a));
    return result;
  }
  // Of a normal number, to 2^-22.9: as near as a square root and a division come.
  POSENC_DEVICE static float reciprocal_root(float a) noexcept {
    float result;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(a));
    return result;
  }
  POSENC_DEVICE static float multiply_add(float a, float b, float c) noexcept {
    float result;
    asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(result) : "f"(a), "f"(b), "f"(c));
    return result;
  }
  POSENC_DEVICE static float multiply_subtract(float a, float b, float c) noexcept {
    return multiply_add(a, b, negate(c));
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

// Such as 90, for sm_90.
POSENC_DEVICE int architecture() noexcept { return POSENC_SM; }

// A shift and an or would cost instructions; this only names two registers as one.
POSENC_DEVICE i64 join_words(u32 low, u32 high) noexcept {
  i64 result;
  asm("mov.b64 %0, {%1, %2};" : "=l"(result) : "r"(low), "r"(high));
  return result;
}

// Of the low 16 bits.
POSENC_DEVICE float from_f16(u32 bits) noexcept {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(static_cast<unsigned short>(bits)));
  return result;
}

POSENC_DEVICE u32 to_two_f16(float low, float high) noexcept {
  u32 bits;
#if POSENC_SM >= 80
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
#else
  asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
      : "=r"(bits)
      : "f"(low), "f"(high));
#endif
  return bits;
}

// From sm_80 on.
POSENC_DEVICE u32 to_two_bf16([[maybe_unused]] float low, [[maybe_unused]] float high) noexcept {
  u32 bits = 0;
#if POSENC_SM >= 80
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(low), "f"(high));
#endif
  return bits;
}

// From sm_89 on. It saturates.
POSENC_DEVICE u32 to_two_fp8([[maybe_unused]] Encoding encoding, [[maybe_unused]] float low,
                             [[maybe_unused]] float high) noexcept {
  unsigned short bits = 0;
#if POSENC_SM >= 89
  if (encoding == Encoding::e4m3) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(bits) : "f"(low), "f"(high));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(bits) : "f"(low), "f"(high));
  }
#endif
  return bits;
}

// Each is one instruction, so the address must be a multiple of `bytes`.
template <u32 bytes>
POSENC_DEVICE void load(const char* address, u32* words) noexcept {
  if constexpr (bytes == 1) {
    asm volatile("ld.global.u8 %0, [%1];" : "=r"(words[0]) : "l"(address));
  } else if constexpr (bytes == 2) {
    asm volatile("ld.global.u16 %0, [%1];" : "=r"(words[0]) : "l"(address));
  } else if constexpr (bytes == 4) {
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(words[0]) : "l"(address));
  } else if constexpr (bytes == 8) {
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(address));
  } else {
    static_assert(bytes == 16);
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(address));
  }
}

template <u32 bytes>
POSENC_DEVICE void store(char* address, const u32* words) noexcept {
  if constexpr (bytes == 1) {
    asm volatile("st.global.u8 [%0], %1;" ::"l"(address), "r"(words[0]));
  } else if constexpr (bytes == 2) {
    asm volatile("st.global.u16 [%0], %1;" ::"l"(address), "r"(words[0]));
  } else if constexpr (bytes == 4) {
    asm volatile("st.global.u32 [%0], %1;" ::"l"(address), "r"(words[0]));
  } else if constexpr (bytes == 8) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(address), "r"(words[0]), "r"(words[1]));
  } else {
    static_assert(bytes == 16);
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3]));
  }
}

// These two need all 32 lanes of the warp.
POSENC_DEVICE float shuffle_xor(float value, u32 lane_mask) noexcept {
  return __shfl_xor_sync(~0U, value, static_cast<int>(lane_mask));
}
POSENC_DEVICE void sync_warp() noexcept { __syncwarp(); }

// From sm_90 on, a launch may start while the kernel before it still runs. This waits for that kernel's results, and
// lets the next one start in the same way.
POSENC_DEVICE void wait_for_previous_kernel() noexcept {
#if POSENC_SM >= 90
  asm volatile("griddepcontrol.wait;");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Unlike assert(), this stays under NDEBUG. CUDA prints the token where a line's number would be.
POSENC_DEVICE void fail_assertion(const char* message, u32 token) noexcept {
  __assertfail(message, "posenc, token", token, "", 1);
}

}  // namespace posenc::detail::gpu
