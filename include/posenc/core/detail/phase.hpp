// RoPE's arithmetic, from a position to a rotated pair. It includes nothing, so that the CPU's kernels and a GPU's
// can share it, and so give the same bits.
//
// A phase is a 32-bit fraction of a turn. Whole turns fall away in the wrap-around of an integer product: exactly, at
// any position, and out of -ffast-math's reach.
//
// `Math` supplies the types Float and Word, which are a float and a uint32_t or vectors of them, and these, each
// rounded once and to nearest unless it says otherwise:
//   multiply(a, b), multiply_add(a, b, c), multiply_subtract(a, b, c)
//   to_float(word), truncate(value)    a word counts as signed; truncate rounds towards zero
//   bits_of(value), from_bits(word)
//   sign_mask(word)                    all ones if the top bit is set, else zero
#pragma once

#if defined(__CUDACC__)
#define POSENC_HOST_DEVICE __host__ __device__ __forceinline__
#elif defined(__GNUC__) && defined(__OPTIMIZE__)
#define POSENC_HOST_DEVICE [[gnu::always_inline]] inline
#else
#define POSENC_HOST_DEVICE inline
#endif

namespace posenc::detail {

template <class Float>
struct CosSin {
  Float cos;
  Float sin;
};

// The two channels that rotate together.
template <class Float>
struct Pair {
  Float x;
  Float y;
};

// For a whole position, and a rate of coarse + fine units of 2^-32 turns per token.
template <class Math, class Word, class Float>
POSENC_HOST_DEVICE Word phase_at(Word position, Word coarse, Float fine) noexcept {
  return position * coarse + Math::truncate(Math::multiply(Math::to_float(position), fine));
}

// The fraction of a position is counted in ticks, which a float holds exactly.
inline constexpr double ticks_per_token = 0x1p24;

// For ticks + rest, where |rest| < 1, and a rate of coarse + fine units per tick. `coarse` is signed and does not wrap.
template <class Math, class Word, class Float>
POSENC_HOST_DEVICE Word phase_of_fraction(Word ticks, Float rest, Word coarse, Float fine) noexcept {
  const Float of_rest = Math::multiply_add(rest, fine, Math::multiply(rest, Math::to_float(coarse)));
  return ticks * coarse + Math::truncate(Math::multiply_add(Math::to_float(ticks), fine, of_rest));
}

// Within 1e-7.
template <class Math, class Word, class Float = typename Math::Float>
POSENC_HOST_DEVICE CosSin<Float> cos_and_sin(Word phase) noexcept {
  // Minimax polynomials, on what is left after the nearest quarter turn: |x| <= π/4.
  const Float x = Math::multiply(Math::to_float(phase << 2), Float(0x1.921FB6p1F * 0x1p-33F));
  const Float x2 = Math::multiply(x, x);
  Float sine = Math::multiply_add(x2, Float(-1.94956361e-4F), Float(8.33197866e-3F));
  sine = Math::multiply_add(x2, sine, Float(-0.166666507F));
  sine = Math::multiply_add(Math::multiply(x2, x), sine, x);
  Float cosine = Math::multiply_add(x2, Float(-1.3597823e-3F), Float(4.16562946e-2F));
  cosine = Math::multiply_add(x2, cosine, Float(-0.499998948F));
  cosine = Math::multiply_add(x2, cosine, Float(1.0F));

  // The top two bits count quarter turns: an odd count swaps the two, and each has its own half turn of minus.
  const Word quarters = phase + Word(0x2000'0000U);
  const Word odd = quarters + quarters;
  const Word swap = (Math::bits_of(cosine) ^ Math::bits_of(sine)) & Math::sign_mask(odd);
  const Word sign(0x8000'0000U);
  return {Math::from_bits(Math::bits_of(cosine) ^ swap ^ ((quarters ^ odd) & sign)),
          Math::from_bits(Math::bits_of(sine) ^ swap ^ (quarters & sign))};
}

// (x, y) -> (x cos - y sin, y cos + x sin)
template <class Math, class Float>
POSENC_HOST_DEVICE Pair<Float> rotate_pair(const CosSin<Float>& angle, const Pair<Float>& pair) noexcept {
  return {Math::multiply_subtract(pair.x, angle.cos, Math::multiply(pair.y, angle.sin)),
          Math::multiply_add(pair.y, angle.cos, Math::multiply(pair.x, angle.sin))};
}

}  // namespace posenc::detail
