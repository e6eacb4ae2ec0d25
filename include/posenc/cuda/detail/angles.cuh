// From a token's coordinates to the angles of a few neighbouring pairs, by the steps of the CPU's AngleKernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/phase.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/vectors.cuh"

namespace posenc::detail::gpu {

// Position 2^31 fits no int32_t. As on the CPU, it counts as 2^31 - 1 and a whole token of ticks.
struct Coordinates {
  std::uint32_t whole[max_axes];
  std::uint32_t at_limit;  // A bit for each axis.
};

POSENC_DEVICE void set_coordinate(Coordinates& coordinates, int axis, std::int64_t position) noexcept {
  const std::uint32_t at_limit = position == max_position ? 1 : 0;
  coordinates.whole[axis] = static_cast<std::uint32_t>(position) - at_limit;
  coordinates.at_limit |= at_limit << axis;
}

// An index that is not a constant would put the array in local memory.
POSENC_DEVICE std::uint32_t whole_on(const Coordinates& coordinates, std::uint32_t axis) noexcept {
  std::uint32_t whole = coordinates.whole[0];
  POSENC_DEVICE_UNROLL
  for (std::uint32_t other = 1; other < max_axes; ++other) {
    const std::uint32_t candidate = coordinates.whole[other];
    if (axis == other) whole = candidate;
  }
  return whole;
}

// `first` is a multiple of `count`.
template <int count>
POSENC_DEVICE Vector<4 * count> load_rates(const Rates& rates, Rates::Row row, int first) noexcept {
  constexpr int step = count < 4 ? count : 4;
  const std::byte* const address = rates.table + std::int64_t{4} * (row * rates.row_size + first);
  Vector<4 * count> all;
  POSENC_DEVICE_UNROLL
  for (int done = 0; done < count; done += step) {
    const Vector<4 * step> some = load_vector<4 * step, true>(address + std::int64_t{4} * done);
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < step; ++i) all.words[done + i] = some.words[i];
  }
  return all;
}

// Sets the angles of `count` pairs from `first` on, with the gain.
template <int count>
POSENC_DEVICE void fill_angles(const Rates& rates, const Coordinates& coordinates, bool several_axes, int first,
                               CosSin<float>* angles) noexcept {
  const Vector<4 * count> coarse = load_rates<count>(rates, Rates::coarse, first);
  const Vector<4 * count> fine = load_rates<count>(rates, Rates::fine, first);
  std::uint32_t phases[count];
  if (!several_axes && coordinates.at_limit == 0) {
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < count; ++i) {
      phases[i] = phase_at<Math>(coordinates.whole[0], coarse.words[i], Math::from_bits(fine.words[i]));
    }
  } else {
    const Vector<4 * count> axes = load_rates<count>(rates, Rates::axis, first);
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < count; ++i) {
      const std::uint32_t axis = several_axes ? axes.words[i] : 0;
      phases[i] = phase_at<Math>(whole_on(coordinates, axis), coarse.words[i], Math::from_bits(fine.words[i]));
      if (((coordinates.at_limit >> axis) & 1) != 0) {
        phases[i] +=
            phase_of_fraction<Math>(static_cast<std::uint32_t>(ticks_per_token), 0.0F,
                                    load_rates<1>(rates, Rates::tick_coarse, first + i).words[0],
                                    Math::from_bits(load_rates<1>(rates, Rates::tick_fine, first + i).words[0]));
      }
    }
  }
  POSENC_DEVICE_UNROLL
  for (int i = 0; i < count; ++i) {
    const CosSin<float> angle = cos_and_sin<Math>(phases[i]);
    angles[i] = {Math::multiply(angle.cos, rates.gain), Math::multiply(angle.sin, rates.gain)};
  }
}

}  // namespace posenc::detail::gpu
