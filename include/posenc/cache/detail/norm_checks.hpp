// The checks of a NormAndScale. Only check_token_factors reads memory.
#pragma once

#include <cstdint>

#include "posenc/cache/detail/cache_checks.hpp"
#include "posenc/cache/detail/float_checks.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// Whether the options leave every head as it is.
inline bool is_neutral(const NormAndScale& options) noexcept {
  return !options.norm && options.token_factors.empty() && is_between(options.factor, 1, 1);
}

inline Status check_norm(const RmsNorm& norm, const View& source) noexcept {
  const NormWeights& weights = norm.weights;
  if (!is_between(norm.epsilon, 1e-30F, 0x1.FFFFFEp127F)) {
    return Status::error("norm.epsilon is {}; it must be finite and at least 1e-30", as_double(norm.epsilon));
  }
  if (!is_finite_float(norm.weight_offset)) {
    return Status::error("norm.weight_offset is {}; it must be finite", as_double(norm.weight_offset));
  }
  POSENC_TRY(check_enum("the type of norm.weights", weights.type(), ElementType::bf16));
  if (weights.size() == 0) {
    if ((opaque_bits(norm.weight_offset) << 1) == 0) return {};
    return Status::error("the norm has a weight_offset, but no weights");
  }
  if (weights.size() != source.dim) {
    return Status::error("there are {} norm.weights, but a head has dim {}; the norm is of each head alone",
                         weights.size(), source.dim);
  }
  if (weights.data() == nullptr) return Status::error("norm.weights has a null pointer");
  return {};
}

// `source` must be checked.
inline Status check_norm_and_scale(const NormAndScale& options, const View& source) noexcept {
  if (source.dim > max_head_dim) {
    return Status::error("a head has dim {}; with a norm or a factor it must be at most {}", source.dim, max_head_dim);
  }
  if (options.norm) POSENC_TRY(check_norm(*options.norm, source));
  if (!is_finite_float(options.factor)) {
    return Status::error("factor is {}; it must be finite", as_double(options.factor));
  }
  if (options.token_factors.empty()) return {};
  if (std::ssize(options.token_factors) != source.tokens) {
    return Status::error("there are {} tokens, but {} token_factors", source.tokens, options.token_factors.size());
  }
  if (options.token_factors.data() == nullptr) return Status::error("token_factors has a null pointer");
  return {};
}

inline Status check_token_factors(const NormAndScale& options) noexcept {
  for (std::size_t token = 0; token < options.token_factors.size(); ++token) {
    if (is_finite_float(options.token_factors[token])) continue;
    return Status::error("token_factors[{}] is {}; it must be finite", token, as_double(options.token_factors[token]));
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
