#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "posenc/core/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/add_kernel.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/detail/score_tile.hpp"
#include "posenc/detail/stretches.hpp"
#include "posenc/relative/buckets.hpp"

namespace posenc {

/// T5's bias: score += table[bucket(key position - query position)][head]. It is immutable and safe to share between
/// threads.
class BucketBias {
 public:
  /// `table` is the checkpoint's relative_attention_bias, viewed as {.tokens = buckets, .dim = heads}; for a
  /// tensor-parallel shard, slice its channels. It is small, and is copied. Fails if its rows are not the buckets, or
  /// a value is not finite.
  template <class T>
  static Result<BucketBias> create(const Heads<T>& table, const RelativeBucketsOptions& options) {
    const Result<RelativeBuckets> buckets = RelativeBuckets::create(options);
    if (!buckets.ok()) return Error{buckets.message()};
    POSENC_TRY(detail::check_matrix("table", detail::view_of(table)));
    if (table.tokens() != options.buckets) {
      return Status::error("table has {} rows, but buckets is {}", table.tokens(), options.buckets);
    }
    POSENC_TRY(detail::check_between("the table's dim, a channel a head,", table.dim(), 1, detail::max_bias_heads));
    POSENC_TRY(detail::check_finite_matrix("table", table));

    BucketBias bias;
    bias.buckets_ = buckets.value();
    bias.rows_ = table.tokens();
    bias.heads_ = table.dim();
    for (std::int64_t head = 0; head < bias.heads_; ++head) {
      for (std::int64_t row = 0; row < bias.rows_; ++row) bias.values_.push_back(detail::element_at(table, row, head));
    }
    return bias;
  }

  /// For a layer without this bias: it has no heads, checks the tile and positions, and adds nothing.
  static BucketBias none() { return {}; }

  // Moving copies, so that no BucketBias is ever empty.
  BucketBias(const BucketBias&) = default;
  BucketBias& operator=(const BucketBias&) = default;

  /// Adds the bias to a tile of scores, as Alibi::add does. It also fails on a position that is not whole.
  template <Element T>
  Status add(const Positions& queries, const detail::KeyPositions& keys, const Heads<T>& scores,
             const std::optional<std::int64_t>& first_head = {}) const noexcept {
    const detail::View& tile = detail::view_of(scores);
    POSENC_TRY(detail::check_writable("scores", tile));
    POSENC_TRY(detail::check_tile("scores", tile, queries, keys));
    if (heads_ == 0) return {};
    POSENC_TRY(detail::check_whole_distances(queries, keys));
    POSENC_TRY(detail::check_tile_heads(tile, first_head, heads_));
    if (tile.empty()) return {};
    for (detail::KeyBlock block = keys.block(0); block.count > 0; block = keys.block(block.end())) {
      add_block(queries, keys.positions(), block, tile, first_head.value_or(0),
                detail::kernel<detail::AddKernel<float, T>>());
    }
    return {};
  }

 private:
  BucketBias() = default;

  // Where queries and keys both count up by one, each row's bias is that of the row above, moved right by one. So one
  // line of biases serves them all, each row starting a step further back in it.
  void add_block(const Positions& queries, const Positions& keys, const detail::KeyBlock& block,
                 const detail::View& tile, std::int64_t first_head,
                 detail::KernelPointer<detail::CopyJob> add_rows) const noexcept {
    const auto band_of = [this](std::int64_t distance) { return buckets_.band(distance); };
    detail::Stretches stretches;
    alignas(64) float line[detail::Stretches::line_floats];
    for (std::int64_t query = 0, rows = 1; query < tile.tokens; query += rows) {
      if (block.consecutive) {
        rows = detail::run_length(queries, query, detail::lesser(tile.tokens - query, detail::block_queries));
        const std::int64_t least = detail::whole_at(keys, block.first) - detail::whole_at(queries, query + rows - 1);
        stretches.find(band_of, least, block.count + rows - 1);
      } else {
        stretches.find(band_of, detail::whole_at(queries, query), keys, block);
      }
      for (std::int64_t head = 0; head < tile.heads; ++head) {
        const float* values = values_.data() + (first_head + head) * rows_;
        stretches.spread([values](std::int64_t row) { return values[row]; }, line);
        add_rows({.source = detail::bytes_of(line + rows - 1),
                  .destination = tile.at(query, head, block.first),
                  .channels = block.count,
                  .rows = rows,
                  .source_stride = -detail::size_of<float>,
                  .destination_stride = tile.token_bytes()});
      }
    }
  }

  RelativeBuckets buckets_;
  std::int64_t rows_ = 0;
  std::int64_t heads_ = 0;
  std::vector<float> values_;  // [heads, rows]
};

}  // namespace posenc
