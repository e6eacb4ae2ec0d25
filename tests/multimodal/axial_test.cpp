#include <array>

#include "posenc/multimodal/axial_rope.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/yarn.hpp"
#include "recordings.hpp"

namespace posenc::testing {
namespace {

using Points = std::vector<std::array<std::int32_t, 3>>;

constexpr Layout interleaved{.pairing = Pairing::interleaved};

// `text`, then frames of 35 by 52 tokens.
Points after(Points text, std::int32_t frames, std::int32_t top = 0, std::int32_t left = 0) {
  for (std::int32_t token = 0; token < frames * 35 * 52; ++token) {
    text.push_back({token / (35 * 52), top + token / 52 % 35, left + token % 52});
  }
  return text;
}

void expect_as_diffusers(const std::string& model, const Result<Rope>& rope, const Points& points) {
  SCOPED_TRACE(model);
  ASSERT_TRUE(succeeds(rope));
  static const json recordings = recorded("axial");
  const auto recording = std::ranges::find_if(recordings, [&](const json& each) { return each["model"] == model; });
  ASSERT_TRUE(recording != recordings.end());
  ASSERT_EQ(points.size(), recording->at("tokens").get<std::size_t>());
  Points kept;
  for (const json& token : recording->at("kept")) kept.push_back(points[token]);
  std::vector<float> heads = recorded_input(128, std::ssize(kept));
  ASSERT_TRUE(succeeds(rope.value().apply(kept, Heads(heads.data(), {.tokens = std::ssize(kept), .dim = 128}))));
  EXPECT_TRUE(is_near(heads, recording->at("rotated"), 52 * 0x1p-23));  // diffusers has float32 angles of up to 52.
}

TEST(AxialRope, MatchesDiffusers) {
  const Result<Rope> flux = axial_rope({{16}, {56}, {56}}, interleaved);
  const Result<Rope> qwen_image = axial_rope({{16}, {56}, {56}}, interleaved);
  const Result<Rope> wan = axial_rope({{44}, {42}, {42}}, interleaved);
  const Result<Rope> hunyuan_video = axial_rope({{16, 256}, {56, 256}, {56, 256}}, interleaved);
  expect_as_diffusers("flux", flux, after({{0, 0, 0}, {0, 0, 0}}, 1));
  expect_as_diffusers("qwen_image", qwen_image, after({{26, 26, 26}, {27, 27, 27}}, 1, -18, -26));
  expect_as_diffusers("wan", wan, after({}, 3));
  expect_as_diffusers("hunyuan_video", hunyuan_video, after({}, 3));
}

TEST(AxialRope, EachAxisHasItsOwnBaseAndScaling) {
  const Result<Rope> rope =
      axial_rope({{32, 100, Linear{.factor = 2.5}}, {40, 2000, Ntk{.factor = 3}}, {56}}, interleaved);
  expect_as_diffusers("scaled", rope, after({}, 3));
}

TEST(AxialRope, KeepsAMagnitudeThatAllAxesShare) {
  const Yarn yarn{.factor = 4, .trained_length = 64};
  EXPECT_NEAR(axial_rope({{8, 100, yarn}, {16, 100, yarn}}, {}).value().frequencies().magnitude, 1.138629436, 1e-9);
  EXPECT_TRUE(refused(axial_rope({{8}, {16, 100, yarn}}, {}), {"axis 1", "magnitude 1.138", "attention_factor"}));
}

TEST(AxialRope, RefusesBadAxesByNumber) {
  EXPECT_TRUE(refused(axial_rope({}, {}), {"number of axes is 0"}));
  EXPECT_TRUE(refused(axial_rope({{2}, {2}, {2}, {2}, {2}}, {}), {"number of axes is 5"}));
  EXPECT_TRUE(refused(axial_rope({{16}, {55}}, {}), {"axis 1", "dim is 55"}));
  EXPECT_TRUE(refused(axial_rope({{16, 1}, {56}}, {}), {"axis 0", "base is 1"}));
  EXPECT_TRUE(refused(axial_rope({{16}, {16, 100, Linear{.factor = 0}}}, {}), {"axis 1", "factor"}));
  EXPECT_TRUE(refused(axial_rope({{4096}, {2}}, {}), {"sum", "4098"}));
  const DynamicNtk dynamic{.factor = 2, .trained_length = 64};
  EXPECT_TRUE(refused(axial_rope({{16}, {16, 100, dynamic}}, {}), {"axis 1", "at_length"}));
  EXPECT_TRUE(succeeds(axial_rope({{16}, {16, 100, dynamic.at_length(128)}}, {})));
}

}  // namespace
}  // namespace posenc::testing
