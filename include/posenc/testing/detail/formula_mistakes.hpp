// Recognises a kernel that has the right cosines and sines, but combines them wrongly. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>

#include "posenc/testing/detail/pair_response.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

using Matrix = std::array<double, 4>;  // In the order of PairSample's, and over the magnitude.

// Whether every pair has the matrix `matrix_of(pair, position)` at the lowest positions.
template <class MatrixOf>
bool has_matrices(const Response& response, const RotationModel& model, MatrixOf matrix_of) {
  for (std::size_t pair = 0; pair < model.pairs.size(); ++pair) {
    const double magnitude = model.pairs[pair].magnitude;
    for (std::size_t at = 0; at < (std::min)(lowest_positions, response.positions.size()); ++at) {
      const PairSample& sample = response.pairs[pair].samples[at];
      const Matrix found{sample.xx, sample.xy, sample.yx, sample.yy};
      const Matrix expected = matrix_of(pair, static_cast<double>(response.positions[at]));
      for (std::size_t i = 0; i < found.size(); ++i) {
        if (std::abs(found[i] / magnitude - expected[i]) > bfloat16.value_error()) return false;
      }
    }
  }
  return true;
}

// Each channel has its own entry in a table of cos and one of sin, but the tables are those of the other pairing.
inline std::optional<Fault> tables_of_other_pairing(const Response& response, const RotationModel& model) {
  const std::size_t start = model.pairs.front().channels.first;
  const bool interleaved = model.pairs.front().channels.second == start + 1;
  const auto frequency_at = [&](std::size_t channel) {
    return model.pairs[(channel - start) / (interleaved ? 1 : 2) % model.pairs.size()].frequency;
  };
  const auto matrix_of = [&](std::size_t pair, double position) {
    const double x = position * frequency_at(model.pairs[pair].channels.first);
    const double y = position * frequency_at(model.pairs[pair].channels.second);
    return Matrix{std::cos(x), -std::sin(x), std::sin(y), std::cos(y)};
  };
  if (!has_matrices(response, model, matrix_of)) return std::nullopt;
  return Fault{FaultKind::layout, interleaved
                                      ? "pairs are interleaved, but cos and sin are laid out for half-split pairs"
                                      : "pairs are half-split, but cos and sin are laid out for interleaved pairs"};
}

inline std::optional<Fault> formula_mistake(const Response& response, const RotationModel& model) {
  using Formula = Matrix (*)(double cos, double sin, double magnitude);
  const auto follows = [&](Formula formula) {
    return has_matrices(response, model, [&](std::size_t pair, double position) {
      const PairModel& own = model.pairs[pair];
      return formula(std::cos(position * own.frequency), std::sin(position * own.frequency), own.magnitude);
    });
  };
  if (follows([](double c, double s, double) { return Matrix{c, -s, s, c}; })) return std::nullopt;

  struct Mistake {
    FaultKind kind;
    const char* message;
    Formula formula;
  };
  using enum FaultKind;
  const std::array<Mistake, 8> mistakes{{
      {other, "sin is added in both channels of a pair", [](double c, double s, double) { return Matrix{c, s, s, c}; }},
      {other, "sin is subtracted in both channels of a pair",
       [](double c, double s, double) { return Matrix{c, -s, -s, c}; }},
      {other, "cos and sin are swapped", [](double c, double s, double) { return Matrix{s, -c, c, s}; }},
      {other, "every rotated value is negated", [](double c, double s, double) { return Matrix{-c, s, -s, -c}; }},
      {other, "only the first channel of a pair is written",
       [](double c, double s, double m) { return Matrix{c, -s, 0, 1 / m}; }},
      {other, "a pair's second channel is computed from the first after that was overwritten",
       [](double c, double s, double m) { return Matrix{c, -s, m * s * c, c - m * s * s}; }},
      {magnitude, "the magnitude is applied to cos but not to sin",
       [](double c, double s, double m) { return Matrix{c, -s / m, s / m, c}; }},
      {magnitude, "the magnitude is applied to sin but not to cos",
       [](double c, double s, double m) { return Matrix{c / m, -s, s, c / m}; }},
  }};
  for (const Mistake& mistake : mistakes) {
    if (follows(mistake.formula)) return Fault{mistake.kind, mistake.message};
  }
  return tables_of_other_pairing(response, model);
}

// For when the frequencies are wrong too, so that no formula can be matched.
inline const char* non_rotation_cause(const Response& response) {
  const auto is_symmetric = [](const PairSample& own) { return own.xx == own.yy && own.xy == own.yx; };
  const auto mixes = [](const PairSample& own) { return own.xy != 0; };
  bool any_mixes = false;
  bool all_symmetric = true;
  for (const PairResponse& pair : response.pairs) {
    any_mixes = any_mixes || std::any_of(pair.samples.begin(), pair.samples.end(), mixes);
    all_symmetric = all_symmetric && std::all_of(pair.samples.begin(), pair.samples.end(), is_symmetric);
  }
  return any_mixes && all_symmetric ? "sin has the same sign in both channels of a pair"
                                    : "the kernel does not apply a rotation to its pairs";
}

}  // namespace posenc::detail::probing
