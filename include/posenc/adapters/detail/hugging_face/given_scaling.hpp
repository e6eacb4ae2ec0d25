// Reads a scaling block that comes without a config.json. Not public.
#pragma once

#include <string_view>

#include "posenc/adapters/detail/hugging_face/scaling_block.hpp"
#include "posenc/adapters/detail/scaling_read.hpp"

namespace posenc::detail {

inline Result<GivenScaling> read_given_scaling(std::string_view text, const ScalingTarget& target) {
  Findings findings;
  const Result<Json> parsed = parse_json(text, findings.warnings);
  if (!parsed.ok()) return Error{"the given scaling: " + parsed.message()};
  Json outer = Json::object();
  if (target.trained_length) outer[std::string(trained_length_key)] = *target.trained_length;
  const Family family{.head = target.is_latent ? HeadWidth::latent : HeadWidth::stated};
  const TextModel model{
      family, {{Setting(&outer, "", findings)}}, findings, false, {.length = target.configured_length}};
  const ScalingBlock block{{{Setting(&parsed.value(), "scaling", findings)}}, Origin::caller};
  GivenScaling given{ScalingReader(model, block, target.pairs).read(), block.keys["rope_theta"].above(1)};
  if (findings.failed()) return Error{findings.error};
  given.warnings = findings.warnings;
  return given;
}

}  // namespace posenc::detail
