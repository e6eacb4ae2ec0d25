// Frequencies in the fixed point of phase.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/phase.hpp"

namespace posenc::detail {

// Rows of rates and angles are padded to whole vectors of the widest instruction set.
inline constexpr std::int64_t row_alignment = 16;

// Borrowed arrays of padded(pairs) entries. The unit is 2^-32 turns.
struct PhaseRates {
  std::int64_t pairs = 0;
  const std::uint32_t* coarse = nullptr;  // A token moves pair i by coarse[i] + fine[i], where |fine[i]| <= 1/2.
  const float* fine = nullptr;
  const std::uint32_t* tick_coarse = nullptr;  // The same for a tick.
  const float* tick_fine = nullptr;
  const std::uint32_t* axis = nullptr;  // The coordinate that each pair follows.
};

POSENC_BEGIN_ISA

constexpr std::int64_t padded(std::int64_t pairs) noexcept { return (pairs + row_alignment - 1) & -row_alignment; }

// radians / 2π, modulo 1, in units of 2^-64. |radians| <= 2^20.
inline std::uint64_t to_turns(double radians) noexcept {
  constexpr std::uint64_t per_radian = 0xA2F9'836E'4E44'152A;  // 2^66 / 2π
  constexpr std::uint64_t low_word = 0xFFFF'FFFF;
  const auto bits = detail::bit_cast<std::uint64_t>(radians);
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

// `words` gets the rows `coarse` and `tick_coarse`, and `floats` the rows `fine` and `tick_fine`.
inline void fill_rates(std::span<const double> frequencies, std::uint32_t* words, float* floats) noexcept {
  const std::size_t row = to_size(padded(std::ssize(frequencies)));
  for (std::size_t pair = 0; pair < row; ++pair) {
    const double radians = pair < frequencies.size() ? frequencies[pair] : 0;
    const std::uint64_t turns = to_turns(radians);
    words[pair] = static_cast<std::uint32_t>((turns + 0x8000'0000) >> 32);
    floats[pair] = static_cast<float>(static_cast<std::int32_t>(turns)) * 0x1p-32F;
    const double per_tick = radians * (0x1p31 / std::numbers::pi / ticks_per_token);
    words[row + pair] = static_cast<std::uint32_t>(static_cast<std::int32_t>(per_tick));
    floats[row + pair] = static_cast<float>(per_tick - static_cast<std::int32_t>(per_tick));
  }
}

inline PhaseRates rates_in(std::int64_t pairs, const std::uint32_t* words, const float* floats,
                           const std::uint32_t* axis) noexcept {
  return {pairs, words, floats, words + padded(pairs), floats + padded(pairs), axis};
}

// The rates of `count` pairs, from `first` on.
inline PhaseRates slice_pairs(const PhaseRates& all, std::int64_t first, std::int64_t count) noexcept {
  return {count,           all.coarse + first, all.fine + first, all.tick_coarse + first, all.tick_fine + first,
          all.axis + first};
}

POSENC_END_ISA
}  // namespace posenc::detail
