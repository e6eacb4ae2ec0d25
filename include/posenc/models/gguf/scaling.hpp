// Turns the scaling keys and the factor tensors of a GGUF file into a Scaling. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/models/gguf/model.hpp"
#include "posenc/models/scaling_read.hpp"
#include "posenc/scaling/divisors.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/magnitude.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/proportional.hpp"
#include "posenc/scaling/scaling.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc::detail::gguf {

inline constexpr const char* divisors_tensor = "rope_freqs.weight";
inline constexpr const char* short_factors_tensor = "rope_factors_short.weight";
inline constexpr const char* long_factors_tensor = "rope_factors_long.weight";

// GGUF keeps the last pairs of a head still by dividing their frequencies by 1e30. Nothing if the divisors are not
// that.
inline std::optional<Proportional> as_proportional(const std::vector<double>& divisors) {
  const auto first_still = std::ranges::find_if(divisors, [](double divisor) { return divisor != 1; });
  const bool rest_is_still = std::all_of(first_still, divisors.end(), [](double divisor) { return divisor > 1e20; });
  if (first_still == divisors.begin() || first_still == divisors.end() || !rest_is_still) return std::nullopt;
  // Half a pair more, so that rounding down gives the same count.
  return Proportional{(static_cast<double>(first_still - divisors.begin()) + 0.5) /
                      static_cast<double>(divisors.size())};
}

// The still pairs are the model's own, so they stay under another scaling.
inline std::optional<Proportional> read_proportional(const Model& model, std::int64_t pairs) {
  if (model.file.has_tensor(divisors_tensor)) return as_proportional(model.file.divisors(divisors_tensor, pairs));
  if (model.architecture.turning_share == 1) return std::nullopt;
  return Proportional{model.architecture.turning_share};
}

inline double read_magnitude(const Model& model) {
  const double magnitude = model.file.number(key::magnitude).value_or(1);
  if (magnitude == 0) model.file.fail(key::magnitude, "it must be above 0");
  return magnitude;
}

class FileScalingReader {
 public:
  FileScalingReader(Model& model, std::int64_t pairs) : model_(model), file_(model.file), pairs_(pairs) {}

  ScalingRead read() {
    std::string type = file_.text(key::scaling_type).value_or("");
    if (type.empty() || type == "default") type = "linear";  // Ollama copies what config.json has.
    if (type != "none" && type != "linear" && type != "yarn" && type != "longrope") {
      file_.fail(key::scaling_type, "it must be none, linear, yarn or longrope");
    }
    magnitude_ = read_magnitude(model_);
    if (model_.architecture.has_ntk_alpha) {
      if (const double alpha = model_.nonzero("rope.scaling.alpha", 1); alpha != 1) add(Ntk{alpha}, "ntk", alpha);
    }
    read_factor(type);
    read_tensors(type == "longrope");
    read_.scaling = read_.scaling | Magnitude{magnitude_};
    return read_;
  }

 private:
  void add(const Scaling& policy, const std::string& name, double factor) {
    read_.scaling = read_.scaling | policy;
    read_.name += (read_.name.empty() ? "" : "+") + name;
    read_.factor *= factor;
  }

  void read_factor(const std::string& type) {
    const double factor = model_.nonzero(key::factor, 1);
    if (type == "none") {
      // The converter writes that type over the model's own in some architectures.
      if (factor != 1) model_.doubt(key::factor, "nothing is scaled, since " + file_.described(key::scaling_type));
      return;
    }
    if (factor < 1) model_.warn(key::factor, "a factor below 1 shrinks the window");
    if (type == "yarn") {
      const Yarn yarn = read_yarn(factor);
      add(yarn, "yarn", factor);
      if (model_.architecture.log_multiplier == LogMultiplier::tenth_of_both_mscales) {
        read_.softmax_factor = yarn.softmax_scale_factor();
      }
    } else if (factor != 1) {
      add(Linear{factor}, "linear", factor);
    }
  }

  Yarn read_yarn(double factor) {
    constexpr std::string_view fast = "rope.scaling.yarn_beta_fast";
    constexpr std::string_view slow = "rope.scaling.yarn_beta_slow";
    constexpr std::string_view blend = "rope.scaling.yarn_ext_factor";
    Yarn yarn{.factor = factor, .trained_length = model_.positions.trained_length};
    yarn.beta_fast = model_.nonzero(fast, yarn.beta_fast);
    yarn.beta_slow = model_.nonzero(slow, yarn.beta_slow);
    yarn.truncate = file_.flag("rope.scaling.yarn_truncate").value_or(true);
    if (yarn.beta_fast < yarn.beta_slow) {
      file_.fail(file_.has(fast) ? fast : slow, "yarn_beta_fast may not be below yarn_beta_slow");
    }
    if (!file_.has(key::factor)) model_.doubt(key::factor, "YaRN takes a factor of 1, as in llama.cpp");
    if (factor != 1 && model_.nonzero(key::trained_length, 0) == 0) {
      model_.doubt(key::trained_length, "YaRN takes context_length as the trained length, as in llama.cpp");
    }
    if (file_.number(blend).value_or(1) != 1) model_.doubt(blend, "posenc knows YaRN only with 1 here");
    read_mscales(yarn);
    read_yarn_magnitude(yarn);
    return yarn;
  }

  void read_mscales(Yarn& yarn) {
    constexpr std::string_view multiplier = "rope.scaling.yarn_log_multiplier";
    if (model_.architecture.log_multiplier == LogMultiplier::tenth_of_both_mscales) {
      yarn.mscale = yarn.mscale_all_dim = 10 * model_.nonzero(multiplier, 0);
    } else if (model_.architecture.log_multiplier == LogMultiplier::mscale_all_dim) {
      // Ollama's files have the two keys of config.json.
      yarn.mscale = model_.nonzero("rope.scaling.mscale", 1);
      yarn.mscale_all_dim = model_.nonzero(multiplier, model_.nonzero("rope.scaling.mscale_all_dim", 0));
    }
  }

  // The converter writes both attention_factor, which replaces the magnitude, and attn_factor, which multiplies it, as
  // yarn_attn_factor. Two values speak for themselves: the magnitude, and its reciprocal.
  void read_yarn_magnitude(Yarn& yarn) {
    constexpr std::string_view either = "rope.scaling.yarn_attn_factor";
    const double stated = model_.nonzero(either, 0);
    const YarnMagnitude rule = model_.architecture.yarn_magnitude;
    if (rule == YarnMagnitude::replaced) {
      if (stated > 0 || file_.has(key::magnitude)) yarn.attention_factor = stated > 0 ? stated : magnitude_;
      magnitude_ = 1;
    } else if (stated == 0) {
      return;
    } else if (rule == YarnMagnitude::multiplied || std::abs(stated * yarn.magnitude() - 1) < 1e-6) {
      magnitude_ *= stated;
    } else if (std::abs(stated - yarn.magnitude()) > 1e-6) {
      model_.doubt(
          either, "it may be meant to replace the magnitude or to multiply it, and like llama.cpp posenc does neither");
    }
  }

  void read_tensors(bool says_long_rope) {
    const std::int64_t trained_length = model_.positions.trained_length;
    const double window_ratio =
        static_cast<double>(model_.positions.configured_length) / static_cast<double>(trained_length);
    const std::vector<double> divisors = file_.divisors(divisors_tensor, pairs_);
    const bool is_unscaled = read_.name.empty() && divisors.empty();
    const bool is_stretched = window_ratio > (std::max)(read_.factor, 1.0) + 1 / static_cast<double>(trained_length);
    if (says_long_rope || file_.has_tensor(short_factors_tensor) || file_.has_tensor(long_factors_tensor) ||
        (model_.architecture.stretches_by_long_rope && is_unscaled && is_stretched)) {
      if (!divisors.empty()) file_.fail("it has both rope_freqs.weight and LongRoPE's tensors; only one can hold");
      add(read_long_rope(window_ratio), "longrope", window_ratio);
    } else if (!divisors.empty()) {
      if (!as_proportional(divisors)) add(Divisors{divisors}, "divisors", (std::ranges::max)(divisors));
    } else if (is_stretched) {
      const std::string window = "the trained window of " + std::to_string(trained_length);
      is_unscaled ? model_.doubt("context_length", "no scaling stretches " + window + " that far")
                  : model_.warn("context_length", "the scaling does not stretch " + window + " that far");
    }
  }

  // GGUF keeps LongRoPE's magnitude in attn_factor.
  LongRope read_long_rope(double window_ratio) {
    for (const std::string name : {short_factors_tensor, long_factors_tensor}) {
      if (file_.has_tensor(name)) continue;
      file_.fail("the tensor " + name + " is missing; LongRoPE needs it, so convert the model again");
    }
    LongRope policy{.trained_length = model_.positions.trained_length,
                    .short_factors = file_.divisors(short_factors_tensor, pairs_),
                    .long_factors = file_.divisors(long_factors_tensor, pairs_),
                    .short_magnitude = 1,
                    .long_magnitude = 1};
    if (!file_.has(key::trained_length) && policy.short_factors != policy.long_factors) {
      model_.doubt(key::trained_length, "LongRoPE keeps its short factors up to context_length, as in llama.cpp");
    } else if (window_ratio > 1 && !file_.has(key::magnitude)) {
      model_.doubt(key::magnitude, "LongRoPE has a magnitude of 1, as in llama.cpp");
    }
    return policy;
  }

  Model& model_;
  File& file_;
  std::int64_t pairs_;
  ScalingRead read_;
  double magnitude_ = 1;
};

}  // namespace posenc::detail::gguf
