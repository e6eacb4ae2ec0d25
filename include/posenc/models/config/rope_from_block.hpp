// Reads a scaling block that has no config.json around it. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "posenc/models/config/scaling_block.hpp"
#include "posenc/models/families/from_family.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/scaling/proportional.hpp"

namespace posenc::detail {

inline Axes read_block_axes(const Setting& block, std::int64_t pairs) {
  const Setting sections = block["mrope_section"];
  const bool is_interleaved = block["mrope_interleaved"].or_else(block["interleaved"]).flag(false);
  if (!sections.given()) return {};
  Multimodal multimodal{is_interleaved ? AxisOrder::interleaved : AxisOrder::blocks};
  std::ranges::transform(sections.items(3, 3, ", for time, height and width"), multimodal.sections.begin(),
                         [](const Setting& entry) { return entry.integer(0, max_rotary_dim / 2).value_or(0); });
  const Result<Axes> axes = multimodal_axes(multimodal, pairs);
  if (axes.ok()) return axes.value();
  sections.fail(axes.message());
  return {};
}

// A config.json has max_position_embeddings beside its block. Here the block must bring any length that it needs.
inline Scaling read_block_scaling(const Setting& block, std::int64_t pairs) {
  const Setting configured = block["max_position_embeddings"];
  const ScalingBlock keys = block_of(block, Origin::caller);
  const ScalingContext context{pairs, configured.integer(2, max_length).value_or(0), false, block.peek(""),
                               block[trained_length_key]};
  const ScalingRead read = ScalingReader(keys, context).read();
  if (read.trained_length == 0) block[trained_length_key].fail(read.name + " scaling needs it");
  if (read.name == "dynamic" && !read.trained_length && !configured.given()) {
    configured.fail("dynamic scaling needs it here; copy it from the config.json into the block");
  }
  const bool has_magnitudes = block.peek("attention_factor").given() ||
                              (block.peek("short_mscale").given() && block.peek("long_mscale").given());
  if (read.factor == 0 && !(read.name == "longrope" && has_magnitudes)) {
    configured.fail("without a factor, " + read.name +
                    " scaling needs it; copy it from the config.json into the block");
  }
  const Setting share = block["partial_rotary_factor"];
  if (read.name == "proportional") return read.scaling | Proportional{share.share().value_or(1)};
  if (share.share().value_or(1) != 1) share.fail("leave it out, and give the number of rotated channels as dim");
  return read.scaling;
}

// `options` has the dim, the base and the layout. No warning could be shown, so any doubt is an error.
inline Result<Rope> rope_from_block(RopeOptions options, std::string_view text) {
  POSENC_TRY(check_rotary_dim("dim", options.dim));
  Findings findings;
  const Result<Json> parsed = parse_json(text, findings.warnings);
  if (!parsed.ok()) return Error{"scaling: " + parsed.message()};
  const Setting block(&parsed.value(), "scaling", findings);
  options.base = block["rope_theta"].above(1).value_or(options.base);
  options.scaling = read_block_scaling(block, options.dim / 2);
  if (block.peek("mrope_section").given() && options.axes.count > 1) block["mrope_section"].fail("axes were given too");
  if (options.axes.count <= 1) options.axes = read_block_axes(block, options.dim / 2);
  if (const Setting beta = block["llama_4_scaling_beta"]; beta.given()) {
    beta.fail("that is a factor on the queries, which a rope does not hold; read the model's file, or leave it out");
  }
  report_unread_keys(block);
  if (!findings.unread.empty()) findings.fail(findings.unread.front().second + "; posenc does not know that key");
  if (findings.failed()) return Error{findings.error};
  if (!findings.doubts.empty()) return Error{findings.doubts.front()};
  return Rope::create(options);
}

// For a GGUF model.
inline Result<GivenScaling> read_given_scaling(std::string_view text, const ScalingTarget& target) {
  Findings findings{.ignored_keys = target.ignored_keys};
  const Result<Json> parsed = parse_json(text, findings.warnings);
  if (!parsed.ok()) return Error{"the given scaling: " + parsed.message()};
  const Json trained = target.trained_length ? Json(*target.trained_length) : Json();
  const Setting object(&parsed.value(), "scaling", findings);
  const ScalingBlock block = block_of(object, Origin::caller);
  const ScalingContext context{target.pairs, target.configured_length, target.is_latent,
                               Setting(&trained, "the file's trained length", findings), object.peek("")};
  GivenScaling given{ScalingReader(block, context).read(), object["rope_theta"].above(1)};
  report_unread_keys(object);
  if (findings.fail_if_unread()) return Error{findings.error};
  given.warnings = findings.warnings;
  given.doubts = findings.doubts;
  return given;
}

}  // namespace posenc::detail
