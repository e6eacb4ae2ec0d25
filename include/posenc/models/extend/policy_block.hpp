// Spells a scaling policy as a block for ReadOptions::scaling. Not public.
#pragma once

#include "posenc/adapters/extended_config.hpp"
#include "posenc/models/config/scaling_block.hpp"

namespace posenc::detail::extension {

inline constexpr const char* trained_key = "original_max_position_embeddings";

// Null if no type of block has the policy's settings. `window` is the trained one, for a policy that has none.
inline Json named_block(const ExtendPolicy& policy, std::int64_t window) {
  const auto block = [](const char* type, double factor, std::int64_t trained, Json settings = Json::object()) {
    settings.update({{"rope_type", type}, {"factor", factor}, {trained_key, trained}});
    return settings;
  };
  const auto bands = [&block](const char* type, const auto& given) {
    Json settings = block(type, given.factor, given.trained_length);
    if (given.beta_fast != Yarn{}.beta_fast) settings["beta_fast"] = given.beta_fast;
    if (given.beta_slow != Yarn{}.beta_slow) settings["beta_slow"] = given.beta_slow;
    if (!given.truncate) settings["truncate"] = false;
    return settings;
  };
  if (const auto* linear = std::get_if<Linear>(&policy)) return block("linear", linear->factor, window);
  if (const auto* ntk = std::get_if<Ntk>(&policy)) return block("ntk", ntk->factor, window);
  if (const auto* ntk = std::get_if<DynamicNtk>(&policy)) return block("dynamic", ntk->factor, ntk->trained_length);
  if (const auto* llama = std::get_if<Llama3>(&policy)) {
    return block("llama3", llama->factor, llama->trained_length,
                 {{"low_freq_factor", llama->low_freq_factor}, {"high_freq_factor", llama->high_freq_factor}});
  }
  if (const auto* parts = std::get_if<NtkByParts>(&policy); parts != nullptr && parts->ramp == Ramp::pairs) {
    return bands("ntk_by_parts", *parts);
  }
  const auto* yarn = std::get_if<Yarn>(&policy);
  if (yarn == nullptr || yarn->ramp != Ramp::pairs) return {};
  Json settings = bands("yarn", *yarn);
  if (yarn->attention_factor) settings["attention_factor"] = *yarn->attention_factor;
  if (yarn->mscale_all_dim != 0) settings.update({{"mscale", yarn->mscale}, {"mscale_all_dim", yarn->mscale_all_dim}});
  return settings;
}

// A longrope block holds any frequencies that change at no more than one length. `rope` has the policy alone.
inline Result<Json> divisors_block(const Rope& rope, const LongRope* given, std::int64_t window,
                                   std::string_view family) {
  const std::optional<std::int64_t> change = rope.next_change(1);
  if (change && rope.next_change(*change)) return Error{"it changes at many lengths, and is not DynamicNtk"};
  if (change && family == "phimoe") return Error{"in phimoe, Transformers never turns to the long factors"};
  Json block{{"rope_type", "longrope"}, {trained_key, change ? *change - 1 : window}};
  if (given != nullptr && given->factor > 0) block["factor"] = given->factor;
  for (const std::string regime : {"short", "long"}) {
    const Result<Rope> pinned = rope.for_length(regime == "short" ? 1 : change.value_or(1));
    if (!pinned.ok()) return Error{pinned.message()};
    auto [divisors, magnitude] = pinned.value().frequencies();
    if ((std::ranges::min)(divisors) <= 0) return Error{"it stops a pair, or turns one backwards"};
    std::ranges::transform(rope.trained_frequencies(), divisors, divisors.begin(), std::divides());
    if (given != nullptr) divisors = regime == "short" ? given->short_factors : given->long_factors;
    block[regime + "_factor"] = divisors;
    if (family == "phimoe") block[regime + "_mscale"] = magnitude;
    if (*block.emplace("attention_factor", magnitude).first != magnitude) {
      return Error{"its short and long magnitudes differ, and Transformers has one for both"};
    }
  }
  return block;
}

}  // namespace posenc::detail::extension
