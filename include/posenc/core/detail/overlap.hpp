// Whether strided views share a byte: exactly, and without visiting their heads.
#pragma once

#include <cstdint>

#include "posenc/core/detail/view.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// Whether (start + i * step) % period < width for some i below `count`. The least value of each lap is its first, and
// those firsts are such a series too, with `step` as the period: Euclid's algorithm.
inline bool lands_within(std::int64_t start, std::int64_t step, std::int64_t count, std::int64_t period,
                         std::int64_t width) noexcept {
  start %= period;
  step %= period;
  if (count <= 0 || start < width) return count > 0;
  const std::int64_t laps = (start + (count - 1) * step) / period;
  return laps > 0 && lands_within(period + width - 1 - start, period, laps, step, width);
}

// `count` blocks of `width`, `stride` apart, from `start`.
struct Stripe {
  std::int64_t start;
  std::int64_t stride;
  std::int64_t count;
  std::int64_t width;

  // In logarithmic time. Strides must be above 0.
  [[nodiscard]] bool meet(const Stripe& other) const noexcept {
    // A block meets one of the other's if its last place is less than `reach` past the start of that one.
    const std::int64_t reach = width + other.width - 1;
    const std::int64_t last = start + width - 1 - other.start;
    const auto blocks_below = [&](std::int64_t place) {
      const std::int64_t blocks = place <= last ? 0 : (place - last - 1) / stride + 1;
      return blocks < count ? blocks : count;
    };
    const std::int64_t first = blocks_below(0);
    const std::int64_t end = blocks_below((other.count - 1) * other.stride + reach);
    return lands_within(last + first * stride, stride, end - first, other.stride, reach);
  }
};

inline bool overlaps_itself(const View& view) noexcept {
  const Stripe tokens{0, view.token_stride, view.tokens, view.dim};
  const Stripe heads{0, view.head_stride, view.heads, view.dim};
  const auto crowded = [](const Stripe& axis) { return axis.count > 1 && axis.stride < axis.width; };
  const auto encloses = [](const Stripe& outer, const Stripe& inner) {
    return outer.count == 1 || outer.stride >= (inner.count - 1) * inner.stride + inner.width;
  };
  if (crowded(tokens) || crowded(heads)) return true;
  if (encloses(tokens, heads) || encloses(heads, tokens)) return false;

  // The axes interleave. Two heads meet if steps along one axis come within a head's width of steps along the other.
  return heads.meet({view.token_stride, view.token_stride, view.tokens - 1, view.dim});
}

// Whether the views keep to separate parts of every `period` bytes, as Q and K of a fused buffer do. b starts
// `offset` >= 0 bytes after a.
inline bool alternate(const View& a, const View& b, std::int64_t offset, std::int64_t period) noexcept {
  if (period == 0) return false;
  const auto reach = [period](const View& view) {
    const auto along = [period](std::int64_t count, std::int64_t stride) {
      return stride == period || stride % period == 0 ? 0 : (count - 1) * stride;
    };
    return along(view.tokens, view.token_bytes()) + along(view.heads, view.head_bytes()) + view.dim_bytes();
  };
  const std::int64_t phase = offset % period;
  return reach(a) <= phase && phase + reach(b) <= period;
}

// A view's bytes as a few stripes of blocks. The blocks follow its longer axis, and an axis that repeats counts once.
struct Stripes {
  Stripe first;
  std::int64_t stride;
  std::int64_t count;

  static Stripes of(const View& view, std::int64_t start) noexcept {
    const auto axis = [&](std::int64_t size, std::int64_t bytes) {
      return bytes == 0 ? Stripe{start, 1, 1, view.dim_bytes()} : Stripe{start, bytes, size, view.dim_bytes()};
    };
    const Stripe tokens = axis(view.tokens, view.token_bytes());
    const Stripe heads = axis(view.heads, view.head_bytes());
    return tokens.count < heads.count ? Stripes{heads, tokens.stride, tokens.count}
                                      : Stripes{tokens, heads.stride, heads.count};
  }

  [[nodiscard]] Stripe operator[](std::int64_t index) const noexcept {
    return {first.start + index * stride, first.stride, first.count, first.width};
  }
};

// It tries no more pairs of stripes than the larger view has heads.
POSENC_COLD inline bool stripes_meet(const View& a, const View& b, std::int64_t offset) noexcept {
  const Stripes a_stripes = Stripes::of(a, 0);
  const Stripes b_stripes = Stripes::of(b, offset);
  for (std::int64_t i = 0; i < a_stripes.count; ++i) {
    for (std::int64_t j = 0; j < b_stripes.count; ++j) {
      if (a_stripes[i].meet(b_stripes[j])) return true;
    }
  }
  return false;
}

// Whether two checked views share a byte.
inline bool overlap(const View& one, const View& other) noexcept {
  if (one.empty() || other.empty()) return false;
  const auto address = [](const View& view) { return reinterpret_cast<std::uintptr_t>(view.data); };
  const View& a = address(one) <= address(other) ? one : other;
  const View& b = address(one) <= address(other) ? other : one;
  const std::uintptr_t distance = address(b) - address(a);
  if (distance >= static_cast<std::uintptr_t>(a.extent_bytes())) return false;

  const auto offset = static_cast<std::int64_t>(distance);
  if (alternate(a, b, offset, a.token_bytes()) || alternate(a, b, offset, a.head_bytes())) return false;
  return stripes_meet(a, b, offset);
}

POSENC_END_ISA
}  // namespace posenc::detail
