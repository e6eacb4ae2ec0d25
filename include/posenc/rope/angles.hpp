#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/angle_rows.hpp"

namespace posenc {
namespace detail {
struct AnglesAccess;
}

/// Some or all tokens of an Angles, borrowed. It is good until that Angles is filled again or destroyed.
class AnglesView {
 public:
  [[nodiscard]] std::int64_t tokens() const noexcept { return tokens_; }

  /// Rotated channels, two per pair.
  [[nodiscard]] std::int64_t dim() const noexcept { return 2 * pairs_; }

  /// magnitude * cos(angle) for each pair of a token; empty if there is no such token.
  POSENC_ISA_TAG [[nodiscard]] std::span<const float> cos(std::int64_t token) const noexcept { return part(token, 0); }
  POSENC_ISA_TAG [[nodiscard]] std::span<const float> sin(std::int64_t token) const noexcept {
    return part(token, detail::padded(pairs_));
  }

  /// The angles that go with Heads::slice_tokens(first, count). Rotating by a slice past the end is an error.
  POSENC_ISA_TAG [[nodiscard]] AnglesView slice_tokens(std::int64_t first, std::int64_t count) const noexcept {
    if (!valid_ || !detail::is_slice_of(first, count, tokens_)) return {nullptr, 0, pairs_, false};
    return {rows_ + first * detail::angle_row_size(pairs_), count, pairs_, true};
  }

 private:
  friend class Angles;
  friend struct detail::AnglesAccess;

  AnglesView(const float* rows, std::int64_t tokens, std::int64_t pairs, bool valid) noexcept
      : rows_(rows), tokens_(tokens), pairs_(pairs), valid_(valid) {}

  POSENC_ISA_TAG [[nodiscard]] std::span<const float> part(std::int64_t token, std::int64_t offset) const noexcept {
    if (token < 0 || token >= tokens_) return {};
    return {rows_ + token * detail::angle_row_size(pairs_) + offset, detail::to_size(pairs_)};
  }

  const float* rows_;
  std::int64_t tokens_;
  std::int64_t pairs_;
  bool valid_;
};

/// The cosines and sines of a step's tokens, with the magnitude in them. Fill it once a step, with Rope::angles, and
/// rotate by it in every layer. It reallocates only to grow. It can be moved, but not copied.
class Angles {
 public:
  Angles() noexcept = default;
  Angles(Angles&& other) noexcept { *this = std::move(other); }
  Angles& operator=(Angles&& other) noexcept {
    rows_ = std::move(other.rows_);
    capacity_ = std::exchange(other.capacity_, 0);
    tokens_ = std::exchange(other.tokens_, 0);
    pairs_ = other.pairs_;
    return *this;
  }

  /// Makes room for `tokens` tokens of a Rope of width `dim`, so that no later call up to that size allocates.
  POSENC_ISA_TAG Status reserve(std::int64_t tokens, std::int64_t dim) noexcept {
    POSENC_TRY(detail::check_length("tokens", tokens, 0));
    POSENC_TRY(detail::check_between("dim", dim, 0, max_rotary_dim));
    return grow(tokens, (dim + 1) / 2, 0);
  }

  /// Forgets the tokens and keeps the memory.
  void clear() noexcept { tokens_ = 0; }

  POSENC_ISA_TAG operator AnglesView() const noexcept POSENC_BORROWED { return {rows_.get(), tokens_, pairs_, true}; }

  [[nodiscard]] std::int64_t tokens() const noexcept { return tokens_; }
  [[nodiscard]] std::int64_t dim() const noexcept { return 2 * pairs_; }
  POSENC_ISA_TAG [[nodiscard]] std::span<const float> cos(std::int64_t token) const noexcept POSENC_BORROWED {
    return AnglesView(*this).cos(token);
  }
  POSENC_ISA_TAG [[nodiscard]] std::span<const float> sin(std::int64_t token) const noexcept POSENC_BORROWED {
    return AnglesView(*this).sin(token);
  }
  POSENC_ISA_TAG [[nodiscard]] AnglesView slice_tokens(std::int64_t first,
                                                       std::int64_t count) const noexcept POSENC_BORROWED {
    return AnglesView(*this).slice_tokens(first, count);
  }

 private:
  friend struct detail::AnglesAccess;
  static constexpr std::align_val_t alignment{64};

  struct Release {
    void operator()(float* rows) const noexcept { ::operator delete(rows, alignment); }
  };

  // Keeps the contents. If it must allocate, it takes at least `least` floats.
  POSENC_ISA_TAG Status grow(std::int64_t tokens, std::int64_t pairs, std::int64_t least) noexcept {
    const std::int64_t needed = detail::saturating_product(tokens, detail::angle_row_size(pairs));
    if (needed <= capacity_) return {};
    const std::int64_t floats = needed > least ? needed : least;
    void* rows = ::operator new(detail::to_size(floats) * sizeof(float), alignment, std::nothrow);
    if (rows == nullptr) {
      return Status::error(StatusCode::out_of_memory, "there is no memory for the angles of {} tokens", tokens);
    }
    if (rows_)
      std::memcpy(rows, rows_.get(), detail::to_size(tokens_ * detail::angle_row_size(pairs_)) * sizeof(float));
    rows_.reset(static_cast<float*>(rows));
    capacity_ = floats;
    return {};
  }

  std::unique_ptr<float, Release> rows_;
  std::int64_t capacity_ = 0;  // In floats.
  std::int64_t tokens_ = 0;
  std::int64_t pairs_ = 0;
};

namespace detail {

struct AnglesAccess {
  // Keeps the first `kept` tokens, and adds `count` whose rows `fill_rows(rows)` writes.
  template <class FillRows>
  POSENC_ISA_TAG static Status fill(Angles& angles, std::int64_t kept, std::int64_t count, std::int64_t pairs,
                                    FillRows fill_rows) noexcept {
    if (kept > 0 && pairs != angles.pairs_) {
      return Status::error("the angles hold tokens of dim {}, and cannot take more of dim {}", angles.dim(), 2 * pairs);
    }
    POSENC_TRY(angles.grow(kept + count, pairs, kept > 0 ? 2 * angles.capacity_ : 0));
    angles.tokens_ = kept + count;
    angles.pairs_ = pairs;
    if (count > 0 && pairs > 0) fill_rows(angles.rows_.get() + kept * angle_row_size(pairs));
    return {};
  }

  POSENC_ISA_TAG static Status check(const AnglesView& angles) noexcept {
    return angles.valid_ ? Status() : Status::error("angles: slice_tokens went outside them");
  }

  static const float* rows(const AnglesView& angles) noexcept { return angles.rows_; }
};

}  // namespace detail
}  // namespace posenc
