// The instruction set of the including file, from its flags.
//
// The linker keeps one copy of each inline function, whichever file's flags made it. So the code of per-step calls
// has those flags in its name: free functions stand between POSENC_BEGIN_ISA and POSENC_END_ISA, and members carry
// POSENC_ISA_TAG. Types keep their names, so that files can pass them to each other. Set-up calls and the standard
// library's templates are still shared; docs/building.md gives the rule for those.
#pragma once

#include "posenc/core/detail/compiler.hpp"

// POSENC_ARCH is xsimd's name for the widest vectors, and POSENC_ISA ours.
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

#define POSENC_TEXT(tokens) #tokens
#define POSENC_TEXT_OF(macro) POSENC_TEXT(macro)

#if defined(__GNUC__)
// 1 for a macro that is defined as 1, and 0 for any other.
#define POSENC_BIT(macro) POSENC_BIT_OF(macro)
#define POSENC_BIT_OF(value) POSENC_SECOND_OF(POSENC_COMMA_IF_##value 1, 0, )
#define POSENC_COMMA_IF_1 ,
#define POSENC_SECOND_OF(...) POSENC_SECOND(__VA_ARGS__)
#define POSENC_SECOND(first, second, ...) second

#define POSENC_PASTE(a, b, c, d, e, f) a##b##c##d##e##f
#define POSENC_JOIN(...) POSENC_PASTE(__VA_ARGS__)
#define POSENC_BITS(a, b, c, d, e) \
  POSENC_JOIN(_, POSENC_BIT(a), POSENC_BIT(b), POSENC_BIT(c), POSENC_BIT(d), POSENC_BIT(e))

// The instruction set, and a digit for each other flag that changes the code. The last keeps an unoptimised file's
// copies out of an optimised one's calls.
#define POSENC_ISA_AND_FLAGS                                                                                          \
  POSENC_JOIN(POSENC_ISA, POSENC_BITS(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __AVX__),                          \
              POSENC_BITS(__FMA__, __F16C__, __BMI__, __BMI2__, __AVX512BW__),                                        \
              POSENC_BITS(__AVX512DQ__, __AVX512VL__, __AVX512VBMI__, __AVX512BF16__, __AVX512FP16__),                \
              POSENC_BITS(__ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __FAST_MATH__, \
                          POSENC_DISPATCH),                                                                           \
              POSENC_BIT(__OPTIMIZE__))
#else
#define POSENC_ISA_AND_FLAGS POSENC_ISA
#endif

// nvcc warns of a tag on some templates. Without one, its names still differ from those of every other file.
#if defined(__GNUC__) && !defined(__NVCC__)
#define POSENC_ISA_TAG [[gnu::abi_tag(POSENC_TEXT_OF(POSENC_ISA_AND_FLAGS))]]
#else
#define POSENC_ISA_TAG
#endif

#define POSENC_BEGIN_ISA inline namespace POSENC_ISA_AND_FLAGS {
#define POSENC_END_ISA }
