#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

/// The frequencies that the model was trained with. Each policy of a product sees these, not the other's result.
struct Spectrum {
  std::span<const double> frequencies{};  ///< w_i = base^(-2i/dim), in radians per token.
  double base = 0;
  std::int64_t dim = 0;  ///< Rotated channels, two per pair.

  [[nodiscard]] std::int64_t pairs() const noexcept { return std::ssize(frequencies); }
  [[nodiscard]] double frequency(std::int64_t pair) const noexcept { return frequencies[detail::to_size(pair)]; }
};

namespace detail {

template <class P>
concept FixedPolicy = requires(const P& policy, const Spectrum& trained, std::int64_t pair) {
  { policy.multiplier(trained, pair) } -> std::convertible_to<double>;
};

template <class P>
concept LengthPolicy = requires(const P& policy, std::int64_t length) {
  { policy.at_length(length) } -> FixedPolicy;
};

// A built-in policy specialises this if it has a faster way than one pair at a time.
template <class Fixed>
struct AllPairs {
  POSENC_ISA_TAG static void multiply(const Fixed& policy, const Spectrum& trained, std::span<double> multipliers) {
    for (std::int64_t pair = 0; pair < trained.pairs(); ++pair) {
      multipliers[to_size(pair)] *= policy.multiplier(trained, pair);
    }
  }
};

}  // namespace detail

/// A scaling policy has
///
///     double multiplier(const Spectrum& trained, std::int64_t pair) const;  // on that pair's frequency
///     double magnitude() const;                                             // optional: on the rotated channels
///
/// or, if it depends on the sequence length, it names the policy of the first kind that holds at each length:
///
///     SomePolicy at_length(std::int64_t length) const;
///     // Optional: the next greater length with another mapping, if any. Without it, every length has its own.
///     std::optional<std::int64_t> next_change(std::int64_t length) const;
///
/// Either kind may refuse its settings, before anything else is called, with
///
///     Status check(const Spectrum& trained) const;
///
/// Per-step calls use at_length, multiplier and magnitude, so those must not throw and should not allocate.
template <class P>
concept ScalingPolicy = (detail::FixedPolicy<P> || detail::LengthPolicy<P>) && std::copy_constructible<P>;

}  // namespace posenc
