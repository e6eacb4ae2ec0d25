// Invalid settings. Also built with -ffast-math.
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

struct Invalid {
  const char* family;
  const char* members;
  const char* message;
};

TEST(Refusal, NamesTheKeyAndItsValue) {
  for (const Invalid& invalid : std::vector<Invalid>{
           {"llama", R"("rope_theta": 1)", "rope_theta is 1; it must be above 1"},
           {"llama", R"("rope_theta": NaN)", "rope_theta is NaN; it must be a finite number"},
           {"llama", R"("rope_theta": -Infinity)", "rope_theta is -Infinity"},
           {"llama", R"("rope_theta": true)", "rope_theta is true"},
           {"llama", R"("rope_theta": [1e4])", "rope_theta is a list"},
           {"llama", R"("num_attention_heads": 0)", "num_attention_heads is 0"},
           {"llama", R"("hidden_size": 4096.5)", "hidden_size is 4096.5"},
           {"llama", R"("hidden_size": 18446744073709551615)", "hidden_size is 18446744073709551615"},
           {"llama", R"("head_dim": 63)", "head_dim is 63"},
           {"llama", R"("head_dim": 8192)", "head_dim is 8192"},
           {"llama", R"("max_position_embeddings": -1)", "max_position_embeddings is -1"},
           {"llama", R"("rope_scaling": "yarn")", "rope_scaling is \"yarn\"; it must be an object"},
           {"llama", R"("rope_scaling": {"type": "yran"})", "rope_scaling.type is \"yran\""},
           {"llama", R"("rope_scaling": {"type": 3})", "rope_scaling.type is 3"},
           {"llama", R"("rope_scaling": {"type": "linear"})", "rope_scaling.factor is missing"},
           {"llama", R"("rope_scaling": {"type": "linear", "factor": -2})", "rope_scaling.factor is -2"},
           {"llama", R"("rope_scaling": {"type": "linear", "factor": 1e-300})", "rope_scaling.factor is 1e-300"},
           {"llama", R"("rope_scaling": {"type": "yarn", "factor": 2, "beta_fast": 0.5})", "beta_fast is 0.5"},
           {"llama", R"("rope_scaling": {"type": "yarn", "factor": 2, "truncate": "no"})", "truncate is \"no\""},
           {"llama", R"("rope_scaling": {"type": "llama3", "factor": 8})", "low_freq_factor is missing"},
           {"llama", R"("rope_scaling": {"type": "llama3", "factor": 8, "low_freq_factor": 4, "high_freq_factor": 1})",
            "high_freq_factor is 1"},
           {"phi3", R"("rope_scaling": {"type": "longrope", "short_factor": [1], "long_factor": [1]})",
            "short_factor is a list of 1; it must be a list of 48"},
           {"phi3", R"("head_dim": 2, "rope_scaling": {"type": "longrope", "short_factor": [1], "long_factor": [0]})",
            "long_factor[0] is 0"},
           {"phi", R"("partial_rotary_factor": 1.5)", "partial_rotary_factor is 1.5"},
           {"phi", R"("partial_rotary_factor": 0.33)", "partial_rotary_factor is 0.33; that makes 21"},
           {"gpt_neox", R"("rope_scaling": {"rope_type": "proportional"})", "partial_rotary_factor is missing"},
           {"gptj", R"("rotary_dim": 512)", "rotary_dim is 512"},
           {"gptj", R"("n_head": 16, "num_attention_heads": 8)", "n_head is 16; it conflicts"},
           {"gemma3", R"("text_config": {"rope_theta": 0})", "text_config.rope_theta is 0"},
           {"gemma3_text", R"("layer_types": ["full_attention"])", "layer_types is a list of 1"},
           {"gemma3_text", R"("num_hidden_layers": 1, "layer_types": ["ful"])", "layer_types[0] is \"ful\""},
           {"gemma3_text", R"("sliding_window_pattern": 0)", "sliding_window_pattern is 0"},
           {"deepseek_v4", R"("rope_scaling": {"partial_rotary_factor": 0.5})", "partial_rotary_factor is 0.5"},
           {"qwen2_vl", R"("rope_scaling": {"mrope_section": [1, 2, 3]})",
            "mrope_section is a list of 3; the sections"},
           {"llava", R"("num_hidden_layers": 40)", "text_config, which is missing"},
           {"bert", R"("position_embedding_type": "relative_key")", "position_embedding_type is \"relative_key\""},
           {"mpt", R"("attn_config": {"alibi": true, "rope": true})", "attn_config.rope is true"},
       }) {
    EXPECT_TRUE(refused(read_as(invalid.family, invalid.members), {invalid.message})) << invalid.members;
  }
}

TEST(Refusal, NumbersThatAreNotFiniteInParsedJson) {
  for (const std::uint64_t bits : {0x7FF8'0000'0000'0000U, 0x7FF0'0000'0000'0000U}) {
    for (const char* key : {"rope_theta", "hidden_size", "partial_rotary_factor"}) {
      json config = {{"model_type", "phi"}, {key, 0.5}};
      std::memcpy(config[key].get_ptr<double*>(), &bits, sizeof bits);
      EXPECT_TRUE(refused(hugging_face::read_json(config), {key, "finite"}));
    }
  }
}

TEST(Refusal, AnUnknownTypeSaysHowToGoOn) {
  EXPECT_TRUE(refused(read_as("novel"), {"model_type is \"novel\"", "Options::family", "--as"}));
  EXPECT_TRUE(refused(hugging_face::read_text("{}"), {"model_type is missing", "--as"}));
  EXPECT_TRUE(
      refused(read_as("llava", R"("text_config": {"model_type": "novel"})"), {"text_config.model_type is \"novel\""}));
  EXPECT_TRUE(refused(read_as("mamba2"), {"mamba2", "no attention"}));
}

TEST(Refusal, TextFromTheFileIsEscapedAndCutShort) {
  const std::string message = read_as("\\u001b[2J" + std::string(5000, 'x')).message();
  EXPECT_NE(message.find("\\u001b[2J"), std::string::npos);
  EXPECT_LT(message.size(), 400U);
}

}  // namespace
}  // namespace posenc::testing
