// Turns the scaling keys and the factor tensors of a GGUF file into a Scaling. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/adapters/detail/gguf/architectures.hpp"
#include "posenc/adapters/detail/gguf/file.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/scaling/divisors.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/scaling.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc::detail {

// What is known of a model before its layers are read.
struct GgufModel {
  gguf::File& file;
  const GgufArchitecture& architecture;
  const Family& family;
  ModelPositions& positions;

  void warn(std::string_view key, const std::string& remark) const {
    const std::string warning = file.described(key) + "; " + remark;
    if (std::ranges::count(positions.warnings, warning) == 0) positions.warnings.push_back(warning);
  }
};

struct GgufScaling {
  Scaling scaling{};
  std::string name{};
  double factor = 1;
  double softmax_factor = 1;

  void add(const Scaling& policy, const std::string& policy_name, double policy_factor) {
    scaling = scaling | policy;
    name += (name.empty() ? "" : "+") + policy_name;
    factor *= policy_factor;
  }
};

inline constexpr std::string_view gguf_type_key = "rope.scaling.type";
inline constexpr std::string_view gguf_magnitude_key = "rope.scaling.attn_factor";

// As in llama.cpp, 0 stands for the default.
inline double gguf_nonzero(gguf::File& file, std::string_view key, double fallback) {
  const double value = file.number(key).value_or(0);
  return value > 0 ? value : fallback;
}

inline Yarn read_gguf_yarn(const GgufModel& model, double factor) {
  constexpr std::string_view fast = "rope.scaling.yarn_beta_fast";
  constexpr std::string_view slow = "rope.scaling.yarn_beta_slow";
  Yarn yarn{.factor = factor,
            .trained_length = model.positions.trained_length,
            .truncate = model.architecture.truncates_ramp};
  yarn.beta_fast = gguf_nonzero(model.file, fast, yarn.beta_fast);
  yarn.beta_slow = gguf_nonzero(model.file, slow, yarn.beta_slow);
  if (yarn.beta_fast < yarn.beta_slow) {
    model.file.fail(model.file.has(fast) ? fast : slow, "yarn_beta_fast may not be below yarn_beta_slow");
  }
  if (model.architecture.log_multiplier != LogMultiplier::unused) {
    const double stored = model.file.number("rope.scaling.yarn_log_multiplier").value_or(0);
    const bool is_tenth = model.architecture.log_multiplier == LogMultiplier::tenth_of_both_mscales;
    yarn.mscale_all_dim = is_tenth ? 10 * stored : stored;
    yarn.mscale = is_tenth ? yarn.mscale_all_dim : 1;
  }
  // The converter puts two settings under this key: one that replaces the magnitude, and one that multiplies it.
  constexpr std::string_view doubtful = "rope.scaling.yarn_attn_factor";
  const std::optional<double> magnitude = model.file.number(doubtful);
  if (magnitude && std::abs(*magnitude - yarn.magnitude()) > 1e-6) {
    model.warn(doubtful, "it is ignored, as in llama.cpp: it may be meant to replace the magnitude or to multiply it");
  }
  constexpr std::string_view blend = "rope.scaling.yarn_ext_factor";
  if (model.file.number(blend).value_or(1) != 1) model.warn(blend, "it is ignored, as in llama.cpp");
  return yarn;
}

inline void read_gguf_factor(const GgufModel& model, const std::string& type, GgufScaling& read) {
  const std::string_view key = model.file.has("rope.scaling.factor") ? "rope.scaling.factor" : "rope.scale_linear";
  const double factor = gguf_nonzero(model.file, key, 1);
  if (type == "none") {
    if (factor != 1) model.warn(key, "it is ignored: " + model.file.described(gguf_type_key));
    return;
  }
  if (factor < 1) model.warn(key, "a factor below 1 shrinks the window");
  if (type == "yarn") {
    const Yarn yarn = read_gguf_yarn(model, factor);
    read.add(yarn, "yarn", factor);
    if (model.family.head == HeadWidth::latent) read.softmax_factor = yarn.softmax_scale_factor();
  } else if (factor != 1) {
    read.add(Linear{factor}, "linear", factor);
  }
}

inline void read_gguf_tensors(const GgufModel& model, const std::string& type, std::int64_t pairs, GgufScaling& read) {
  const std::string short_name = "rope_factors_short.weight";
  const std::string long_name = "rope_factors_long.weight";
  const std::vector<double> divisors = model.file.divisors("rope_freqs.weight", pairs);
  // GGUF keeps LongRoPE's magnitude in attn_factor.
  const LongRope policy{.trained_length = model.positions.trained_length,
                        .short_factors = model.file.divisors(short_name, pairs),
                        .long_factors = model.file.divisors(long_name, pairs),
                        .short_magnitude = 1,
                        .long_magnitude = 1};
  const double window_ratio =
      static_cast<double>(model.positions.configured_length) / static_cast<double>(policy.trained_length);
  // Phi-3's converter names no type, and writes attn_factor only beside the two tensors.
  const bool is_long_phi3 = model.family.name == "phi3" && model.file.has(gguf_magnitude_key) && window_ratio > 1 &&
                            read.name.empty() && divisors.empty();
  if (type == "longrope" || is_long_phi3 || !policy.short_factors.empty() || !policy.long_factors.empty()) {
    if (policy.short_factors.empty()) model.file.fail("the tensor " + short_name + " is missing; LongRoPE needs it");
    if (policy.long_factors.empty()) model.file.fail("the tensor " + long_name + " is missing; LongRoPE needs it");
    if (!divisors.empty()) model.file.fail("it has both rope_freqs.weight and LongRoPE's tensors; only one can hold");
    read.add(policy, "longrope", window_ratio);
  } else if (!divisors.empty()) {
    read.add(Divisors{divisors}, "divisors", std::ranges::max(divisors));
  } else if (window_ratio > std::max(read.factor, 1.0) + 1 / static_cast<double>(policy.trained_length)) {
    model.warn("context_length", "the scaling does not stretch the trained window of " +
                                     std::to_string(policy.trained_length) + " that far");
  }
}

inline GgufScaling read_gguf_scaling(const GgufModel& model, std::int64_t pairs) {
  const std::string type = model.file.text(gguf_type_key).value_or("linear");
  if (type != "none" && type != "linear" && type != "yarn" && type != "longrope") {
    model.file.fail(gguf_type_key, "it must be none, linear, yarn or longrope");
  }
  GgufScaling read;
  read_gguf_factor(model, type, read);
  read_gguf_tensors(model, type, pairs, read);
  return read;
}

}  // namespace posenc::detail
