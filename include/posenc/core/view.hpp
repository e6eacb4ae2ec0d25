// A Heads without its element type, and the geometry checks that every encoding shares. Not public.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/compiler.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {

struct ViewAccess;

// No machine addresses more, and sums of a few such offsets in bytes still fit an int64.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 56;

// Exact up to max_elements, and above max_elements otherwise; -1 if a factor is negative.
constexpr std::int64_t saturating_product(std::int64_t a, std::int64_t b) noexcept {
  if (((a | b) >> 28) == 0) [[likely]]
    return a * b;
  if (a < 0 || b < 0) return -1;
  return a != 0 && b > max_elements / a ? max_elements + 1 : a * b;
}

struct View {
  std::byte* data = nullptr;
  std::int64_t element_size = 0;
  std::int64_t tokens = 0;
  std::int64_t heads = 0;
  std::int64_t dim = 0;
  std::int64_t token_stride = 0;  // Both in elements.
  std::int64_t head_stride = 0;
  const char* flaw = nullptr;  // Set by a slice or an adapter that could not give what was asked.

  [[nodiscard]] bool empty() const noexcept { return tokens == 0 || heads == 0 || dim == 0; }

  // The rest need a view that passed check_readable and is not empty.
  [[nodiscard]] std::int64_t token_bytes() const noexcept { return token_stride * element_size; }
  [[nodiscard]] std::int64_t head_bytes() const noexcept { return head_stride * element_size; }
  [[nodiscard]] std::int64_t dim_bytes() const noexcept { return dim * element_size; }
  [[nodiscard]] std::int64_t extent_bytes() const noexcept {
    return (tokens - 1) * token_bytes() + (heads - 1) * head_bytes() + dim_bytes();
  }
  [[nodiscard]] std::byte* at(std::int64_t token, std::int64_t head, std::int64_t channel = 0) const noexcept {
    return data + (token * token_stride + head * head_stride + channel) * element_size;
  }
};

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

// `count` runs of `width`, `stride` apart, from `start`.
struct Runs {
  std::int64_t start;
  std::int64_t stride;
  std::int64_t count;
  std::int64_t width;

  // In logarithmic time. Strides must be above 0.
  [[nodiscard]] bool meet(const Runs& other) const noexcept {
    // A run meets one of the other's if its last place is less than `reach` past the start of that one.
    const std::int64_t reach = width + other.width - 1;
    const std::int64_t last = start + width - 1 - other.start;
    const auto runs_below = [&](std::int64_t place) {
      const std::int64_t runs = place <= last ? 0 : (place - last - 1) / stride + 1;
      return runs < count ? runs : count;
    };
    const std::int64_t first = runs_below(0);
    const std::int64_t end = runs_below((other.count - 1) * other.stride + reach);
    return lands_within(last + first * stride, stride, end - first, other.stride, reach);
  }
};

inline bool overlaps_itself(const View& view) noexcept {
  const Runs tokens{0, view.token_stride, view.tokens, view.dim};
  const Runs heads{0, view.head_stride, view.heads, view.dim};
  const auto crowded = [](const Runs& axis) { return axis.count > 1 && axis.stride < axis.width; };
  const auto encloses = [](const Runs& outer, const Runs& inner) {
    return outer.count == 1 || outer.stride >= (inner.count - 1) * inner.stride + inner.width;
  };
  if (crowded(tokens) || crowded(heads)) return true;
  if (encloses(tokens, heads) || encloses(heads, tokens)) return false;

  // The axes interleave. Two heads meet if steps along one axis come within a head's width of steps along the other.
  return heads.meet({view.token_stride, view.token_stride, view.tokens - 1, view.dim});
}

inline Status check_readable(const char* name, const View& view) noexcept {
  if (view.flaw != nullptr) return Status::error("{}: {}", name, view.flaw);
  if ((view.tokens | view.heads | view.dim) < 0) {
    return Status::error("{} has tokens {}, heads {} and dim {}; no size may be negative", name, view.tokens,
                         view.heads, view.dim);
  }
  if (view.empty()) return {};
  if ((view.token_stride | view.head_stride) < 0) {
    const bool of_heads = view.head_stride < 0;
    return Status::error("{} has {} {}; a stride may not be negative", name, of_heads ? "head_stride" : "token_stride",
                         of_heads ? view.head_stride : view.token_stride);
  }
  if (view.data == nullptr) return Status::error("{} has {} tokens, but its pointer is null", name, view.tokens);
  if (view.dim > max_elements || view.token_stride > max_elements || view.head_stride > max_elements ||
      saturating_product(view.tokens - 1, view.token_stride) > max_elements ||
      saturating_product(view.heads - 1, view.head_stride) > max_elements) {
    return Status::error("{} overflows the address space: {} tokens at token_stride {}, {} heads at head_stride {}",
                         name, view.tokens, view.token_stride, view.heads, view.head_stride);
  }
  return {};
}

// True of nearly every real view, and enough for it to pass check_writable. Decoding checks its views in every layer.
inline bool is_ordinary(const View& view) noexcept {
  if (((view.tokens | view.heads | view.dim | view.token_stride | view.head_stride) >> 28) != 0) return false;
  const auto nests = [&view](std::int64_t inner_stride, std::int64_t inner_count, std::int64_t outer_stride) {
    return inner_stride >= view.dim && outer_stride >= inner_count * inner_stride;
  };
  return view.data != nullptr && view.flaw == nullptr &&
         (nests(view.head_stride, view.heads, view.token_stride) ||
          nests(view.token_stride, view.tokens, view.head_stride));
}

inline Status check_writable(const char* name, const View& view) noexcept {
  POSENC_TRY(check_readable(name, view));
  if (view.empty() || !overlaps_itself(view)) return {};
  return Status::error("{} overlaps itself: {} heads of dim {} at head_stride {} and token_stride {}", name, view.heads,
                       view.dim, view.head_stride, view.token_stride);
}

// Whether the views keep to separate parts of every `period` bytes, as Q and K of a fused buffer do. b starts
// `offset` >= 0 bytes after a.
inline bool take_turns(const View& a, const View& b, std::int64_t offset, std::int64_t period) noexcept {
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

// A view's bytes as a few lines of runs. The runs follow its longer axis, and an axis that repeats counts once.
struct Lines {
  Runs first;
  std::int64_t stride;
  std::int64_t count;

  static Lines of(const View& view, std::int64_t start) noexcept {
    const auto axis = [&](std::int64_t size, std::int64_t bytes) {
      return bytes == 0 ? Runs{start, 1, 1, view.dim_bytes()} : Runs{start, bytes, size, view.dim_bytes()};
    };
    const Runs tokens = axis(view.tokens, view.token_bytes());
    const Runs heads = axis(view.heads, view.head_bytes());
    return tokens.count < heads.count ? Lines{heads, tokens.stride, tokens.count}
                                      : Lines{tokens, heads.stride, heads.count};
  }

  [[nodiscard]] Runs operator[](std::int64_t line) const noexcept {
    return {first.start + line * stride, first.stride, first.count, first.width};
  }
};

// It tries no more pairs of lines than the larger view has heads.
POSENC_COLD inline bool lines_meet(const View& a, const View& b, std::int64_t offset) noexcept {
  const Lines a_lines = Lines::of(a, 0);
  const Lines b_lines = Lines::of(b, offset);
  for (std::int64_t i = 0; i < a_lines.count; ++i) {
    for (std::int64_t j = 0; j < b_lines.count; ++j) {
      if (a_lines[i].meet(b_lines[j])) return true;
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
  if (take_turns(a, b, offset, a.token_bytes()) || take_turns(a, b, offset, a.head_bytes())) return false;
  return lines_meet(a, b, offset);
}

inline Status check_apart(const char* one_name, const View& one, const char* other_name, const View& other) noexcept {
  if (!overlap(one, other)) return {};
  return Status::error("{} and {} overlap in memory; they must share no element", one_name, other_name);
}

}  // namespace posenc::detail
