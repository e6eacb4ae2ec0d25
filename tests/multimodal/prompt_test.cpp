// Worked values, chunks and refusals. Also built with -ffast-math.
#include "posenc/multimodal/prompt.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <random>
#include <vector>

#include "support/allocations.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

using Prompt = std::vector<Segment>;
using Values = std::vector<double>;

Values values_of(const PromptRule& rule, const Prompt& prompt) {
  return prompt_positions(rule, prompt).value().coordinates.values();
}

Values times_of(const PromptRule& rule, const Prompt& prompt) {
  Values values = values_of(rule, prompt);
  values.resize(values.size() / 3);
  return values;
}

TEST(Prompt, AnImageStartsAtTheNextPositionOnEveryAxis) {
  const auto [coordinates, next_position] =
      prompt_positions({PromptStyle::qwen2_vl}, Prompt{Text{2}, Image{2, 3}, Text{1}}).value();
  EXPECT_EQ(coordinates.axes(), 3);
  EXPECT_EQ(coordinates.tokens(), 9);
  EXPECT_EQ(coordinates.values(), (Values{0, 1, 2, 2, 2, 2, 2, 2, 5,  //
                                          0, 1, 2, 2, 2, 3, 3, 3, 5,  //
                                          0, 1, 2, 3, 4, 2, 3, 4, 5}));
  EXPECT_EQ(coordinates.at(7, 2), 4);
  EXPECT_EQ(next_position, 6);
}

TEST(Prompt, SecondsAreNotTruncatedAndTextFollowsTheLastFrame) {
  EXPECT_EQ(times_of({PromptStyle::qwen2_5_vl, 2}, {Video{4, 1, 1, 0.75}, Text{1}}), (Values{0, 1, 3, 4, 5}));
}

TEST(Prompt, TimeIsFlooredAsTheModelsFloat32Has) {
  // In float32, 0.08 is a little less, and its product with 25 rounds to 2. In double, 3 * 0.6 * 25 is below 45.
  EXPECT_EQ(times_of({PromptStyle::qwen2_5_vl, 25}, {Video{2, 1, 1, 0.08}}), (Values{0, 2}));
  EXPECT_EQ(times_of({PromptStyle::qwen2_5_vl, 25}, {Video{4, 1, 1, 0.6}}), (Values{0, 15, 30, 45}));
}

TEST(Prompt, FractionsCarryOnIntoTheText) {
  EXPECT_EQ(times_of({PromptStyle::qwen3_omni, 13}, {Text{1}, Video{2, 1, 1, 0.5}, Text{2}}),
            (Values{0, 1, 7.5, 8.5, 9.5}));
}

TEST(Prompt, FrameByFrameVideoIsOneImageAFrame) {
  EXPECT_EQ(values_of({PromptStyle::qwen3_vl}, {Text{1}, Video{3, 2, 3, 7}, Text{1}}),
            values_of({PromptStyle::qwen3_vl}, {Text{1}, Image{2, 3}, Image{2, 3}, Image{2, 3}, Text{1}}));
}

TEST(Prompt, OneAxisCountsEveryToken) {
  const PromptSize size = measure_prompt({}, Prompt{Text{1}, Image{2, 3}, Video{2, 2, 2, 9, 5}, Audio{4}}).value();
  EXPECT_EQ(size.tokens, 24);
  EXPECT_EQ(size.next_position, 24);
}

TEST(Prompt, NoSegmentsGiveNoTokens) {
  const PromptPositions positions = prompt_positions({PromptStyle::qwen2_vl}, {}).value();
  EXPECT_EQ(Positions(positions.coordinates).size(), 0);
  EXPECT_EQ(positions.next_position, 0);
}

Prompt random_prompt(std::mt19937& random, bool with_audio) {
  const auto up_to = [&random](std::uint32_t most) { return static_cast<std::int64_t>(1 + random() % most); };
  Prompt prompt;
  for (int part = 0; part < 3; ++part) {
    prompt.emplace_back(Text{1 + up_to(3)});
    if (up_to(3) == 1) {
      prompt.emplace_back(Image{up_to(4), up_to(4)});
    } else {
      const double seconds = static_cast<double>(up_to(40)) / 10;
      prompt.emplace_back(Video{up_to(5), up_to(3), up_to(3), seconds, with_audio ? up_to(30) - 1 : 0});
    }
    prompt.emplace_back(Text{1 + up_to(3)});
  }
  return prompt;
}

TEST(Prompt, AnyChunkIsThatPartOfTheWholeAndNothingElseIsWritten) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const PromptRule rule{static_cast<PromptStyle>(trial % 6), 3};
    const Prompt prompt = random_prompt(random, trial % 6 == 0 || trial % 6 >= 4);
    const Coordinates whole = prompt_positions(rule, prompt).value().coordinates;
    const auto first = static_cast<std::int64_t>(random()) % (whole.tokens() + 1);
    const auto count = static_cast<std::int64_t>(random()) % (whole.tokens() - first + 1);
    const std::int64_t stride = count + 2;

    Values buffer(detail::to_size(3 * stride), -1);
    Values expected = buffer;
    for (std::int64_t axis = 0; axis < whole.axes(); ++axis) {
      for (std::int64_t i = 0; i < count; ++i) expected[detail::to_size(axis * stride + i)] = whole.at(first + i, axis);
    }
    const std::int64_t before = allocations();
    const Status status = prompt_positions(rule, prompt, {first, count}, buffer, stride);
    EXPECT_EQ(allocations(), before);
    ASSERT_TRUE(succeeds(status));
    ASSERT_EQ(buffer, expected) << "trial " << trial;
  }
}

TEST(Prompt, TheGreatestCoordinateFitsAnInt32) {
  const PromptRule rule{PromptStyle::qwen2_5_vl, 128};
  const Video longest{2, 1, 1, 16'777'215};  // Its second frame is at 2^31 - 128.
  std::array<std::int32_t, 3> last{};
  ASSERT_TRUE(succeeds(prompt_positions(rule, Prompt{longest, Text{127}}, {128, 1}, last)));
  EXPECT_EQ(last, (std::array{INT32_MAX, INT32_MAX, INT32_MAX}));
  EXPECT_TRUE(refused(prompt_positions(rule, Prompt{longest, Text{128}}), {"prompt[1]", "2147483649", "2^31"}));
}

TEST(Prompt, RefusesBadSizesByName) {
  const auto after_text = [](const Segment& segment) {
    return prompt_positions({PromptStyle::qwen3_omni, 25}, Prompt{Text{1}, segment});
  };
  EXPECT_TRUE(refused(after_text(Text{0}), {"prompt[1]", "Text.tokens is 0"}));
  EXPECT_TRUE(refused(after_text(Audio{-1}), {"Audio.tokens is -1"}));
  EXPECT_TRUE(refused(after_text(Image{-2, -3}), {"Image.rows is -2"}));
  EXPECT_TRUE(refused(after_text(Image{2, INT64_MAX}), {"Image.columns"}));
  EXPECT_TRUE(refused(after_text(Video{0, 2, 2}), {"Video.frames is 0"}));
  EXPECT_TRUE(refused(after_text(Video{1, 2, 2, 1, -1}), {"Video.audio_tokens is -1"}));
  constexpr std::int64_t most = max_multimodal_tokens;
  for (const Segment& absurd : Prompt{Text{most}, Image{40'000, 40'000}, Video{most, most, most}, Video{most, 9, 9}}) {
    EXPECT_TRUE(refused(after_text(absurd), {"prompt[1]", "limit of 67108864 tokens"}));
  }
  EXPECT_TRUE(refused(after_text(Video{1000, 1, 1, 1e9, 5}), {"prompt[1]", "2^31"}));
}

TEST(Prompt, RefusesTimesThatAreNotFiniteOrNotPositive) {
  // NaN, infinity, -1, 0 and 1e300, as bits that -ffast-math cannot reason about.
  for (const std::uint64_t bits : {0x7FF8ULL << 48, 0x7FF0ULL << 48, 0xBFF0ULL << 48, 0ULL, 0x7E37ULL << 48}) {
    Prompt prompt{Video{1, 1, 1}};
    std::memcpy(&std::get<Video>(prompt[0]).seconds_per_frame, &bits, sizeof bits);
    EXPECT_TRUE(refused(prompt_positions({}, prompt), {"prompt[0]", "seconds_per_frame"}));

    PromptRule rule{PromptStyle::qwen2_5_omni};
    std::memcpy(&rule.seconds_per_chunk, &bits, sizeof bits);
    EXPECT_TRUE(refused(prompt_positions(rule, {}), {"seconds_per_chunk"}));
    std::memcpy(&rule.positions_per_second, &bits, sizeof bits);
    EXPECT_TRUE(refused(prompt_positions(rule, {}), {"positions_per_second"}));
  }
}

TEST(Prompt, RefusesFormsThatTheStyleLacks) {
  const Video with_sound{2, 2, 2, 1, 10};
  EXPECT_TRUE(refused(prompt_positions({PromptStyle::qwen2_5_vl}, Prompt{Audio{3}}), {"Audio", "qwen2_5_vl"}));
  EXPECT_TRUE(refused(prompt_positions({PromptStyle::qwen3_vl}, Prompt{with_sound}), {"audio_tokens", "qwen3_vl"}));
  EXPECT_TRUE(refused(prompt_positions({static_cast<PromptStyle>(99)}, {}), {"prompt style is 99"}));
  for (const Prompt& unmarked :
       {Prompt{with_sound, Text{2}}, Prompt{Text{1}, with_sound, Text{2}}, Prompt{Text{2}, with_sound},
        Prompt{Text{2}, with_sound, Text{3}, with_sound, Text{2}}}) {
    EXPECT_TRUE(refused(prompt_positions({PromptStyle::qwen2_5_omni}, unmarked), {"two markers"}));
  }
}

TEST(Prompt, RefusesABadChunkAndWritesNothing) {
  const PromptRule rule{PromptStyle::qwen2_vl};
  const Prompt prompt{Text{2}, Image{2, 2}};
  std::vector<std::int64_t> buffer(12, -1);
  for (const Range outside : {Range{3, 4}, Range{-1, 2}, Range{2, -1}, Range{INT64_MAX, INT64_MAX}}) {
    EXPECT_TRUE(refused(prompt_positions(rule, prompt, outside, buffer), {"not all in the prompt, which has 6"}));
  }
  EXPECT_TRUE(refused(prompt_positions(rule, prompt, {0, 5}, buffer), {"holds 12", "need 15"}));
  EXPECT_TRUE(refused(prompt_positions(rule, prompt, {0, 4}, buffer, 3), {"axis_stride is 3"}));
  EXPECT_TRUE(refused(prompt_positions(rule, prompt, {0, 4}, buffer, INT64_MAX), {"axis_stride"}));
  EXPECT_TRUE(refused(prompt_positions({PromptStyle::qwen3_omni}, prompt, {0, 4}, buffer), {"doubles"}));
  EXPECT_TRUE(refused(prompt_positions(rule, Prompt{Text{4}, Image{0, 1}}, {0, 4}, buffer), {"prompt[1]"}));
  EXPECT_EQ(buffer, std::vector<std::int64_t>(12, -1));
}

}  // namespace
}  // namespace posenc::testing
