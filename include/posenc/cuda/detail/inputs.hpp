// What a call on a GPU has beside its plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "posenc/core/detail/phase_rates.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/rope/detail/rope_plan.hpp"

namespace posenc::detail::gpu {

static_assert(axis_count == max_axes);

struct Inputs {
  std::span<const IndexArray> positions{};  // A list for each axis; none if nothing rotates.
  const void* rates = nullptr;              // Device copies of rate_bytes(), for the rule and for its `minus`.
  const void* old_rates = nullptr;
  std::int64_t last_position = max_position;
  bool fills_table = false;  // The plan is that of add_table.
  void* error_flag = nullptr;
};

POSENC_BEGIN_ISA

// A sequence whose last position is p has length p + 1.
inline std::int64_t last_position_of(const RopePlan& plan) noexcept {
  return plan.change ? lesser(max_position, *plan.change - 2) : max_position;
}

// The CPU counts position 2^31 as 2^31 - 1 and a whole token of ticks. Both products are exact.
inline std::uint32_t phase_at_limit(const PhaseRates& rates, std::size_t pair) noexcept {
  const auto truncate = [](float value) { return static_cast<std::uint32_t>(static_cast<std::int32_t>(value)); };
  return std::uint32_t{INT32_MAX} * rates.coarse[pair] + truncate(0x1p31F * rates.fine[pair]) +
         (rates.tick_coarse[pair] << 24) + truncate(0x1p24F * rates.tick_fine[pair]);
}

// What Rates describes. It is never empty.
inline std::vector<std::byte> rate_bytes(const PhaseRates& rates) {
  const std::size_t row = to_size(padded(greater(rates.pairs, 1)));
  std::vector<std::byte> bytes(13 * row);
  for (std::size_t pair = 0; pair < to_size(rates.pairs); ++pair) {
    const std::uint32_t last = phase_at_limit(rates, pair);
    std::memcpy(&bytes[8 * pair], &rates.coarse[pair], 4);
    std::memcpy(&bytes[8 * pair + 4], &rates.fine[pair], 4);
    std::memcpy(&bytes[8 * row + 4 * pair], &last, 4);
    bytes[12 * row + pair] = static_cast<std::byte>(rates.axis[pair]);
  }
  return bytes;
}

inline Rates rates_at(const void* device_copy, std::int64_t pairs) noexcept {
  return {static_cast<const char*>(device_copy), static_cast<u32>(padded(pairs))};
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
