// Goes through a checked prompt, and cuts it into runs of tokens whose coordinates follow one formula. Not public.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/status.hpp"
#include "posenc/multimodal/detail/clip.hpp"
#include "posenc/multimodal/prompt_rule.hpp"
#include "posenc/multimodal/segments.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// Tokens `first` to `end` of a clip that starts at position `start`. Without a clip they count up on every axis.
struct PromptRun {
  double start = 0;
  std::int64_t first = 0;
  std::int64_t end = 0;
  const Clip* clip = nullptr;

  [[nodiscard]] std::array<double, 3> at(std::int64_t token) const noexcept {
    const auto count = static_cast<double>(token);
    const auto [time, height, width] = clip == nullptr ? std::array{count, count, count} : clip->at(token);
    return {start + time, start + height, start + width};
  }
};

// Calls `visit` with each PromptRun, in the order of the tokens.
template <class Visit>
class PromptWalk {
 public:
  PromptWalk(const PromptRule& rule, std::span<const Segment> prompt, Visit visit) noexcept
      : rule_(rule), prompt_(prompt), visit_(visit) {}

  Status run() noexcept {
    for (std::size_t index = 0; index < prompt_.size(); ++index) {
      const Segment* segment = &prompt_[index];
      if (const auto* image = std::get_if<Image>(segment)) {
        add_clip({rule_, {.frames = 1, .rows = image->rows, .columns = image->columns}});
      } else if (const auto* video = std::get_if<Video>(segment)) {
        POSENC_TRY(check_markers(index));
        add_clip({rule_, *video});
      } else if (const auto* audio = std::get_if<Audio>(segment)) {
        add_consecutive(audio->tokens);
      } else {
        index = add_text(index);
      }
      if (next_position_ > static_cast<double>(max_position)) {
        return Status::error("prompt[{}] takes the next position to {}, past the limit of 2^31", index, next_position_);
      }
    }
    return {};
  }

  // One past the greatest coordinate.
  [[nodiscard]] double next_position() const noexcept { return next_position_; }

 private:
  // Qwen2.5-Omni gives one position to the two markers before a video with sound, and one to the two after it.
  [[nodiscard]] bool has_paired_markers(std::size_t index) const noexcept {
    const Video* video = index < prompt_.size() ? std::get_if<Video>(&prompt_[index]) : nullptr;
    return rule_.style == PromptStyle::qwen2_5_omni && video != nullptr && video->audio_tokens > 0;
  }

  // The tokens of the Text segments from `index` on, which moves past them.
  std::int64_t count_text(std::size_t& index) const noexcept {
    std::int64_t tokens = 0;
    for (; index < prompt_.size() && std::holds_alternative<Text>(prompt_[index]); ++index) {
      tokens += std::get_if<Text>(&prompt_[index])->tokens;
    }
    return tokens;
  }

  Status check_markers(std::size_t index) const noexcept {
    if (!has_paired_markers(index)) return {};
    std::size_t next = index + 1;
    if (opening_markers_ == index && count_text(next) >= 2) return {};
    return Status::error(
        "prompt[{}] is a Video with audio_tokens, so Text must hold its two markers before it and its two after it",
        index);
  }

  // Takes all the Text segments in a row, and gives the index of the last.
  std::size_t add_text(std::size_t index) noexcept {
    const bool closes = index > 0 && has_paired_markers(index - 1);
    const std::int64_t tokens = count_text(index);
    const bool opens = has_paired_markers(index) && tokens >= (closes ? 4 : 2);
    if (closes) visit_({.start = position_, .end = 1});
    add_consecutive(tokens - (closes ? 1 : 0) - (opens ? 1 : 0));
    if (opens) {
      visit_({.start = position_ - 1, .end = 1});
      opening_markers_ = index;
    }
    return index - 1;
  }

  void add_consecutive(std::int64_t tokens) noexcept {
    visit_({.start = position_, .end = tokens});
    position_ += static_cast<double>(tokens);
    next_position_ = std::fmax(next_position_, position_);
  }

  void add_clip(const Clip& clip) noexcept {
    if (rule_.style == PromptStyle::consecutive) {
      add_consecutive(clip.tokens() + clip.video.audio_tokens);
      return;
    }
    const double video_end = position_ + clip.extent();
    const double audio_end = position_ + static_cast<double>(clip.video.audio_tokens);
    next_position_ = std::fmax(next_position_, std::fmax(video_end, audio_end));
    if (next_position_ > static_cast<double>(max_position)) return;
    if (clip.video.audio_tokens == 0) {
      visit_({position_, 0, clip.tokens(), &clip});
      position_ = video_end;
      return;
    }
    // The models go on from the stream that ends the segment, even if the other has a greater coordinate.
    const bool ends_in_audio = rule_.style == PromptStyle::qwen3_omni ? merge_by_time(clip) : merge_by_chunk(clip);
    position_ = ends_in_audio ? audio_end : video_end;
  }

  // Audio token a has the time a, and a frame goes first in a tie. Both merges tell whether audio comes last.
  bool merge_by_time(const Clip& clip) noexcept {
    const auto audio_tokens = static_cast<double>(clip.video.audio_tokens);
    std::int64_t audio = 0;
    for (std::int64_t frame = 0; frame < clip.video.frames; ++frame) {
      // The model compares float32 positions, so it sees a tie where they are within a rounding of each other.
      const double time = clip.float32_time(frame);
      const bool ties = rounded_to_float(position_ + time) == rounded_to_float(position_ + std::round(time));
      const auto earlier =
          static_cast<std::int64_t>(std::fmin(ties ? std::round(time) : std::ceil(time), audio_tokens));
      if (earlier > audio) {
        visit_({position_, audio, earlier});
        audio = earlier;
      }
      visit_({position_, frame * clip.frame_tokens(), (frame + 1) * clip.frame_tokens(), &clip});
    }
    visit_({position_, audio, clip.video.audio_tokens});
    return audio < clip.video.audio_tokens;
  }

  bool merge_by_chunk(const Clip& clip) noexcept {
    const double chunk = std::floor(rule_.seconds_per_chunk * rule_.positions_per_second);
    std::int64_t frame = 0;
    std::int64_t video = 0;
    std::int64_t audio = 0;
    bool ends_in_audio = false;
    for (std::int64_t turn = 1; video < clip.tokens() || audio < clip.video.audio_tokens; ++turn) {
      const double end_time = static_cast<double>(turn) * chunk;
      if (video < clip.tokens()) {
        while (frame < clip.video.frames && clip.time(frame) < end_time) ++frame;
        // A chunk without a frame of its own takes one token of the next, as in the model's processor.
        const std::int64_t end = greater(frame * clip.frame_tokens(), video + 1);
        visit_({position_, video, end, &clip});
        video = end;
      }
      ends_in_audio = audio < clip.video.audio_tokens;
      if (ends_in_audio) {
        const auto end = static_cast<std::int64_t>(std::fmin(end_time, static_cast<double>(clip.video.audio_tokens)));
        visit_({position_, audio, end});
        audio = end;
      }
    }
    return ends_in_audio;
  }

  PromptRule rule_;
  std::span<const Segment> prompt_;
  Visit visit_;
  double position_ = 0;  // Where the next segment starts.
  double next_position_ = 0;
  std::size_t opening_markers_ = SIZE_MAX;  // The last video that had its two markers before it.
};

POSENC_END_ISA
}  // namespace posenc::detail
