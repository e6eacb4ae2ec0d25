// Vector types, and the few operations that xsimd lacks. All raw intrinsics are here.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "posenc/core/compiler.hpp"
#include "posenc/detail/isa.hpp"

#if POSENC_X86_BITS != 0
#include <immintrin.h>
#endif

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Kernels are written for a vector type V: Floats, or a narrower one down to float for the end of a row.
using Floats = xsimd::batch<float, POSENC_ARCH>;

template <class V>
inline constexpr std::int64_t lanes = sizeof(V) / 4;

template <class V>
using Words = xsimd::batch<std::uint32_t, typename V::arch_type>;
template <class V>
using Ints = xsimd::batch<std::int32_t, typename V::arch_type>;

template <class V>
struct NextNarrower {
  using Type = float;
};
#if POSENC_X86_BITS >= 256 && defined(__FMA__) && defined(__F16C__)
template <>
struct NextNarrower<xsimd::batch<float, xsimd::fma3<xsimd::avx2>>> {
  using Type = xsimd::batch<float, xsimd::sse4_1>;
};
#if POSENC_X86_BITS == 512
template <>
struct NextNarrower<Floats> {
  using Type = xsimd::batch<float, xsimd::fma3<xsimd::avx2>>;
};
#endif
#endif
template <class V>
using Narrower = typename NextNarrower<V>::Type;

template <class V>
struct Two {
  V x;
  V y;
};

// a * b + c, rounded in the same way at every width, and with nothing left for the compiler to contract.
template <class V>
POSENC_INLINE V multiply_add(V a, V b, V c) noexcept {
  if constexpr (std::is_same_v<V, float>) {
#if (POSENC_X86_BITS != 0 && defined(__FMA__)) || POSENC_X86_BITS == 512 || defined(POSENC_NEON)
    return ::fmaf(a, b, c);
#else
    return a * b + c;
#endif
  } else {
#if POSENC_X86_BITS != 0 && defined(__FMA__)
    if constexpr (lanes<V> == 4) return _mm_fmadd_ps(a, b, c);
    if constexpr (lanes<V> == 8) return _mm256_fmadd_ps(a, b, c);
#endif
#if POSENC_X86_BITS == 512
    if constexpr (lanes<V> == 16) return _mm512_fmadd_ps(a, b, c);  // xsimd 8 leaves this one to the optimiser.
#endif
    return xsimd::fma(a, b, c);
  }
}

// a * b - c, likewise. xsimd's own is not fused on NEON.
template <class V>
POSENC_INLINE V multiply_subtract(V a, V b, V c) noexcept {
#if POSENC_X86_BITS != 0 && defined(__FMA__)
  if constexpr (lanes<V> == 4) return _mm_fmsub_ps(a, b, c);
  if constexpr (lanes<V> == 8) return _mm256_fmsub_ps(a, b, c);
#endif
#if POSENC_X86_BITS == 512
  if constexpr (lanes<V> == 16) return _mm512_fmsub_ps(a, b, c);
#endif
  return multiply_add(a, b, V(-c));
}

// g++ loads a value anew for each use, and the rotation is then bound by its loads. This makes it load once.
template <class V>
POSENC_INLINE V in_register(V value) noexcept {
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__) && POSENC_X86_BITS >= 256
  if constexpr (lanes<V> > 1) {
    typename V::register_type raw = value;
    asm("" : "+v"(raw));
    return raw;
  }
#endif
  return value;
}

// Copies bytes, so `address` may hold any type at any alignment.
template <class V>
POSENC_INLINE V load_bytes(const void* address) noexcept {
#if POSENC_X86_BITS != 0
  // Without tuning flags, g++ splits a 32-byte memcpy in two.
  if constexpr (sizeof(V) >= 16)
    return std::bit_cast<V>(
        xsimd::batch<float, typename V::arch_type>::load_unaligned(static_cast<const float*>(address)));
#endif
  V value;
  std::memcpy(static_cast<void*>(&value), address, sizeof value);
  return value;
}

template <class V>
POSENC_INLINE void store_bytes(void* address, V value) noexcept {
#if POSENC_X86_BITS != 0
  if constexpr (sizeof(V) >= 16)
    return std::bit_cast<xsimd::batch<float, typename V::arch_type>>(value).store_unaligned(
        static_cast<float*>(address));
#endif
  std::memcpy(address, &value, sizeof value);
}

// Reads one 16-bit value a lane into the lane's upper half; the lower half is zero.
template <class V>
POSENC_INLINE Words<V> load_upper_halves(const void* address) noexcept {
#if POSENC_X86_BITS != 0
  if constexpr (lanes<V> == 16) {
    return _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(static_cast<const __m256i*>(address))), 16);
  } else if constexpr (lanes<V> == 8) {
    const __m256i spread = _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7,  //
                                            -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(address))),
                               spread);
  } else {
    return _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_cvtsi64_si128(load_bytes<std::int64_t>(address)));
  }
#elif defined(POSENC_NEON)
  return vshll_n_u16(load_bytes<uint16x4_t>(address), 16);
#else
  const auto halves = load_bytes<std::array<std::uint16_t, V::size>>(address);
  std::array<std::uint32_t, V::size> words{};
  for (std::size_t lane = 0; lane < V::size; ++lane) words[lane] = std::uint32_t{halves[lane]} << 16;
  return load_bytes<Words<V>>(words.data());
#endif
}

template <class V>
POSENC_INLINE void store_upper_halves(void* address, Words<V> words) noexcept {
#if POSENC_X86_BITS != 0
  if constexpr (lanes<V> == 16) {
    _mm256_storeu_si256(static_cast<__m256i*>(address), _mm512_cvtepi32_epi16(_mm512_srli_epi32(words, 16)));
  } else if constexpr (lanes<V> == 8) {
    const __m256i gather = _mm256_set1_epi64x(0x0F0E'0B0A'0706'0302);
    const __m256i packed = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(words, gather), 0x08);
    _mm_storeu_si128(static_cast<__m128i*>(address), _mm256_castsi256_si128(packed));
  } else {
    const __m128i halves = _mm_srai_epi32(words, 16);  // Sign-extended, so the signed pack never saturates.
    store_bytes(address, _mm_cvtsi128_si64(_mm_packs_epi32(halves, halves)));
  }
#elif defined(POSENC_NEON)
  store_bytes(address, vshrn_n_u32(words, 16));
#else
  const auto wide = load_bytes<std::array<std::uint32_t, V::size>>(&words);
  std::array<std::uint16_t, V::size> halves{};
  for (std::size_t lane = 0; lane < V::size; ++lane) halves[lane] = static_cast<std::uint16_t>(wide[lane] >> 16);
  store_bytes(address, halves);
#endif
}

#if (POSENC_X86_BITS != 0 && defined(__F16C__)) || POSENC_X86_BITS == 512 || defined(POSENC_NEON)
#define POSENC_HARDWARE_FLOAT16

template <class V>
POSENC_INLINE V load_float16(const void* address) noexcept {
#if defined(POSENC_NEON)
  return vcvt_f32_f16(load_bytes<float16x4_t>(address));
#else
  if constexpr (lanes<V> == 16) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(static_cast<const __m256i*>(address)));
  } else if constexpr (lanes<V> == 8) {
    return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(address)));
  } else {
    return _mm_cvtph_ps(_mm_cvtsi64_si128(load_bytes<std::int64_t>(address)));
  }
#endif
}

template <class V>
POSENC_INLINE void store_float16(void* address, V value) noexcept {
#if defined(POSENC_NEON)
  store_bytes(address, vcvt_f16_f32(value));
#else
  if constexpr (lanes<V> == 16) {
    // The masked form, because g++'s unoptimised plain one fails -Wconversion.
    _mm256_storeu_si256(static_cast<__m256i*>(address),
                        _mm512_maskz_cvtps_ph(0xFFFF, value, _MM_FROUND_TO_NEAREST_INT));
  } else if constexpr (lanes<V> == 8) {
    _mm_storeu_si128(static_cast<__m128i*>(address), _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
  } else {
    store_bytes(address, _mm_cvtsi128_si64(_mm_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT)));
  }
#endif
}
#endif

// With 16-bit arithmetic, two vectors round to bfloat16 for the price of one. Their NaNs must be quiet.
#if POSENC_X86_BITS >= 256
// The bytes of four words' lower halves, and of their upper.
inline constexpr long long lower_halves = 0x0D0C'0908'0504'0100;
inline constexpr long long upper_halves = 0x0F0E'0B0A'0706'0302;

// Adds 1 to each upper half whose lower half is over 0x8000, or equal if it is odd. The saturating sum and the maximum
// keep a NaN from carrying into the sign.
POSENC_INLINE __m256i round_halves(__m256i upper, __m256i lower) noexcept {
  const __m256i up = _mm256_srli_epi16(_mm256_subs_epu16(lower, _mm256_andnot_si256(upper, _mm256_set1_epi16(1))), 15);
  return _mm256_max_epu16(_mm256_adds_epi16(upper, up), upper);
}

// x0 y0 x1 y1 ...
POSENC_INLINE __m256i round_to_pairs(__m256 x, __m256 y) noexcept {
  const __m256i xs = _mm256_castps_si256(x);
  const __m256i ys = _mm256_castps_si256(y);
  return round_halves(_mm256_blend_epi16(_mm256_srli_epi32(xs, 16), ys, 0xAA),
                      _mm256_blend_epi16(xs, _mm256_slli_epi32(ys, 16), 0xAA));
}

POSENC_INLINE void round_and_store(void* first, void* second, __m256 x, __m256 y) noexcept {
  const __m256i sort = _mm256_setr_epi64x(lower_halves, upper_halves, lower_halves, upper_halves);
  const __m256i xs = _mm256_shuffle_epi8(_mm256_castps_si256(x), sort);
  const __m256i ys = _mm256_shuffle_epi8(_mm256_castps_si256(y), sort);
  const __m256i both =
      _mm256_permute4x64_epi64(round_halves(_mm256_unpackhi_epi64(xs, ys), _mm256_unpacklo_epi64(xs, ys)), 0xD8);
  _mm_storeu_si128(static_cast<__m128i*>(first), _mm256_castsi256_si128(both));
  _mm_storeu_si128(static_cast<__m128i*>(second), _mm256_extracti128_si256(both, 1));
}
#endif

#if POSENC_X86_BITS == 512 && defined(__AVX512BW__)
POSENC_INLINE __m512i round_halves(__m512i upper, __m512i lower) noexcept {
  const __m512i up = _mm512_srli_epi16(_mm512_subs_epu16(lower, _mm512_andnot_si512(upper, _mm512_set1_epi16(1))), 15);
  return _mm512_max_epu16(_mm512_adds_epi16(upper, up), upper);
}

POSENC_INLINE __m512i round_to_pairs(__m512 x, __m512 y) noexcept {
  const __m512i xs = _mm512_castps_si512(x);
  const __m512i ys = _mm512_castps_si512(y);
  return round_halves(_mm512_mask_blend_epi16(0xAAAA'AAAA, _mm512_srli_epi32(xs, 16), ys),
                      _mm512_mask_blend_epi16(0xAAAA'AAAA, xs, _mm512_slli_epi32(ys, 16)));
}

POSENC_INLINE void round_and_store(void* first, void* second, __m512 x, __m512 y) noexcept {
  const __m512i sort = _mm512_setr4_epi64(lower_halves, upper_halves, lower_halves, upper_halves);
  const __m512i xs = _mm512_shuffle_epi8(_mm512_castps_si512(x), sort);
  const __m512i ys = _mm512_shuffle_epi8(_mm512_castps_si512(y), sort);
  const __m512i both = round_halves(_mm512_permutex2var_epi64(xs, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), ys),
                                    _mm512_permutex2var_epi64(xs, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), ys));
  _mm256_storeu_si256(static_cast<__m256i*>(first), _mm512_castsi512_si256(both));
  _mm256_storeu_si256(static_cast<__m256i*>(second), _mm512_extracti64x4_epi64(both, 1));
}
#endif

// Splits x0 y0 x1 y1 ... into the xs and the ys, in the lane order that unzipped_order gives.
template <class V>
POSENC_INLINE Two<V> unzip(V first, V second) noexcept {
  if constexpr (lanes<V> == 1) {
    return {first, second};
#if POSENC_X86_BITS != 0
  } else if constexpr (lanes<V> == 16) {
    return {_mm512_shuffle_ps(first, second, 0x88), _mm512_shuffle_ps(first, second, 0xDD)};
  } else if constexpr (lanes<V> == 8) {
    return {_mm256_shuffle_ps(first, second, 0x88), _mm256_shuffle_ps(first, second, 0xDD)};
  } else {
    return {_mm_shuffle_ps(first, second, 0x88), _mm_shuffle_ps(first, second, 0xDD)};
#elif defined(POSENC_NEON)
  } else {
    return {vuzp1q_f32(first, second), vuzp2q_f32(first, second)};
#else
  } else {
    const Two<V> both{first, second};
    const auto in = load_bytes<std::array<float, 2 * V::size>>(&both);
    std::array<float, 2 * V::size> out{};
    for (std::size_t i = 0; i < in.size(); ++i) out[i % 2 * V::size + i / 2] = in[i];
    return load_bytes<Two<V>>(out.data());
#endif
  }
}

// The inverse of unzip.
template <class V>
POSENC_INLINE Two<V> zip(V xs, V ys) noexcept {
  if constexpr (lanes<V> == 1) {
    return {xs, ys};
#if POSENC_X86_BITS != 0
  } else if constexpr (lanes<V> == 16) {
    return {_mm512_unpacklo_ps(xs, ys), _mm512_unpackhi_ps(xs, ys)};
  } else if constexpr (lanes<V> == 8) {
    return {_mm256_unpacklo_ps(xs, ys), _mm256_unpackhi_ps(xs, ys)};
#endif
  } else {
    return {xsimd::zip_lo(xs, ys), xsimd::zip_hi(xs, ys)};
  }
}

// x0 y0 x1 y1 ... to y0 x0 y1 x1 ...
template <class V>
POSENC_INLINE V swap_neighbours(V values) noexcept {
#if POSENC_X86_BITS != 0
  if constexpr (lanes<V> == 16) return _mm512_shuffle_ps(values, values, 0xB1);
  if constexpr (lanes<V> == 8) return _mm256_shuffle_ps(values, values, 0xB1);
#endif
  const auto [xs, ys] = unzip(values, values);
  return zip(ys, xs).x;
}

// Puts one value a pair into unzip's lane order. Wide x86 shuffles are cheap only within 128 bits, so the data stays
// there and the angles, which every head shares, cross instead.
template <class V>
POSENC_INLINE V unzipped_order(V values) noexcept {
#if POSENC_X86_BITS != 0
  if constexpr (lanes<V> == 16) {
    return _mm512_castpd_ps(_mm512_permutexvar_pd(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), _mm512_castps_pd(values)));
  } else if constexpr (lanes<V> == 8) {
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(values), 0xD8));
  }
#endif
  return values;
}

// The inverse of unzipped_order.
template <class V>
POSENC_INLINE V natural_order(V values) noexcept {
#if POSENC_X86_BITS != 0
  if constexpr (lanes<V> == 16) {
    return _mm512_castpd_ps(_mm512_permutexvar_pd(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_castps_pd(values)));
  }
#endif
  return unzipped_order(values);
}

POSENC_END_KERNELS
}  // namespace posenc::detail
