// The immutable state behind a Rope: its settings, and the mapping that they give at one length. Not public.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "posenc/core/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/rates.hpp"
#include "posenc/detail/turn.hpp"
#include "posenc/rope/options.hpp"
#include "posenc/scaling/frequencies.hpp"

namespace posenc::detail {

inline Status check_rotary_dim(const char* field, std::int64_t dim) noexcept {
  if (dim >= 2 && dim <= max_rotary_dim && dim % 2 == 0) return {};
  return Status::error("{} is {}; it must be even and from 2 to {}", field, dim, max_rotary_dim);
}

// `change` is the least length above `length` with another mapping.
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

struct RopePlan {
  RopeOptions options{};
  std::vector<double> trained{};  // Before scaling, in the order that the policies see.

  bool needs_length = false;  // The scaling depends on the length, and none has been given.
  std::int64_t length = 1;
  std::optional<std::int64_t> change{};  // See check_before_change.
  Frequencies frequencies{};
  RateTable table{};

  [[nodiscard]] std::int64_t pairs() const noexcept { return options.dim / 2; }
  [[nodiscard]] Spectrum spectrum() const noexcept { return {trained, options.base, options.dim}; }

  // The frequencies at any length, without allocating.
  Status scale(std::int64_t at_length, std::span<double> values, double& magnitude) const noexcept {
    std::array<double, max_rotary_dim / 2> scaled;
    ScalingAccess::scale(options.scaling, spectrum(), at_length, {scaled.data(), values.size()}, magnitude);
    const std::vector<std::int64_t>& order = options.axes.frequency_of_pair;
    for (std::size_t pair = 0; pair < values.size(); ++pair) {
      values[pair] = scaled[order.empty() ? pair : to_size(order[pair])];
    }
    return check_frequencies(values, magnitude);
  }

  Status set_length(std::int64_t new_length) {
    length = new_length;
    change = options.scaling.next_change(length);
    frequencies.values.resize(trained.size());
    POSENC_TRY(scale(length, frequencies.values, frequencies.magnitude));
    table = RateTable(frequencies.values, options.axes.axis_of_pair);
    return {};
  }

  // For positions and shifts alike.
  Status check_offsets(const Positions& offsets) const noexcept {
    if (offsets.axes() != 1 && offsets.axes() != options.axes.count && pairs() > 0) {
      return Status::error("the positions have {} coordinates a token, but this Rope has {}", offsets.axes(),
                           options.axes.count);
    }
    return offsets.check();
  }

  Status check_pinned() const noexcept {
    if (!needs_length) return {};
    return Status::error("this Rope's scaling depends on the sequence length; pin one with for_length first");
  }

  Status check_positions(const Positions& positions) const noexcept {
    POSENC_TRY(check_pinned());
    POSENC_TRY(check_offsets(positions));
    return check_before_change(positions, length, change);
  }

  // Turns by gain * (cos, direction * sin).
  [[nodiscard]] Turn turn(double gain, float direction = 1) const noexcept {
    return {table.rates(), nullptr, static_cast<float>(gain), direction * static_cast<float>(gain)};
  }
  [[nodiscard]] Turn forward() const noexcept { return turn(frequencies.magnitude); }
};

// The mapping of a plan at another length, on the stack.
class TransientMapping {
 public:
  Status set(const RopePlan& plan, std::int64_t length) noexcept {
    const std::span<double> radians(radians_.data(), to_size(padded(plan.pairs())));
    for (double& rate : radians) rate = 0;
    double magnitude = 1;
    POSENC_TRY(plan.scale(length, radians.first(to_size(plan.pairs())), magnitude));
    split_rates(radians, coarse_.data(), fine_.data());
    turn_ = plan.turn(magnitude);
    turn_.rates = {plan.pairs(), coarse_.data(), fine_.data(), radians_.data(), turn_.rates.axis};
    return {};
  }

  [[nodiscard]] const Turn& forward() const noexcept { return turn_; }

 private:
  std::array<double, max_rotary_dim / 2> radians_;
  std::array<std::uint32_t, max_rotary_dim / 2> coarse_;
  std::array<float, max_rotary_dim / 2> fine_;
  Turn turn_;
};

}  // namespace posenc::detail
