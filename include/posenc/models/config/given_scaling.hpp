// Reads a scaling block that comes without a config.json. Not public.
#pragma once

#include <string_view>

#include "posenc/models/config/scaling_block.hpp"
#include "posenc/models/scaling_read.hpp"

namespace posenc::detail {

inline Result<GivenScaling> read_given_scaling(std::string_view text, const ScalingTarget& target) {
  Findings findings;
  const Result<JsonDocument> parsed = parse_json(text, findings.warnings);
  if (!parsed.ok()) return Error{"the given scaling: " + parsed.message()};
  const Json trained = target.trained_length ? Json(*target.trained_length) : Json();
  const Setting object(&parsed.value().root, "scaling", findings);
  const ScalingBlock block = block_of(object, Origin::caller);
  const ScalingContext context{target.pairs, target.configured_length, target.is_latent,
                               Setting(&trained, "the file's trained length", findings), object.peek("")};
  GivenScaling given{ScalingReader(block, context).read(), object["rope_theta"].above(1)};
  report_unread_keys(object);
  if (findings.failed()) return Error{findings.error};
  given.warnings = findings.warnings;
  given.doubts = findings.doubts;
  return given;
}

}  // namespace posenc::detail
