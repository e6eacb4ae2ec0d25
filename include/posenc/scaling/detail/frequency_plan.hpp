// The frequencies behind a Rope or a Sinusoidal, and their pinning to a sequence length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/phase_rates.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/frequencies.hpp"
#include "posenc/scaling/scaling.hpp"

namespace posenc::detail {

struct FrequencyPlan {
  Scaling scaling{};
  std::vector<double> trained{};  // Before scaling, in the order that the policies see.
  double base = 0;                // That which gives `trained` by RoPE's formula, as the policies assume.
  std::vector<std::int64_t> frequency_of_pair{};  // Empty if each pair takes its own.
  std::vector<std::uint32_t> axis_of_pair{};      // Padded by start().

  bool needs_length = false;  // The scaling depends on the length, and none has been given.
  std::int64_t length = 1;
  std::optional<std::int64_t> change{};  // The least length above `length` with other frequencies.
  Frequencies frequencies{};
  std::vector<std::uint32_t> rate_words{};
  std::vector<float> rate_floats{};

  [[nodiscard]] std::int64_t pairs() const noexcept { return std::ssize(trained); }
  POSENC_ISA_TAG [[nodiscard]] Spectrum spectrum() const noexcept { return {trained, base, 2 * pairs()}; }
  POSENC_ISA_TAG [[nodiscard]] PhaseRates rates() const noexcept {
    return rates_in(pairs(), rate_words.data(), rate_floats.data(), axis_of_pair.data());
  }

  // Checks the scaling, and takes the frequencies of the shortest sequence.
  Status start() {
    POSENC_TRY(ScalingAccess::check(scaling, spectrum()));
    axis_of_pair.resize(to_size(padded(pairs())));
    frequencies.values.resize(trained.size());
    rate_words.resize(2 * axis_of_pair.size());
    rate_floats.resize(rate_words.size());
    POSENC_TRY(pin(1));
    needs_length = scaling.depends_on_length();
    return {};
  }

  Status pin(std::int64_t new_length) {
    needs_length = false;
    length = new_length;
    change = scaling.next_change(length);
    std::vector<double> scratch(frequency_of_pair.size());
    POSENC_TRY(scale(length, frequencies.values, frequencies.magnitude, scratch.data()));
    fill_rates(frequencies.values, rate_words.data(), rate_floats.data());
    return {};
  }

  // The frequencies at any length, without allocating. `scratch` has room for frequency_of_pair.size() of them.
  POSENC_ISA_TAG Status scale(std::int64_t at_length, std::span<double> values, double& magnitude,
                              double* scratch) const noexcept {
    double* const in_order = frequency_of_pair.empty() ? values.data() : scratch;
    ScalingAccess::scale(scaling, spectrum(), at_length, {in_order, values.size()}, magnitude);
    for (std::size_t pair = 0; pair < frequency_of_pair.size(); ++pair)
      values[pair] = in_order[frequency_of_pair[pair]];
    return check_frequencies(values, magnitude);
  }

  // `owner` is the public class.
  POSENC_ISA_TAG Status check_pinned(const char* owner) const noexcept {
    if (!needs_length) return {};
    return Status::error("this {}'s scaling depends on the sequence length; pin one with for_length first", owner);
  }
};

POSENC_BEGIN_ISA

// `change` is the least length above `length` with other frequencies.
inline Status check_before_change(const Positions& positions, std::int64_t length,
                                  const std::optional<std::int64_t>& change) noexcept {
  if (!change) return {};
  const auto end = static_cast<double>(*change - 1);
  for (std::int64_t axis = 0; axis < positions.axes(); ++axis) {
    for (std::int64_t token = RangeAccess::known_below(positions, *change - 1); token < positions.size(); ++token) {
      if (positions.at(token, axis) >= end) {
        return Status::error("position {} of token {} is past the pinned length {}; the scaling changes at length {}",
                             positions.at(token, axis), token, length, *change);
      }
    }
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
