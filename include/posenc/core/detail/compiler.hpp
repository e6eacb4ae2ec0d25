// What posenc asks of the compiler. Each hint is empty on a compiler that lacks it, and none changes a result.
#pragma once

// A missing file stops the compiler at once. After #error it would go on, and bury the cause.
#if __cplusplus <= 201703L && (!defined(_MSVC_LANG) || _MSVC_LANG <= 201703L)
#include "posenc needs C++20: compile with -std=c++20 or later"
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define POSENC_INLINE [[gnu::always_inline]] inline
#define POSENC_FLATTEN [[gnu::flatten]]
#define POSENC_COLD [[gnu::cold, gnu::noinline]]
#define POSENC_PREFETCH(address) __builtin_prefetch(address)
#define POSENC_PREFETCH_TO_L2(address) __builtin_prefetch(address, 0, 1)
#else
#define POSENC_INLINE inline
#define POSENC_FLATTEN
#define POSENC_COLD
#define POSENC_PREFETCH(address) static_cast<void>(address)
#define POSENC_PREFETCH_TO_L2(address) static_cast<void>(address)
#endif

#if defined(__GNUC__)
#define POSENC_OUTLINE [[gnu::noinline]]
#else
#define POSENC_OUTLINE
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__NVCC__) && !defined(__SANITIZE_ADDRESS__)
#define POSENC_UNROLL _Pragma("GCC unroll 16")
#else
#define POSENC_UNROLL
#endif

// On a parameter that the result borrows from, so that the compiler can warn when the result outlives it.
#if __has_cpp_attribute(clang::lifetimebound) && !defined(__NVCC__)
#define POSENC_BORROWED [[clang::lifetimebound]]
#else
#define POSENC_BORROWED
#endif

// On the definitions of the readers' public functions. posenc's own programs compile those once, in src/readers, and
// define POSENC_COMPILED_READERS so that the headers only declare them.
#ifndef POSENC_READER
#define POSENC_READER inline
#endif
