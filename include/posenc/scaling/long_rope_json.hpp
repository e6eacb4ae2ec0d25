#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/frequencies.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc {
namespace detail {

// The shortest text that reads back as the same double, in any locale, and that Python takes for a float.
inline std::string json_real(double value) {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  const std::chars_format format = value > 1e-4 && value < 1e15 ? std::chars_format::fixed : std::chars_format::general;
  const std::string text(first, std::to_chars(first, first + digits.size(), value, format).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

inline std::string json_reals(const std::vector<double>& values) {
  std::string text = "[";
  for (const double value : values) text.append(text.size() == 1 ? "" : ", ").append(json_real(value));
  return text + "]";
}

}  // namespace detail

/// A LongRope as the JSON object that goes under "rope_parameters" (or the older "rope_scaling") in a config.json.
/// It holds the base, which would otherwise be lost with the block it replaces; a model that has
/// "partial_rotary_factor" in that block must keep it too.
///
/// Fails on invalid settings, and if the two magnitudes differ: Transformers has one for both regimes.
inline Result<std::string> long_rope_json(const LongRope& policy, const double& base) {
  POSENC_TRY(detail::check_base(base));
  POSENC_TRY(detail::check_positive("LongRope.factor", policy.factor));
  if (policy.long_factors.empty()) return Error{"LongRope.long_factors is empty"};
  POSENC_TRY(policy.check(Spectrum{.frequencies = policy.long_factors}));  // It only counts the pairs.
  const double short_magnitude = policy.at_length(policy.trained_length).magnitude();
  const double long_magnitude = policy.at_length(policy.trained_length + 1).magnitude();
  if (short_magnitude != long_magnitude) {
    return Status::error("the short magnitude is {} and the long one {}; a scaling block has one for both",
                         short_magnitude, long_magnitude);
  }

  std::string text = "{\n  \"rope_type\": \"longrope\"";
  const auto add = [&text](const char* key, const std::string& value) {
    text.append(",\n  \"").append(key).append("\": ").append(value);
  };
  add("rope_theta", detail::json_real(base));
  add("factor", detail::json_real(policy.factor));
  add("original_max_position_embeddings", std::to_string(policy.trained_length));
  if (policy.long_magnitude) add("attention_factor", detail::json_real(long_magnitude));
  add("short_factor", detail::json_reals(policy.short_factors));
  add("long_factor", detail::json_reals(policy.long_factors));
  return text + "\n}\n";
}

}  // namespace posenc
