// The attention of a GGUF model, by the keys and tensors that converted_test.cpp has no record of.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "gguf/common.hpp"

namespace posenc::testing {
namespace {

Attention attention_of(const TinyGguf& tiny, std::size_t layer = 0) {
  return tiny.read().value().layers[layer].attention.value();
}

TEST(GgufAttention, TheConverterHasAddedGemmasOneToTheWeights) {
  const Attention gemma =
      attention_of({"gemma3", {{"attention.layer_norm_rms_epsilon", 1e-5}, {"attention.head_count_kv", 2}}});
  EXPECT_EQ(gemma.kv_heads, 2);
  EXPECT_EQ(gemma.k_norm.rms_norm()->weight_offset, 0);
  EXPECT_EQ(gemma.k_norm.rms_norm()->epsilon, 1e-5F);
}

TEST(GgufAttention, TheScaleIsStoredOrFollowsFromTheSize) {
  EXPECT_EQ(attention_of({"granite", {{"attention.scale", 0.125}}}).softmax_scale, 0.125);
  const GgufKeys of_27b{
      {"block_count", 62}, {"embedding_length", 5376}, {"attention.head_count", 32}, {"attention.key_length", 128}};
  EXPECT_DOUBLE_EQ(attention_of({"gemma3", of_27b}).softmax_scale, 1 / std::sqrt(168));
}

TEST(GgufAttention, ATensorShowsANormThatMayBeOff) {
  EXPECT_FALSE(attention_of({"glm4moe"}).q_norm);
  EXPECT_TRUE(attention_of({"glm4moe", {}, {{"blk.0.attn_q_norm.weight", std::vector<float>(32, 1)}}}).q_norm);
}

TEST(GgufAttention, MlaAndSharedCaches) {
  const Attention latent = attention_of({"deepseek2",
                                         {{"attention.head_count_kv", 1},
                                          {"attention.key_length", 576},
                                          {"attention.key_length_mla", 192},
                                          {"attention.value_length", 512},
                                          {"attention.value_length_mla", 128},
                                          {"attention.kv_lora_rank", 512},
                                          {"rope.dimension_count", 64}}});
  EXPECT_EQ((std::vector{latent.kv_heads, latent.v_head_dim, latent.kv_lora_rank, latent.qk_nope_head_dim}),
            (std::vector<std::int64_t>{4, 128, 512, 128}));
  const TinyGguf shared{"gemma4",
                        {{"block_count", 4},
                         {"attention.sliding_window", 8},
                         {"attention.sliding_window_pattern", std::vector{1, 0, 0, 1}},
                         {"attention.shared_kv_layers", 2}}};
  EXPECT_FALSE(attention_of(shared, 1).shares_cache_of);
  EXPECT_EQ(attention_of(shared, 2).shares_cache_of, 1);
  EXPECT_EQ(attention_of(shared, 3).shares_cache_of, 0);
}

TEST(GgufAttention, IsAnErrorWhereItWasNotChecked) {
  EXPECT_TRUE(refused(TinyGguf{"orion"}.read().value().layers[0].attention, {"has not checked", "orion"}));
  EXPECT_TRUE(refused(TinyGguf{"novel"}.read("llama").value().layers[0].attention, {"has not checked"}));
}

}  // namespace
}  // namespace posenc::testing
