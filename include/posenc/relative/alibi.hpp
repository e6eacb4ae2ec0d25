#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/relative/detail/score_tile.hpp"

namespace posenc {

/// What becomes of a key that lies after its query. The forms agree on all other keys.
enum class AlibiForm : std::uint8_t {
  symmetric,  ///< It is biased by its distance: for encoders, and for decoders that apply their own mask.
  causal,     ///< It is masked: its score becomes minus infinity.
};

struct AlibiOptions {
  std::int64_t heads = 0;  ///< Of the whole model, however it is sharded; at most 65,536.
  double max_bias = 8;     ///< The gentlest slope is 2^-max_bias. MPT calls it alibi_bias_max.
  double scale = 1;        ///< On the bias. 1/sqrt(head width) for Falcon, which scales it with the scores.
  double factor = 1;       ///< Position interpolation: distances are divided by it.
  AlibiForm form = AlibiForm::symmetric;
  std::int64_t shard = 0;   ///< Which of the `shards` equal runs of heads this tensor-parallel rank has.
  std::int64_t shards = 1;  ///< It must divide `heads`.
};

/// Attention with linear biases: score -= slope[head] * |key position - query position|.
///
/// With P the greatest power of two up to `heads`, the first P slopes are 2^(-max_bias * (h + 1) / P), and the rest
/// are every other slope of the series for 2P. An Alibi is immutable and safe to share between threads.
class Alibi {
 public:
  static Result<Alibi> create(const AlibiOptions& options);

  /// For a layer without this bias: it has no heads, checks the tile and positions, and adds nothing.
  static Alibi none() { return {}; }

  // Moving copies, so that no Alibi turns into none().
  Alibi(const Alibi&) = default;
  Alibi& operator=(const Alibi&) = default;

  /// One per head of this shard, times scale / factor: what a fused attention kernel takes. A temporary gives a copy.
  [[nodiscard]] std::span<const float> slopes() const& noexcept { return slopes_; }
  [[nodiscard]] std::vector<float> slopes() const&& { return slopes_; }

  /// Adds the bias to a tile of scaled scores, viewed as {.tokens = queries, .heads = heads, .dim = keys}. The tile
  /// has all heads of this shard or, if `first_head` is given, those from there on. Masked scores stay masked.
  ///
  /// It allocates nothing, and writes nothing if it fails: on a bad view or position, or sizes that do not agree.
  template <Element T>
  POSENC_ISA_TAG Status add(const Positions& queries, const Positions& keys, const Heads<T>& scores,
                            const std::optional<std::int64_t>& first_head = {}) const noexcept {
    const detail::View& tile = detail::view_of(scores);
    POSENC_TRY(detail::check_writable("scores", tile));
    POSENC_TRY(detail::check_scores("scores", tile, queries, keys));
    if (slopes_.empty()) return {};
    POSENC_TRY(detail::check_one_axis(queries, keys));
    POSENC_TRY(detail::check_score_heads(tile, first_head, std::ssize(slopes_)));
    if (tile.empty()) return {};
    for (auto block = detail::key_block(keys, 0); block.count > 0; block = detail::key_block(keys, block.end())) {
      add_block(queries, keys, block, tile, slopes_.data() + first_head.value_or(0),
                detail::kernel<detail::AlibiKernel<T>>());
    }
    return {};
  }

 private:
  Alibi() = default;

  static constexpr std::int64_t max_run = std::int64_t{1} << 20;  // Of queries; see is_near.

  // 0, 1, 2, ...
  alignas(64) static constexpr auto counting = [] {
    std::array<float, detail::block_keys> numbers{};
    float* const first = numbers.data();
    for (int i = 0; i < detail::block_keys; ++i) first[i] = static_cast<float>(i);
    return numbers;
  }();

  // Whether a float holds position - origin exactly, and so any distance between two runs that start at such.
  POSENC_ISA_TAG static bool is_near(double position, double origin) noexcept {
    return detail::is_whole(position) && std::fabs(position - origin) <= 0x1p22;
  }

  // The kernel gets positions less that of the block's first key, and subtracts them in float. Where that would not be
  // exact, it gets the distances, formed in double.
  POSENC_ISA_TAG void add_block(const Positions& queries, const Positions& keys, const detail::KeyBlock& block,
                                const detail::View& tile, const float* slopes,
                                detail::KernelPointer<detail::AlibiJob> add_bias) const noexcept {
    alignas(64) float offsets[detail::block_keys];
    alignas(64) float distances[detail::block_keys];
    const double origin = keys.at(block.first);
    bool keys_near = detail::is_whole(origin);
    for (std::int64_t key = 0; key < block.count && keys_near && !block.consecutive; ++key) {
      const double position = keys.at(block.first + key);
      keys_near = is_near(position, origin);
      offsets[key] = static_cast<float>(position - origin);
    }

    for (std::int64_t query = 0; query < tile.tokens;) {
      detail::AlibiJob job{.row_stride = tile.token_bytes(), .rows = 1, .columns = block.count, .causal = causal_};
      const double position = queries.at(query);
      if (keys_near && is_near(position, origin)) {
        job.rows = detail::run_length(queries, query, max_run);
        job.query = static_cast<float>(position - origin);
        job.keys = block.consecutive ? counting.data() : offsets;
        job.consecutive = block.consecutive;
      } else {
        for (std::int64_t key = 0; key < block.count; ++key) {
          distances[key] = static_cast<float>(keys.at(block.first + key) - position);
        }
        job.keys = distances;
      }
      for (std::int64_t head = 0; head < tile.heads; ++head) {
        job.scores = tile.at(query, head, block.first);
        job.slope = slopes[head];
        add_bias(job);
      }
      query += job.rows;
    }
  }

  std::vector<float> slopes_;
  bool causal_ = false;
};

inline Result<Alibi> Alibi::create(const AlibiOptions& options) {
  POSENC_TRY(detail::check_between("heads", options.heads, 1, detail::max_bias_heads));
  POSENC_TRY(detail::check_enum("form", options.form, AlibiForm::causal));
  POSENC_TRY(detail::check_positive("max_bias", options.max_bias));
  POSENC_TRY(detail::check_positive("scale", options.scale));
  POSENC_TRY(detail::check_positive("factor", options.factor));
  if (std::log10(options.scale) > std::log10(options.factor) + 18) {  // So that every bias is a finite float.
    return Status::error("scale is {} and factor is {}; scale / factor must be at most 1e18", options.scale,
                         options.factor);
  }
  if (options.shards < 1 || options.heads % options.shards != 0) {
    return Status::error("shards is {}; it must be above 0 and divide the {} heads", options.shards, options.heads);
  }
  POSENC_TRY(detail::check_between("shard", options.shard, 0, options.shards - 1));

  Alibi alibi;
  alibi.causal_ = options.form == AlibiForm::causal;
  const auto power = static_cast<double>(std::bit_floor(detail::to_size(options.heads)));
  const std::int64_t count = options.heads / options.shards;
  alibi.slopes_.resize(detail::to_size(count));
  for (std::int64_t local = 0; local < count; ++local) {
    const auto head = static_cast<double>(options.shard * count + local);
    const double share = (head < power ? head + 1 : head - power + 0.5) / power;
    alibi.slopes_[detail::to_size(local)] =
        static_cast<float>(std::exp2(-options.max_bias * share) * options.scale / options.factor);
  }
  return alibi;
}

}  // namespace posenc
