// Any prompt is refused with a message, or has coordinates within the limit, of which any chunk is a part.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <posenc/multimodal/prompt.hpp>
#include <vector>

#include "require.hpp"

namespace {

// Mostly small and valid, since most other prompts are refused at once.
std::int64_t draw_size(FuzzedDataProvider& input) {
  const auto choice = input.ConsumeIntegral<std::uint8_t>();
  return choice < 250 ? 1 + choice % 9 : input.ConsumeIntegral<std::int64_t>() >> input.ConsumeIntegralInRange(0, 63);
}

double draw_time(FuzzedDataProvider& input) {
  const auto choice = input.ConsumeIntegral<std::uint8_t>();
  return choice < 240 ? (1 + choice) / 25.0 : std::bit_cast<double>(input.ConsumeIntegral<std::uint64_t>());
}

posenc::Segment draw_segment(FuzzedDataProvider& input) {
  switch (input.ConsumeIntegralInRange(0, 4)) {
    case 0:
      return posenc::Image{draw_size(input), draw_size(input)};
    case 1:
      return posenc::Video{draw_size(input), draw_size(input), draw_size(input), draw_time(input),
                           input.ConsumeBool() ? draw_size(input) : 0};
    case 2:
      return posenc::Audio{draw_size(input)};
    default:
      return posenc::Text{draw_size(input)};
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const posenc::PromptRule rule{static_cast<posenc::PromptStyle>(input.ConsumeIntegralInRange(0, 7)), draw_time(input),
                                draw_time(input)};
  const auto chunk_start = input.ConsumeIntegral<std::uint32_t>();
  std::vector<posenc::Segment> prompt;
  while (input.remaining_bytes() > 0 && prompt.size() < 12) prompt.push_back(draw_segment(input));

  const posenc::Result<posenc::PromptSize> measured = posenc::measure_prompt(rule, prompt);
  require(measured.ok() == measured.message().empty());
  if (!measured.ok()) return 0;
  const auto [tokens, next_position] = measured.value();
  require(tokens <= posenc::max_multimodal_tokens && next_position <= posenc::max_position);
  if (tokens == 0 || tokens > 20'000) return 0;

  // Every number is written, and the greatest is one short of the next position.
  std::vector<double> whole(static_cast<std::size_t>(rule.axes() * tokens), -1);
  require(posenc::prompt_positions(rule, prompt, {.count = tokens}, whole).ok());
  const auto [least, greatest] = std::ranges::minmax(whole);
  require(least == 0 && std::abs(greatest + 1 - next_position) < 1e-5);
  require(rule.fractional() || std::ranges::all_of(whole, [](double value) { return value == std::floor(value); }));

  const std::int64_t first = chunk_start % tokens;
  const std::int64_t count = std::min<std::int64_t>(tokens - first, 17);
  std::vector<double> chunk(static_cast<std::size_t>(rule.axes() * count), -1);
  require(posenc::prompt_positions(rule, prompt, {first, count}, chunk).ok());
  for (std::int64_t axis = 0; axis < rule.axes(); ++axis) {
    require(std::equal(chunk.begin() + axis * count, chunk.begin() + (axis + 1) * count,
                       whole.begin() + axis * tokens + first));
  }
  return 0;
}
