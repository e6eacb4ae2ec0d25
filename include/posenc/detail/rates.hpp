// Frequencies in fixed point. A phase is a 32-bit fraction of a turn, so whole turns fall away in the wrap-around of
// an integer product: exactly, at any position, and out of -ffast-math's reach.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "posenc/core/checks.hpp"

namespace posenc::detail {

// Rows of rates and angles are padded to whole vectors of the widest instruction set.
inline constexpr std::int64_t row_alignment = 16;

constexpr std::int64_t padded(std::int64_t pairs) noexcept { return (pairs + row_alignment - 1) & -row_alignment; }

// A token moves pair i by coarse[i] + fine[i] units of 2^-32 turns, where |fine[i]| <= 1/2.
// Every array has padded(pairs) entries.
struct Rates {
  std::int64_t pairs = 0;
  const std::uint32_t* coarse = nullptr;
  const float* fine = nullptr;
  const double* radians = nullptr;      // The same rate, for the fractional part of a position.
  const std::uint32_t* axis = nullptr;  // The coordinate that each pair follows; null if there is only one.
};

// radians / 2π, modulo 1, in units of 2^-64. |radians| <= 2^20.
inline std::uint64_t to_turns(double radians) noexcept {
  constexpr std::uint64_t per_radian = 0xA2F9'836E'4E44'152A;  // 2^66 / 2π
  constexpr std::uint64_t low_word = 0xFFFF'FFFF;
  const auto bits = std::bit_cast<std::uint64_t>(radians);
  const std::uint64_t mantissa = (bits & ((std::uint64_t{1} << 52) - 1)) | (std::uint64_t{1} << 52);
  const int shift = 1075 + 2 - static_cast<int>((bits >> 52) & 0x7FF);
  if (shift >= 128) return 0;

  // The 128-bit product of the mantissa and per_radian.
  const std::uint64_t middle =
      (mantissa >> 32) * (per_radian & low_word) + (((mantissa & low_word) * (per_radian & low_word)) >> 32);
  const std::uint64_t carry = (mantissa & low_word) * (per_radian >> 32) + (middle & low_word);
  const std::uint64_t high = (mantissa >> 32) * (per_radian >> 32) + (middle >> 32) + (carry >> 32);
  const std::uint64_t low = mantissa * per_radian;

  const std::uint64_t turns = shift >= 64 ? high >> (shift - 64) : (high << (64 - shift)) | (low >> shift);
  return (bits >> 63) != 0 ? 0 - turns : turns;
}

// Fills `coarse` and `fine` from `radians`, whose padding must be zero.
inline void split_rates(std::span<const double> radians, std::uint32_t* coarse, float* fine) noexcept {
  for (std::size_t pair = 0; pair < radians.size(); ++pair) {
    const std::uint64_t turns = to_turns(radians[pair]);
    coarse[pair] = static_cast<std::uint32_t>((turns + 0x8000'0000) >> 32);
    fine[pair] = static_cast<float>(static_cast<std::int32_t>(turns)) * 0x1p-32F;
  }
}

// Owns the arrays of a Rates.
class RateTable {
 public:
  RateTable() = default;

  // `frequencies` have passed check_frequencies; `axis` is empty or has one entry a pair.
  explicit RateTable(std::span<const double> frequencies, std::span<const std::int64_t> axis = {})
      : pairs_(std::ssize(frequencies)),
        radians_(to_size(padded(pairs_))),
        coarse_(radians_.size()),
        fine_(radians_.size()),
        axis_(axis.empty() ? 0 : radians_.size()) {
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) radians_[pair] = frequencies[pair];
    for (std::size_t pair = 0; pair < axis.size(); ++pair) axis_[pair] = static_cast<std::uint32_t>(axis[pair]);
    split_rates(radians_, coarse_.data(), fine_.data());
  }

  [[nodiscard]] Rates rates() const noexcept {
    return {pairs_, coarse_.data(), fine_.data(), radians_.data(), axis_.empty() ? nullptr : axis_.data()};
  }

 private:
  std::int64_t pairs_ = 0;
  std::vector<double> radians_;
  std::vector<std::uint32_t> coarse_;
  std::vector<float> fine_;
  std::vector<std::uint32_t> axis_;
};

}  // namespace posenc::detail
