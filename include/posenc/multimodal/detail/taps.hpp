// Which old rows or columns make one new one, and with what weights, as PyTorch has it. Not public.
#pragma once

#include <cmath>
#include <cstdint>

#include "posenc/core/detail/isa.hpp"
#include "posenc/multimodal/grid.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

class Taps {
 public:
  // For index `index` of `new_size`, from `old_size`.
  Taps(std::int64_t index, std::int64_t new_size, std::int64_t old_size, const ResizeGridOptions& options) noexcept
      : cubic_(options.interpolation == Interpolation::bicubic), antialias_(options.antialias), last_(old_size - 1) {
    // Each place is one quotient of integers, so one that falls on an old row is exact.
    const bool corners = options.alignment == ResizeAlignment::corners;
    const auto old_span = static_cast<double>(corners ? (new_size == 1 ? 0 : old_size - 1) : old_size);
    const auto new_span = static_cast<double>(corners && new_size > 1 ? new_size - 1 : new_size);
    const auto place = static_cast<double>(index);
    centre_ = corners && !antialias_ ? place * old_span / new_span : (place + 0.5) * old_span / new_span - 0.5;
    if (antialias_ && old_span > new_span) stretch_ = old_span / new_span;
    const double reach = (cubic_ ? 2 : 1) * stretch_;
    first_ = static_cast<std::int64_t>(std::floor(centre_ - reach)) + 1;
    end_ = static_cast<std::int64_t>(std::floor(centre_ + reach)) + 1;
    if (!antialias_) return;

    // Antialiasing drops the taps outside the table, where plain interpolation repeats its edge.
    first_ = source(first_);
    end_ = source(end_ - 1) + 1;
    double sum = 0;
    for (std::int64_t tap = first_; tap < end_; ++tap) sum += weight(tap);
    sum_ = sum;
  }

  [[nodiscard]] std::int64_t first() const noexcept { return first_; }
  [[nodiscard]] std::int64_t end() const noexcept { return end_; }
  [[nodiscard]] std::int64_t source(std::int64_t tap) const noexcept { return tap < 0 ? 0 : tap > last_ ? last_ : tap; }

  [[nodiscard]] double weight(std::int64_t tap) const noexcept {
    const double x = std::fabs(static_cast<double>(tap) - centre_) / stretch_;
    if (!cubic_) return std::fmax(1 - x, 0) / sum_;
    const double a = antialias_ ? -0.5 : -0.75;  // Of Keys' cubic: Pillow's, and OpenCV's.
    if (x <= 1) return (((a + 2) * x - (a + 3)) * x * x + 1) / sum_;
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) / sum_ : 0;
  }

 private:
  bool cubic_;
  bool antialias_;
  std::int64_t last_;
  double centre_ = 0;   // Among the old indices.
  double stretch_ = 1;  // Of the filter.
  double sum_ = 1;
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
};

POSENC_END_ISA
}  // namespace posenc::detail
