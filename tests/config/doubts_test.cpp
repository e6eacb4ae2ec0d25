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
           {"llama", R"("sliding_window": 512)", "no sliding layers in llama"},
           {"llama", R"("rope_scaling": {"type": "yarn", "factor": 4})", "YaRN then starts from max_position"},
           {"qwen2", R"("dual_chunk_attention_config": {"chunk_size": 900})", "past 900 tokens"},
           {"gemma3_text", R"("num_hidden_layers": 1, "layer_types": ["chunked_attention"])", "the chunk before"},
           {"chatglm", R"("rope_ratio": 16)", "ChatGLM2 divides the positions"},
           {"grok-1", R"("attn_temperature_len": 1024)", "a second formula"},
           {"mimo_v2_flash", R"("sliding_window_size": 128)", "Transformers and SGLang add that key"},
           {"llama", R"("rope_scaling": {"type": "dynamic", "factor": 1, "alpha": 1000})", "only in Hunyuan"},
           {"mistral", R"("use_sliding_window": false)", "but vLLM does not"},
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
           {"qwen2", R"("sliding_window": 512, "use_sliding_window": false)",
            "sliding_window is 512; it is turned off"},
           {"jamba", R"("rope_scaling": {"type": "linear", "factor": 2})", "it is ignored: no layer"},
           {"falcon", R"("alibi": true, "rope_scaling": {"type": "linear", "factor": 2})", "it is ignored: no layer"},
       }) {
    EXPECT_TRUE(warns(read_as(family, members, {.strict = true}), words)) << members;
  }
}

TEST(Doubts, NoneForKeysThatRepeatWhatHoldsOrNameCode) {
  for (
      const auto& [family, members] : {
          std::pair{"llama", R"("rope_interleaved": false, "is_neox_style": true, "rotary_emb_base": 10000)"},
          {"llama", R"("auto_map": {"AutoTokenizer": ["tokenization_x.X", null]})"},
          {"phi3", R"("auto_map": {"AutoModel": "microsoft/Phi-3-mini-4k-instruct--modeling_phi3.Phi3Model"})"},
          {"qwen3", R"("auto_map": {"AutoModel": "dflash.DFlashDraftModel"}, "temperature": 1.0)"},
          {"qwen2", R"("sliding_window": 32768, "use_sliding_window": false, "max_window_layers": 28)"},
          {"cohere2", R"("rope_style": "interleave")"},
          {"llama4_text", R"("nope_layer_interval": 4)"},
          {"grok-1",
           R"("hidden_size": 64, "num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 64, "rope_type": "original")"},
          {"gemma3_text", R"("num_hidden_layers": 2, "rope_theta": 1e6)"},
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
