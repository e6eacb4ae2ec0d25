// The rules of single architectures, as llama.cpp's source has them. tests/peers runs those that its release has.
#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "gguf/architecture_names.hpp"
#include "gguf/common.hpp"
#include "posenc/models/gguf/architectures.hpp"

namespace posenc::testing {
namespace {

const GgufKeys eight_layers{{"block_count", 8}};
const GgufKeys windowed = eight_layers + GgufKeys{{"attention.sliding_window", 128}};
const GgufKeys latent_heads{{"attention.key_length", 576},
                            {"attention.key_length_mla", 192},
                            {"rope.dimension_count", 64},
                            {"attention.indexer.key_length", 128}};

std::string indexed(const ModelPositions& model) {
  return spelled(model, [](const LayerPositions& layer) { return layer.indexer ? 'i' : '-'; });
}

TEST(Architectures, HaveOneRowEach) {
  std::set<std::string> names;
  for (const std::string& name : gguf_architectures()) EXPECT_TRUE(names.insert(name).second) << name;
  for (const auto& row : detail::gguf::table::architectures) {
    for (const std::string_view family : {row.multimodal, row.indexer}) {
      EXPECT_TRUE(family.empty() || detail::find_family(family) != nullptr) << row.name;
    }
  }
  for (const auto& row : detail::gguf::table::refusals) {
    EXPECT_TRUE(names.emplace(row.name).second) << row.name;
    EXPECT_TRUE(refused(TinyGguf{std::string(row.name)}.read(),
                        {std::string(row.name).c_str(), std::string(row.reason).c_str()}));
  }
}

TEST(Architectures, SlideAndRotateInTheirOwnPatterns) {
  const GgufKeys listed =
      windowed + GgufKeys{{"attention.sliding_window_pattern", std::vector{0, 1, 1, 0, 1, 0, 0, 1}}};
  const std::vector<std::tuple<TinyGguf, std::string, std::string>> cases{
      {{"afmoe", windowed}, "sss-sss-", "rrr-rrr-"},
      {{"cohere2moe", windowed + GgufKeys{{"leading_dense_block_count", 1}}}, "-sss-sss", "rrrr-rrr"},
      {{"exaone4", windowed}, "sss-sss-", "rrr-rrr-"},
      {{"exaone4", eight_layers}, "--------", "rrrrrrrr"},
      {{"gemma2", eight_layers}, "s-s-s-s-", "rrrrrrrr"},
      {{"gemma3n", windowed}, "ssss-sss", "rrrrrrrr"},
      {{"kolibri1", listed}, "-ss-s--s", "-rr-r--r"},
      {{"laguna", windowed}, "-sss-sss", "rrrrrrrr"},
      {{"limite", windowed}, "sss-sss-", "rrr-rrr-"},
      {{"maion-coder", listed}, "-ss-s--s", "-rr-r--r"},
      {{"maple", listed}, "-ss-s--s", "-rr-r--r"},
      {{"modern-bert", windowed}, "-ss-ss-s", "rrrrrrrr"},
      {{"muse-spark", listed}, "-ss-s--s", "-rr-r--r"},
      {{"phi3", windowed}, "ssssssss", "rrrrrrrr"},
      {{"plamo3", windowed}, "sssssss-", "rrrrrrrr"},
      {{"ricursive", windowed}, "ssss-sss", "rrrr-rrr"},
      {{"smallthinker", windowed}, "-sss-sss", "-rrr-rrr"},
      {{"smallthinker", eight_layers}, "--------", "rrrrrrrr"},
      {{"spark2_5", listed}, "-ss-s--s", "rrrrrrrr"},
      {{"flint", listed + GgufKeys{{"attention.rope_pattern", std::vector{1, 1, 0, 0, 1, 1, 1, 0}}}},
       "-ss-s--s",
       "rr--rrr-"},
      {{"smollm3", eight_layers + GgufKeys{{"attention.rope_pattern", std::vector{0, 1, 1, 1, 1, 1, 1, 1}}}},
       "--------",
       "-rrrrrrr"},
      {{"lfm2", windowed + GgufKeys{{"attention.head_count_kv", std::vector{0, 0, 2, 0, 0, 2, 0, 2}}}},
       "--s--s-s",
       "--r--r-r"},
      {{"minimax-01", eight_layers}, "--------", "-------r"},
      {{"qwen3next", eight_layers}, "--------", "---r---r"},
      {{"qwen3next", eight_layers + GgufKeys{{"attention.recurrent_layers", std::vector{0, 1, 1, 1, 1, 1, 0, 1}}}},
       "--------",
       "r-----r-"},
      {{"zonos3", eight_layers + GgufKeys{{"full_attention_interval", 3}}}, "--------", "--r--r--"},
      {{"granitehybrid", eight_layers + GgufKeys{{"rope.scaling.finetuned", false}}}, "--------", "--------"},
      {{"mamba2", eight_layers + GgufKeys{{"attention.head_count", 0}}}, "--------", "--------"},
  };
  for (const auto& [tiny, slides, rotates] : cases) {
    const ModelPositions model = sure(tiny);
    EXPECT_EQ(sliding(model), slides) << tiny.architecture;
    EXPECT_EQ(rotating(model), rotates) << tiny.architecture;
  }
}

TEST(Architectures, ReportTheirWindowsAndTheLayersThatShareAngles) {
  const ModelPositions gemma = sure({"gemma3", windowed + GgufKeys{{"rope.freq_base", 1e6}}});
  EXPECT_EQ(gemma.layers[0].sliding_window, 128);
  EXPECT_EQ(spelled(gemma, [](const LayerPositions& layer) { return static_cast<char>('0' + layer.angles_group); }),
            "00000100");
  EXPECT_EQ(sure({"gemma2"}).layers[1].angles_group, 0);
  // llama.cpp masks keys further than half the window from the query.
  EXPECT_EQ(sure({"modern-bert", windowed}).layers[1].sliding_window, 65);
}

TEST(Architectures, Llama4HasChunksAndATemperatureUnlessItsWindowIs0) {
  const ModelPositions model = sure({"llama4", eight_layers});
  EXPECT_EQ(
      std::tuple(model.layers[0].attention_chunk, model.layers[0].sliding_window, model.layers[3].attention_chunk),
      std::tuple(8192, 0, 0));
  EXPECT_EQ(model.layers[0].query_temperature.options().beta, 0);
  EXPECT_EQ(model.layers[3].query_temperature.options().offset, 1);
  EXPECT_EQ(rotating(sure({"llama4", eight_layers + GgufKeys{{"attention.sliding_window", 0}}})), "rrrrrrrr");
}

TEST(Architectures, LeaveOutTheLayersThatPredictFurtherTokens) {
  const GgufKeys lists{{"nextn_predict_layers", 1},
                       {"block_count", 3},
                       {"attention.sliding_window", 64},
                       {"attention.sliding_window_pattern", std::vector{0, 1, 1}}};
  EXPECT_EQ(sliding(sure({"mimo2", lists})), "-s");
  EXPECT_EQ(sure({"mimo2", lists + GgufKeys{{"nextn_predict_layers", 3}}}).layers.size(), 3U);
}

TEST(Architectures, YarnTruncateIsRead) {
  const GgufKeys keys =
      yarn(4, 32768, {{"attention.key_length", 128}, {"context_length", 131072}, {"rope.freq_base", 1e6}});
  const LayerPositions layer = sure({"qwen3", keys + GgufKeys{{"rope.scaling.yarn_truncate", false}}}).layers[0];
  EXPECT_NEAR(layer.rope.frequencies().magnitude, 1.13862944, 1e-8);
  expect_frequency(layer, 32, 0.000607407938);
  expect_frequency(layer, 63, 3.1023444e-07);
  // Rounded, the ramp runs from pair 23 to pair 40.
  expect_frequency(sure({"qwen3", keys}).layers[0], 32, 0.001 * (1 - 0.75 * 9 / 17));
  expect_frequency(sure({"gpt-oss", keys + GgufKeys{{"rope.scaling.yarn_truncate", true}}}).layers[0], 32,
                   0.001 * (1 - 0.75 * 9 / 17));
}

TEST(Architectures, IndexersHaveTheirOwnLayoutAndTheAttentionsAngles) {
  const std::vector<std::tuple<std::string, Pairing, Placement>> cases{
      {"deepseek32", Pairing::half, Placement::front},
      {"glm-dsa", Pairing::interleaved, Placement::front},
      {"hy_v4", Pairing::interleaved, Placement::back}};
  for (const auto& [architecture, pairing, placement] : cases) {
    const LayerPositions layer = sure({architecture, yarn(8, 4096, latent_heads)}).layers[1];
    const IndexerPositions indexer = layer.indexer.value_or(IndexerPositions{});
    EXPECT_EQ(std::tuple(layer.rope.layout().pairing, layer.rotary_offset()), std::tuple(Pairing::interleaved, 128));
    EXPECT_EQ(std::tuple(indexer.rope.layout().pairing, indexer.rope.layout().placement),
              std::tuple(pairing, placement));
    EXPECT_EQ(std::tuple(indexer.head_dim, indexer.rope.dim(), indexer.angles_group), std::tuple(128, 64, 0));
  }
  const GgufKeys narrow = latent_heads + GgufKeys{{"attention.indexer.key_length", 32}};
  EXPECT_TRUE(refused(TinyGguf{"deepseek32", narrow}.read(), {"indexer.key_length is 32", "64"}));
}

TEST(Architectures, OnlySomeLayersMayHaveAnIndexer) {
  const GgufKeys keys = latent_heads + eight_layers;
  EXPECT_EQ(indexed(sure({"glm-dsa", keys})), "iiiiiiii");
  EXPECT_EQ(indexed(sure({"glm-dsa", keys + GgufKeys{{"context_length", 1 << 20}}})), "iii---i-");
  EXPECT_EQ(
      indexed(sure({"glm-dsa", keys + GgufKeys{{"attention.indexer.types", std::vector{1, 0, 0, 1, 0, 0, 1, 0}}}})),
      "i--i--i-");
  EXPECT_EQ(indexed(sure({"minimax-m3", keys + GgufKeys{{"leading_dense_block_count", 3}}})), "---iiiii");
  EXPECT_EQ(indexed(sure({"deepseek2", keys})), "--------");
  const GgufKeys hybrid = keys + GgufKeys{{"attention.head_count_kv", std::vector{0, 0, 0, 1, 0, 0, 0, 1}}};
  const ModelPositions still = sure({"glm5-next", hybrid});
  EXPECT_EQ(indexed(still), "---i---i");
  EXPECT_EQ(still.layers[3].indexer.value_or(IndexerPositions{.angles_group = 0}).angles_group, -1);
}

TEST(Architectures, DeepSeek4ScalesOnlyItsCompressedLayers) {
  const GgufKeys keys = yarn(8, 4096,
                             {{"block_count", 3},
                              {"attention.key_length", 512},
                              {"rope.dimension_count", 64},
                              {"attention.sliding_window", 128},
                              {"attention.indexer.key_length", 128},
                              {"attention.compress_rope_freq_base", 16e4},
                              {"attention.compress_ratios", std::vector{0, 4, 128, 0}}});
  const ModelPositions model = sure({"deepseek4", keys});
  EXPECT_EQ(sliding(model) + indexed(model), "sss-i-");
  expect_frequency(model.layers[0], 31, std::pow(1e4, -62.0 / 64));
  expect_frequency(model.layers[2], 31, std::pow(16e4, -62.0 / 64) / 8);
  EXPECT_EQ(std::tuple(model.layers[2].rope.frequencies().magnitude, model.layers[2].rotary_offset()),
            std::tuple(1, 448));
  EXPECT_EQ(indexed(sure({"deepseek41", keys + GgufKeys{{"attention.indexer.source_layers", std::vector{2}}}})), "--i");
}

TEST(Architectures, Step35HalvesItsFullLayersAndPadsTheirDivisors) {
  GgufTensor divisors{"rope_freqs.weight", std::vector<float>(16, 1)};
  divisors.values[4] = 2;
  const GgufKeys keys{{"attention.sliding_window", 64}, {"attention.sliding_window_pattern", std::vector{0, 1}}};
  const ModelPositions model = sure({"step35", keys, {divisors}});
  EXPECT_EQ(std::pair(model.layers[0].rope.dim(), model.layers[1].rope.dim()), std::pair(16L, 32L));
  expect_frequency(model.layers[0], 4, 0.005);
  expect_frequency(model.layers[1], 4, 0.1);
}

TEST(Architectures, HunyuansAlphaRaisesTheBase) {
  const LayerPositions layer =
      sure({"hunyuan_vl", {{"rope.scaling.alpha", 1000.0}, {"rope.scaling.type", "none"}}}).layers[0];
  expect_frequency(layer, 8, 1 / std::sqrt(1e4 * std::pow(1000, 32.0 / 30)));
}

TEST(Architectures, Glm4IsReorderedOnlyForMRope) {
  EXPECT_EQ(sure({"glm4"}).layers[0].rope.layout().pairing, Pairing::interleaved);
  EXPECT_EQ(sure({"glm4", {{"rope.dimension_sections", std::vector{0, 0, 0, 0}}}}).layers[0].rope.axes().count, 1);
  const Rope rope = sure({"glm4", {{"rope.dimension_sections", std::vector{4, 6, 6, 0}}}}).layers[0].rope;
  EXPECT_EQ(std::tuple(rope.layout().pairing, rope.axes().count), std::tuple(Pairing::half, 3));
}

TEST(Architectures, WithMRopeHaveAPromptRule) {
  const GgufKeys sections{{"rope.dimension_sections", std::vector{6, 5, 5, 0}}};
  EXPECT_EQ(sure({"qwen3vl", sections}).prompt_rule.style, PromptStyle::qwen3_vl);
  EXPECT_EQ(sure({"paddleocr", sections}).prompt_rule.style, PromptStyle::qwen2_vl);
  EXPECT_EQ(sure({"qwen2vl", sections}).prompt_rule.style, PromptStyle::images_only);
  EXPECT_EQ(sure({"glm4"}).prompt_rule.style, PromptRule{}.style);
  const ModelPositions other = TinyGguf{"qwen3vl", sections + GgufKeys{{"rope.section_order", "zyxt"}}}.read().value();
  EXPECT_EQ(std::pair(other.prompt_rule.style, other.doubts.size()), std::pair(PromptRule{}.style, std::size_t{1}));
}

TEST(Architectures, WithoutRotationSayWhatIsAdded) {
  const ModelPositions baichuan = sure({"baichuan", {{"block_count", 40}, {"rope.dimension_count", 32}}});
  EXPECT_EQ(std::tuple(baichuan.added.alibi.value_or(AlibiOptions{}).heads, baichuan.layers[0].rope.dim()),
            std::tuple(4, 0));
  EXPECT_EQ(sure({"jais", {{"attention.max_alibi_bias", 6.0}}}).added.alibi.value_or(AlibiOptions{}).max_bias, 6);
  const GgufKeys buckets{{"attention.relative_buckets_count", 64}, {"decoder_block_count", 3}};
  const ModelPositions t5 = sure({"t5", buckets});
  EXPECT_EQ(t5.layers.size(), 3U);
  EXPECT_FALSE(t5.added.buckets.value_or(RelativeBucketsOptions{}).bidirectional);
  const RelativeBucketsOptions encoder = sure({"t5encoder", buckets}).added.buckets.value_or(RelativeBucketsOptions{});
  EXPECT_EQ(std::tuple(encoder.buckets, encoder.bidirectional), std::tuple(64, true));
}

}  // namespace
}  // namespace posenc::testing
