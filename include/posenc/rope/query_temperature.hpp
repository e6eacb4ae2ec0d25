#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

struct QueryTemperatureOptions {
  double beta = 0;
  std::int64_t trained_length = 0;
  std::int64_t offset = 0;   ///< 1 in Llama 4, on its NoPE layers only; 0 in Ministral 3; 1 in Qwen 1.
  bool logarithmic = false;  ///< The form of Qwen 1 and Grok 2, where beta is 1.
};

/// The factor on a whole query at position p: 1 + beta * ln(1 + floor((p + offset) / trained_length)).
/// If `logarithmic`, it is 1 up to trained_length, and then 1 + beta * (ln(p + offset) / ln(trained_length) - 1).
/// Give its factors to the fused call as Q's token_factors, or fold them into each query's softmax scale.
class QueryTemperature {
 public:
  /// For a layer without one: every factor is 1.
  static QueryTemperature none() noexcept { return QueryTemperature({.trained_length = 1}); }

  static Result<QueryTemperature> create(const QueryTemperatureOptions& options) {
    if (!detail::is_within(options.beta, 1e18) || options.beta < 0) {
      return Status::error("beta is {}; it must be from 0 to 1e18", options.beta);
    }
    POSENC_TRY(detail::check_length("trained_length", options.trained_length));
    POSENC_TRY(detail::check_between("offset", options.offset, 0, max_position));
    if (options.logarithmic && options.trained_length == 1) {
      return Status::error("trained_length is 1; a logarithmic temperature needs at least 2");
    }
    return QueryTemperature(options);
  }

  [[nodiscard]] QueryTemperatureOptions options() const noexcept { return options_; }

  /// Writes one factor per position. Fails if the counts differ, or if p + offset is negative and beta is not 0.
  POSENC_ISA_TAG Status factors(const Positions& positions, std::span<float> factors) const noexcept {
    POSENC_TRY(positions.check());
    if (positions.size() != std::ssize(factors)) {
      return Status::error("there are {} positions, but room for {} factors", positions.size(), factors.size());
    }
    if (options_.beta == 0) {
      for (float& factor : factors) factor = 1;
      return {};
    }
    if (positions.axes() != 1) {
      return Status::error("a query temperature takes one coordinate per token, not {}", positions.axes());
    }
    for (std::int64_t token = 0; token < positions.size(); ++token) {
      if (whole_position(positions, token) < 0) {
        return Status::error("position {} of token {} is negative, and has no query temperature", positions.at(token),
                             token);
      }
    }
    for (std::int64_t token = 0; token < positions.size(); ++token) {
      const std::int64_t position = whole_position(positions, token);
      const std::int64_t length = options_.trained_length;
      const std::int64_t windows = position / length;
      double growth = std::log1p(static_cast<double>(windows));
      if (options_.logarithmic && windows > 0) {
        growth = std::log(static_cast<double>(position)) / std::log(static_cast<double>(length)) - 1;
      }
      factors[detail::to_size(token)] = static_cast<float>(1 + options_.beta * growth);
    }
    return {};
  }

 private:
  explicit QueryTemperature(const QueryTemperatureOptions& options) : options_(options) {}

  // An integer, so that the quotient is exact at the end of each window.
  POSENC_ISA_TAG [[nodiscard]] std::int64_t whole_position(const Positions& positions,
                                                           std::int64_t token) const noexcept {
    return static_cast<std::int64_t>(std::floor(positions.at(token))) + options_.offset;
  }

  QueryTemperatureOptions options_;
};

}  // namespace posenc
