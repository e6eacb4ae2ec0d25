// The reader against what the attention code of Transformers and mlx-lm does. tools/models/ records that.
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

// The records try these keys on families in which Transformers drops them. posenc asks for leave to do the same.
Result<ModelPositions> read_as_transformers(const json& config, bool may_drop_keys = true) {
  const Result<ModelPositions> model = hugging_face::read_json(config);
  if (model.ok() || !may_drop_keys) return model;
  return hugging_face::read_json(
      config, {.ignored_keys = {"rope_theta", "partial_rotary_factor", "rope_interleave", "rope_scaling",
                                "rope_parameters", "sliding_window_pattern"}});
}

// From a channel to its partner.
std::int64_t stride_of(const Rope& rope) { return rope.layout().pairing == Pairing::half ? rope.dim() / 2 : 1; }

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
    const auto model = read_as_transformers(recorded["config"], entry.path().stem() == "gpt-neox-ignored-keys");
    EXPECT_TRUE(model.ok()) << model.message();
    if (!model.ok()) continue;
    for (const json& check : recorded["checks"]) expect_check(model.value().layers.at(check["layer"]), check);
    ++cases;
  }
  EXPECT_GE(cases, 53);
}

// The fields are those that tools/models/sweep.py describes.
void expect_frequencies(const Rope& rope, const json& expected) {
  std::vector<double> turning = rope.frequencies().values;
  std::erase(turning, 0.0);
  ASSERT_EQ(turning.size(), expected["pairs"]);
  if (turning.empty()) return;
  EXPECT_EQ(stride_of(rope), expected["stride"]);
  expect_close(rope.frequencies().magnitude, expected["magnitude"], "magnitude");

  // These come from a float32 sine and cosine, which add their rounding to that of the frequency.
  const json& samples = expected["samples"];
  for (std::size_t index = 0; index < samples.size(); ++index) {
    expect_close(turning[(turning.size() - 1) * index / (samples.size() - 1)], samples[index], "frequency", 2e-6);
  }
  double log_sum = 0;
  for (const double frequency : turning) log_sum += std::log(std::abs(frequency));
  EXPECT_NEAR(log_sum / static_cast<double>(turning.size()), expected["mean_log"], 1e-6);
}

void expect_rotation(const LayerPositions& layer, const json& expected, std::int64_t length) {
  const Rope rope = layer.rope.for_length(length).value();
  if (expected.contains("head_dim")) {
    EXPECT_EQ(layer.head_dim, expected["head_dim"]);
  }
  expect_frequencies(rope, expected);
  if (expected["pairs"] == 0) return;

  EXPECT_EQ(layer.rotary_offset(), expected["offset"]);
  expect_close(layer.softmax_scale_factor, expected["softmax"], "softmax factor");
  std::array<float, 1> temperature{};
  EXPECT_TRUE(layer.query_temperature.factors(Range{length - 1, 1}, temperature).ok());
  expect_close(temperature[0], expected["temperature"], "temperature", 1e-5);  // Recorded to six digits.

  std::string axes;
  for (const std::int64_t axis : rope.axes().axis_of_pair) axes += "thw"[axis];
  EXPECT_EQ(axes, expected.value("axes", ""));
}

TEST(Sweep, EveryRunMatchesOrIsRefusedOnPurpose) {
  const json sweep = load_json(recorded_models / "sweep.json");
  std::set<std::string> matched;
  for (const json& run : sweep["runs"]) {
    const std::string name = run[0].get<std::string>() + " " + run[1].get<std::string>();
    json config = sweep["configs"][run[2].get<std::size_t>()];
    config["model_type"] = run[0];
    SCOPED_TRACE(name + ": " + config.dump());
    const auto model = read_as_transformers(config, run[1] != "defaults");
    EXPECT_EQ(model.ok(), !refused_runs.contains(name)) << model.message();
    if (!model.ok() || departing_runs.contains(name)) continue;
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
  EXPECT_GE(matched.size(), 228U);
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
  EXPECT_EQ(families, 3);
}

// The members are those that tools/models/sweep_layers.py describes.
void expect_indexer(const LayerPositions& layer, const json& expected) {
  ASSERT_EQ(layer.indexer.has_value(), !expected.is_null());
  if (!expected.is_object()) return;
  const auto& [rope, head_dim, group] = *layer.indexer;
  EXPECT_EQ(head_dim, expected["head_dim"]);
  EXPECT_EQ(rope.layout().placement == Placement::back ? head_dim - rope.dim() : 0, expected["offset"]);
  EXPECT_EQ(stride_of(rope), expected["stride"]);
  EXPECT_EQ(group, layer.angles_group);
}

TEST(Sweep, WindowsAndIndexersMatchTransformers) {
  const json runs = load_json(recorded_models / "layers.json")["runs"];
  for (const json& run : runs) {
    SCOPED_TRACE(run[0].dump());
    const auto model = hugging_face::read_json(run[0]);
    EXPECT_TRUE(succeeds(model));
    if (!model.ok()) continue;
    json windows = json::array();
    for (const LayerPositions& layer : model.value().layers) {
      expect_indexer(layer, run[2].at(windows.size()));
      windows.push_back(layer.sliding_window - layer.attention_chunk);
    }
    EXPECT_EQ(windows, run[1]);
  }
  EXPECT_GE(runs.size(), 267U);
}

json norm_json(const Norm& norm) {
  if (!norm) return {};
  const detail::NormSettings& own = detail::NormAccess::of(norm);
  return {norm.rms_norm() ? "rms" : "layer",
          own.epsilon,
          own.weight_offset,
          own.across_heads,
          own.per_head,
          own.after_rotation};
}

json norm_json(const json& norm) {
  if (norm.is_null()) return {};
  return {norm["form"],         norm["epsilon"].get<float>(),  norm["weight_offset"],
          norm["across_heads"], norm.value("per_head", false), norm.value("after_rotation", false)};
}

// The members are those that tools/models/handover.py measures.
void expect_attention(const LayerPositions& layer, json expected) {
  ASSERT_TRUE(layer.attention.ok()) << layer.attention.message();
  const Attention& own = layer.attention.value();
  EXPECT_EQ(json({own.q_heads, own.kv_heads, layer.head_dim, own.v_head_dim, own.q_lora_rank, own.kv_lora_rank}),
            json({expected["q_heads"], expected["kv_heads"], expected["head_dim"], expected["v_head_dim"],
                  expected.value("q_rank", 0), expected.value("kv_rank", 0)}));
  expect_close(own.softmax_scale, expected["softmax_scale"], "softmax scale");
  EXPECT_EQ(norm_json(own.q_norm), norm_json(expected["q_norm"]));
  EXPECT_EQ(norm_json(own.k_norm), norm_json(expected["k_norm"]));
  EXPECT_EQ(norm_json(own.v_norm), norm_json(expected["v_norm"]));
  EXPECT_EQ(norm_json(own.latent_norm), norm_json(expected["latent_norm"]));
  EXPECT_EQ(own.shares_cache_of.value_or(-1), expected.value("shares_cache_of", -1));
}

TEST(Sweep, AttentionMatchesTransformers) {
  const json recorded = load_json(recorded_models / "attention.json");
  for (const json& run : recorded["runs"]) {
    if (run[0]["model_type"] == "hunyuan_vl_text") continue;  // It is refused for its positions.
    SCOPED_TRACE(run[0].dump());
    const auto model = hugging_face::read_json(run[0]);
    EXPECT_TRUE(succeeds(model));
    if (!model.ok()) continue;
    ASSERT_EQ(model.value().layers.size(), run[2].size());
    for (std::size_t index = 0; index < run[2].size(); ++index) {
      SCOPED_TRACE(index);
      const LayerPositions& layer = model.value().layers[index];
      if (run[2][index].is_null()) {
        EXPECT_TRUE(refused(layer.attention, {"no softmax self-attention"}));
      } else {
        expect_attention(layer, recorded["attentions"][run[2][index].get<std::size_t>()]);
      }
    }
  }
  EXPECT_GE(recorded["runs"].size(), 480U);
  for (const auto& [family, reason] : recorded["undescribed"].items()) {
    EXPECT_TRUE(refused(read_as(family).value().layers[0].attention, {"has not checked", family.c_str()}));
  }
}

// The members are those that tools/models/sweep_mlx.py describes.
TEST(Sweep, OwnCodeModelsMatchMlx) {
  const json runs = load_json(recorded_models / "mlx.json")["runs"];
  for (const json& run : runs) {
    SCOPED_TRACE(run[0].dump());
    const auto model = hugging_face::read_json(run[0]);
    EXPECT_TRUE(succeeds(model));
    if (!model.ok()) continue;
    ASSERT_EQ(model.value().layers.size(), run[1].size());
    for (std::size_t index = 0; index < run[1].size(); ++index) {
      SCOPED_TRACE(index);
      const LayerPositions& layer = model.value().layers[index];
      const json expected = run[1][index].is_null() ? json{{"pairs", 0}} : run[1][index];
      expect_frequencies(layer.rope.for_length(2000).value(), expected);
      if (expected.contains("window")) {
        EXPECT_EQ(layer.sliding_window, expected["window"]);
      }
      EXPECT_EQ(layer.indexer.has_value(), expected.contains("indexer"));
      if (layer.indexer && expected.contains("indexer")) expect_frequencies(layer.indexer->rope, expected["indexer"]);
    }
  }
  EXPECT_GE(runs.size(), 63U);
}

}  // namespace
}  // namespace posenc::testing
