// The coordinates of one image or video, counted from the position at which it starts. Not public.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/multimodal/prompt_rule.hpp"
#include "posenc/multimodal/segments.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// The volatile keeps -ffast-math from merging two roundings into one.
inline double rounded_to_float(double value) noexcept {
  const volatile auto rounded = static_cast<float>(value);
  return rounded;
}

// Both members have been checked. An image is a video of one frame.
struct Clip {
  PromptRule rule;
  Video video;

  [[nodiscard]] std::int64_t frame_tokens() const noexcept { return video.rows * video.columns; }
  [[nodiscard]] std::int64_t tokens() const noexcept { return video.frames * frame_tokens(); }

  // The models work a frame's time out in float32. Next to a whole number, that decides which way it is floored.
  [[nodiscard]] double float32_time(std::int64_t frame) const noexcept {
    const double seconds = rounded_to_float(static_cast<double>(frame) * rounded_to_float(video.seconds_per_frame));
    return rounded_to_float(seconds * rounded_to_float(rule.positions_per_second));
  }

  [[nodiscard]] double time(std::int64_t frame) const noexcept {
    switch (rule.style) {
      case PromptStyle::qwen2_5_vl:
      case PromptStyle::qwen2_5_omni:
        return std::floor(float32_time(frame));
      case PromptStyle::qwen3_omni:
        return static_cast<double>(frame) * video.seconds_per_frame * rule.positions_per_second;
      case PromptStyle::qwen3_vl:
        return static_cast<double>(frame * greater(video.rows, video.columns));
      default:
        return static_cast<double>(frame);
    }
  }

  // Time, height and width.
  [[nodiscard]] std::array<double, 3> at(std::int64_t token) const noexcept {
    const std::int64_t row = token % frame_tokens() / video.columns;
    const double frame_time = time(token / frame_tokens());
    const double corner = rule.style == PromptStyle::qwen3_vl ? frame_time : 0;
    return {frame_time, corner + static_cast<double>(row), corner + static_cast<double>(token % video.columns)};
  }

  // One past the greatest coordinate.
  [[nodiscard]] double extent() const noexcept {
    const auto [last_time, height, width] = at(tokens() - 1);
    return std::fmax(last_time, std::fmax(height, width)) + 1;
  }
};

POSENC_END_ISA
}  // namespace posenc::detail
