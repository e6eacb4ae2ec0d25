// The parts of a prompt. Every size counts the language model's tokens, so after the tower has merged its patches.
#pragma once

#include <cstdint>
#include <variant>

#include "posenc/core/detail/compiler.hpp"

namespace posenc {

/// Text, with every marker around an image, a video or audio, such as <|vision_start|>, and every timestamp.
struct Text {
  std::int64_t tokens = 0;
};

/// rows * columns tokens, row by row.
struct Image {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// frames * rows * columns tokens, frame by frame, and among them those of its sound.
struct Video {
  std::int64_t frames = 0;  ///< A frame is one temporal patch, often two frames of the film.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  double seconds_per_frame = 1;   ///< Transformers' second_per_grid_ts.
  std::int64_t audio_tokens = 0;  ///< In the Omni models, with use_audio_in_video.
};

/// Sound on its own, in the Omni models.
struct Audio {
  std::int64_t tokens = 0;
};

using Segment = std::variant<Text, Image, Video, Audio>;

}  // namespace posenc
