// Turns a scaling block of a config.json into a Scaling. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/models/config/setting.hpp"
#include "posenc/models/families/family.hpp"
#include "posenc/models/families/policies.hpp"
#include "posenc/models/scaling_read.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"
#include "posenc/scaling/dynamic_yarn.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/llama3.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/ntk_by_parts.hpp"
#include "posenc/scaling/scaling.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc::detail {

inline constexpr std::string_view trained_length_key = "original_max_position_embeddings";

enum class Origin : std::uint8_t {
  file,
  file_by_type,  // One of several blocks; the outer trained length does not reach it.
  caller,
};

struct ScalingBlock {
  Scope keys;
  Origin origin = Origin::file;
};

// Use this inside another aggregate. With nested braces, g++ 12 frees the block twice if a later member throws.
inline ScalingBlock block_of(const Setting& object, Origin origin = Origin::file) { return {{{object}}, origin}; }

// What the model around a block adds to its meaning. A family's rules may change it.
struct ScalingContext {
  std::int64_t pairs = 0;
  std::int64_t configured_length = 0;
  bool is_latent = false;
  Setting outer_length;                    // original_max_position_embeddings, beside the block.
  Setting dynamic_length;                  // max_trained_positions, beside the block.
  std::string type{};                      // Unless empty, what the family takes the block's type to mean.
  std::optional<double> yarn_magnitude{};  // Holds where the block has no attention_factor.
};

inline std::string canonical_type(const Setting& setting) {
  const std::string type = lower_case(setting.text().value_or("default"));
  if (type == "su") return "longrope";
  return type == "mrope" ? "default" : type;
}

// The first object of the block that names a type decides.
inline Setting type_setting(const Scope& block) {
  Setting found = block.objects.front().peek("rope_type");
  for (const Setting& object : block.objects) found = found.or_else(object["rope_type"].or_else(object["type"]));
  return found;
}

class ScalingReader {
 public:
  ScalingReader(const ScalingBlock& block, const ScalingContext& context)
      : context_(context), block_(block.keys), origin_(block.origin), type_(type_setting(block.keys)) {}

  ScalingRead read() {
    const std::string type = read_.name = read_type();
    if (type == "default") {
      read_plain();
    } else if (type == "linear" || type == "proportional") {
      read_linear();
    } else if (type == "dynamic") {
      read_dynamic();
    } else if (is_one_of(type, {"yarn", "deepseek_yarn", "telechat3-yarn"})) {
      read_yarn();
    } else if (type == "llama3") {
      read_llama3();
    } else if (type == "longrope") {
      read_longrope();
    } else if (context_.type == "mixed_ntk") {
      read_.scaling = MixedNtk{read_factor(required("factor")), block_["mixed_b"].factor().value_or(1)};
    } else if (origin_ == Origin::caller) {
      read_library_policy();
    } else {
      type_.fail("it must be default, linear, dynamic, yarn, deepseek_yarn, llama3, longrope or proportional");
    }
    if (context_.is_latent && type != "default" && scales_softmax_) {
      const double weight = block_["mscale_all_dim"].weight().value_or(0);
      read_.softmax_factor = Yarn{.factor = read_.factor, .mscale_all_dim = weight}.softmax_scale_factor();
    }
    return read_;
  }

 private:
  [[nodiscard]] std::string read_type() const {
    std::string type = context_.type.empty() ? canonical_type(type_) : context_.type;
    for (const Setting& object : block_.objects) {
      const std::string older = canonical_type(object["type"]);
      if (older != type && older != canonical_type(object["rope_type"])) object["type"].yield_to(object["rope_type"]);
    }
    return type;
  }

  [[nodiscard]] Setting required(std::string_view key) const {
    Setting setting = block_[key];
    if (!setting.given()) setting.fail(read_.name + " scaling needs it");
    return setting;
  }

  double read_factor(const Setting& setting, double if_absent = 1) {
    read_.factor = setting.factor().value_or(if_absent);
    if (setting.given() && read_.factor < 1) setting.warn("a factor below 1 shrinks the window");
    return read_.factor;
  }

  // Nothing if neither the file nor the family gives it.
  [[nodiscard]] std::optional<std::int64_t> stated_trained_length() const {
    const Setting inner = block_[trained_length_key];
    const Setting outer = origin_ == Origin::file_by_type ? block_[""] : context_.outer_length;
    const std::optional<std::int64_t> inner_length = inner.integer(2, max_length);
    if (origin_ == Origin::caller && inner_length) return inner_length;
    inner.yield_to(outer);
    return outer.given() ? outer.integer(2, max_length) : inner_length;
  }

  std::int64_t read_trained_length() {
    read_.trained_length = stated_trained_length().value_or(context_.configured_length);
    return *read_.trained_length;
  }

  [[nodiscard]] double window_ratio(std::int64_t trained_length) const {
    return static_cast<double>(context_.configured_length) / static_cast<double>(trained_length);
  }

  void read_plain() {
    read_.name.clear();
    read_.trained_length = context_.outer_length.integer(1, max_length);
    read_.stretch = 1;
    if (type_.given()) return;
    for (const std::string_view key : {"factor", "short_factor", "long_factor", "alpha"}) {
      if (block_[key].given()) block_[key].fail(type_.described() + ", so it is not known which scaling is meant");
    }
  }

  void read_linear() {
    const bool is_linear = read_.name == "linear";
    read_.scaling = Linear{read_factor(is_linear ? required("factor") : block_["factor"])};
    read_.trained_length = stated_trained_length();
    read_.stretch = read_.factor;
  }

  void read_dynamic() {
    if (block_["alpha"].number().value_or(0) != 0) {
      read_.name = "ntk";
      read_.scaling = Ntk{read_factor(block_["alpha"])};
      // Hunyuan's files carry these beside alpha, at values that do nothing.
      for (const std::string_view key : {"factor", "beta_fast", "beta_slow", "mscale", "mscale_all_dim"}) {
        block_[key].mark_as_read();
      }
      return;
    }
    read_.trained_length = block_["max_trained_positions"].or_else(context_.dynamic_length).integer(1, max_length);
    read_.scaling = DynamicNtk{.factor = read_factor(required("factor")),
                               .trained_length = read_.trained_length.value_or(context_.configured_length)};
  }

  Yarn read_bands() {
    Yarn yarn{.trained_length = read_trained_length(), .truncate = block_["truncate"].flag(true)};
    // As in Transformers, 0 stands for the default.
    if (const double fast = block_["beta_fast"].weight().value_or(0); fast > 0) yarn.beta_fast = fast;
    if (const double slow = block_["beta_slow"].weight().value_or(0); slow > 0) yarn.beta_slow = slow;
    if (yarn.beta_fast < yarn.beta_slow) {
      block_["beta_fast"]
          .or_else(block_["beta_slow"])
          .fail("beta_fast (" + number_text(yarn.beta_fast) + ") may not be below beta_slow (" +
                number_text(yarn.beta_slow) + ")");
    }
    return yarn;
  }

  void read_yarn() {
    Yarn yarn = read_bands();
    if (origin_ != Origin::caller && !stated_trained_length()) {
      block_[trained_length_key].doubt("YaRN then starts from max_position_embeddings, " +
                                       std::to_string(yarn.trained_length) + ", which may be the extended window");
    }
    const Setting factor = block_["factor"].is_null() ? block_["factor"] : required("factor");
    read_.stretch = yarn.factor = read_factor(factor, window_ratio(yarn.trained_length));
    yarn.mscale = block_["mscale"].weight().value_or(0);
    yarn.mscale_all_dim = block_["mscale_all_dim"].weight().value_or(0);
    yarn.attention_factor = block_["attention_factor"].factor();
    scales_softmax_ = block_["apply_yarn_scaling"].flag(true);
    if (!yarn.attention_factor) yarn.attention_factor = scales_softmax_ ? yarn_magnitude(yarn) : 1;
    *yarn.attention_factor *= block_["attn_factor"].factor().value_or(1);
    read_.name = "yarn";
    read_.scaling = yarn;
  }

  [[nodiscard]] double yarn_magnitude(const Yarn& yarn) const {
    if (context_.yarn_magnitude) return *context_.yarn_magnitude;
    const auto m = [&yarn](double k) { return 1 + 0.1 * k * std::log((std::max)(yarn.factor, 1.0)); };
    if (read_.name == "telechat3-yarn") return m(0.7);
    // DeepSeek's code takes each mscale alone, with defaults of 1 and 0. Transformers takes only both.
    const double as_deepseek = m(block_["mscale"].weight().value_or(1)) / m(yarn.mscale_all_dim);
    if (read_.name == "deepseek_yarn") return as_deepseek;
    if (yarn.mscale != 0 && yarn.mscale != 1 && yarn.mscale_all_dim == 0) {
      block_["mscale"].doubt("without mscale_all_dim, Transformers and posenc drop it, but DeepSeek's code does not");
    } else if (context_.is_latent && yarn.mscale == 0 && yarn.mscale_all_dim != 0) {
      block_["mscale_all_dim"].doubt(
          "without mscale, Transformers and posenc leave it out of the magnitude, but DeepSeek's code does not");
    }
    return yarn.magnitude();
  }

  // Its factor is not a ratio of windows: Llama 3.1 covers 16 trained windows with a factor of 8.
  void read_llama3() {
    const Llama3 policy{.factor = read_factor(required("factor")),
                        .trained_length = read_trained_length(),
                        .low_freq_factor = required("low_freq_factor").factor().value_or(1),
                        .high_freq_factor = required("high_freq_factor").factor().value_or(1)};
    if (policy.high_freq_factor < policy.low_freq_factor) {
      block_["high_freq_factor"].fail("it may not be the lower one, and " + block_["low_freq_factor"].described());
    }
    read_.scaling = policy;
  }

  [[nodiscard]] std::vector<double> read_divisors(std::string_view key) const {
    std::vector<double> divisors;
    for (const Setting& entry : required(key).items(context_.pairs, context_.pairs, ", one for each rotated pair")) {
      divisors.push_back(entry.factor().value_or(1));
    }
    return divisors;
  }

  void read_longrope() {
    LongRope policy{.trained_length = read_trained_length(),
                    .short_factors = read_divisors("short_factor"),
                    .long_factors = read_divisors("long_factor")};
    read_.stretch = policy.factor = read_factor(block_["factor"], window_ratio(policy.trained_length));
    policy.short_magnitude = block_["short_mscale"].or_else(block_["attention_factor"]).factor();
    policy.long_magnitude = block_["long_mscale"].or_else(block_["attention_factor"]).factor();
    read_.scaling = policy;
  }

  // Policies that no config.json can name, for trying out.
  void read_library_policy() {
    if (read_.name == "ntk") {
      read_.scaling = Ntk{read_factor(required("factor"))};
      read_.trained_length = stated_trained_length();
    } else if (read_.name == "ntk_by_parts") {
      const Yarn bands = read_bands();
      read_.stretch = read_factor(required("factor"));
      read_.scaling = NtkByParts{read_.factor, bands.trained_length, bands.beta_fast, bands.beta_slow, bands.truncate};
    } else if (read_.name == "dynamic_yarn") {
      const Yarn bands = read_bands();
      read_.scaling = DynamicYarn{bands.trained_length, bands.beta_fast, bands.beta_slow, bands.truncate};
    } else {
      type_.fail("it must be default, linear, ntk, dynamic, ntk_by_parts, yarn, dynamic_yarn, llama3 or longrope");
    }
  }

  const ScalingContext& context_;
  const Scope& block_;
  Origin origin_;
  Setting type_;
  ScalingRead read_;
  bool scales_softmax_ = true;
};

// Call it once everything has been read from the block.
inline void report_unread_keys(const Setting& block) {
  constexpr std::string_view of_other_types =
      "factor original_max_position_embeddings attention_factor beta_fast beta_slow mscale mscale_all_dim truncate "
      "low_freq_factor high_freq_factor short_factor long_factor";
  for (const std::string_view key : block.keys()) {
    const Setting setting = block.peek(key);
    const bool does_nothing = key == "finetuned" || (key == "extrapolation_factor" && setting.equals(Json(1)));
    if (!setting.given() || setting.was_read() || does_nothing) continue;
    if (is_listed(key, of_other_types)) {
      setting.warn("it is ignored: this type of scaling does not take it");
    } else {
      setting.refuse_unread();
    }
  }
}

}  // namespace posenc::detail
