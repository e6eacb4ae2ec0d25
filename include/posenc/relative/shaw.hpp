#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/phase_rates.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/relative/detail/key_offsets.hpp"
#include "posenc/relative/detail/score_tile.hpp"

namespace posenc {

struct ShawOptions {
  std::int64_t left = 0;   ///< Keys further before the query than this share the first row; at most 65,536.
  std::int64_t right = 0;  ///< Keys further after it than this share the last; likewise.
  double scale = 1;        ///< On the key term: the softmax scale, if the scores have it and the queries do not.
};

/// Shaw's relative embeddings. A key's embedding is row clamp(key position - query position, -left, right) + left of
/// a table that all heads share. A model with both terms has two tables, and so two of these. A Shaw is immutable and
/// safe to share between threads.
///
/// Tiles are viewed as {.tokens = queries, .heads = heads, .dim = keys}. The calls allocate nothing, and write nothing
/// if they fail: on a bad view, a position that is not whole, sizes that do not agree, or views that overlap.
class Shaw {
 public:
  /// `table` is viewed as {.tokens = left + right + 1, .dim = head width}. It is small, and is copied. Fails if it has
  /// other rows, a width above 4,096, more than 2^24 values, or one that is not finite.
  template <class T>
  static Result<Shaw> create(const Heads<T>& table, const ShawOptions& options) {
    POSENC_TRY(detail::check_between("left", options.left, 0, max_size));
    POSENC_TRY(detail::check_between("right", options.right, 0, max_size));
    if (!detail::is_within(options.scale, 1e18) || options.scale <= 0) {
      return Status::error("scale is {}; it must be above 0 and at most 1e18", options.scale);
    }
    POSENC_TRY(detail::check_matrix("table", detail::view_of(table)));
    if (table.tokens() != options.left + options.right + 1) {
      return Status::error("table has {} rows, but left {} and right {} need {}", table.tokens(), options.left,
                           options.right, options.left + options.right + 1);
    }
    POSENC_TRY(detail::check_between("the table's dim", table.dim(), 1, max_dim));
    if (table.tokens() * table.dim() > max_values) {
      return Status::error("table has {} rows of dim {}; their product must be at most 2^24", table.tokens(),
                           table.dim());
    }
    POSENC_TRY(detail::check_finite_matrix("table", table));

    Shaw shaw;
    shaw.options_ = options;
    shaw.dim_ = table.dim();
    shaw.rows_.resize(detail::to_size(table.tokens() * shaw.row_stride()));
    shaw.columns_.resize(detail::to_size(table.dim() * shaw.column_stride()));
    for (std::int64_t row = 0; row < table.tokens(); ++row) {
      for (std::int64_t channel = 0; channel < table.dim(); ++channel) {
        const float value = detail::element_at(table, row, channel);
        shaw.rows_[detail::to_size(row * shaw.row_stride() + channel)] = value;
        shaw.columns_[detail::to_size(channel * shaw.column_stride() + row)] =
            static_cast<float>(options.scale * value);
      }
    }
    return shaw;
  }

  /// For a layer without the term: it has dim 0, checks the views and positions, and adds nothing.
  static Shaw none() { return {}; }

  // Moving copies, so that no Shaw is ever empty.
  Shaw(const Shaw&) = default;
  Shaw& operator=(const Shaw&) = default;

  [[nodiscard]] std::int64_t dim() const noexcept { return dim_; }

  /// scores[query][head][key] += scale * dot(q[query][head], the key's embedding). Masked scores stay masked.
  template <class Q, Element T>
  POSENC_ISA_TAG Status add_key_term(const Positions& queries, const Positions& keys, const Heads<Q>& q,
                                     const Heads<T>& scores) const noexcept {
    const detail::View& tile = detail::view_of(scores);
    POSENC_TRY(detail::check_readable("q", detail::view_of(q)));
    POSENC_TRY(detail::check_writable("scores", tile));
    POSENC_TRY(check(queries, keys, "scores", tile, "q", detail::view_of(q)));
    if (dim_ == 0 || tile.empty()) return {};
    for (auto block = detail::key_block(keys, 0); block.count > 0; block = detail::key_block(keys, block.end())) {
      add_key_block(queries, keys, block, detail::view_of(q), tile,
                    detail::kernel<detail::MixKernel<std::remove_const_t<Q>>>(),
                    detail::kernel<detail::BandKernel<T>>());
    }
    return {};
  }

  /// output[query][head] += the sum over the keys of weights[query][head][key] * the key's embedding. The sum is made
  /// in float, key by key, so a float output has the same bits however the keys are cut into tiles. A 16-bit output
  /// is rounded once a call.
  template <class W, Element T>
  POSENC_ISA_TAG Status add_value_term(const Positions& queries, const Positions& keys, const Heads<W>& weights,
                                       const Heads<T>& output) const noexcept {
    const detail::View& tile = detail::view_of(weights);
    const detail::View& out = detail::view_of(output);
    POSENC_TRY(detail::check_readable("weights", tile));
    POSENC_TRY(detail::check_writable("output", out));
    POSENC_TRY(check(queries, keys, "weights", tile, "output", out));
    if (dim_ == 0 || tile.empty()) return {};
    alignas(64) float sums[max_dim];
    for (std::int64_t channel = dim_; channel < row_stride(); ++channel) sums[channel] = 0;
    for (std::int64_t query = 0; query < tile.tokens; ++query) {
      for (std::int64_t head = 0; head < tile.heads; ++head) {
        detail::kernel<detail::CopyKernel<T, float>>()({out.at(query, head), reinterpret_cast<std::byte*>(sums), dim_});
        sum_values(detail::whole_at(queries, query), keys, tile.at(query, head), tile.element_size(), sums,
                   detail::kernel<detail::MixKernel<std::remove_const_t<W>>>());
        detail::kernel<detail::CopyKernel<float, T>>()({detail::bytes_of(sums), out.at(query, head), dim_});
      }
    }
    return {};
  }

 private:
  using Mix = detail::KernelPointer<detail::MixJob>;
  using AddBand = detail::KernelPointer<detail::BandJob>;
  static constexpr std::int64_t max_size = 65536;
  static constexpr std::int64_t max_dim = 4096;
  static constexpr std::int64_t max_values = std::int64_t{1} << 24;

  Shaw() = default;

  [[nodiscard]] std::int64_t last_row() const noexcept { return options_.left + options_.right; }
  [[nodiscard]] std::int64_t row_stride() const noexcept { return detail::padded(dim_); }

  // Whole vectors can be read from any row on.
  [[nodiscard]] std::int64_t column_stride() const noexcept { return last_row() + detail::row_alignment; }

  POSENC_ISA_TAG [[nodiscard]] std::int64_t clipped(std::int64_t row) const noexcept {
    return detail::greater(0, detail::lesser(row, last_row()));
  }

  POSENC_ISA_TAG Status check(const Positions& queries, const Positions& keys, const char* tile_name,
                              const detail::View& tile, const char* name, const detail::View& vectors) const noexcept {
    POSENC_TRY(detail::check_scores(tile_name, tile, queries, keys));
    if (vectors.tokens != tile.tokens || vectors.heads != tile.heads) {
      return Status::error("{} has {} tokens of {} heads, but the tile has {} of {}", name, vectors.tokens,
                           vectors.heads, tile.tokens, tile.heads);
    }
    POSENC_TRY(detail::check_apart(tile_name, tile, name, vectors));
    if (dim_ == 0) return {};
    if (vectors.dim != dim_ && vectors.tokens > 0) {
      return Status::error("{} has dim {}, but the table has dim {}", name, vectors.dim, dim_);
    }
    return detail::check_whole_distances(queries, keys);
  }

  // A query meets few rows, however many keys there are: takes its dot product with each, and spreads those.
  POSENC_ISA_TAG void add_key_block(const Positions& queries, const Positions& keys, const detail::KeyBlock& block,
                                    const detail::View& q, const detail::View& tile, Mix mix,
                                    AddBand add_band) const noexcept {
    const detail::KeyOffsets offsets(keys, block);
    alignas(64) float band[detail::band_margin + detail::block_keys + detail::band_margin];
    float* const dots = band + detail::band_margin;

    // For `count` keys from `first` on, which meet the rows from `lowest` to `highest`.
    const auto add = [&](std::int64_t query, std::int64_t first, std::int64_t count, const std::int64_t* list,
                         std::int64_t start, std::int64_t lowest, std::int64_t highest) {
      for (std::int64_t head = 0; head < tile.heads; ++head) {
        take_dots(q.at(query, head), lowest, highest, dots, mix);
        add_band({.scores = tile.at(query, head, first),
                  .columns = count,
                  .offsets = list,
                  .start = start - lowest,
                  .values = dots,
                  .last = highest - lowest});
      }
    };
    for (std::int64_t query = 0; query < tile.tokens; ++query) {
      const std::int64_t start = offsets.origin() - detail::whole_at(queries, query) + options_.left;
      const std::int64_t lowest = clipped(start + offsets.least());
      const std::int64_t highest = clipped(start + offsets.most());
      if (highest - lowest < detail::block_keys) {
        add(query, block.first, block.count, offsets.list(), start, lowest, highest);
        continue;
      }
      for (std::int64_t key = 0; key < block.count; ++key) {  // Keys scattered over a long table go one by one.
        const std::int64_t row = clipped(start + offsets.list()[key]);
        add(query, block.first + key, 1, nullptr, row, row, row);
      }
    }
  }

  POSENC_ISA_TAG void take_dots(const std::byte* query, std::int64_t lowest, std::int64_t highest, float* dots,
                                Mix mix) const noexcept {
    const std::int64_t width = detail::padded(highest - lowest + 1);
    std::memset(dots, 0, detail::to_size(width) * sizeof(float));
    mix({.weights = query,
         .count = dim_,
         .matrix = columns_.data() + lowest,
         .last = dim_ - 1,
         .row_stride = column_stride(),
         .sums = dots,
         .width = width});
    detail::fill_margins(dots, highest - lowest);
  }

  POSENC_ISA_TAG void sum_values(std::int64_t query, const Positions& keys, const std::byte* weights,
                                 std::int64_t weight_size, float* sums, Mix mix) const noexcept {
    for (auto block = detail::key_block(keys, 0); block.count > 0; block = detail::key_block(keys, block.end())) {
      const detail::KeyOffsets offsets(keys, block);
      mix({.weights = weights + block.first * weight_size,
           .count = block.count,
           .offsets = offsets.list(),
           .start = offsets.origin() - query + options_.left,
           .matrix = rows_.data(),
           .last = last_row(),
           .row_stride = row_stride(),
           .sums = sums,
           .width = row_stride()});
    }
  }

  ShawOptions options_{};
  std::int64_t dim_ = 0;
  std::vector<float> rows_;     // The table, for the value term.
  std::vector<float> columns_;  // Its transpose times the scale, for the key term.
};

}  // namespace posenc
