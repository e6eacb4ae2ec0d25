#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "posenc/core/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/add_kernel.hpp"
#include "posenc/detail/copy_kernel.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/detail/mix_kernel.hpp"
#include "posenc/detail/score_tile.hpp"
#include "posenc/detail/stretches.hpp"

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
  /// other rows, or a value is not finite.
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
        shaw.columns_[detail::to_size(channel * shaw.column_stride() + row)] = value;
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
  Status add_key_term(const Positions& queries, const detail::KeyPositions& keys, const Heads<Q>& q,
                      const Heads<T>& scores) const noexcept {
    const detail::View& tile = detail::view_of(scores);
    POSENC_TRY(detail::check_readable("q", detail::view_of(q)));
    POSENC_TRY(detail::check_writable("scores", tile));
    POSENC_TRY(check(queries, keys, "scores", tile, "q", detail::view_of(q)));
    if (dim_ == 0 || tile.empty()) return {};
    for (detail::KeyBlock block = keys.block(0); block.count > 0; block = keys.block(block.end())) {
      add_key_block(queries, keys.positions(), block, detail::view_of(q), tile,
                    detail::kernel<detail::MixKernel<std::remove_const_t<Q>>>(),
                    detail::kernel<detail::AddKernel<float, T>>());
    }
    return {};
  }

  /// output[query][head] += the sum over the keys of weights[query][head][key] * the key's embedding. The sum is made
  /// in float, key by key, so a float output has the same bits however the keys are cut into tiles. A 16-bit output
  /// is rounded once a call.
  template <class W, Element T>
  Status add_value_term(const Positions& queries, const detail::KeyPositions& keys, const Heads<W>& weights,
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
        sum_values(detail::whole_at(queries, query), keys, tile.at(query, head), tile.element_size, sums,
                   detail::kernel<detail::MixKernel<std::remove_const_t<W>>>());
        detail::kernel<detail::CopyKernel<float, T>>()({detail::bytes_of(sums), out.at(query, head), dim_});
      }
    }
    return {};
  }

 private:
  using Mix = detail::KernelPointer<detail::MixJob>;
  static constexpr std::int64_t max_size = 65536;
  static constexpr std::int64_t max_dim = 4096;
  static constexpr std::int64_t window = 256;  // The most rows whose dot products are taken at once.

  Shaw() = default;

  [[nodiscard]] std::int64_t row_stride() const noexcept { return detail::padded(dim_); }

  // Whole vectors can be read from any row on.
  [[nodiscard]] std::int64_t column_stride() const noexcept {
    return options_.left + options_.right + detail::row_alignment;
  }

  [[nodiscard]] detail::Band band(std::int64_t distance) const noexcept {
    const std::int64_t clipped = detail::greater(-options_.left, detail::lesser(distance, options_.right));
    return {clipped + options_.left, clipped == -options_.left ? -detail::endless : clipped,
            clipped == options_.right ? detail::endless : clipped};
  }

  Status check(const Positions& queries, const detail::KeyPositions& keys, const char* tile_name,
               const detail::View& tile, const char* name, const detail::View& vectors) const noexcept {
    POSENC_TRY(detail::check_tile(tile_name, tile, queries, keys));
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
  void add_key_block(const Positions& queries, const Positions& keys, const detail::KeyBlock& block,
                     const detail::View& q, const detail::View& tile, Mix mix,
                     detail::KernelPointer<detail::CopyJob> add_rows) const noexcept {
    detail::Stretches stretches;
    alignas(64) float line[detail::Stretches::line_floats];
    alignas(64) float dots[window];
    const auto scale = static_cast<float>(options_.scale);
    for (std::int64_t query = 0; query < tile.tokens; ++query) {
      stretches.find([this](std::int64_t distance) { return band(distance); }, detail::whole_at(queries, query), keys,
                     block);
      std::int64_t lowest = detail::endless;
      std::int64_t highest = 0;
      for (const detail::Stretch& stretch : stretches.list()) {
        lowest = detail::lesser(lowest, stretch.row);
        highest = detail::greater(highest, stretch.row);
      }
      for (std::int64_t head = 0; head < tile.heads; ++head) {
        std::int64_t first = 0;  // `dots` holds the rows from `first` up to `end`.
        std::int64_t end = 0;
        const auto term = [&](std::int64_t row) {
          if (row < first || row >= end) {
            // Scattered keys may jump about a long table, and then each takes the least window.
            const bool fits = highest - lowest < window;
            first = fits ? lowest : row;
            end = detail::lesser(highest + 1, first + (fits || block.consecutive ? window : detail::row_alignment));
            const std::int64_t width = detail::padded(end - first);
            for (std::int64_t i = 0; i < width; ++i) dots[i] = 0;
            mix({.weights = q.at(query, head),
                 .count = dim_,
                 .matrix = columns_.data() + first,
                 .row_stride = column_stride(),
                 .sums = dots,
                 .width = width});
          }
          return scale * dots[row - first];
        };
        stretches.spread(term, line);
        add_rows({detail::bytes_of(line), tile.at(query, head, block.first), block.count});
      }
    }
  }

  void sum_values(std::int64_t query, const detail::KeyPositions& keys, const std::byte* weights,
                  std::int64_t weight_size, float* sums, Mix mix) const noexcept {
    detail::Stretches stretches;
    for (detail::KeyBlock block = keys.block(0); block.count > 0; block = keys.block(block.end())) {
      stretches.find([this](std::int64_t distance) { return band(distance); }, query, keys.positions(), block);
      mix({.weights = weights + block.first * weight_size,
           .count = block.count,
           .stretches = stretches.list().data(),
           .matrix = rows_.data(),
           .row_stride = row_stride(),
           .sums = sums,
           .width = row_stride()});
    }
  }

  ShawOptions options_{};
  std::int64_t dim_ = 0;
  std::vector<float> rows_;     // The table, for the value term.
  std::vector<float> columns_;  // Its transpose, for the key term.
};

}  // namespace posenc
