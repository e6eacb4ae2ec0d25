#pragma once

#include <cstdint>

#include "posenc/core/detail/isa.hpp"

namespace posenc {

/// How a model numbers the tokens of a prompt, named for the first model that did so. Except in the first style, a
/// token has the coordinates (time, height, width). From position p, text is (p, p, p), (p + 1, p + 1, p + 1), ...,
/// an image's token is (p, p + row, p + column), and the next segment starts one past the greatest coordinate.
enum class PromptStyle : std::uint8_t {
  consecutive,   ///< One axis: 0, 1, 2, ..., whatever the tokens are.
  qwen2_vl,      ///< Frame f has the time p + f.
  qwen2_5_vl,    ///< Frame f has the time p + floor(f * seconds_per_frame * positions_per_second).
  qwen3_vl,      ///< Each frame is an image of its own.
  qwen2_5_omni,  ///< As qwen2_5_vl. A video and its sound take turns, in chunks of seconds_per_chunk.
  qwen3_omni,    ///< As qwen2_5_vl without the floor. A video and its sound are merged in order of time.
  images_only,   ///< The file does not tell how video counts time, so a video of several frames is refused.
};

/// The style's name as it is spelled in C++; "unknown" for a value that is none of them.
POSENC_ISA_TAG constexpr const char* to_string(PromptStyle style) noexcept {
  switch (style) {
    case PromptStyle::consecutive:
      return "consecutive";
    case PromptStyle::qwen2_vl:
      return "qwen2_vl";
    case PromptStyle::qwen2_5_vl:
      return "qwen2_5_vl";
    case PromptStyle::qwen3_vl:
      return "qwen3_vl";
    case PromptStyle::qwen2_5_omni:
      return "qwen2_5_omni";
    case PromptStyle::qwen3_omni:
      return "qwen3_omni";
    case PromptStyle::images_only:
      return "images_only";
  }
  return "unknown";
}

/// What prompt_positions needs to know of a model. A reader fills it in; see ModelPositions::prompt_rule.
struct PromptRule {
  PromptStyle style = PromptStyle::consecutive;
  double positions_per_second = 1;  ///< tokens_per_second or position_id_per_seconds, in the styles with seconds.
  double seconds_per_chunk = 2;     ///< In qwen2_5_omni.

  /// Coordinates per token.
  POSENC_ISA_TAG [[nodiscard]] constexpr std::int64_t axes() const noexcept {
    return style == PromptStyle::consecutive ? 1 : 3;
  }

  /// Whether a coordinate can have a fraction.
  POSENC_ISA_TAG [[nodiscard]] constexpr bool fractional() const noexcept { return style == PromptStyle::qwen3_omni; }

  friend bool operator==(const PromptRule&, const PromptRule&) = default;
};

}  // namespace posenc
