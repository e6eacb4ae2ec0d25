// Any norm of a checked part, on some of a token's heads as floats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/cache/detail/rows.hpp"
#include "posenc/layer/detail/stages.hpp"

namespace posenc::detail {

inline constexpr std::int64_t max_widened_weights = 1024;

POSENC_BEGIN_ISA

// `count` weights from `first` on, as floats: where they lie, or in `room`. Null if there are none.
inline const std::byte* as_floats(const NormWeights& values, KernelPointer<CopyJob> widen, std::int64_t first,
                                  std::int64_t count, float* room) noexcept {
  if (values.size() == 0) return nullptr;
  const auto* const bytes = static_cast<const std::byte*>(values.data());
  if (widen == nullptr) return bytes + first * size_of<float>;
  widen({bytes + first * size_of<Float16>, reinterpret_cast<std::byte*>(room), count});
  return reinterpret_cast<const std::byte*>(room);
}

// The moments of several heads of one width, by Welford's update.
struct PooledMoments {
  void add(const Moments& head) noexcept {
    const double step = head.mean - mean;
    mean += step / ++heads;
    squares += head.variance + step * (head.mean - mean);
  }

  double heads = 0;
  double mean = 0;
  double squares = 0;
};

struct TileNorm {
  const Part& part;
  const Stages& stages;
  const Rotation& rotation;
  float* weight_room;  // Each holds max_widened_weights.
  float* bias_room;

  void measure(Rows tile, const Slab& slab, PooledMoments& token) const noexcept {
    Moments moments[max_tile_rows];
    stages.moments({tile.data, tile.stride, slab.heads, slab.channels, part.norm->kind == NormKind::layer, moments});
    for (std::int64_t head = 0; head < slab.heads; ++head) token.add(moments[head]);
  }

  // Of whole heads. `token` is read only by a norm across heads.
  void normalise(Rows tile, const Slab& slab, const PooledMoments& token) const noexcept {
    const NormSettings& norm = *part.norm;
    const std::int64_t channels = normalised_channels(part, rotation);
    Moments moments[max_tile_rows];
    if (norm.across_heads) {
      const Moments pooled{static_cast<float>(token.mean), static_cast<float>(token.squares / token.heads)};
      for (std::int64_t head = 0; head < slab.heads; ++head) moments[head] = pooled;
    } else {
      stages.moments({tile.data, tile.stride, slab.heads, channels, norm.kind == NormKind::layer, moments});
    }
    weigh(tile, slab, 0, channels, moments, false);
  }

  // Only the weights, and only on the channels that rotate.
  void weigh_rotated(Rows tile, const Slab& slab, bool divides) const noexcept {
    const std::int64_t first = first_rotated_channel(rotation.layout, part.source.memory.dim, rotation.pairs);
    weigh(tile, slab, first, 2 * rotation.pairs, nullptr, divides);
  }

 private:
  // For `channels` of each head, from channel `first` of the head on; in pieces, if the weights would not fit their
  // room.
  void weigh(Rows tile, const Slab& slab, std::int64_t first, std::int64_t channels, const Moments* moments,
             bool divides) const noexcept {
    const NormSettings& norm = *part.norm;
    const std::int64_t stride = norm.across_heads || norm.per_head ? part.source.memory.dim : 0;
    const std::int64_t rows = (slab.heads - 1) * stride + channels <= max_widened_weights ? slab.heads : 1;
    for (std::int64_t head = 0; head < slab.heads; head += rows) {
      for (std::int64_t channel = first; channel < first + channels; channel += max_widened_weights) {
        const std::int64_t width = lesser(max_widened_weights, first + channels - channel);
        const std::int64_t start = (slab.first_head + head) * stride + channel;
        const std::int64_t count = (rows - 1) * stride + width;
        AffineJob job{.values = tile.data + head * tile.stride + (channel - slab.first_channel) * size_of<float>,
                      .stride = tile.stride,
                      .rows = rows,
                      .channels = width,
                      .weight_offset = norm.weight_offset,
                      .weights = as_floats(norm.weights, stages.widen_weights, start, count, weight_room),
                      .bias = as_floats(norm.bias, stages.widen_bias, start, count, bias_room),
                      .weight_stride = stride * size_of<float>};
        job.moments = moments == nullptr ? nullptr : moments + head;
        job.epsilon = norm.epsilon;
        job.divides = divides;
        stages.affine(job);
      }
    }
  }
};

POSENC_END_ISA
}  // namespace posenc::detail
