// The reader against what Transformers' own attention code does. tools/models/ records that.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

// Transformers computes in float32.
void expect_close(double actual, double expected, const char* what, double tolerance = 1e-6) {
  EXPECT_NEAR(actual, expected, tolerance * std::abs(expected)) << what;
}

void expect_rotated(const Rope& rope, const json& position, const std::vector<double>& expected) {
  std::array<std::int64_t, 3> axes{};
  for (std::size_t axis = 0; axis < 3; ++axis) axes[axis] = position.is_array() ? position[axis] : position;
  std::vector<float> head = known_head(expected.size());
  const Heads<float> view(head.data(), {.tokens = 1, .heads = 1, .dim = std::ssize(head)});
  const Status status = position.is_array() ? rope.apply(std::array<std::array<std::int64_t, 3>, 1>{axes}, view)
                                            : rope.apply(Range{axes[0], 1}, view);
  ASSERT_TRUE(status.ok()) << status.message();
  const double tolerance = 2e-6 + 3e-7 * static_cast<double>(std::ranges::max(axes));
  for (std::size_t c = 0; c < head.size(); ++c) ASSERT_NEAR(head[c], expected[c], tolerance) << position << ", " << c;
}

void expect_check(const LayerPositions& layer, const json& check) {
  const Rope rope = layer.rope.for_length(check["sequence_length"]).value();
  EXPECT_EQ(layer.head_dim, check["head_dim"]);
  ASSERT_EQ(rope.dim(), check["rotary_dim"]);
  EXPECT_EQ(layer.rotary_offset(), check["rotary_offset"]);
  if (rope.dim() > 0) {
    EXPECT_EQ(rope.layout().pairing == Pairing::half ? "half" : "interleaved", check["pairing"]);
  }
  for (std::size_t pair = 0; pair < rope.frequencies().values.size(); ++pair) {
    expect_close(rope.frequencies().values[pair], check["inverse_frequencies"][pair], "frequency");
  }
  expect_close(rope.frequencies().magnitude, check["attention_factor"], "magnitude");
  expect_close(layer.softmax_scale_factor, check["softmax_scale_factor"], "softmax factor");
  for (std::size_t token = 0; token < check["positions"].size(); ++token) {
    expect_rotated(rope, check["positions"][token], check["rotated"][token]);
  }
}

TEST(Conformance, EveryCaseMatches) {
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(recorded_models / "cases")) {
    SCOPED_TRACE(entry.path().filename());
    const json recorded = load_json(entry.path());
    const auto model = hugging_face::read_json(recorded["config"]);
    EXPECT_TRUE(model.ok()) << model.message();
    if (!model.ok()) continue;
    for (const json& check : recorded["checks"]) expect_check(model.value().layers.at(check["layer"]), check);
    ++cases;
  }
  EXPECT_GE(cases, 53);
}

// The fields are those that tools/models/sweep.py describes.
void expect_rotation(const LayerPositions& layer, const json& expected, std::int64_t length) {
  const Rope rope = layer.rope.for_length(length).value();
  std::vector<double> turning = rope.frequencies().values;
  std::erase(turning, 0.0);
  if (expected.contains("head_dim")) {
    EXPECT_EQ(layer.head_dim, expected["head_dim"]);
  }
  ASSERT_EQ(turning.size(), expected["pairs"]);
  if (turning.empty()) return;

  EXPECT_EQ(layer.rotary_offset(), expected["offset"]);
  EXPECT_EQ(rope.layout().pairing == Pairing::half ? rope.dim() / 2 : 1, expected["stride"]);
  expect_close(rope.frequencies().magnitude, expected["magnitude"], "magnitude");
  expect_close(layer.softmax_scale_factor, expected["softmax"], "softmax factor");
  std::array<float, 1> temperature{};
  EXPECT_TRUE(layer.query_temperature.factors(Range{length - 1, 1}, temperature).ok());
  expect_close(temperature[0], expected["temperature"], "temperature", 1e-5);  // Recorded to six digits.

  // These come from a float32 sine and cosine, which add their rounding to that of the frequency.
  const json& samples = expected["samples"];
  for (std::size_t index = 0; index < samples.size(); ++index) {
    expect_close(turning[(turning.size() - 1) * index / (samples.size() - 1)], samples[index], "frequency", 2e-6);
  }
  double log_sum = 0;
  for (const double frequency : turning) log_sum += std::log(std::abs(frequency));
  EXPECT_NEAR(log_sum / static_cast<double>(turning.size()), expected["mean_log"], 1e-6);

  std::string axes;
  for (const std::int64_t axis : rope.axes().axis_of_pair) axes += "thw"[axis];
  EXPECT_EQ(axes, expected.value("axes", ""));
}

TEST(Sweep, EveryRunMatchesOrIsRefusedOnPurpose) {
  // docs/models.md gives the reasons.
  const std::set<std::string> refused = {
      "cohere2_moe dynamic",
      "cohere2_moe mscale",
      "cohere2_moe own0",
      "cohere2_moe saved_own0",
      "cohere_compass yarn",
      "cohere_compass_text own1",
      "cohere_compass_text saved_yarn",
      "cohere_compass_text yarn",
      "deepseek_ocr2 head_dim",
      "gpt_neox head_dim",
      "mimo_v2_flash partial",
      "mistral4 partial",
      "step3p7 parameters",
      "step3p7 partial",
  };
  const json sweep = load_json(recorded_models / "sweep.json");
  std::set<std::string> matched;
  for (const json& run : sweep["runs"]) {
    const std::string name = run[0].get<std::string>() + " " + run[1].get<std::string>();
    json config = sweep["configs"][run[2].get<std::size_t>()];
    config["model_type"] = run[0];
    SCOPED_TRACE(name + ": " + config.dump());
    const auto model = hugging_face::read_json(config);
    EXPECT_EQ(model.ok(), !refused.contains(name)) << model.message();
    if (!model.ok()) continue;
    const std::vector<LayerPositions>& layers = model.value().layers;
    EXPECT_EQ(layers.size(), run[3]);
    const json& cycle = run[4];
    for (std::size_t index = 0; index < layers.size(); ++index) {
      SCOPED_TRACE(index);
      expect_rotation(layers[index], sweep["rotations"][cycle[index % cycle.size()].get<std::size_t>()],
                      sweep["length"]);
    }
    matched.insert(run[0].get<std::string>());
  }
  EXPECT_GE(matched.size(), 187U);
}

TEST(Sweep, FamiliesThatCouldNotBeMeasuredAreRefusedByName) {
  const json sweep = load_json(recorded_models / "sweep.json");
  int families = 0;
  for (const json& run : sweep["unmeasured"]) {
    if (run[1] != "defaults") continue;
    const std::string name = run[0];
    EXPECT_TRUE(refused(hugging_face::read_json({{"model_type", name}}), {name.c_str(), "cannot be read: "}));
    ++families;
  }
  EXPECT_EQ(families, 2);
}

}  // namespace
}  // namespace posenc::testing
