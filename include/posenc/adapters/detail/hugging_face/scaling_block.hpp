// Turns a scaling block of a config.json into a Scaling. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/adapters/detail/hugging_face/text_model.hpp"
#include "posenc/adapters/detail/scaling_read.hpp"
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
  ScalingReader(const TextModel& model, const ScalingBlock& block, std::int64_t pairs)
      : model_(model), block_(block.keys), origin_(block.origin), pairs_(pairs), type_(type_setting(block.keys)) {}

  ScalingRead read() {
    read_.name = read_type();
    const std::string& type = read_.name;
    if (type == "default") {
      read_plain();
    } else if (type == "linear" || type == "proportional") {
      read_linear();
    } else if (type == "dynamic") {
      read_dynamic();
    } else if (type == "yarn") {
      read_.scaling = read_yarn();
    } else if (type == "llama3") {
      read_llama3();
    } else if (type == "longrope") {
      read_longrope();
    } else if (origin_ == Origin::caller) {
      read_library_policy();
    } else {
      type_.fail("it must be default, linear, dynamic, yarn, llama3, longrope or proportional");
    }
    if (model_.family.head == HeadWidth::latent && !type.empty()) {
      const double weight = block_["mscale_all_dim"].weight().value_or(0);
      read_.softmax_factor = Yarn{.factor = read_.factor, .mscale_all_dim = weight}.softmax_scale_factor();
    }
    return read_;
  }

 private:
  std::string read_type() const {
    const auto meaning = [this](const Setting& setting) {
      const std::string type = canonical_type(setting);
      return type == "yarn" && model_.has(Quirk::phi3) && origin_ != Origin::caller ? "longrope" : type;
    };
    std::string type = meaning(type_);
    for (const Setting& object : block_.objects) {
      if (object["rope_type"].given() && meaning(object["type"]) != meaning(object["rope_type"])) {
        object["type"].yield_to(object["rope_type"]);
      }
    }
    if (model_.has(Quirk::phimoe) && origin_ != Origin::caller && !is_one_of(type, {"default", "longrope"})) {
      type_.fail("phimoe takes only longrope");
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
    const bool outer_counts = origin_ != Origin::file_by_type && !model_.has(Quirk::deepseek_v4);
    Setting outer = model_[outer_counts ? trained_length_key : ""];
    if (model_.has(Quirk::phi3)) {
      outer = outer.or_else(Setting::built_in("4096", "the family's outer default", model_.findings));
    }
    const std::optional<std::int64_t> inner_length = inner.integer(2, max_length);
    if (origin_ == Origin::caller && inner_length) return inner_length;
    inner.yield_to(outer);
    return outer.given() ? outer.integer(2, max_length) : inner_length;
  }

  std::int64_t read_trained_length() {
    read_.trained_length = stated_trained_length().value_or(model_.sizes.length);
    return *read_.trained_length;
  }

  [[nodiscard]] double window_ratio(std::int64_t trained_length) const {
    return static_cast<double>(model_.sizes.length) / static_cast<double>(trained_length);
  }

  void read_plain() {
    read_.name.clear();
    read_.trained_length = model_[trained_length_key].integer(1, max_length);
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
    if (model_.has(Quirk::hunyuan) && block_["alpha"].number().value_or(0) != 0) {
      read_.name = "ntk";
      read_.scaling = Ntk{read_factor(block_["alpha"])};
      // Published files carry these beside alpha, at values that do nothing.
      for (const std::string_view key : {"factor", "beta_fast", "beta_slow", "mscale", "mscale_all_dim"}) {
        block_[key].mark_as_read();
      }
      return;
    }
    read_.scaling = DynamicNtk{.factor = read_factor(required("factor")), .trained_length = model_.sizes.length};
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

  Yarn read_yarn() {
    Yarn yarn = read_bands();
    const Setting factor = block_["factor"].is_null() ? block_["factor"] : required("factor");
    read_.stretch = yarn.factor = read_factor(factor, window_ratio(yarn.trained_length));
    yarn.attention_factor = block_["attention_factor"].factor();
    if (model_.has(Quirk::deepseek_v4) && origin_ != Origin::file_by_type && !yarn.attention_factor) {
      yarn.attention_factor = 1;
    }
    yarn.mscale = block_["mscale"].weight().value_or(0);
    yarn.mscale_all_dim = block_["mscale_all_dim"].weight().value_or(0);
    if (yarn.mscale != 0 && yarn.mscale != 1 && yarn.mscale_all_dim == 0) {
      block_["mscale"].warn("it is ignored without mscale_all_dim");
    }
    return yarn;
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
    for (const Setting& entry : required(key).items(pairs_, pairs_, ", one for each rotated pair")) {
      divisors.push_back(entry.factor().value_or(1));
    }
    return divisors;
  }

  void read_longrope() {
    LongRope policy{.trained_length = read_trained_length(),
                    .short_factors = read_divisors("short_factor"),
                    .long_factors = read_divisors("long_factor")};
    read_.stretch = policy.factor = read_factor(block_["factor"], window_ratio(policy.trained_length));
    if (model_.has(Quirk::phimoe)) {
      policy.short_magnitude = required("short_mscale").factor();
      policy.long_magnitude = required("long_mscale").factor();
    } else {
      policy.short_magnitude = policy.long_magnitude = block_["attention_factor"].factor();
    }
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

  const TextModel& model_;
  const Scope& block_;
  Origin origin_;
  std::int64_t pairs_;
  Setting type_;
  ScalingRead read_;
};

}  // namespace posenc::detail
