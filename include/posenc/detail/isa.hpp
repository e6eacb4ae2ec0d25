// The choice of instruction set, from the including file's flags.
#pragma once

// POSENC_ARCH is xsimd's name for the widest vectors, and POSENC_ISA ours. Kernels live in a namespace of that name,
// so that files built with different flags each keep their own.
#if defined(POSENC_EMULATED_BITS)
#define POSENC_ARCH xsimd::emulated<POSENC_EMULATED_BITS>
#define POSENC_ISA emulated
#elif defined(__AVX512F__)
#define POSENC_ARCH xsimd::avx512f
#define POSENC_ISA avx512
#define POSENC_X86_BITS 512
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define POSENC_ARCH xsimd::fma3<xsimd::avx2>
#define POSENC_ISA avx2
#define POSENC_X86_BITS 256
#elif defined(__AVX2__)
#define POSENC_ARCH xsimd::avx2
#define POSENC_ISA avx2_without_fma_or_f16c
#define POSENC_X86_BITS 256
#elif defined(__SSE2__) || defined(_M_X64)
#define POSENC_ARCH xsimd::sse2
#define POSENC_ISA sse2
#define POSENC_X86_BITS 128
#elif defined(__aarch64__)
#define POSENC_ARCH xsimd::neon64
#define POSENC_ISA neon
#define POSENC_NEON
#else
#define POSENC_ARCH xsimd::default_arch
#define POSENC_ISA generic
#endif

#ifndef POSENC_X86_BITS
#define POSENC_X86_BITS 0
#endif

// posenc::dispatch leaves this empty, for an unnamed namespace.
#ifndef POSENC_KERNELS
#define POSENC_KERNELS POSENC_ISA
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
