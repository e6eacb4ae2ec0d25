#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {

namespace detail {

inline Status check_divisors(const char* field, std::span<const double> divisors, const Spectrum& trained) {
  if (std::ssize(divisors) != trained.pairs()) {
    return Status::error("{} has {} entries; it needs one for each of the {} pairs", field, divisors.size(),
                         trained.pairs());
  }
  for (std::size_t pair = 0; pair < divisors.size(); ++pair) {
    if (!is_positive(divisors[pair])) {
      return Status::error("{}[{}] is {}; it must be finite and above 0", field, pair, divisors[pair]);
    }
  }
  return {};
}

}  // namespace detail

/// One divisor per pair: w_i / factors[i]. GGUF files store Llama 3 scaling this way.
struct Divisors {
  std::vector<double> factors{};

  Status check(const Spectrum& trained) const { return detail::check_divisors("Divisors.factors", factors, trained); }

  [[nodiscard]] double multiplier(const Spectrum& /*trained*/, std::int64_t pair) const {
    return 1 / factors[detail::to_size(pair)];
  }
};

}  // namespace posenc
