#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

/// Gives a token several coordinates, such as time, height and width: pair i rotates by coordinate axis_of_pair[i].
/// By default there is one. Positions with a single coordinate are always accepted, and stand for it on every axis.
struct Axes {
  std::int64_t count = 1;                         ///< Coordinates per token, up to four.
  std::vector<std::int64_t> axis_of_pair{};       ///< May be empty if there is one axis.
  std::vector<std::int64_t> frequency_of_pair{};  ///< Pair i takes the frequency of this pair; if empty, its own.

  friend bool operator==(const Axes&, const Axes&) = default;
};

/// How the two axes of an image share the frequencies w_0, w_1, ... of the whole head.
enum class ImageFrequencies : std::uint8_t {
  shared,       ///< Both take w_0, w_2, ...: Qwen2-VL's vision tower.
  alternating,  ///< Rows take w_0, w_2, ... and columns w_1, w_3, ...: Pixtral.
};

namespace detail {

// What a table needs of an Axes, borrowed.
struct AxisList {
  AxisList() noexcept = default;
  POSENC_ISA_TAG AxisList(std::int64_t axes, std::span<const std::int64_t> list) noexcept
      : count(axes), axis_of_pair(list) {}
  POSENC_ISA_TAG AxisList(const Axes& axes) noexcept : AxisList(axes.count, axes.axis_of_pair) {}

  std::int64_t count = 1;
  std::span<const std::int64_t> axis_of_pair;
};

POSENC_BEGIN_ISA

inline Status check_sections(const std::vector<std::int64_t>& sections) noexcept {
  POSENC_TRY(check_between("the number of M-RoPE sections", std::ssize(sections), 1, max_axes));
  for (const std::int64_t pairs : sections)
    POSENC_TRY(check_between("an M-RoPE section", pairs, 0, max_rotary_dim / 2));
  return {};
}

inline Status check_per_pair(const char* field, std::span<const std::int64_t> list, std::int64_t pairs,
                             std::int64_t bound) noexcept {
  if (std::ssize(list) != pairs) {
    return Status::error("{} has {} entries; it needs one for each of the {} pairs", field, list.size(), pairs);
  }
  for (std::size_t pair = 0; pair < list.size(); ++pair) {
    if (list[pair] < 0 || list[pair] >= bound) {
      return Status::error("{}[{}] is {}; it must be from 0 to {}", field, pair, list[pair], bound - 1);
    }
  }
  return {};
}

inline Status check_axis_list(const AxisList& axes, std::int64_t pairs) noexcept {
  POSENC_TRY(check_between("axes.count", axes.count, 1, max_axes));
  if (axes.count == 1 && axes.axis_of_pair.empty()) return {};
  return check_per_pair("axes.axis_of_pair", axes.axis_of_pair, pairs, axes.count);
}

inline Status check_axes(const Axes& axes, std::int64_t pairs) noexcept {
  POSENC_TRY(check_axis_list(axes, pairs));
  if (axes.frequency_of_pair.empty()) return {};
  return check_per_pair("axes.frequency_of_pair", axes.frequency_of_pair, pairs, pairs);
}

POSENC_END_ISA
}  // namespace detail

/// M-RoPE in blocks (Qwen2-VL, GLM-4V): {2, 3, 3} gives TTHHHWWW. The sections must add up to dim / 2.
inline Result<Axes> mrope_blocks(const std::vector<std::int64_t>& sections) {
  POSENC_TRY(detail::check_sections(sections));
  Axes axes{.count = std::ssize(sections)};
  for (std::size_t axis = 0; axis < sections.size(); ++axis) {
    for (std::int64_t i = 0; i < sections[axis]; ++i) axes.axis_of_pair.push_back(static_cast<std::int64_t>(axis));
  }
  return axes;
}

/// Interleaved M-RoPE (Qwen3-VL): {4, 2, 2} gives THWTHWTT. The axes alternate, and the first takes the places of
/// any whose section is used up. The sections must add up to dim / 2.
inline Result<Axes> mrope_interleaved(const std::vector<std::int64_t>& sections) {
  POSENC_TRY(detail::check_sections(sections));
  std::int64_t pairs = 0;
  for (const std::int64_t section : sections) pairs += section;
  Axes axes{.count = std::ssize(sections)};
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const std::int64_t axis = pair % axes.count;
    axes.axis_of_pair.push_back(pair / axes.count < sections[detail::to_size(axis)] ? axis : 0);
  }
  return axes;
}

/// 2-D RoPE for image patches at (row, column): the first half of the pairs follow the row, the rest the column.
/// `dim` is the Rope's, and must be a multiple of 4.
inline Result<Axes> image_axes(std::int64_t dim, ImageFrequencies frequencies) {
  if (dim < 4 || dim > max_rotary_dim || dim % 4 != 0) {
    return Status::error("dim is {}; two axes need a multiple of 4 from 4 to {}", dim, max_rotary_dim);
  }
  POSENC_TRY(detail::check_enum("frequencies", frequencies, ImageFrequencies::alternating));
  Axes axes{.count = 2};
  for (std::int64_t axis = 0; axis < 2; ++axis) {
    for (std::int64_t i = 0; i < dim / 4; ++i) {
      axes.axis_of_pair.push_back(axis);
      axes.frequency_of_pair.push_back(2 * i + (frequencies == ImageFrequencies::alternating ? axis : 0));
    }
  }
  return axes;
}

}  // namespace posenc
