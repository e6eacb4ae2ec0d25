#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "posenc/core/detail/phase.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/cuda/detail/angles.cuh"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"

namespace posenc::cuda {

/// A Rope for an engine's own kernels: small, trivially copyable, and passed to them by value. It comes from
/// cuda::Rope::view, and borrows that Rope's device memory. `pair` must be from 0 to pairs() - 1.
class RopeView {
 public:
  /// Half the rotated width.
  [[nodiscard]] POSENC_HOST_DEVICE int pairs() const noexcept { return pairs_; }

  /// Whether the position is within ±2^31 and, if the scaling depends on the length, covered by the pinned one.
  [[nodiscard]] POSENC_HOST_DEVICE bool accepts(std::int64_t position) const noexcept {
    return position >= -max_position && position <= last_position_;
  }

  /// The two channels of a pair, in a head of `head_dim` channels.
  [[nodiscard]] POSENC_HOST_DEVICE int2 channels(int pair, int head_dim) const noexcept {
    const int first = layout_.placement == Placement::back ? head_dim - 2 * pairs_ : 0;
    if (layout_.pairing == Pairing::half) return {first + pair, first + pairs_ + pair};
    return {first + 2 * pair, first + 2 * pair + 1};
  }

  /// With several axes, the coordinate that is this pair's position. Otherwise 0.
  [[nodiscard]] POSENC_DEVICE int axis(int pair) const noexcept {
    detail::gpu::PairRates<1> rates;
    rates.read(rates_, static_cast<unsigned>(pair), true);
    return static_cast<int>(rates.axis(0));
  }

  /// magnitude * (cos, sin) of position * frequency[pair]. A position that is not accepted gives no useful angle.
  [[nodiscard]] POSENC_DEVICE float2 cos_sin(std::int64_t position, int pair) const noexcept {
    detail::gpu::Coordinates coordinates;
    detail::gpu::PairRates<1> rates;
    unsigned phase = 0;
    coordinates.set(0, position);
    rates.read(rates_, static_cast<unsigned>(pair), false);
    rates.phases(rates_, static_cast<unsigned>(pair), coordinates, &phase);
    const detail::CosSin<float> angle = detail::gpu::angle_of(phase, magnitude_, magnitude_);
    return {angle.cos, angle.sin};
  }

  /// (x cos - y sin, y cos + x sin), with the roundings of Rope::apply whatever the compiler's flags.
  [[nodiscard]] POSENC_DEVICE static float2 rotate(float2 angle, float2 values) noexcept {
    const detail::Pair<float> rotated = detail::rotate_pair<detail::gpu::Math>(detail::CosSin<float>{angle.x, angle.y},
                                                                               detail::Pair<float>{values.x, values.y});
    return {rotated.x, rotated.y};
  }

 private:
  friend class Rope;

  detail::gpu::Rates rates_{};
  std::int64_t last_position_ = max_position;
  float magnitude_ = 1;
  int pairs_ = 0;
  Layout layout_{};
};

}  // namespace posenc::cuda
