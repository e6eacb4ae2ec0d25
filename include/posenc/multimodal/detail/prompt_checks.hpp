// What a prompt and its rule must satisfy before any coordinate is worked out. Not public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/core/status.hpp"
#include "posenc/multimodal/coordinates.hpp"
#include "posenc/multimodal/prompt_rule.hpp"
#include "posenc/multimodal/segments.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// With these bounds, the time of any frame fits a float.
inline constexpr double max_positions_per_second = 1e6;
inline constexpr double max_seconds = 1e9;

inline Status check_prompt_rule(const PromptRule& rule) noexcept {
  POSENC_TRY(check_enum("the prompt style", rule.style, PromptStyle::images_only));
  if (!is_within(rule.positions_per_second, max_positions_per_second) || rule.positions_per_second <= 0) {
    return Status::error("positions_per_second is {}; it must be above 0 and at most 1e6", rule.positions_per_second);
  }
  if (rule.style != PromptStyle::qwen2_5_omni) return {};
  if (is_within(rule.seconds_per_chunk, max_seconds) && rule.seconds_per_chunk * rule.positions_per_second >= 1) {
    return {};
  }
  return Status::error("seconds_per_chunk is {}; it must be at most 1e9, and hold a position at {} a second",
                       rule.seconds_per_chunk, rule.positions_per_second);
}

// Checks one segment, and adds its tokens to `total`.
struct SegmentCheck {
  PromptStyle style;
  std::size_t index;
  std::int64_t& total;

  Status operator()(const Text& text) const noexcept {
    POSENC_TRY(size("Text.tokens", text.tokens));
    return add(text.tokens);
  }

  Status operator()(const Image& image) const noexcept {
    POSENC_TRY(size("Image.rows", image.rows));
    POSENC_TRY(size("Image.columns", image.columns));
    return add(image.rows * image.columns);
  }

  Status operator()(const Video& video) const noexcept {
    POSENC_TRY(size("Video.frames", video.frames));
    POSENC_TRY(size("Video.rows", video.rows));
    POSENC_TRY(size("Video.columns", video.columns));
    POSENC_TRY(size("Video.audio_tokens", video.audio_tokens, 0));
    if (!is_within(video.seconds_per_frame, max_seconds) || video.seconds_per_frame <= 0) {
      return Status::error("prompt[{}]: Video.seconds_per_frame is {}; it must be finite, above 0 and at most 1e9",
                           index, video.seconds_per_frame);
    }
    if (style == PromptStyle::images_only && (video.frames > 1 || video.audio_tokens > 0)) {
      return Status::error(
          "prompt[{}]: a Video cannot be placed, because the model's file does not tell how it counts time. Set the "
          "prompt rule's style, such as qwen2_vl, or qwen2_5_vl with positions_per_second",
          index);
    }
    if (video.audio_tokens > 0) POSENC_TRY(hears("a Video with audio_tokens"));
    POSENC_TRY(add(video.rows * video.columns));
    return add((video.frames - 1) * video.rows * video.columns + video.audio_tokens);
  }

  Status operator()(const Audio& audio) const noexcept {
    POSENC_TRY(size("Audio.tokens", audio.tokens));
    POSENC_TRY(hears("Audio"));
    return add(audio.tokens);
  }

 private:
  Status size(const char* field, std::int64_t value, std::int64_t least = 1) const noexcept {
    if (value >= least && value <= max_multimodal_tokens) return {};
    return Status::error("prompt[{}]: {} is {}; it must be from {} to {}", index, field, value, least,
                         max_multimodal_tokens);
  }

  Status add(std::int64_t tokens) const noexcept {
    total += tokens;
    if (total <= max_multimodal_tokens) return {};
    return Status::error("prompt[{}] takes the prompt past the limit of {} tokens", index, max_multimodal_tokens);
  }

  Status hears(const char* form) const noexcept {
    if (style != PromptStyle::qwen2_vl && style != PromptStyle::qwen2_5_vl && style != PromptStyle::qwen3_vl) return {};
    return Status::error("prompt[{}] is {}, but the prompt style {} has no audio", index, form, to_string(style));
  }
};

inline Status count_prompt_tokens(const PromptRule& rule, std::span<const Segment> prompt,
                                  std::int64_t& tokens) noexcept {
  POSENC_TRY(check_prompt_rule(rule));
  tokens = 0;
  for (std::size_t index = 0; index < prompt.size(); ++index) {
    POSENC_TRY(std::visit(SegmentCheck{rule.style, index, tokens}, prompt[index]));
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail
