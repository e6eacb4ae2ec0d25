// Cosines and sines, a row a token.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "posenc/core/limits.hpp"
#include "posenc/detail/kernel.hpp"
#include "posenc/detail/rates.hpp"
#include "posenc/detail/simd.hpp"

namespace posenc::detail {

// A checked position, as whole + fraction.
struct Coordinate {
  std::int32_t whole;  // Not initialised, so that a tile of them costs nothing to declare.
  double fraction;

  static Coordinate of(double position) noexcept {
    const auto whole = position < max_position ? static_cast<std::int32_t>(position) : INT32_MAX;
    return {whole, position - whole};
  }
};

struct AngleJob {
  const Rates* rates = nullptr;
  const Rates* minus = nullptr;             // If set, the angles are those of `rates` less those of `minus`.
  const Coordinate* coordinates = nullptr;  // [tokens, axes]
  std::int64_t axes = 1;                    // Coordinates; with more than one, each pair follows rates->axis.
  float cos_gain = 1;
  float sin_gain = 1;
  float* cos = nullptr;  // Each takes padded(rates->pairs) values.
  float* sin = nullptr;
  std::int64_t tokens = 1;
  std::int64_t row_stride = 0;  // Floats from one token's values to the next's.
};

struct AngleKernel {
  using Job = AngleJob;
};

POSENC_BEGIN_KERNELS

// The cosine and sine of `phase` * 2^-32 turns, within 1e-7.
template <class V>
POSENC_INLINE Two<V> cos_and_sin(Words<V> phase) noexcept {
  using W = Words<V>;
  // Minimax polynomials, on what is left after the nearest quarter turn: |x| <= π/4.
  const V x = xsimd::to_float(std::bit_cast<Ints<V>>(phase << 2)) * V(std::numbers::pi_v<float> * 0x1p-33F);
  const V x2 = x * x;
  V sine = multiply_add(x2, V(-1.94956361e-4F), V(8.33197866e-3F));
  sine = multiply_add(x2, sine, V(-0.166666507F));
  sine = multiply_add(x2 * x, sine, x);
  V cosine = multiply_add(x2, V(-1.3597823e-3F), V(4.16562946e-2F));
  cosine = multiply_add(x2, cosine, V(-0.499998948F));
  cosine = multiply_add(x2, cosine, V(1));

  // The top two bits count quarter turns: an odd count swaps the two, and each has its own half turn of minus.
  const W quarters = phase + W(0x2000'0000);
  const W odd = quarters + quarters;
  const W swap =
      (std::bit_cast<W>(cosine) ^ std::bit_cast<W>(sine)) & std::bit_cast<W>(std::bit_cast<Ints<V>>(odd) >> 31);
  const W sign(0x8000'0000);
  return {std::bit_cast<V>(std::bit_cast<W>(cosine) ^ swap ^ ((quarters ^ odd) & sign)),
          std::bit_cast<V>(std::bit_cast<W>(sine) ^ swap ^ (quarters & sign))};
}

template <class V>
POSENC_INLINE Words<V> whole_phase(const Rates& rates, std::int64_t pair, Ints<V> position) noexcept {
  const Ints<V> fine = xsimd::to_int(xsimd::to_float(position) * load_bytes<V>(rates.fine + pair));
  return std::bit_cast<Words<V>>(position) * load_bytes<Words<V>>(rates.coarse + pair) + std::bit_cast<Words<V>>(fine);
}

template <>
struct Kernel<AngleKernel> {
  POSENC_FLATTEN static void run(const AngleJob& shared_job) noexcept {
    const AngleJob job = shared_job;  // Stores could change the originals, for all that the compiler knows.
    const Rates rates = *job.rates;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      const Coordinate* point = job.coordinates + token * job.axes;
      if (job.axes == 1 && job.minus == nullptr && point->fraction == 0) [[likely]] {
        const Ints<Floats> position(point->whole);
        for (std::int64_t pair = 0; pair < rates.pairs; pair += lanes<Floats>) {
          put(job, token, pair, whole_phase<Floats>(rates, pair, position));
        }
      } else {
        fill_any(shared_job, token, point);
      }
    }
  }

 private:
  POSENC_INLINE static void put(const AngleJob& job, std::int64_t token, std::int64_t pair,
                                Words<Floats> phase) noexcept {
    const auto [cosine, sine] = cos_and_sin<Floats>(phase);
    store_bytes(job.cos + token * job.row_stride + pair, cosine * Floats(job.cos_gain));
    store_bytes(job.sin + token * job.row_stride + pair, sine * Floats(job.sin_gain));
  }

  POSENC_OUTLINE POSENC_FLATTEN static void fill_any(const AngleJob job, std::int64_t token,
                                                     const Coordinate* point) noexcept {
    bool fractional = false;
    for (std::int64_t axis = 0; axis < job.axes; ++axis) fractional |= point[axis].fraction != 0;
    for (std::int64_t pair = 0; pair < job.rates->pairs; pair += lanes<Floats>) {
      Words<Floats> phase = any_phase(*job.rates, pair, point, job.axes, fractional);
      if (job.minus != nullptr) phase = phase - any_phase(*job.minus, pair, point, job.axes, fractional);
      put(job, token, pair, phase);
    }
  }

  POSENC_INLINE static Words<Floats> any_phase(const Rates& rates, std::int64_t pair, const Coordinate* point,
                                               std::int64_t axes, bool fractional) noexcept {
    using I = Ints<Floats>;
    I position(point[0].whole);
    for (std::int32_t axis = 1; axis < axes; ++axis) {
      position = xsimd::select(load_bytes<I>(rates.axis + pair) == I(axis), I(point[axis].whole), position);
    }
    const Words<Floats> phase = whole_phase<Floats>(rates, pair, position);
    if (!fractional) return phase;

    std::uint32_t rest[lanes<Floats>];
    for (std::int64_t lane = 0; lane < lanes<Floats>; ++lane) {
      const double fraction = point[axes == 1 ? 0 : rates.axis[pair + lane]].fraction;
      const double units = fraction * rates.radians[pair + lane] * (0x1p31 / std::numbers::pi);
      rest[lane] = static_cast<std::uint32_t>(static_cast<std::int64_t>(units));
    }
    return phase + load_bytes<Words<Floats>>(rest);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
