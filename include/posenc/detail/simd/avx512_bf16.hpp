// Rounding to bfloat16 with AVX512-BF16's own instruction.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "posenc/detail/simd/avx512_bw.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

// Gives what round_to_bfloat16_words does, except that the instruction flushes subnormals to zero. So it notes every
// zero that it gives, and the caller then rounds those values again.
template <>
class FlushingRounder<Floats> {
 public:
  POSENC_INLINE Words<Floats> operator()(Floats low, Floats high) noexcept {
    alignas(64) static constexpr std::uint16_t alternately[32] = {
        0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,  //
        8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    const __m512bh converted = _mm512_cvtne2ps_pbh(high, low);
    const __m512i halves =
        _mm512_permutexvar_epi16(_mm512_load_si512(alternately), load_bytes<Words<Floats>>(&converted));
    // Before the permutation, clang would turn this test into a slow comparison of floats.
    nonzero_ = _mm512_mask_test_epi16_mask(nonzero_, halves, _mm512_set1_epi16(0x7FFF));
    return halves;
  }

  [[nodiscard]] POSENC_INLINE bool gave_zero() const noexcept { return nonzero_ != all; }

 private:
  static constexpr __mmask32 all = 0xFFFF'FFFF;
  __mmask32 nonzero_ = all;
};

POSENC_END_KERNELS
}  // namespace posenc::detail
