// The coordinates of a prompt's tokens: what Transformers calls get_rope_index, and vLLM get_mrope_input_positions.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/multimodal/coordinates.hpp"
#include "posenc/multimodal/detail/prompt_checks.hpp"
#include "posenc/multimodal/detail/prompt_walk.hpp"
#include "posenc/multimodal/prompt_rule.hpp"
#include "posenc/multimodal/segments.hpp"

namespace posenc {

struct PromptSize {
  std::int64_t tokens = 0;
  double next_position = 0;  ///< See PromptPositions.
};

struct PromptPositions {
  Coordinates coordinates{};
  /// One past the greatest coordinate. Generated token k, from 0, is at next_position + k on every axis.
  double next_position = 0;
};

namespace detail {
POSENC_BEGIN_ISA

inline Status measure_prompt(const PromptRule& rule, std::span<const Segment> prompt, PromptSize& size) noexcept {
  POSENC_TRY(count_prompt_tokens(rule, prompt, size.tokens));
  PromptWalk walk(rule, prompt, [](const PromptRun& /*run*/) {});
  POSENC_TRY(walk.run());
  size.next_position = walk.next_position();
  return {};
}

// Everything has been checked.
template <class Number>
Status write_prompt(const PromptRule& rule, std::span<const Segment> prompt, const Range& wanted, Number* buffer,
                    std::int64_t axis_stride) noexcept {
  std::int64_t passed = 0;
  const auto write = [&](const PromptRun& run) {
    const std::int64_t to_column = passed - run.first - wanted.first;
    passed += run.end - run.first;
    for (std::int64_t token = greater(run.first, -to_column); token < run.end && token + to_column < wanted.count;
         ++token) {
      const std::array<double, 3> coordinates = run.at(token);
      for (std::int64_t axis = 0; axis < rule.axes(); ++axis) {
        buffer[axis * axis_stride + token + to_column] = static_cast<Number>(coordinates[to_size(axis)]);
      }
    }
  };
  return PromptWalk(rule, prompt, write).run();
}

POSENC_END_ISA
}  // namespace detail

/// A prompt's count of tokens and its next position, without its coordinates. Fails, naming the segment, on a size
/// below 1, more than max_multimodal_tokens in all, seconds that are not finite or not above 0, a next position past
/// 2^31, or a form that the rule's style does not have.
inline Result<PromptSize> measure_prompt(const PromptRule& rule, std::span<const Segment> prompt) {
  PromptSize size;
  POSENC_TRY(detail::measure_prompt(rule, prompt, size));
  return size;
}

/// The coordinates of every token, by the formulas of PromptStyle. Fails as measure_prompt does.
inline Result<PromptPositions> prompt_positions(const PromptRule& rule, std::span<const Segment> prompt) {
  PromptSize size;
  POSENC_TRY(detail::measure_prompt(rule, prompt, size));
  PromptPositions positions{.next_position = size.next_position};
  const std::span<double> values = detail::CoordinatesAccess::reset(positions.coordinates, rule.axes(), size.tokens);
  POSENC_TRY(detail::write_prompt(rule, prompt, {.count = size.tokens}, values.data(), size.tokens));
  return positions;
}

/// For chunked prefill: writes coordinate `axis` of token `tokens.first + i` to buffer[axis * axis_stride + i]. The
/// buffer is a span, vector or array of int32_t, int64_t or double, and an `axis_stride` of 0 means `tokens.count`.
///
/// It allocates nothing, and writes nothing if it fails: as measure_prompt does, on tokens outside the prompt, on a
/// stride or a buffer that is too short, or on integers for a rule that is fractional.
template <detail::PositionList Buffer>
POSENC_ISA_TAG Status prompt_positions(const PromptRule& rule, std::span<const Segment> prompt, const Range& tokens,
                                       Buffer&& buffer, std::int64_t axis_stride = 0) noexcept {
  PromptSize size;
  POSENC_TRY(detail::measure_prompt(rule, prompt, size));
  if (!detail::is_slice_of(tokens.first, tokens.count, size.tokens)) {
    return Status::error("{} tokens from token {} are not all in the prompt, which has {}", tokens.count, tokens.first,
                         size.tokens);
  }
  if (rule.fractional() && std::is_integral_v<detail::ValueOf<Buffer>>) {
    return Status::error("the prompt style {} has fractions, so the buffer must hold doubles", to_string(rule.style));
  }
  if (axis_stride == 0) axis_stride = tokens.count;
  POSENC_TRY(detail::check_length("axis_stride", axis_stride, tokens.count));
  const std::int64_t needed = tokens.count == 0 ? 0 : (rule.axes() - 1) * axis_stride + tokens.count;
  if (std::ssize(buffer) < needed) {
    return Status::error("the buffer holds {} numbers, but {} axes of {} tokens at axis_stride {} need {}",
                         std::size(buffer), rule.axes(), tokens.count, axis_stride, needed);
  }
  return detail::write_prompt(rule, prompt, tokens, std::data(buffer), axis_stride);
}

}  // namespace posenc
