// The code of AngleKernel.
#pragma once

#include <cstdint>

#include "posenc/detail/kernels/angle_job.hpp"
#include "posenc/detail/kernels/body.hpp"
#include "posenc/detail/simd/vector_math.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <>
struct Body<AngleKernel> {
  static void run(const AngleJob& job) noexcept {
    if (job.several_axes || job.fractions || job.minus != nullptr) {
      fill<false>(job);
    } else {
      fill<true>(job);
    }
  }

 private:
  using Math = VectorMath<Floats>;
  using Word = Math::Word;

  // `plain` is the common case of one whole coordinate per token.
  template <bool plain>
  POSENC_OUTLINE POSENC_FLATTEN static void fill(const AngleJob& shared_job) noexcept {
    const AngleJob job = shared_job;  // Stores could change the originals, for all that the compiler knows.
    const PhaseRates rates = *job.rates;
    for (std::int64_t token = 0; token < job.tokens; ++token) {
      const Point& point = job.points[token];
      const Word first_coordinate(point.whole[0]);
      for (std::int64_t pair = 0; pair < rates.pairs; pair += lanes<Floats>) {
        const Word phase = plain ? whole_phase(rates, pair, first_coordinate) : any_phase(job, rates, pair, point);
        const CosSin<Floats> angle = cos_and_sin<Math>(phase);
        store_bytes(job.cos + token * job.row_stride + pair, angle.cos * Floats(job.cos_gain));
        store_bytes(job.sin + token * job.row_stride + pair, angle.sin * Floats(job.sin_gain));
      }
    }
  }

  POSENC_INLINE static Word whole_phase(const PhaseRates& rates, std::int64_t pair, Word position) noexcept {
    return phase_at<Math>(position, load_bytes<Word>(rates.coarse + pair), load_bytes<Floats>(rates.fine + pair));
  }

  POSENC_INLINE static Word any_phase(const AngleJob& job, const PhaseRates& rates, std::int64_t pair,
                                      const Point& point) noexcept {
    const Word axes = load_bytes<Word>(rates.axis + pair) & Word(job.several_axes ? 3U : 0U);
    const auto phase_of = [&](const PhaseRates& of) {
      const Word phase = whole_phase(of, pair, pick_of_four(point.whole, axes));
      if (!job.fractions) return phase;
      return phase +
             phase_of_fraction<Math>(pick_of_four(point.ticks, axes), Math::from_bits(pick_of_four(point.rest, axes)),
                                     load_bytes<Word>(of.tick_coarse + pair), load_bytes<Floats>(of.tick_fine + pair));
    };
    return job.minus == nullptr ? phase_of(rates) : phase_of(rates) - phase_of(*job.minus);
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
