#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {
namespace detail {

class AnyPolicy {
 public:
  virtual ~AnyPolicy() = default;
  virtual Status check(const Spectrum& trained) const = 0;
  // Multiplies `multipliers` by this policy's own, and returns its magnitude.
  virtual double multiply(const Spectrum& trained, std::int64_t length, std::span<double> multipliers) const = 0;
  [[nodiscard]] virtual bool depends_on_length() const = 0;
  [[nodiscard]] virtual std::optional<std::int64_t> next_change(std::int64_t length) const = 0;
};

// g++ emits its virtual functions even in a file that never makes one.
POSENC_BEGIN_ISA

template <ScalingPolicy P>
class StoredPolicy final : public AnyPolicy {
 public:
  explicit StoredPolicy(P policy) : policy_(std::move(policy)) {}

  [[nodiscard]] const P& policy() const noexcept { return policy_; }

  Status check(const Spectrum& trained) const override {
    if constexpr (requires(P& policy) { policy.check(trained); }) {
      return policy_.check(trained);
    } else {
      return {};
    }
  }

  double multiply(const Spectrum& trained, std::int64_t length, std::span<double> multipliers) const override {
    if constexpr (LengthPolicy<P>) {
      return multiply_by(policy_.at_length(length), trained, multipliers);
    } else {
      return multiply_by(policy_, trained, multipliers);
    }
  }

  [[nodiscard]] bool depends_on_length() const override { return LengthPolicy<P>; }

  [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const override {
    if constexpr (!LengthPolicy<P>) {
      return std::nullopt;
    } else if constexpr (requires(P& policy) { policy.next_change(length); }) {
      return policy_.next_change(length);
    } else {
      return length + 1;
    }
  }

 private:
  // Optional members are looked for on a mutable policy, so that one without `const` fails to compile instead of
  // being passed over.
  template <class Fixed>
  static double multiply_by(const Fixed& fixed, const Spectrum& trained, std::span<double> multipliers) {
    AllPairs<Fixed>::multiply(fixed, trained, multipliers);
    if constexpr (requires { &Fixed::magnitude; }) {
      return fixed.magnitude();
    } else {
      return 1;
    }
  }

  P policy_;
};

POSENC_END_ISA

// Looks meant for a policy, but is none.
template <class P>
concept FailedPolicy =
    !ScalingPolicy<P> && (std::is_aggregate_v<P> || requires { &P::multiplier; } || requires { &P::at_length; });

struct ScalingAccess;

}  // namespace detail

/// Any policy, or product of policies, as a copyable run-time value. By default, no scaling.
class Scaling {
 public:
  Scaling() = default;

  template <ScalingPolicy P>
  POSENC_ISA_TAG Scaling(P policy)
      : policies_{std::shared_ptr<const detail::AnyPolicy>(new detail::StoredPolicy<P>(std::move(policy)))} {}

  template <detail::FailedPolicy Wrong>
  Scaling(Wrong) = delete;  // A policy needs: double multiplier(const Spectrum&, std::int64_t pair) const.

  [[nodiscard]] bool depends_on_length() const noexcept {
    bool depends = false;
    for (const auto& policy : policies_) depends = depends || policy->depends_on_length();
    return depends;
  }

  /// The least length above `length` that has other frequencies or another magnitude; nothing if there is none.
  POSENC_ISA_TAG [[nodiscard]] std::optional<std::int64_t> next_change(std::int64_t length) const noexcept {
    // Lengths run from 1, the same mapping as 0, to a limit that keeps a policy's `length + 1` from overflowing.
    if (length >= detail::max_length) return std::nullopt;
    std::optional<std::int64_t> first;
    for (const auto& policy : policies_) {
      const std::optional<std::int64_t> change = policy->next_change(length < 1 ? 1 : length);
      if (change && (!first || *change < *first)) first = change;
    }
    return first;
  }

 private:
  friend struct detail::ScalingAccess;
  std::vector<std::shared_ptr<const detail::AnyPolicy>> policies_;
};

namespace detail {

struct ScalingAccess {
  static const auto& policies(const Scaling& scaling) noexcept { return scaling.policies_; }

  static Scaling product(Scaling left, const Scaling& right) {
    for (const auto& policy : right.policies_) left.policies_.push_back(policy);
    return left;
  }

  static Status check(const Scaling& scaling, const Spectrum& trained) {
    for (const auto& policy : scaling.policies_) POSENC_TRY(policy->check(trained));
    return {};
  }

  // Writes the scaled frequencies and the magnitude of a checked scaling, without allocating.
  POSENC_ISA_TAG static void scale(const Scaling& scaling, const Spectrum& trained, std::int64_t length,
                                   std::span<double> frequencies, double& magnitude) noexcept {
    magnitude = 1;
    for (double& multiplier : frequencies) multiplier = 1;
    for (const auto& policy : scaling.policies_) {
      magnitude *= policy->multiply(trained, length < 1 ? 1 : length, frequencies);
    }
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) frequencies[pair] *= trained.frequencies[pair];
  }
};

}  // namespace detail

/// Both at once: multipliers and magnitudes multiply, so the order does not matter. To combine two policies that
/// are both your own, write `posenc::Scaling(a) | b`.
template <std::convertible_to<Scaling> Left, std::convertible_to<Scaling> Right>
Scaling operator|(Left left, Right right) {
  return detail::ScalingAccess::product(std::move(left), Scaling(std::move(right)));
}

}  // namespace posenc
