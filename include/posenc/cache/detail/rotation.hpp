// Where the angles of a call come from.
#pragma once

#include <cstdint>

#include "posenc/core/layout.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/angle_rows.hpp"

namespace posenc::detail {

// Checked angles: rows that are made already, or a rule and its positions. With neither, nothing rotates.
struct Rotation {
  Layout layout{};
  std::int64_t pairs = 0;
  std::int64_t tokens = 0;
  const char* counted = nullptr;  // What there are `tokens` of; null if any number of tokens will do.
  const float* rows = nullptr;
  const AngleRule* rule = nullptr;
  const Positions* positions = nullptr;  // One for each token; or, if `counted` is null, one for all.
  bool is_shift = false;                 // A token whose position is zero then keeps its bytes.

  POSENC_ISA_TAG [[nodiscard]] const float* row_of(std::int64_t token) const noexcept {
    return rows + token * angle_row_size(pairs);
  }
};

POSENC_BEGIN_ISA

POSENC_INLINE Status check_token_count(const Rotation& rotation, const char* name, std::int64_t tokens) noexcept {
  if (rotation.counted == nullptr || rotation.tokens == tokens) return {};
  return Status::error("{} has {} tokens, but there are {} {}", name, tokens, rotation.tokens, rotation.counted);
}

// Gives each token's row of angles. It makes none for a token that is skipped, or whose position is that of the last.
class AngleSource {
 public:
  AngleSource(const Rotation& rotation, float* row) noexcept : rotation_(rotation), row_(row) {}

  // Null if the token does not rotate.
  const float* row_of(std::int64_t token) noexcept {
    if (rotation_.pairs == 0) return nullptr;
    if (rotation_.rule == nullptr) return rotation_.row_of(token);
    const Positions& positions = *rotation_.positions;
    const std::int64_t index = rotation_.counted == nullptr ? 0 : token;
    bool moves = !rotation_.is_shift;
    bool made = made_ >= 0;
    for (std::int64_t axis = 0; axis < positions.axes(); ++axis) {
      const double position = positions.at(index, axis);
      moves = moves || position != 0;
      made = made && position == positions.at(made_, axis);
    }
    if (!moves) return nullptr;
    if (!made) fill_angle_rows(*rotation_.rule, positions, index, 1, row_);
    made_ = index;
    return row_;
  }

 private:
  const Rotation& rotation_;
  float* row_;
  std::int64_t made_ = -1;  // The position that row_ holds.
};

POSENC_END_ISA
}  // namespace posenc::detail
