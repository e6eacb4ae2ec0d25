#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/relative/buckets.hpp"
#include "posenc/relative/detail/key_offsets.hpp"
#include "posenc/relative/detail/score_tile.hpp"

namespace posenc {

/// T5's bias: score += table[bucket(key position - query position)][head]. It is immutable and safe to share between
/// threads.
class BucketBias {
 public:
  /// `table` is the checkpoint's relative_attention_bias, viewed as {.tokens = buckets, .dim = heads}; for a
  /// tensor-parallel shard, slice its channels. It is copied, as one value for each head and distance. Fails if its
  /// rows are not the buckets, a value is not finite, or heads * max_distance is above 2^22.
  template <class T>
  static Result<BucketBias> create(const Heads<T>& table, const RelativeBucketsOptions& options) {
    const Result<RelativeBuckets> buckets = RelativeBuckets::create(options);
    if (!buckets.ok()) return Error{buckets.message()};
    POSENC_TRY(detail::check_matrix("table", detail::view_of(table)));
    if (table.tokens() != options.buckets) {
      return Status::error("table has {} rows, but buckets is {}", table.tokens(), options.buckets);
    }
    POSENC_TRY(detail::check_between("the table's dim, one channel per head,", table.dim(), 1, detail::max_bias_heads));
    if (table.dim() * options.max_distance > max_values) {
      return Status::error("max_distance is {} and the table has {} heads; their product must be at most 2^22",
                           options.max_distance, table.dim());
    }
    POSENC_TRY(detail::check_finite_matrix("table", table));

    BucketBias bias;
    bias.heads_ = table.dim();
    bias.reach_ = buckets.value().reach();
    bias.last_ = options.bidirectional ? 2 * bias.reach_ : bias.reach_;
    bias.bands_.resize(detail::to_size(bias.band_start(bias.heads_)));
    for (std::int64_t head = 0; head < bias.heads_; ++head) {
      float* const band = bias.bands_.data() + bias.band_start(head);
      for (std::int64_t index = 0; index <= bias.last_; ++index) {
        band[index] = detail::element_at(table, buckets.value().bucket(index - bias.reach_), head);
      }
      detail::fill_margins(band, bias.last_);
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
  POSENC_ISA_TAG Status add(const Positions& queries, const Positions& keys, const Heads<T>& scores,
                            const std::optional<std::int64_t>& first_head = {}) const noexcept {
    const detail::View& tile = detail::view_of(scores);
    POSENC_TRY(detail::check_writable("scores", tile));
    POSENC_TRY(detail::check_scores("scores", tile, queries, keys));
    if (heads_ == 0) return {};
    POSENC_TRY(detail::check_whole_distances(queries, keys));
    POSENC_TRY(detail::check_score_heads(tile, first_head, heads_));
    if (tile.empty()) return {};
    for (auto block = detail::key_block(keys, 0); block.count > 0; block = detail::key_block(keys, block.end())) {
      add_block(queries, keys, block, tile, first_head.value_or(0), detail::kernel<detail::BandKernel<T>>());
    }
    return {};
  }

 private:
  static constexpr std::int64_t max_values = std::int64_t{1} << 22;

  BucketBias() = default;

  [[nodiscard]] std::int64_t band_start(std::int64_t head) const noexcept {
    return head * (last_ + 1 + 2 * detail::band_margin) + detail::band_margin;
  }

  POSENC_ISA_TAG void add_block(const Positions& queries, const Positions& keys, const detail::KeyBlock& block,
                                const detail::View& tile, std::int64_t first_head,
                                detail::KernelPointer<detail::BandJob> add_band) const noexcept {
    const detail::KeyOffsets offsets(keys, block);
    for (std::int64_t query = 0, rows = 0; query < tile.tokens; query += rows) {
      rows = detail::run_length(queries, query, tile.tokens);
      const std::int64_t start = offsets.origin() - detail::whole_at(queries, query) + reach_;
      for (std::int64_t head = 0; head < tile.heads; ++head) {
        add_band({.scores = tile.at(query, head, block.first),
                  .row_stride = tile.token_bytes(),
                  .rows = rows,
                  .columns = block.count,
                  .offsets = offsets.list(),
                  .start = start,
                  .values = bands_.data() + band_start(first_head + head),
                  .last = last_});
      }
    }
  }

  std::int64_t heads_ = 0;
  std::int64_t reach_ = 0;
  std::int64_t last_ = 0;
  std::vector<float> bands_;  // For each head, the bias at the distances from -reach_ to last_ - reach_.
};

}  // namespace posenc
