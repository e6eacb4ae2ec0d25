// What conformance_test.cpp does not show of a layer's attention: when it is withheld, and what its Rope refuses.
#include <array>
#include <cmath>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

TEST(Attention, IsAnErrorWhereItWasNotCheckedAndThePositionsStay) {
  const auto attention = [](const Result<ModelPositions>& model) { return model.value().layers[0].attention; };
  EXPECT_TRUE(refused(attention(read_as("internlm2")), {"has not checked", "internlm2"}));
  EXPECT_TRUE(refused(attention(read_as("novel", "", {.family = "llama"})), {"has not checked"}));
  EXPECT_TRUE(refused(attention(read_as("llama", R"("use_qk_norm": true)")), {"use_qk_norm is true"}));
  EXPECT_TRUE(refused(attention(read_as("qwen3", R"("use_qk_norm": false)")), {"use_qk_norm is false"}));
  EXPECT_TRUE(refused(attention(read_as("llama", R"("num_kv_heads": 8)")), {"num_kv_heads is 8"}));
  EXPECT_TRUE(refused(attention(read_as("llama", R"("num_key_value_heads": 5)")), {"num_key_value_heads is 5"}));
  EXPECT_TRUE(refused(attention(read_as("qwen3", R"("rms_norm_eps": "1e-6")")), {"rms_norm_eps", "quotes"}));
  EXPECT_TRUE(succeeds(attention(read_as("qwen3", R"("use_qk_norm": true)"))));
}

// docs/models.md quotes this.
posenc::Status prepare_heads(const posenc::LayerPositions& layer, const Range& positions, const Heads<float>& q,
                             const Heads<float>& k, const std::vector<float>& q_weights,
                             const std::vector<float>& k_weights) {
  if (!layer.attention.ok()) return posenc::Status::error("{}", layer.attention.message().c_str());
  const posenc::Attention& attention = layer.attention.value();
  const posenc::Qkv<float> qkv{.q = {.heads = q, .norm = attention.q_norm.with_weights(q_weights)},
                               .k = {.heads = k, .norm = attention.k_norm.with_weights(k_weights)}};
  return layer.rope.apply(positions, qkv);
}

TEST(Attention, GivesTheNormsOfTheFusedCall) {
  const LayerPositions layer = read_as("gemma3_text", R"("head_dim": 2)").value().layers[0];
  std::vector<float> q{3, 3};
  std::vector<float> k{-2, 2};
  ASSERT_TRUE(succeeds(prepare_heads(layer, {0, 1}, {q.data(), {1, 1, 2}}, {k.data(), {1, 1, 2}}, {1, 2}, {0, 3})));
  EXPECT_NEAR(q[1], 1 + 2, 1e-5);
  EXPECT_NEAR(k[0], -1, 1e-5);
}

TEST(Attention, AWeightedNormAfterTheRotationForbidsAPlainShift) {
  std::vector<float> key(8, 1);
  const auto shift = [&key](const char* family) {
    const Rope rope = read_as(family, R"("head_dim": 8)").value().layers[0].rope;
    return rope.shift(Range{3, 1}, Heads<float>(key.data(), {1, 1, 8}));
  };
  EXPECT_TRUE(refused(shift("hunyuan_v1_dense"), {"norm"}));
  EXPECT_TRUE(succeeds(shift("qwen3")));
  EXPECT_TRUE(succeeds(shift("llama4_text")));
}

TEST(Attention, SeveralHeadsAreNotTakenForOne) {
  std::vector<float> heads(576);
  const auto rotate = [&heads](const char* family, std::int64_t width) {
    return read_as(family).value().layers[0].rope.apply(Range{3, 1}, Heads<float>(heads.data(), {1, 1, width}));
  };
  EXPECT_FALSE(rotate("internlm2", 256).ok());
  EXPECT_FALSE(rotate("deepseek_v3", 384).ok());
  EXPECT_TRUE(succeeds(rotate("deepseek_v3", 512 + 64)));
}

// Qwen 1 counts its queries from 1, and Grok 2 from 0.
TEST(QueryTemperature, IsLogarithmicInQwen1AndGrok2) {
  const auto factors = [](const char* family, const char* members) {
    std::array<float, 3> values{};
    const std::array<std::int64_t, 3> positions{0, 15, 255};
    EXPECT_TRUE(succeeds(read_as(family, members).value().layers[0].query_temperature.factors(positions, values)));
    return values;
  };
  EXPECT_EQ(factors("qwen", R"("seq_length": 16)"), (std::array<float, 3>{1, 1, 2}));
  EXPECT_EQ(factors("qwen", R"("seq_length": 16, "use_logn_attn": false)"), (std::array<float, 3>{1, 1, 1}));
  EXPECT_FLOAT_EQ(factors("grok-1", R"("attn_temperature_len": 16)")[2], std::log2(255.0F) / 4);
}

}  // namespace
}  // namespace posenc::testing
