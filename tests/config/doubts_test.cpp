// What may make a result wrong is a doubt, and an error under `strict`. What the model itself ignores is not.
#include <string>
#include <utility>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

struct Remark {
  const char* family;
  const char* members;
  const char* words;
};

TEST(Doubts, AreWarningsTooAndErrorsUnderStrict) {
  for (const auto& [family, members, words] : std::vector<Remark>{
           {"llama", R"("rope_ratio": 8)", "rope_ratio is 8; posenc does not know that key in llama"},
           {"llama", R"("is_neox_style": false)", "is_neox_style is false"},
           {"llama", R"("rope_interleaved": true)", "rope_interleaved is true"},
           {"llama", R"("rope_parameters": {"use_fope": true})", "rope_parameters.use_fope is true"},
           {"llama", R"("sliding_window": 512)", "no sliding layers in llama"},
           {"llama", R"("n_layer": 4)", "takes 32 for num_hidden_layers"},
           {"llama", R"("rope_scaling": {"type": "yarn", "factor": 4})", "YaRN then starts from max_position"},
           {"llama", R"("auto_map": {"AutoModel": "me/it--modeling_x.X"})", "posenc does not know that code"},
           {"phi3", R"("auto_map": {"AutoModel": "modeling_phi.X"})", "posenc does not know that code"},
           {"bert", R"("rope_theta": 10000)", "rope_theta is 10000; posenc does not know that key in bert"},
           {"gpt2", R"("use_alibi": true)", "use_alibi is true"},
           {"bloom", R"("rotary_pct": 0.25)", "rotary_pct is 0.25"},
           {"t5", R"("position_bias_type": "fire")", "position_bias_type"},
           {"qwen", R"("use_logn_attn": true)", "ln n / ln 8192"},
           {"qwen2", R"("dual_chunk_attention_config": {"chunk_size": 900})", "past 900 tokens"},
           {"gemma3_text", R"("num_hidden_layers": 1, "layer_types": ["chunked_attention"])", "the chunk before"},
           {"chatglm", R"("rope_ratio": 16)", "ChatGLM2 divides the positions"},
           {"baichuan", R"("hidden_size": 2048)", "posenc guesses"},
       }) {
    SCOPED_TRACE(members);
    const Result<ModelPositions> model = read_as(family, members);
    EXPECT_TRUE(doubts(model, words));
    EXPECT_TRUE(warns(model, "so the result may be wrong"));
    EXPECT_FALSE(warns(model, "is ignored"));
    EXPECT_TRUE(refused(read_as(family, members, {.strict = true}), {"strict"}));
  }
}

TEST(Doubts, WhatTheModelIgnoresIsOnlyAWarning) {
  for (const auto& [family, members, words] : std::vector<Remark>{
           {"llama", R"("rope_scaling": {"type": "linear", "factor": 2, "beta_fast": 8})",
            "beta_fast is 8; it is ignored"},
           {"llama", R"("rope_theta": 1e4, "rope_parameters": {"rope_theta": 1e6})", "it is ignored, because"},
           {"jamba", R"("rope_scaling": {"type": "linear", "factor": 2})", "it is ignored: no layer"},
           {"falcon", R"("alibi": true, "rope_scaling": {"type": "linear", "factor": 2})", "it is ignored: no layer"},
       }) {
    EXPECT_TRUE(warns(read_as(family, members, {.strict = true}), words)) << members;
  }
}

TEST(Doubts, NoneForKeysThatRepeatWhatHoldsOrForKnownCode) {
  for (const auto& [family, members] : {
           std::pair{"llama", R"("rope_interleaved": false, "is_neox_style": true, "rotary_emb_base": 10000)"},
           {"llama", R"("auto_map": {"AutoTokenizer": ["tokenization_x.X", null]})"},
           {"phi3", R"("auto_map": {"AutoModel": "microsoft/Phi-3-mini-4k-instruct--modeling_phi3.Phi3Model"})"},
           {"internlm2", R"("auto_map": {"AutoModel": "modeling_internlm2.InternLM2Model"})"},
           {"falcon", R"("alibi": true, "rope_theta": 10000.0, "rope_scaling": null)"},
       }) {
    EXPECT_EQ(read_as(family, members).value().warnings, std::vector<std::string>{}) << members;
  }
}

TEST(Doubts, NamingAFamilyComesWithWhatToCheckFirst) {
  EXPECT_TRUE(refused(read_as("novel", R"("hidden_size": 64, "vocab_size": 100, "image_size": 224)"),
                      {"First check its code", "pairing", "--as"}));
}

TEST(Doubts, NamingAFamilyIsNotOfferedForOtherFiles) {
  for (const char* text : {
           R"({"model_type": "detr", "max_position_embeddings": 1024, "d_model": 256})",
           R"({"model_type": "novel_vit", "hidden_size": 768, "num_attention_heads": 12, "patch_size": 16})",
           R"({"_class_name": "UNet2DConditionModel", "attention_head_dim": 8})",
           R"({"model_type": "flux", "_diffusers_version": "0.30.0", "vocab_size": 100})",
           R"({"model_type": "novel_vision_model", "hidden_size": 768, "num_attention_heads": 12})",
           R"({"tokenizer_class": "LlamaTokenizer", "model_max_length": 4096})",
           R"({"bos_token_id": 1, "temperature": 0.6})",
           R"({"name": "my-app", "version": "1.0.0"})",
           R"({"peft_type": "LORA", "r": 8})",
       }) {
    const Result<ModelPositions> model = hugging_face::read_text(text);
    ASSERT_FALSE(model.ok()) << text;
    EXPECT_EQ(model.message().find("--as"), std::string::npos) << model.message();
  }
}

}  // namespace
}  // namespace posenc::testing
