// Checks a [queries, heads, keys] tile of scores, and cuts its keys into blocks.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "posenc/core/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/core/view.hpp"
#include "posenc/detail/matrix.hpp"

namespace posenc::detail {

// The most keys and queries that are worked on at once, which sizes the scratch space on the stack.
inline constexpr std::int64_t block_keys = 1024;
inline constexpr std::int64_t block_queries = 64;

inline constexpr std::int64_t max_bias_heads = 65536;

struct KeyBlock {
  std::int64_t first = 0;
  std::int64_t count = 0;
  bool consecutive = false;  // Their positions count up by one.

  [[nodiscard]] std::int64_t end() const noexcept { return first + count; }
};

// The Positions of a tile's keys, made from whatever makes those. It notes when they count up by one while their
// type is still known: to find that out through Positions::at costs as much as adding the bias to many rows.
class KeyPositions {
 public:
  KeyPositions(const Positions& positions) noexcept : positions_(positions) {}
  KeyPositions(const Range& range) noexcept : positions_(range), is_range_(true) {}

  template <PositionList List>
  KeyPositions(const List& list) noexcept : positions_(list) {
    if constexpr (Index<ValueOf<List>>) {
      is_range_ = counts_up(std::data(list), std::ssize(list));
      if (is_range_) positions_ = Range{.first = *std::data(list), .count = std::ssize(list)};
    }
  }

  [[nodiscard]] const Positions& positions() const noexcept { return positions_; }
  [[nodiscard]] bool is_range() const noexcept { return is_range_; }

  // The block that starts at key `first`; it is empty past the last key.
  [[nodiscard]] KeyBlock block(std::int64_t first) const noexcept {
    constexpr std::int64_t long_run = 32;  // Shorter runs are not worth a block of their own.
    const std::int64_t limit = lesser(positions_.size() - first, block_keys);
    if (is_range_ || limit == 0) return {first, limit, true};
    std::int64_t count = run_length(positions_, first, limit);
    if (count >= long_run || count == limit) return {first, count, true};
    while (count < limit) {
      const std::int64_t run = run_length(positions_, first + count, lesser(limit - count, long_run));
      if (run == long_run) break;
      count += run;
    }
    return {first, count, false};
  }

 private:
  template <class Number>
  static bool counts_up(const Number* list, std::int64_t size) noexcept {
    if (size == 0 || list[0] < -max_position || list[0] > max_position - size) return false;
    using Bits = std::make_unsigned_t<Number>;
    const auto misstep = [list](std::int64_t at) { return Bits(list[at]) - Bits(list[at - 1]) - 1; };
    Bits missteps = 0;
    std::int64_t next = 1;
    for (; next + 64 <= size && missteps == 0; next += 64) {  // A fixed count, which compilers vectorise at -O2.
      for (std::int64_t i = 0; i < 64; ++i) missteps |= misstep(next + i);
    }
    for (; next < size && missteps == 0; ++next) missteps = misstep(next);
    return missteps == 0;
  }

  Positions positions_;
  bool is_range_ = false;
};

// For a view that has passed its own check.
inline Status check_tile(const char* name, const View& tile, const Positions& queries,
                         const KeyPositions& keys) noexcept {
  POSENC_TRY(queries.check());
  POSENC_TRY(keys.positions().check());
  if (tile.tokens == queries.size() && tile.dim == keys.positions().size()) return {};
  return Status::error("{} has {} tokens of dim {}, but there are {} query positions and {} key positions", name,
                       tile.tokens, tile.dim, queries.size(), keys.positions().size());
}

inline Status check_one_axis(const Positions& queries, const KeyPositions& keys) noexcept {
  POSENC_TRY(check_one_axis("query positions", queries));
  return check_one_axis("key positions", keys.positions());
}

// What an encoding that looks distances up in a table needs.
inline Status check_whole_distances(const Positions& queries, const KeyPositions& keys) noexcept {
  POSENC_TRY(check_one_axis(queries, keys));
  POSENC_TRY(check_whole("query", queries));
  return keys.is_range() ? Status() : check_whole("key", keys.positions());
}

inline Status check_tile_heads(const View& scores, const std::optional<std::int64_t>& first_head,
                               std::int64_t heads) noexcept {
  if (!first_head && scores.heads != heads && !scores.empty()) {
    return Status::error("scores has {} heads, but the bias has {}; give first_head for a tile of some of them",
                         scores.heads, heads);
  }
  if (!first_head || is_slice_of(*first_head, scores.heads, heads)) return {};
  return Status::error("scores has {} heads from first_head {}, but the bias has {}", scores.heads, *first_head, heads);
}

}  // namespace posenc::detail
