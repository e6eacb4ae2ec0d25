// A part of the fused call in long double, from the definitions of its steps.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "exact.hpp"
#include "layer.hpp"

namespace posenc::testing {

inline long double original_value(const MirroredHeads* array, std::int64_t index, long double otherwise) {
  return array == nullptr ? otherwise : value_at(array->format, array->original, index * size_in(array->format));
}

// `values` holds all heads of a token. Only the last is normalised.
inline void normalise_exactly(const PartCase& part, const MirroredLayer::Part& memory, Exact& values) {
  const detail::NormSettings& norm = detail::NormAccess::of(part.norm);
  const std::int64_t last = (part.heads - 1) * part.dim;
  const bool per_head = norm.across_heads || norm.per_head;
  const std::int64_t channels = part.weights > 0 && !per_head ? part.weights : part.dim;
  const auto begin = values.begin() + (norm.across_heads ? 0 : last);
  const auto end = values.begin() + last + channels;
  long double mean = 0;
  long double variance = 0;
  for (auto value = begin; value != end && norm.kind == detail::NormKind::layer; ++value)
    mean += *value / (end - begin);
  for (auto value = begin; value != end; ++value) variance += (*value - mean) * (*value - mean) / (end - begin);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const std::int64_t index = (per_head ? last : 0) + channel;
    long double& value = *(values.begin() + last + channel);
    value = (value - mean) / std::sqrt(variance + norm.epsilon) *
                (norm.weight_offset + original_value(memory.weights, index, 1)) +
            original_value(memory.bias, index, 0);
  }
}

// The token's last head. `rope` is null for V.
inline Exact exact_result(const PartCase& part, const MirroredLayer::Part& memory, const Rope* rope,
                          const Lists& positions, std::int64_t token) {
  Exact values;
  for (std::int64_t index = 0; index < part.heads * part.dim; ++index) {
    values.push_back(original_value(memory.heads, token * part.heads * part.dim + index, 0));
  }
  const bool norm_is_last = detail::NormAccess::of(part.norm).after_rotation;
  if (part.norm && !norm_is_last) normalise_exactly(part, memory, values);
  for (auto head = values.begin(); head != values.end() && rope != nullptr; head += part.dim) {
    const Exact rotated = rotate_exactly(Exact(head, head + part.dim), *rope, positions, token, Ropes::magnitude);
    std::copy(rotated.begin(), rotated.end(), head);
  }
  if (norm_is_last) normalise_exactly(part, memory, values);
  Exact result(values.end() - part.dim, values.end());
  for (long double& value : result) value *= part.factor * original_value(memory.token_factors, token, 1);
  return result;
}

}  // namespace posenc::testing
