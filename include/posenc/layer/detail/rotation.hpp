// Where the angles of a call come from.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/detail/view.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/detail/angle_rows.hpp"

namespace posenc::detail {

// A caller's cosines and sines, with a row for each position.
struct Table {
  View cos;
  View sin;
  KernelPointer<CopyJob> copy = nullptr;       // From or to floats. A GPU needs none.
  const std::int64_t* axis_of_pair = nullptr;  // Null if a token has one coordinate.
};

// What a model does to its keys after rotating them.
enum class KeyNorm : std::uint8_t { none, unweighted, weighted };

// What a reader knows of the heads that a Rope is for.
struct ModelHeads {
  std::int64_t dim = 0;         // Wider heads are refused, unless this is 0: they are several heads taken for one.
  std::int64_t latent_row = 0;  // One more width that is right: MLA's latent channels and its rotated ones.
  KeyNorm key_norm = KeyNorm::none;
};

// Rows that are made already, or a rule or a table with the positions to give it. With no pairs, nothing rotates.
struct Rotation {
  Layout layout{};
  std::int64_t pairs = 0;
  std::int64_t count = 0;      // Of rows or positions: the call's tokens, or those of one sequence of its batch.
  const char* noun = nullptr;  // Such as "positions", for messages. Null if one position serves any number of tokens.
  const float* rows = nullptr;
  const AngleRule* rule = nullptr;
  const Table* table = nullptr;
  const Positions* positions = nullptr;  // Checked. Null on a GPU, whose launcher is given its own.
  ModelHeads model{};
  bool is_shift = false;          // A token whose position is zero keeps its bytes.
  bool moves_keys = false;        // A shift or a rescaling: the part's norm is not applied, but undone and redone.
  bool needs_whole_head = false;  // Keys that were normalised after rotating get another magnitude.
};

POSENC_BEGIN_ISA

// Neighbouring pairs that follow one axis come from one row, in one copy.
inline void read_table_rows(const Table& table, const Positions& rows, std::int64_t first, std::int64_t count,
                            float* angles) noexcept {
  const std::int64_t pairs = table.cos.dim;
  const std::int64_t* const axis_of_pair = rows.axes() == 1 ? nullptr : table.axis_of_pair;
  for (std::int64_t token = first; token < first + count; ++token, angles += angle_row_size(pairs)) {
    for (std::int64_t pair = 0, end = 0; pair < pairs; pair = end) {
      const std::int64_t axis = axis_of_pair == nullptr ? 0 : axis_of_pair[pair];
      end = axis_of_pair == nullptr ? pairs : pair + 1;
      while (end < pairs && axis_of_pair[end] == axis) ++end;
      const auto row = static_cast<std::int64_t>(rows.at(token, axis));
      table.copy({table.cos.at(row, 0, pair), reinterpret_cast<std::byte*>(angles + pair), end - pair});
      table.copy({table.sin.at(row, 0, pair), reinterpret_cast<std::byte*>(angles + padded(pairs) + pair), end - pair});
    }
  }
}

POSENC_END_ISA
}  // namespace posenc::detail
