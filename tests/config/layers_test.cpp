// Which layers share Angles, and the windows and indexers that no sweep records.
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

using Numbers = std::vector<std::int64_t>;

Numbers groups(const std::string& family, const std::string& members) {
  return of_layers(read_as(family, R"("num_hidden_layers": 4, )" + members), &LayerPositions::angles_group);
}

TEST(AnglesGroups, FollowTheFrequenciesAndNotTheLayerTypes) {
  EXPECT_EQ(groups("gemma3_text", R"("sliding_window_pattern": 2)"), (Numbers{0, 1, 0, 1}));
  EXPECT_EQ(groups("gemma3_text", R"("sliding_window_pattern": 2, "rope_theta": 1e4)"), (Numbers{0, 0, 0, 0}));
  EXPECT_EQ(groups("granite_swa", R"("layer_rope_theta": [5e4, 0, 1e4, 5e4])"), (Numbers{0, -1, 1, 0}));
  EXPECT_EQ(groups("bert", R"("hidden_size": 768)"), (Numbers{-1, -1, -1, -1}));
}

TEST(AnglesGroups, DifferWhereOnlyLongSequencesOrMagnitudesDo) {
  const std::string same_base = R"("sliding_window_pattern": 2, "rope_theta": 1e4, "rope_scaling": )";
  EXPECT_EQ(groups("gemma3_text", same_base + R"({"rope_type": "dynamic", "factor": 2})"), (Numbers{0, 1, 0, 1}));
  EXPECT_EQ(groups("gemma3_text", same_base + R"({"rope_type": "yarn", "factor": 1, "attention_factor": 2})"),
            (Numbers{0, 1, 0, 1}));
}

TEST(Windows, FormsThatTransformersDoesNotRun) {
  const auto windows = [](const std::string& family, const std::string& members) {
    return of_layers(read_as(family, R"("num_hidden_layers": 3, )" + members), &LayerPositions::sliding_window);
  };
  EXPECT_EQ(windows("mistral", R"("interleaved_sliding_window": [null, 64])"), (Numbers{0, 64, 0}));
  EXPECT_EQ(windows("mistral", R"("sliding_window": null)"), (Numbers{0, 0, 0}));
  EXPECT_EQ(windows("moshi", R"("sliding_window": 64)"), (Numbers{64, 64, 64}));
  EXPECT_EQ(windows("t5gemma2_text", R"("sliding_window": 64, "sliding_window_pattern": 3)"), (Numbers{33, 33, 0}));
  EXPECT_EQ(windows("mpt", R"("attn_config": {"sliding_window_size": 63})"), (Numbers{64, 64, 64}));
  EXPECT_TRUE(refused(read_as("mistral", R"("sliding_window": -2)"), {"sliding_window is -2"}));
}

TEST(Windows, OfModelsThatDoNotRotate) {
  constexpr auto window = &LayerPositions::sliding_window;
  EXPECT_EQ(of_layers(read_as("gpt_neo", R"("num_layers": 3, "window_size": 32,
                "attention_types": [[["local"], 2], [["global"], 1]])"),
                      window),
            (Numbers{32, 32, 0}));
  EXPECT_EQ(of_layers(read_as("longformer", R"("num_hidden_layers": 2, "attention_window": [8, 32])"), window),
            (Numbers{5, 17}));
}

posenc::Status rotate_indexer(const posenc::LayerPositions& layer, const Range& positions, const Heads<float>& index_q,
                              const Heads<float>& index_k, std::int64_t sequence_length) {
  if (!layer.indexer) return {};
  return layer.indexer->rope.for_length(sequence_length).value().apply(positions, index_q, index_k);
}

TEST(Indexer, HasItsOwnPairingAndChannels) {
  // Channel 0 turns into channel 2 if pairs are halves of the four rotated channels, and otherwise into channel 1.
  for (const auto& [family, partner] : {std::pair{"deepseek_v32", 2U}, {"glm_moe_dsa", 1U}}) {
    const LayerPositions layer = read_as(family, R"("qk_rope_head_dim": 4, "index_head_dim": 6)").value().layers[0];
    EXPECT_EQ(layer.rope.layout(), (Layout{Pairing::interleaved, Placement::back}));
    std::vector<float> q{1, 0, 0, 0, 0, 0};
    std::vector<float> k = q;
    ASSERT_TRUE(succeeds(rotate_indexer(layer, {1, 1}, {q.data(), {1, 1, 6}}, {k.data(), {1, 1, 6}}, 2)));
    EXPECT_NEAR(q[partner], 0.841471, 1e-6) << family;
  }
  EXPECT_FALSE(read_as("deepseek_v3").value().layers[0].indexer);
  EXPECT_TRUE(read_as("deepseek_v3", R"("index_topk": 2048)").value().layers[0].indexer);
  EXPECT_TRUE(doubts(read_as("deepseek_v32", R"("index_head_dim": 32)"), "the indexer is left out"));
}

}  // namespace
}  // namespace posenc::testing
