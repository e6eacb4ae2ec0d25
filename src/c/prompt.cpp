// The coordinates of a prompt's tokens.
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"
#include "posenc/multimodal/prompt.hpp"

using namespace posenc;
using namespace posenc::c;

static_assert(POSENC_PROMPT_STYLE_IMAGES_ONLY == static_cast<int>(PromptStyle::images_only));

struct posenc_prompt {  // NOLINT(readability-identifier-naming)
  PromptRule rule;
  std::vector<Segment> segments{};
  PromptSize size{};
};

namespace {

Status check_segment(std::int64_t index, const posenc_segment& segment) noexcept {
  if (segment.kind < POSENC_SEGMENT_TEXT || segment.kind > POSENC_SEGMENT_AUDIO) {
    return Status::error("segments[{}].kind is {}; it must be a POSENC_SEGMENT_ value", index, segment.kind);
  }
  const bool is_video = segment.kind == POSENC_SEGMENT_VIDEO;
  const bool has_grid = is_video || segment.kind == POSENC_SEGMENT_IMAGE;
  const bool has_time = segment.frames != 0 || segment.audio_tokens != 0 || segment.seconds_per_frame != 0;
  if ((has_grid ? segment.tokens : segment.rows | segment.columns) == 0 && (is_video || !has_time)) return {};
  return Status::error("segments[{}] sets a member that its kind, {}, does not have", index, segment.kind);
}

Segment to_segment(const posenc_segment& segment) noexcept {
  if (segment.kind == POSENC_SEGMENT_TEXT) return Text{segment.tokens};
  if (segment.kind == POSENC_SEGMENT_AUDIO) return Audio{segment.tokens};
  if (segment.kind == POSENC_SEGMENT_IMAGE) return Image{segment.rows, segment.columns};
  return Video{segment.frames, segment.rows, segment.columns,
               or_default(segment.seconds_per_frame, Video().seconds_per_frame), segment.audio_tokens};
}

}  // namespace

posenc_prompt* posenc_prompt_create(const posenc_prompt_rule* rule, const posenc_segment* segments, int64_t count,
                                    posenc_error* error) {
  return create<posenc_prompt>(error, [&]() -> Result<posenc_prompt> {
    POSENC_CHECK(rule);
    POSENC_TRY(
        check_member("rule", ".style", rule->style, POSENC_PROMPT_STYLE_IMAGES_ONLY, "a POSENC_PROMPT_STYLE_ value"));
    POSENC_TRY(detail::check_between("count", count, 0, max_multimodal_tokens));
    if (count > 0) POSENC_CHECK(segments);
    const PromptRule usual;
    posenc_prompt prompt{{static_cast<PromptStyle>(rule->style),
                          or_default(rule->positions_per_second, usual.positions_per_second),
                          or_default(rule->seconds_per_chunk, usual.seconds_per_chunk)}};
    for (std::int64_t index = 0; index < count; ++index) {
      POSENC_TRY(check_segment(index, segments[index]));
      prompt.segments.push_back(to_segment(segments[index]));
    }
    POSENC_TRY(detail::measure_prompt(prompt.rule, prompt.segments, prompt.size));
    return prompt;
  });
}

void posenc_prompt_free(posenc_prompt* prompt) { delete prompt; }

posenc_status posenc_prompt_describe(const posenc_prompt* prompt, posenc_prompt_info* info, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(prompt);
    POSENC_CHECK(info);
    *info = {.tokens = prompt->size.tokens,
             .axes = prompt->rule.axes(),
             .next_position = prompt->size.next_position,
             .fractional = prompt->rule.fractional()};
    return Status();
  });
}

posenc_status posenc_prompt_positions(const posenc_prompt* prompt, const posenc_range* tokens, void* buffer,
                                      posenc_list_type type, int64_t capacity, int64_t axis_stride,
                                      posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(prompt);
    POSENC_TRY(detail::check_length("capacity", capacity, 0));
    if (capacity > 0) POSENC_CHECK(buffer);
    const Range wanted = tokens == nullptr ? Range{0, prompt->size.tokens} : Range{tokens->first, tokens->count};
    const auto write = [&](auto* numbers) {
      return prompt_positions(prompt->rule, prompt->segments, wanted, span_of(numbers, capacity), axis_stride);
    };
    if (type == POSENC_INT32) return write(static_cast<std::int32_t*>(buffer));
    if (type == POSENC_INT64) return write(static_cast<std::int64_t*>(buffer));
    if (type == POSENC_DOUBLE) return write(static_cast<double*>(buffer));
    return Status::error("type is {}; it must be POSENC_INT32, POSENC_INT64 or POSENC_DOUBLE", type);
  });
}
