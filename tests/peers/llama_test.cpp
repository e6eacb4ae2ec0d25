// What posenc reads from a GGUF file, against what libllama does when it runs that file.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "llama_cases.hpp"
#include "llama_run.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

const GgufKeys yarn_keys{
    {"rope.scaling.type", "yarn"}, {"rope.scaling.factor", 8.0}, {"rope.scaling.original_context_length", 4096}};
const GgufKeys long_rope{{"rope.scaling.original_context_length", 4096}, {"rope.scaling.attn_factor", 1.19}};
const GgufKeys wide_heads{{"attention.key_length", 64}, {"attention.value_length", 64}};
const GgufKeys sliding{{"attention.sliding_window", 128}, {"block_count", 7}};
const GgufKeys gemma3 = sliding + wide_heads + GgufKeys{{"rope.freq_base", 1e6}};
const GgufKeys gpt_oss = experts + sliding + GgufKeys{{"rope.freq_base", 15e4}};
const GgufKeys partial{{"rope.dimension_count", 8}};
std::vector<GgufTensor> long_rope_tensors(int pairs) {
  return {rising_divisors("rope_factors_short.weight", pairs, 1, 0.05F),
          rising_divisors("rope_factors_long.weight", pairs, 1.5F, 2)};
}

const std::vector<Case> rotary_cases{
    {"Plain", {"llama"}},
    {"Base", {"llama", {{"rope.freq_base", 5e5}, {"rope.dimension_count", 32}}}},
    {"Linear", {"llama", linear}},
    {"LinearByDefault", {"llama", {{"rope.scaling.factor", 4.0}}}},
    {"LinearByItsOldKey", {"llama", {{"rope.scale_linear", 4.0}}}},
    {"FactorOfZero", {"llama", linear + GgufKeys{{"rope.scaling.factor", 0.0}}}},
    {"TypeNone", {"llama", linear + GgufKeys{{"rope.scaling.type", "none"}}}},
    {"Yarn", {"llama", yarn_keys}},
    {"YarnFromTheWholeWindow", {"llama", yarn_keys + GgufKeys{{"rope.scaling.original_context_length", Absent{}}}}},
    {"YarnTimesAttnFactor", {"llama", yarn_keys + GgufKeys{{"rope.scaling.attn_factor", 0.75}}}},
    {"YarnWithIgnoredKeys",
     {"llama", yarn_keys + GgufKeys{{"rope.scaling.yarn_attn_factor", 0.5},
                                    {"rope.scaling.yarn_ext_factor", 0.5},
                                    {"rope.scaling.yarn_log_multiplier", 0.5}}},
     4096,
     {"rope.scaling.yarn_log_multiplier"}},
    {"Llama3", {"llama", {{"rope.freq_base", 5e5}}, {llama3_divisors(32, 5e5)}}},
    {"Llama3AndYarn", {"llama", yarn_keys, {llama3_divisors(32, 1e4)}}},
    {"LongRopeShort", {"phi3", long_rope, long_rope_tensors(16)}},
    {"LongRopeLong", {"phi3", long_rope, long_rope_tensors(16)}, 8192},
    {"LongRopePartial", {"phi3", long_rope + GgufKeys{{"rope.dimension_count", 24}}, long_rope_tensors(12)}, 8192},
    {"LongRopeWithAFactor",
     {"llama", long_rope + linear + GgufKeys{{"rope.scaling.type", "longrope"}}, long_rope_tensors(16)},
     8192},
    {"Phi3", {"phi3"}},
    {"Phi2", {"phi2", partial}},
    {"GptNeox", {"gptneox", partial + GgufKeys{{"use_parallel_residual", true}}}},
    {"Qwen2", {"qwen2", yarn_keys + GgufKeys{{"rope.freq_base", 1e6}}}},
    {"Qwen2Moe", {"qwen2moe", experts}},
    {"Qwen3", {"qwen3", yarn_keys + wide_heads}},
    {"Qwen3Moe", {"qwen3moe", experts + wide_heads}},
    {"Qwen2Vl", {"qwen2vl", {{"rope.dimension_sections", std::vector{4, 6, 6, 0}}}}},
    {"Qwen3Vl", {"qwen3vl", interleaved_axes}},
    {"Qwen3VlMoe", {"qwen3vlmoe", interleaved_axes + experts}},
    {"Gemma", {"gemma", wide_heads}},
    {"Gemma2", {"gemma2", wide_heads + linear + GgufKeys{{"rope.freq_base", 5e4}}}},
    {"Gemma2SlidingBase", {"gemma2", sliding + GgufKeys{{"rope.freq_base_swa", 500.0}}}},
    {"Gemma3", {"gemma3", gemma3 + linear}},
    {"Gemma3Yarn", {"gemma3", gemma3 + yarn_keys + GgufKeys{{"rope.scaling.attn_factor", 1.5}}}},
    {"Gemma3OwnPattern",
     {"gemma3", gemma3 + GgufKeys{{"attention.sliding_window_pattern", 3}, {"rope.freq_base_swa", 500.0}}}},
    {"Gemma3WithoutAWindow", {"gemma3", gemma3 + linear + GgufKeys{{"attention.sliding_window", Absent{}}}}},
    {"GptOssUnscaled", {"gpt-oss", gpt_oss}},
    {"DeepSeek2", {"deepseek2", latent}},
    {"DeepSeek2Yarn", {"deepseek2", latent + yarn_keys + GgufKeys{{"rope.scaling.yarn_log_multiplier", 0.0707}}}},
    {"DeepSeek2Absorbed",
     {"deepseek2", absorbed + yarn_keys +
                       GgufKeys{{"rope.scaling.yarn_log_multiplier", 0.1},
                                {"attention.temperature_scale", 0.1},
                                {"attention.temperature_length", 1000}}}},
    {"Mistral3",
     {"mistral3", yarn_keys + GgufKeys{{"rope.scaling.original_context_length", 2000},
                                       {"rope.scaling.yarn_beta_fast", 8.0},
                                       {"rope.scaling.yarn_beta_slow", 2.0},
                                       {"rope.scaling.yarn_log_multiplier", 0.5},
                                       {"attention.temperature_scale", 0.1}}}},
    {"CommandR", {"command-r"}},
    {"Cohere2", {"cohere2", sliding + GgufKeys{{"logit_scale", 1.0}}}},
    {"SmolLm3", {"smollm3", {{"block_count", 5}}}},
};

double softmax_factor(const LayerPositions& layer, const SeenLayer& seen) {
  return seen.softmax_scale * std::sqrt(static_cast<double>(layer.head_dim));
}

void expect_same_layer(const LayerPositions& layer, const SeenLayer& seen, const LlamaRun& run) {
  ASSERT_EQ(seen.rotations.size(), layer.rope.dim() == 0 ? 0U : 2U);
  EXPECT_LE(disagreement(layer, seen, run, run.context_size), 1);
  for (const SeenNode& node : seen.rotations) {
    // Under MLA, llama.cpp rotates a view of the back of each query head, and a key that has only that part.
    const bool is_latent = layer.rope.layout().placement == Placement::back;
    EXPECT_EQ(node.size[0], is_latent ? layer.rope.dim() : layer.head_dim);
    EXPECT_TRUE(!is_latent || node.size[1] == 1 || node.view_offset == layer.rotary_offset());
  }
  // Gemma and Phi scale the queries instead.
  EXPECT_NEAR(seen.softmax_scale == 1 ? 1 : softmax_factor(layer, seen), layer.softmax_scale_factor, 1e-6);

  std::vector<float> temperatures(run.positions[0].size());
  ASSERT_TRUE(succeeds(layer.query_temperature.factors(run.positions[0], temperatures)));
  for (std::size_t token = 0; token < temperatures.size(); ++token) {
    EXPECT_FLOAT_EQ(temperatures[token], seen.query_temperatures.empty() ? 1 : seen.query_temperatures[token]);
  }
}

class Rotation : public ::testing::TestWithParam<Case> {};

TEST_P(Rotation, IsThatOfLlamaCpp) {
  const std::filesystem::path file = write_runnable(GetParam().model);
  const Result<ModelPositions> model = read_gguf_file(file, {.ignored_keys = GetParam().ignored_keys});
  ASSERT_TRUE(succeeds(model));
  for (const std::int32_t first : {0, 3998}) {
    const LlamaRun run = run_from(first, GetParam().context_size);
    const std::vector<SeenLayer> seen = run_in_llama(file, run);
    ASSERT_EQ(seen.size(), model.value().layers.size());
    for (std::size_t layer = 0; layer < seen.size(); ++layer) {
      SCOPED_TRACE("layer " + std::to_string(layer) + ", from position " + std::to_string(first));
      expect_same_layer(model.value().layers[layer], seen[layer], run);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Gguf, Rotation, ::testing::ValuesIn(rotary_cases), ::testing::PrintToStringParamName());

const GgufKeys twelve_heads{{"attention.head_count", 12}, {"embedding_length", 96}};
const std::vector<TinyGguf> alibi_cases{{"bloom", twelve_heads},
                                        {"mpt", twelve_heads + GgufKeys{{"attention.max_alibi_bias", 16.0}}}};

TEST(Alibi, GivesTheAttentionWeightsOfLlamaCpp) {
  for (const TinyGguf& tiny : alibi_cases) {
    const std::filesystem::path file = write_runnable(tiny);
    const LlamaRun run = run_from(100);
    const SeenLayer seen = run_in_llama(file, run).at(0);
    EXPECT_TRUE(seen.rotations.empty());
    const auto [cells, queries, heads] = seen.softmax.size;
    std::vector<float> scores = seen.softmax.input;
    for (float& score : scores) score *= seen.softmax_scale;
    const Heads<float> tile(scores.data(), {queries, heads, queries, cells, queries * cells});
    const Alibi alibi = Alibi::create(read_gguf_file(file).value().added.alibi.value()).value();
    ASSERT_TRUE(succeeds(alibi.add(run.positions[0], run.positions[0], tile)));

    // Within a row, the logarithm of a ratio of weights is a difference of scores.
    for (std::int64_t row = 0; row < heads * queries; ++row) {
      const float* ours = scores.data() + row * cells;
      const float* weights = seen.softmax.output.data() + row * cells;
      for (std::int64_t key = 1; key <= row % queries; ++key) {
        EXPECT_NEAR(ours[key] - ours[0], std::log(weights[key] / weights[0]), 2e-6) << tiny.architecture << " " << row;
      }
    }
  }
}

// Where posenc differs on purpose. Each shows the difference, and that its stated cause is all there is to it.

struct FirstLayer {
  LlamaRun run;
  SeenLayer seen;
  LayerPositions ours;

  explicit FirstLayer(const TinyGguf& tiny, const LlamaRun& how = run_from(3998))
      : run(how), seen(run_in_llama(write_runnable(tiny), run).at(0)), ours(tiny.read().value().layers.at(0)) {}

  [[nodiscard]] double from(const LayerPositions& layer, std::int64_t length = 4096) const {
    return disagreement(layer, seen, run, length);
  }
  [[nodiscard]] double from(const TinyGguf& tiny) const { return from(tiny.read().value().layers.at(0)); }
};

TEST(Departure, GptOssKeepsItsRampUnrounded) {
  const FirstLayer llama({"gpt-oss", gpt_oss + yarn_keys});
  EXPECT_GT(llama.from(llama.ours), 10);
  EXPECT_LE(llama.from({"qwen2", gpt_oss + yarn_keys}), 1);
}

TEST(Departure, YarnBetasAreReadForEveryArchitecture) {
  const FirstLayer llama({"qwen2", yarn_keys + GgufKeys{{"rope.scaling.yarn_beta_fast", 2.0}}});
  EXPECT_GT(llama.from(llama.ours), 10);
  EXPECT_LE(llama.from({"qwen2", yarn_keys}), 1);
}

TEST(Departure, LongRopeFollowsTheSequenceAndNotTheContextSize) {
  const FirstLayer llama({"phi3", long_rope, long_rope_tensors(16)}, run_from(100, 8192));
  EXPECT_GT(llama.from(llama.ours, 104), 10);
  EXPECT_LE(llama.from(llama.ours, 8192), 1);
}

TEST(Departure, LongRopeNeedsItsTensors) {
  const TinyGguf tiny{"phi3", long_rope};
  EXPECT_EQ(run_in_llama(write_runnable(tiny), run_from(0)).size(), 2U);
  EXPECT_TRUE(refused(tiny.read(), {"rope_factors_short.weight is missing"}));
}

TEST(Departure, LeftoverPairsFollowTime) {
  LlamaRun as_for_text = run_from(3998);
  as_for_text.positions[3] = {0, 0, 0, 0};
  const FirstLayer llama({"qwen3vl", interleaved_axes}, as_for_text);
  EXPECT_GT(llama.from(llama.ours), 10);

  Frequencies frequencies = llama.ours.rope.frequencies();
  frequencies.values[13] = frequencies.values[14] = 0;
  EXPECT_LE(llama.from({.rope = Rope::from_frequencies(frequencies, {}, llama.ours.rope.axes()).value()}), 1);
}

TEST(Departure, DeepSeekScalesItsSoftmaxOnlyByTheLogMultiplier) {
  for (const GgufKeys& scaling : {yarn_keys, linear}) {
    const FirstLayer llama({"deepseek2", latent + scaling});
    EXPECT_LE(llama.from(llama.ours), 1);
    EXPECT_EQ(llama.ours.softmax_scale_factor, 1);
    EXPECT_NEAR(softmax_factor(llama.ours, llama.seen), std::pow(1 + 0.1 * std::log(8), 2), 1e-6);
  }
}

TEST(Departure, TypeNoneHoldsForSlidingLayersToo) {
  const FirstLayer llama({"gemma2", linear + GgufKeys{{"rope.scaling.type", "none"}}});
  EXPECT_GT(llama.from(llama.ours), 10);
  EXPECT_LE(llama.from({"gemma2", linear}), 1);
}

TEST(Departure, AListOfSlidingLayersIsFollowed) {
  const FirstLayer llama(
      {"gemma3", gemma3 + GgufKeys{{"attention.sliding_window_pattern", std::vector{0, 1, 1, 1, 1, 1, 1}}}});
  EXPECT_GT(llama.from(llama.ours), 10);
  EXPECT_LE(llama.from({"gemma3", gemma3}), 1);
}

}  // namespace
}  // namespace posenc::testing
