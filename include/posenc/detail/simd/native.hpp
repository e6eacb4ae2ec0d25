// The files of the instruction sets that the compiler's flags allow. All raw intrinsics are in them.
#pragma once

#include "posenc/detail/simd/vector.hpp"

#if POSENC_X86_BITS != 0
#include "posenc/detail/simd/sse2.hpp"
#endif
#if POSENC_X86_BITS != 0 && defined(__FMA__)
#include "posenc/detail/simd/fma.hpp"
#endif
#if POSENC_X86_BITS != 0 && defined(__F16C__)
#include "posenc/detail/simd/f16c.hpp"
#endif
#if POSENC_X86_BITS >= 256
#include "posenc/detail/simd/avx2.hpp"
#endif
#if POSENC_X86_BITS == 512
#include "posenc/detail/simd/avx512.hpp"
#endif
#if POSENC_X86_BITS == 512 && defined(__AVX512BW__)
#include "posenc/detail/simd/avx512_bw.hpp"
#endif
#if POSENC_X86_BITS == 512 && defined(__AVX512BW__) && defined(__AVX512BF16__)
#include "posenc/detail/simd/avx512_bf16.hpp"
#endif
#ifdef POSENC_NEON
#include "posenc/detail/simd/neon.hpp"
#endif
