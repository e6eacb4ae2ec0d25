// What the GGUF reader says of keys that it does not use, and of files that have lost a setting.
#include <gtest/gtest.h>

#include <cmath>
#include <initializer_list>
#include <string>
#include <vector>

#include "gguf/common.hpp"
#include "posenc/adapters/gguf.hpp"

namespace posenc::testing {
namespace {

// The file has one warning, with these words. Strict reading refuses it exactly if that is a doubt.
void expect_one(bool is_doubt, const TinyGguf& tiny, std::initializer_list<const char*> words) {
  SCOPED_TRACE(*words.begin());
  const Result<ModelPositions> model = tiny.read();
  ASSERT_TRUE(succeeds(model));
  ASSERT_EQ(model.value().warnings.size(), 1U);
  const std::string& warning = model.value().warnings[0];
  for (const char* word : words) EXPECT_PRED2(holds, warning, word);
  EXPECT_EQ(holds(warning, "may be wrong"), is_doubt);
  EXPECT_FALSE(is_doubt && holds(warning, "ignored"));
  const Result<ModelPositions> strict = gguf::read_file(tiny.write(), {.strict = true});
  EXPECT_TRUE(is_doubt ? refused(strict, words) : succeeds(strict));
}

void expect_doubt(const TinyGguf& tiny, std::initializer_list<const char*> words) { expect_one(true, tiny, words); }
void expect_warning(const TinyGguf& tiny, std::initializer_list<const char*> words) { expect_one(false, tiny, words); }

TEST(Doubt, AKeyThatPosencDoesNotApplyIsAnErrorUnlessNamed) {
  const auto expect_error = [](const TinyGguf& tiny, const char* key) {
    EXPECT_TRUE(refused(tiny.read(), {key, "--ignore-key"}));
    EXPECT_TRUE(succeeds(gguf::read_file(tiny.write(), {.strict = true, .ignored_keys = {key}})));
  };
  expect_error({"gemma2", {{"rope.scaling.alpha", 2.0}}}, "gemma2.rope.scaling.alpha");
  expect_error({"qwen", {{"use_dynamic_ntk", true}}}, "use_dynamic_ntk");
  expect_error({"llama", {{"rope.enabled", false}}}, "rope.enabled");
  expect_error({"llama", {{"attention.max_alibi_bias", 8.0}}}, "max_alibi_bias");
  expect_error({"qwen2", {{"rope.dimension_sections", std::vector{4, 6, 6, 0}}}}, "dimension_sections");
  expect_error({"bert", {{"position_embedding_type", "alibi"}}}, "position_embedding_type");
  expect_error({"llama", yarn(8, 4096, {{"rope.scaling.yarn_log_multiplier", 0.1}})}, "yarn_log_multiplier");
}

TEST(Doubt, OfAKeyThatEnginesDispute) {
  expect_doubt({"qwen2", {{"attention.sliding_window", 64}}}, {"sliding_window"});
  expect_doubt({"llama", {{"rope.scaling.factor", 2.0}, {"rope.scale_linear", 4.0}}},
               {"scale_linear is 4", "factor is 2"});
}

TEST(Doubt, TheErrorForManyKeysIsCutShort) {
  TinyGguf tiny{"llama"};
  for (int key = 0; key < 1000; ++key) tiny.keys["rope." + std::to_string(key)] = 1;
  EXPECT_TRUE(refused(tiny.read(), {"llama.rope.0 is 1"}));
  EXPECT_LT(tiny.read().message().size(), 1000U);
}

TEST(Doubt, OfAScalingThatLacksASetting) {
  expect_doubt({"qwen2", yarn(4, 0)}, {"original_context_length is 0", "YaRN"});
  expect_doubt({"qwen2", {{"rope.scaling.type", "yarn"}, {"rope.scaling.factor", 4.0}}},
               {"original_context_length is missing"});
  expect_doubt({"qwen2", {{"rope.scaling.type", "yarn"}}}, {"rope.scaling.factor is missing", "YaRN"});
  expect_doubt({"qwen2", yarn(8, 4096, {{"rope.scaling.yarn_attn_factor", 0.9}})}, {"attn_factor is 0.9;"});
  expect_doubt({"qwen2", yarn(8, 4096, {{"rope.scaling.yarn_ext_factor", 0.0}})}, {"ext_factor is 0"});
  expect_doubt({"llama", {{"rope.scaling.original_context_length", 4096}}}, {"context_length is 32768", "no scaling"});
  expect_doubt({"llama", {{"rope.scaling.factor", 2.0}, {"rope.scaling.type", "none"}}}, {"factor is 2", "none"});
  const std::vector factors{rising_divisors("rope_factors_short.weight", 16, 1, 0),
                            rising_divisors("rope_factors_long.weight", 16, 1, 1)};
  expect_doubt({"minicpm", {}, factors}, {"original_context_length is missing", "LongRoPE"});
  expect_doubt({"phi3", {{"rope.scaling.original_context_length", 4096}}, factors}, {"attn_factor is missing"});
}

TEST(Doubt, OfWhatPosencCannotDescribe) {
  const GgufKeys listed{{"attention.sliding_window", 64}, {"attention.sliding_window_pattern", std::vector{1, 0}}};
  expect_doubt({"beam", listed}, {"temperature_scale", "power"});
  expect_doubt({"gemma4", listed}, {"rope_freqs.weight is missing"});
  expect_doubt({"grok", {{"attention.temperature_length", 1024}}}, {"temperature_length"});
  expect_doubt({"hunyuan_vl", {{"rope.dimension_sections", std::vector{4, 4, 4, 4}}}}, {"text alone"});
  expect_doubt({"baichuan"}, {"block_count is 2", "ALiBi"});
  expect_doubt({"deepseek32", {{"rope.dimension_count", 16}}}, {"indexer.key_length is missing"});
  expect_doubt({"limite"}, {"sliding_window is missing"});
}

TEST(Warning, OfWhatTheModelIgnores) {
  expect_warning({"bloom", {{"rope.freq_base", 1e4}}}, {"freq_base", "ignored", "does not rotate"});
  expect_warning({"llama", {{"rope.scaling.yarn_beta_fast", 16.0}}}, {"beta_fast", "ignored", "not YaRN"});
  const GgufKeys all_sliding{{"rope.freq_base", 1e6}, {"attention.sliding_window", 64}, {"rope.scaling.factor", 2.0}};
  expect_warning({"gemma3", all_sliding}, {"factor is 2", "ignored", "no layer is scaled"});
  expect_warning({"llama", {{"rope.scaling.factor", 0.5}}}, {"shrinks"});
  expect_warning({"llama", yarn(4, 4096)}, {"context_length is 32768", "4096"});
  EXPECT_EQ(sure({"llama", yarn(8, 4096, {{"rope.scaling.finetuned", true}})}).warnings, std::vector<std::string>());
}

// DeepSeek-R1-0528-Qwen3 has the reciprocal, and vLLM multiplies by it.
TEST(Doubt, NoneOfAYarnAttnFactorThatSpeaksForItself) {
  const double usual = 0.1 * std::log(4) + 1;
  const auto magnitude = [](double stated) {
    return sure({"qwen3", yarn(4, 8192, {{"rope.scaling.yarn_attn_factor", stated}})})
        .layers[0]
        .rope.frequencies()
        .magnitude;
  };
  EXPECT_NEAR(magnitude(usual), usual, 1e-12);
  EXPECT_NEAR(magnitude(1 / usual), 1, 1e-7);
}

TEST(Refusal, OfPhi3WithoutItsFactors) {
  const GgufKeys keys{{"context_length", 131072}, {"rope.scaling.original_context_length", 4096}};
  EXPECT_TRUE(refused(TinyGguf{"phi3", keys}.read(), {"rope_factors_short.weight is missing", "LongRoPE"}));
  EXPECT_TRUE(succeeds(TinyGguf{"phi3", keys + GgufKeys{{"context_length", 4096}}}.read()));
}

}  // namespace
}  // namespace posenc::testing
