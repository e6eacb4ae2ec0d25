// What T5's and Shaw's encodings hand to the kernels: keys as offsets, and a band of values, one per distance.
#pragma once

#include <cstdint>

#include "posenc/core/positions.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/relative/detail/score_tile.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// The whole positions of a block of keys, as the first one's and the offsets from it.
class KeyOffsets {
 public:
  KeyOffsets(const Positions& keys, const KeyBlock& block) noexcept
      : consecutive_(block.consecutive),
        origin_(whole_at(keys, block.first)),
        most_(consecutive_ ? block.count - 1 : 0) {
    for (std::int64_t key = 0; key < block.count && !consecutive_; ++key) {
      offsets_[key] = whole_at(keys, block.first + key) - origin_;
      least_ = lesser(least_, offsets_[key]);
      most_ = greater(most_, offsets_[key]);
    }
  }

  [[nodiscard]] std::int64_t origin() const noexcept { return origin_; }
  [[nodiscard]] std::int64_t least() const noexcept { return least_; }
  [[nodiscard]] std::int64_t most() const noexcept { return most_; }

  // Null if they are 0, 1, 2, ...
  [[nodiscard]] const std::int64_t* list() const noexcept { return consecutive_ ? nullptr : offsets_; }

 private:
  bool consecutive_;
  std::int64_t origin_;
  std::int64_t least_ = 0;
  std::int64_t most_;
  std::int64_t offsets_[block_keys];
};

// Repeats band[0] before it and band[last] after it, as BandKernel expects.
inline void fill_margins(float* band, std::int64_t last) noexcept {
  const float before = band[0];
  const float after = band[last];
  for (std::int64_t i = 0; i < band_margin; ++i) band[i - band_margin] = before;
  for (std::int64_t i = 0; i < band_margin; ++i) band[last + 1 + i] = after;
}

POSENC_END_ISA
}  // namespace posenc::detail
