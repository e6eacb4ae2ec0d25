// Which row of a table each key takes, for encodings in which many distances share a row.
#pragma once

#include <cstdint>
#include <span>

#include "posenc/core/checks.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/detail/mix_kernel.hpp"
#include "posenc/detail/rates.hpp"
#include "posenc/detail/score_tile.hpp"

namespace posenc::detail {

// Beyond any distance between two positions.
inline constexpr std::int64_t endless = std::int64_t{1} << 40;

// The distances from `least` to `most`, both included, all of which take `row`.
struct Band {
  std::int64_t row;
  std::int64_t least;
  std::int64_t most;
};

// A line of distances, key - query, as stretches that share a row. `band_of(distance)` gives a Band.
class Stretches {
 public:
  static constexpr std::int64_t capacity = block_keys + block_queries;
  static constexpr std::int64_t line_floats = capacity + row_alignment;

  // The distances least, least + 1, ..., of which there are `count`.
  template <class BandOf>
  void find(BandOf band_of, std::int64_t least, std::int64_t count) noexcept {
    size_ = 0;
    for (std::int64_t end = 0; end < count;) {
      const Band band = band_of(least + end);
      end = lesser(band.most - least + 1, count);
      append(band.row, end);
    }
  }

  // The distances from one query to a block of keys.
  template <class BandOf>
  void find(BandOf band_of, std::int64_t query, const Positions& keys, const KeyBlock& block) noexcept {
    const auto distance = [&](std::int64_t key) { return whole_at(keys, block.first + key) - query; };
    if (block.consecutive) return find(band_of, distance(0), block.count);
    size_ = 0;
    for (std::int64_t end = 0; end < block.count;) {
      const Band band = band_of(distance(end++));
      while (end < block.count && distance(end) >= band.least && distance(end) <= band.most) ++end;
      append(band.row, end);
    }
  }

  [[nodiscard]] std::span<const Stretch> list() const noexcept { return {stretches_, to_size(size_)}; }

  // Writes value_of(row) for each distance into `line`, which holds line_floats.
  template <class ValueOfRow>
  void spread(ValueOfRow value_of, float* line) const noexcept {
    std::int64_t next = 0;
    for (const Stretch& stretch : list()) {
      const float value = value_of(stretch.row);
      // Whole groups, which compilers vectorise. The next stretch overwrites the excess.
      for (; next < stretch.end; next += row_alignment) {
        POSENC_UNROLL
        for (std::int64_t i = 0; i < row_alignment; ++i) line[next + i] = value;
      }
      next = stretch.end;
    }
  }

 private:
  void append(std::int64_t row, std::int64_t end) noexcept {
    stretches_[size_++] = {static_cast<std::int32_t>(row), static_cast<std::int32_t>(end)};
  }

  Stretch stretches_[capacity];
  std::int64_t size_ = 0;
};

}  // namespace posenc::detail
