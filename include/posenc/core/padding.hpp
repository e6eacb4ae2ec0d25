#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

struct MaskOptions {
  std::int64_t first = 0;    ///< The position of the first real token.
  std::int64_t padding = 0;  ///< The position given to padding.
};

/// Numbers the real tokens of one sequence, so that padding takes up no positions: [0, 0, 1, 1, 1] gives
/// [0, 0, 0, 1, 2]. `mask` is a list of integers or bools; `positions` is a list of int32_t or int64_t.
/// Fails if the lengths differ, the mask holds anything but 0 and 1, as an additive mask does, or a position would
/// not fit an int32_t.
template <class Mask, detail::IndexList List>
POSENC_ISA_TAG Status positions_from_mask(const Mask& mask, List&& positions,
                                          const MaskOptions& options = {}) noexcept {
  static_assert(std::is_integral_v<std::remove_cvref_t<decltype(*std::begin(mask))>>, "a mask holds integers or bools");
  if (std::ssize(mask) != std::ssize(positions)) {
    return Status::error("the mask has {} entries, but there is room for {} positions", std::ssize(mask),
                         std::ssize(positions));
  }
  POSENC_TRY(detail::check_between("first", options.first, -max_position, max_position - 1));
  POSENC_TRY(detail::check_between("padding", options.padding, -max_position, max_position - 1));
  std::int64_t end = options.first;
  std::int64_t token = 0;
  for (const auto entry : mask) {
    const auto flag = static_cast<std::int64_t>(+entry);
    if (flag != 0 && flag != 1) return Status::error("mask[{}] is {}; it must be 0 (padding) or 1", token, flag);
    end += flag;
    ++token;
  }
  if (end > max_position) return Status::error("the last position would be {}; it must be below 2^31", end - 1);

  std::int64_t next = options.first;
  auto* position = std::data(positions);
  for (const auto entry : mask) *position++ = static_cast<detail::ValueOf<List>>(entry ? next++ : options.padding);
  return {};
}

}  // namespace posenc
