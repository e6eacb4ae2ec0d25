// Whether strided arrays share a byte: exactly, and without visiting their heads.
#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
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

// The bytes of an array: blocks of `width`, repeated along some axes. Nothing here reads them.
class Footprint {
 public:
  Footprint(const void* data, std::int64_t width) noexcept
      : start_(reinterpret_cast<std::uintptr_t>(data)), width_(width), extent_(width) {}

  // At most four times. The stride may have either sign, and the count must be above 0.
  Footprint& repeat(std::int64_t count, std::int64_t stride) noexcept {
    if (count == 1) return *this;
    repeats_ = repeats_ || stride == 0;
    if (stride == 0) return *this;
    if (stride < 0) {
      stride = -stride;
      start_ -= static_cast<std::uintptr_t>((count - 1) * stride);
    }
    extent_ += (count - 1) * stride;
    if (rank_ == 0 && stride == width_) {
      width_ = extent_;
      return *this;
    }
    int place = rank_++;
    for (; place > 0 && axes_[place - 1].stride > stride; --place) axes_[place] = axes_[place - 1];
    axes_[place] = {count, stride};
    return *this;
  }

  // Whether two different indices reach the same byte.
  [[nodiscard]] bool overlaps_itself() const noexcept {
    if (repeats_) return true;
    Footprint differences(nullptr, width_);  // Between any two indices of the inner axes, moved up by `reach`.
    std::int64_t reach = 0;
    for (int i = 0; i < rank_; ++i) {
      const auto [count, stride] = axes_[i];
      if (stride < reach + width_ &&
          meet(differences, Footprint(nullptr, width_).repeat(count - 1, stride), reach + stride)) {
        return true;
      }
      differences.repeat(2 * count - 1, stride);
      reach += (count - 1) * stride;
    }
    return false;
  }

  [[nodiscard]] bool meets(const Footprint& other) const noexcept {
    const std::uintptr_t distance = other.start_ - start_;
    return (distance < to_size(extent_) || 0 - distance < to_size(other.extent_)) &&
           meet(*this, other, static_cast<std::int64_t>(distance));
  }

 private:
  struct Axis {
    std::int64_t count;
    std::int64_t stride;
  };

  [[nodiscard]] Axis outermost() const noexcept { return rank_ == 0 ? Axis{1, 1} : axes_[rank_ - 1]; }

  [[nodiscard]] Footprint without(int axis) const noexcept {
    Footprint rest = *this;
    rest.extent_ -= (axes_[axis].count - 1) * axes_[axis].stride;
    for (--rest.rank_; axis < rest.rank_; ++axis) rest.axes_[axis] = axes_[axis + 1];
    return rest;
  }

  [[nodiscard]] int shortest_axis() const noexcept {
    int shortest = 0;
    for (int i = 1; i < rank_; ++i) shortest = axes_[i].count < axes_[shortest].count ? i : shortest;
    return shortest;
  }

  // b starts `offset` bytes after a.
  POSENC_OUTLINE static bool meet(const Footprint& a, const Footprint& b, std::int64_t offset) noexcept {
    if (offset >= a.extent_ || -offset >= b.extent_) return false;
    if (a.rank_ == 0) return b.rank_ == 0 || meet(b, a, -offset);
    const auto [count, stride] = a.outermost();
    if (b.outermost().stride > stride) return meet(b, a, -offset);

    // As for Q and K in one buffer, or K and V in one pool, only a few differences of the outer indices can meet.
    const bool shared = b.rank_ > 0 && b.outermost().stride == stride;
    const Footprint a_inner = a.without(a.rank_ - 1);
    const Footprint b_inner = shared ? b.without(b.rank_ - 1) : b;
    if (a_inner.extent_ + b_inner.extent_ <= 4 * stride) {
      const std::int64_t least = shared ? 1 - b.outermost().count : 0;
      for (std::int64_t step = greater(least, (offset - a_inner.extent_) / stride);
           step < count && step * stride - offset < b_inner.extent_; ++step) {
        if (meet(a_inner, b_inner, offset - step * stride)) return true;
      }
      return false;
    }

    if (a.rank_ == 1 && b.rank_ <= 1) {
      return Stripe{0, stride, count, a.width_}.meet({offset, b.outermost().stride, b.outermost().count, b.width_});
    }
    const bool splits_a =
        a.rank_ > 1 && (b.rank_ <= 1 || a.axes_[a.shortest_axis()].count <= b.axes_[b.shortest_axis()].count);
    return splits_a ? meet_by_parts(a, b, offset) : meet_by_parts(b, a, -offset);
  }

  POSENC_COLD static bool meet_by_parts(const Footprint& a, const Footprint& b, std::int64_t offset) noexcept {
    const auto [count, stride] = a.axes_[a.shortest_axis()];
    const Footprint part = a.without(a.shortest_axis());
    for (std::int64_t i = 0; i < count; ++i) {
      if (meet(part, b, offset - i * stride)) return true;
    }
    return false;
  }

  std::uintptr_t start_;
  std::int64_t width_;
  std::int64_t extent_;  // From the first byte to the end of the last.
  Axis axes_[4]{};       // By rising stride.
  int rank_ = 0;
  bool repeats_ = false;
};

// Of a checked view that is not empty.
POSENC_OUTLINE inline Footprint footprint_of(const View& view) noexcept {
  return Footprint(view.data, view.dim_bytes())
      .repeat(view.heads, view.head_bytes())
      .repeat(view.tokens, view.token_bytes());
}

// Whether two checked views share a byte.
inline bool overlap(const View& one, const View& other) noexcept {
  if (one.empty() || other.empty()) return false;
  const auto address = [](const View& view) { return reinterpret_cast<std::uintptr_t>(view.data); };
  const View& a = address(one) <= address(other) ? one : other;
  const View& b = address(one) <= address(other) ? other : one;
  const std::uintptr_t distance = address(b) - address(a);
  if (distance >= to_size(a.extent_bytes())) return false;

  // Decoding asks this of Q and K in one buffer in every layer.
  const auto token_width = [](const View& view) { return (view.heads - 1) * view.head_bytes() + view.dim_bytes(); };
  const auto offset = static_cast<std::int64_t>(distance);
  if (a.token_bytes() == b.token_bytes() && token_width(a) <= offset && offset + token_width(b) <= a.token_bytes()) {
    return false;
  }
  return footprint_of(a).meets(footprint_of(b));
}

POSENC_END_ISA
}  // namespace posenc::detail
