// Hints to the compiler. Each is empty on a compiler that lacks it, and none changes a result.
#pragma once

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define POSENC_INLINE [[gnu::always_inline]] inline
#define POSENC_FLATTEN [[gnu::flatten]]
#define POSENC_OUTLINE [[gnu::noinline]]
#define POSENC_COLD [[gnu::cold, gnu::noinline]]
#define POSENC_UNROLL _Pragma("GCC unroll 16")
#define POSENC_PREFETCH(address) __builtin_prefetch(address)
#else
#define POSENC_INLINE inline
#define POSENC_FLATTEN
#define POSENC_OUTLINE
#define POSENC_COLD
#define POSENC_UNROLL
#define POSENC_PREFETCH(address) static_cast<void>(address)
#endif

// On a parameter that the result borrows from, so that the compiler can warn when the result outlives it.
#if __has_cpp_attribute(clang::lifetimebound)
#define POSENC_BORROWED [[clang::lifetimebound]]
#else
#define POSENC_BORROWED
#endif
