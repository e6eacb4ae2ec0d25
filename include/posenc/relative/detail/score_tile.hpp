// Checks a [queries, heads, keys] tile of scores, and cuts its keys into blocks.
#pragma once

#include <cstdint>
#include <optional>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/position_runs.hpp"
#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/matrix.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// The most keys that are worked on at once, which sizes the scratch space on the stack.
inline constexpr std::int64_t block_keys = 1024;

inline constexpr std::int64_t max_bias_heads = 65536;

struct KeyBlock {
  std::int64_t first = 0;
  std::int64_t count = 0;
  bool consecutive = false;  // Their positions count up by one.

  [[nodiscard]] std::int64_t end() const noexcept { return first + count; }
};

// The block that starts at key `first`; it is empty past the last key.
inline KeyBlock key_block(const Positions& keys, std::int64_t first) noexcept {
  constexpr std::int64_t long_run = 32;  // Shorter runs are not worth a block of their own.
  const std::int64_t limit = lesser(keys.size() - first, block_keys);
  std::int64_t count = limit == 0 ? 0 : run_length(keys, first, limit);
  if (count >= long_run || count == limit) return {first, count, true};
  while (count < limit) {
    const std::int64_t run = run_length(keys, first + count, lesser(limit - count, long_run));
    if (run == long_run) break;
    count += run;
  }
  return {first, count, false};
}

// For a view that has passed its own check.
inline Status check_scores(const char* name, const View& tile, const Positions& queries,
                           const Positions& keys) noexcept {
  POSENC_TRY(queries.check());
  POSENC_TRY(keys.check());
  if (tile.tokens == queries.size() && tile.dim == keys.size()) return {};
  return Status::error("{} has {} tokens of dim {}, but there are {} query positions and {} key positions", name,
                       tile.tokens, tile.dim, queries.size(), keys.size());
}

inline Status check_one_axis(const Positions& queries, const Positions& keys) noexcept {
  POSENC_TRY(check_one_axis("query positions", queries));
  return check_one_axis("key positions", keys);
}

// What an encoding that looks distances up in a table needs.
inline Status check_whole_distances(const Positions& queries, const Positions& keys) noexcept {
  POSENC_TRY(check_one_axis(queries, keys));
  POSENC_TRY(check_whole("query", queries));
  return check_whole("key", keys);
}

inline Status check_score_heads(const View& scores, const std::optional<std::int64_t>& first_head,
                                std::int64_t heads) noexcept {
  if (!first_head && scores.heads != heads && !scores.empty()) {
    return Status::error("scores has {} heads, but the bias has {}; give first_head for a tile of some of them",
                         scores.heads, heads);
  }
  if (!first_head || is_slice_of(*first_head, scores.heads, heads)) return {};
  return Status::error("scores has {} heads from first_head {}, but the bias has {}", scores.heads, *first_head, heads);
}

POSENC_END_ISA
}  // namespace posenc::detail
