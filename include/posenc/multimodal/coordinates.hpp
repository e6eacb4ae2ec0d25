#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/compiler.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/core/positions.hpp"

namespace posenc {
namespace detail {
struct CoordinatesAccess;
}

/// The most tokens of one prompt, and the most patches of one image or video.
inline constexpr std::int64_t max_multimodal_tokens = std::int64_t{1} << 26;

/// The coordinates of some tokens. Pass it to any call that takes Positions, such as Rope::apply.
class Coordinates {
 public:
  /// No tokens.
  Coordinates() = default;

  /// Coordinates per token: 1, 2 for (row, column), or 3 for (time, height, width).
  POSENC_ISA_TAG [[nodiscard]] std::int64_t axes() const noexcept { return axes_; }
  POSENC_ISA_TAG [[nodiscard]] std::int64_t tokens() const noexcept { return std::ssize(values_) / axes_; }

  /// All of them, packed as [axes, tokens]. Whole numbers are exact, and rotate with the bits that integers give.
  [[nodiscard]] const std::vector<double>& values() const& noexcept { return values_; }
  [[nodiscard]] std::vector<double> values() const&& { return values_; }

  /// One coordinate of a token; the indices are not checked.
  POSENC_ISA_TAG [[nodiscard]] double at(std::int64_t token, std::int64_t axis = 0) const noexcept {
    return values_[detail::to_size(axis * tokens() + token)];
  }

  /// Borrows from this object.
  POSENC_ISA_TAG operator Positions() const noexcept POSENC_BORROWED {
    const std::span<const double> first = axis(0);
    if (axes_ == 1) return {first};
    return axes_ == 2 ? Positions(first, axis(1)) : Positions(first, axis(1), axis(2));
  }

 private:
  friend struct detail::CoordinatesAccess;

  POSENC_ISA_TAG [[nodiscard]] std::span<const double> axis(std::int64_t index) const noexcept {
    return std::span(values_).subspan(detail::to_size(index * tokens()), detail::to_size(tokens()));
  }

  std::int64_t axes_ = 1;
  std::vector<double> values_;
};

namespace detail {

struct CoordinatesAccess {
  // Makes `coordinates` zeros of this shape, and gives them to be written.
  static std::span<double> reset(Coordinates& coordinates, std::int64_t axes, std::int64_t tokens) {
    coordinates.axes_ = axes;
    coordinates.values_.assign(to_size(axes * tokens), 0);
    return coordinates.values_;
  }
};

}  // namespace detail
}  // namespace posenc
