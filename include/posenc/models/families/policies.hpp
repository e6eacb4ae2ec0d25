// Scaling policies that only the code of some family has. Not public.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "posenc/core/limits.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc::detail {

struct Backwards {
  [[nodiscard]] static double multiplier(const Spectrum& /*trained*/, std::int64_t /*pair*/) { return -1; }
};

// Qwen 1's dynamic NTK: at a length n past L, Ntk by 2^ceil(log2(n / L) + 1) - 1, which is 3, 7, 15 and so on.
struct SteppedNtk {
  std::int64_t trained_length = 1;

  [[nodiscard]] Ntk at_length(std::int64_t length) const {
    return {.factor = 2 * static_cast<double>(step_end(length)) / static_cast<double>(trained_length) - 1};
  }

  [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const {
    const std::int64_t end = step_end(length);
    return end < max_length ? std::optional(end + 1) : std::nullopt;
  }

 private:
  [[nodiscard]] std::int64_t step_end(std::int64_t length) const {
    std::int64_t end = trained_length;
    while (end < length && end < max_length) end *= 2;
    return end;
  }
};

// GTE's "ntk": pair i of n is divided by factor^(((i + 1) / n)^mixed_b). Unlike Ntk, it slows pair 0 too.
struct MixedNtk {
  double factor = 1;
  double mixed_b = 1;

  [[nodiscard]] double multiplier(const Spectrum& trained, std::int64_t pair) const {
    const double share = static_cast<double>(pair + 1) / static_cast<double>(trained.pairs());
    return std::pow(factor, -std::pow(share, mixed_b));
  }
};

}  // namespace posenc::detail
