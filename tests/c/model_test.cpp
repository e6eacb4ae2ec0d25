// Model files and scaling blocks, against what Transformers does and against the formulas.
#include <cmath>
#include <cstdio>
#include <map>
#include <set>
#include <vector>

#include "common.hpp"
#include "files.hpp"

namespace posenc::testing {
namespace {

using nlohmann::json;

void expect_recorded_frequencies(const posenc_rope* unpinned, const json& check) {
  const auto rope = own(posenc_rope_for_length(unpinned, check["sequence_length"], nullptr));
  const posenc_rope_info info = info_of(rope.get());
  const std::vector<double> expected = check["inverse_frequencies"];
  ASSERT_EQ(info.dim, check["rotary_dim"].get<std::int64_t>());
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(info.frequencies[i], expected[i], 2e-6 * expected[i]);
  EXPECT_NEAR(info.magnitude, check["attention_factor"].get<double>(), 1e-6);
}

TEST(Models, LayersAreThoseOfTransformers) {
  for (const json& recorded : recorded_cases()) {
    SCOPED_TRACE(recorded["name"].get<std::string>());
    posenc_error error;
    const char* const dropped[] = {"rope_theta", "partial_rotary_factor", nullptr};
    const char* const* ignored = recorded["name"] == "gpt-neox-ignored-keys" ? dropped : nullptr;
    const auto model = own(posenc_read_text_ignoring(recorded["config"].dump().c_str(), nullptr, ignored, &error));
    ASSERT_NE(model, nullptr) << error.message;
    for (const json& check : recorded["checks"]) {
      const posenc_layer layer = layer_of(model.get(), check["layer"]);
      expect_recorded_frequencies(layer.rope, check);
      EXPECT_EQ(layer.angles_group == -1, check["rotary_dim"] == 0);
      if (layer.angles_group == -1) continue;
      EXPECT_EQ(layer.head_dim, check["head_dim"].get<std::int64_t>());
      EXPECT_EQ(layer.layout.pairing == POSENC_PAIRING_HALF, check["pairing"] == "half");
      EXPECT_EQ(layer.layout.placement == POSENC_PLACEMENT_BACK, check["rotary_offset"] != 0);
      EXPECT_NEAR(layer.softmax_scale_factor, check["softmax_scale_factor"].get<double>(), 1e-6);
    }
  }
}

TEST(Models, GiveALayersAttentionOrSayWhyNot) {
  posenc_error error;
  posenc_attention attention;
  const auto gemma = own(posenc_read_text(R"({"model_type": "gemma3n_text"})", nullptr, nullptr));
  ASSERT_EQ(posenc_model_attention(gemma.get(), 0, &attention, &error), POSENC_OK) << error.message;
  EXPECT_EQ((std::vector{attention.q_heads, attention.kv_heads, attention.shares_cache_of}),
            (std::vector<std::int64_t>{8, 2, -1}));
  EXPECT_EQ(attention.softmax_scale, 1);
  EXPECT_EQ(attention.v_norm.kind, POSENC_NORM_RMS);
  ASSERT_EQ(posenc_model_attention(gemma.get(), 34, &attention, &error), POSENC_OK);
  EXPECT_EQ(attention.shares_cache_of, 19);
  EXPECT_EQ(attention.k_norm.kind, POSENC_NORM_NONE);
  const auto bert = own(posenc_read_text(R"({"model_type": "bert"})", nullptr, nullptr));
  posenc_model_attention(bert.get(), 0, &attention, &error);
  EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, "has not checked"));
}

TEST(Models, AnUnreadKeyIsAnErrorUnlessItIsNamed) {
  posenc_error error;
  const char* const text = R"({"model_type": "llama", "rope_ratio": 8})";
  const char* const keys[] = {"other", "rope_ratio", nullptr};
  EXPECT_EQ(posenc_read_text(text, nullptr, &error), nullptr);
  EXPECT_TRUE(says(error, POSENC_BAD_MODEL, "rope_ratio is 8"));
  EXPECT_NE(own(posenc_read_text_ignoring(text, nullptr, keys, &error)), nullptr) << error.message;
}

TEST(Blocks, GiveTheFrequenciesOfTheirModels) {
  const std::set<std::string> names{"vicuna-7b-16k",   "internlm2-5-7b-as-llama", "llama-3-1-8b", "llama-3-1-8b-v5",
                                    "qwen2-5-3b-yarn", "phi-3-mini-128k",         "gpt-oss-20b",  "deepseek-v3-1",
                                    "qwen2-vl-2b",     "hunyuan-mt-7b",           "qwen3-vl-8b",  "ministral-3-3b"};
  std::size_t seen = 0;
  for (const json& recorded : recorded_cases()) {
    if (!names.contains(recorded["name"])) continue;
    SCOPED_TRACE(recorded["name"].get<std::string>());
    ++seen;
    const json config = recorded["config"].value("text_config", recorded["config"]);
    json block = config.value("rope_scaling", config.value("rope_parameters", json()));
    block.erase("llama_4_scaling_beta");
    for (const char* length : {"max_position_embeddings", "original_max_position_embeddings"}) {
      if (config.contains(length)) block[length] = config[length];
    }
    for (const json& check : recorded["checks"]) {
      posenc_error error;
      const auto rope = own(posenc_rope_create(check["rotary_dim"], config.value("rope_theta", 1e4),
                                               POSENC_PAIRING_HALF, block.dump().c_str(), &error));
      EXPECT_NE(rope, nullptr) << error.message;
      if (!rope) break;
      expect_recorded_frequencies(rope.get(), check);
      EXPECT_EQ(info_of(rope.get()).axes, block.contains("mrope_section") ? 3 : 1);
    }
  }
  EXPECT_EQ(seen, names.size());
}

TEST(Blocks, ThatSayNothingScaleNothing) {
  for (const char* block : {"null", "{}", R"({"rope_type": "default"})"}) {
    posenc_error error;
    const auto rope = own(posenc_rope_create(4, 100, POSENC_PAIRING_HALF, block, &error));
    ASSERT_NE(rope, nullptr) << error.message;
    EXPECT_DOUBLE_EQ(info_of(rope.get()).frequencies[1], 0.1);
  }
}

TEST(Blocks, AreRefusedWithTheCause) {
  const std::map<std::string, std::string> causes{
      {"", "empty"},
      {"[]", "object"},
      {R"({"rope_type": "linear", "factor": )", "scaling: "},
      {R"({"rope_type": "linear"})", "factor"},
      {R"({"rope_type": "linear", "factor": 2, "sliding_window": 3})", "sliding_window"},
      {R"({"rope_type": "yam", "factor": 2})", "yam"},
      {R"({"rope_type": "yarn", "factor": 2})", "original_max_position_embeddings"},
      {R"({"rope_type": "dynamic", "factor": 2})", "max_position_embeddings"},
      {R"({"rope_type": "default", "partial_rotary_factor": 0.5})", "partial_rotary_factor"},
      {R"({"rope_type": "default", "mrope_section": [1, 1, 1]})", "mrope_section"}};
  for (const auto& [block, cause] : causes) {
    posenc_error error;
    EXPECT_EQ(own(posenc_rope_create(8, 1e4, POSENC_PAIRING_HALF, block.c_str(), &error)), nullptr) << block;
    EXPECT_TRUE(says(error, POSENC_INVALID_ARGUMENT, cause));
  }
}

TEST(Models, GiveWarningsAndTakeOptions) {
  const char* const text = R"({"model_type": "llama", "rope_theta": 5e5, "max_position_embeddings": 8192,
                               "rope_scaling": {"rope_type": "linear", "factor": 2}, "sliding_window": 64})";
  const auto model = own(posenc_read_text(text, nullptr, nullptr));
  const posenc_model_info info = info_of(model.get());
  EXPECT_STREQ(info.family, "llama");
  EXPECT_EQ(info.configured_length, 8192);
  ASSERT_EQ(std::pair(info.warning_count, info.doubt_count), std::pair(std::int64_t{1}, std::int64_t{1}));
  EXPECT_NE(std::string(info.warnings[0]).find("sliding_window"), std::string::npos);
  EXPECT_STREQ(info.doubts[0], info.warnings[0]);

  posenc_error error;
  const posenc_read_options strict{.strict = 1};
  EXPECT_EQ(posenc_read_text(text, &strict, &error), nullptr);
  EXPECT_TRUE(says(error, POSENC_BAD_MODEL, "sliding_window"));

  const posenc_read_options other{"cohere", R"({"rope_type": "yarn", "factor": 4, "rope_theta": 1e6})"};
  const auto changed = own(posenc_read_text(text, &other, &error));
  ASSERT_NE(changed, nullptr) << error.message;
  const posenc_layer layer = layer_of(changed.get(), 0);
  EXPECT_EQ(layer.layout.pairing, POSENC_PAIRING_INTERLEAVED);
  EXPECT_STREQ(layer.scaling, "yarn");
  EXPECT_EQ(std::tuple(layer.factor, layer.base, layer.trained_base), std::tuple(4, 1e6, 5e5));
}

TEST(Models, GiveWhatIsNotARotation) {
  const auto bloom = own(posenc_read_text(R"({"model_type": "bloom", "n_head": 8})", nullptr, nullptr));
  const posenc_model_info info = info_of(bloom.get());
  EXPECT_EQ(info.added, POSENC_ADDED_ALIBI);
  float slopes[8];
  ASSERT_EQ(posenc_alibi_slopes(&info.alibi, slopes, 8, nullptr), POSENC_OK);
  for (int head = 0; head < 8; ++head) EXPECT_EQ(slopes[head], std::ldexp(1.0F, -head - 1));

  const auto llama4 = own(posenc_read_text(R"({"model_type": "llama4_text"})", nullptr, nullptr));
  EXPECT_EQ(layer_of(llama4.get(), 0).attention_chunk, 8192);
  EXPECT_EQ(layer_of(llama4.get(), 0).has_query_temperature, 0);
  EXPECT_EQ(layer_of(llama4.get(), 0).indexer_rope, nullptr);
  EXPECT_EQ(layer_of(llama4.get(), 3).has_query_temperature, 1);
  const posenc_positions at{.first = 8190, .count = 2};
  float factors[2];
  ASSERT_EQ(posenc_model_query_temperature(llama4.get(), 3, &at, factors, nullptr), POSENC_OK);
  EXPECT_EQ(factors[0], 1);
  EXPECT_FLOAT_EQ(factors[1], 1 + 0.1F * std::log(2.0F));

  const auto sparse = own(posenc_read_text(R"({"model_type": "deepseek_v32"})", nullptr, nullptr));
  const posenc_layer layer = layer_of(sparse.get(), 0);
  EXPECT_EQ(layer.indexer_head_dim, 128);
  EXPECT_EQ(layer.indexer_angles_group, layer.angles_group);
  EXPECT_EQ(layer.layout.placement, POSENC_PLACEMENT_BACK);
  EXPECT_EQ(info_of(layer.indexer_rope).layout.placement, POSENC_PLACEMENT_FRONT);

  const auto qwen = own(posenc_read_text(R"({"model_type": "qwen2_vl"})", nullptr, nullptr));
  EXPECT_EQ(info_of(qwen.get()).prompt_rule.style, POSENC_PROMPT_STYLE_QWEN2_VL);
}

// After the norm, Q and K are all ones, so a score is the sum of 2 cos(distance * frequency) / sqrt(dim).
TEST(Example, RunsGemma3FromGguf) {
  const GemmaFile gemma;
  FILE* const output = popen(("'" POSENC_LAYERS_EXAMPLE "' '" + gemma.path + "'").c_str(), "r");
  for (int layer = 0; layer < 12; ++layer) {
    const bool is_full = layer % 6 == 5;
    double expected = 0;
    for (int i = 0; i < 128; ++i) {
      expected += 2 * std::cos(23 * std::pow(is_full ? 1e6 : 1e4, -i / 128.0) / (is_full ? 8 : 1)) / 16;
    }
    int window = 0;
    double score = 0;
    EXPECT_EQ(std::fscanf(output, "layer %*d: window %d, score %lf\n", &window, &score), 2);
    EXPECT_EQ(window, is_full ? 0 : 1024);
    EXPECT_NEAR(score, expected, 0.02);  // q8_0 rounds each key.
  }
  EXPECT_EQ(pclose(output), 0);
}

}  // namespace
}  // namespace posenc::testing
