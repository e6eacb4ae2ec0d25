#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/result.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

/// One axis of axial RoPE. Its pair i has the frequency base^(-2i/dim) before scaling, whatever the other axes have.
struct RopeAxis {
  std::int64_t dim = 0;  ///< Channels, two per pair: an entry of diffusers' axes_dims_rope.
  double base = 10000;
  Scaling scaling{};
};

/// Axial RoPE, as in diffusion transformers: the first axes[0].dim / 2 pairs of a head rotate by a token's first
/// coordinate, the next by its second, and so on. FLUX is
///
///     axial_rope({{.dim = 16}, {.dim = 56}, {.dim = 56}}, {.pairing = Pairing::interleaved})
///
/// Fails, naming the axis, as Rope::create does; on no axes or more than four; on a scaling that depends on the length
/// (give its at_length(n) instead); and on scalings with different magnitudes, since a Rope has only one.
template <class = void>  // So that a file that never calls it does not compile it.
Result<Rope> axial_rope(const std::vector<RopeAxis>& axes, const Layout& layout) {
  POSENC_TRY(detail::check_between("the number of axes", std::ssize(axes), 1, max_axes));
  Frequencies all;
  Axes dealt{.count = 0};
  for (const RopeAxis& axis : axes) {
    const std::string name = Status::error("axis {}: ", dealt.count).message();
    const Result<Rope> alone = Rope::create({.dim = axis.dim, .base = axis.base, .scaling = axis.scaling});
    if (!alone.ok()) return Error{name + alone.message()};
    if (alone.value().depends_on_length()) {
      return Error{name + "its scaling depends on the length; give the policy's at_length(n) for this axis's length"};
    }
    const Frequencies& own = alone.value().frequencies();
    if (dealt.count > 0 && own.magnitude != all.magnitude) {
      return Status::error(
          "axis {} has the magnitude {}, but axis 0 has {}; a Rope has one, so give every axis the same, with "
          "Yarn::attention_factor or Magnitude",
          dealt.count, own.magnitude, all.magnitude);
    }
    all.magnitude = own.magnitude;
    all.values.insert(all.values.end(), own.values.begin(), own.values.end());
    dealt.axis_of_pair.resize(all.values.size(), dealt.count++);
  }
  POSENC_TRY(detail::check_between("the sum of the axes' dim", 2 * std::ssize(all.values), 2, max_rotary_dim));
  return Rope::from_frequencies(all, layout, dealt);
}

}  // namespace posenc
