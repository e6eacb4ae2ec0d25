// A key that may change positions and is not applied is an error, and no default hides a stated value.
#include <string>
#include <tuple>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

TEST(UnreadKeys, AreErrorsUnlessNamed) {
  for (const auto& [family, members, key] : std::vector<std::tuple<const char*, const char*, const char*>>{
           {"llama", R"("rope_ratio": 8)", "rope_ratio"},
           {"llama", R"("ropeTheta": 5e5)", "ropeTheta"},
           {"llama", R"("rop_theta": 5e5)", "rop_theta"},
           {"llama", R"("max_position_embedding": 500000)", "max_position_embedding"},
           {"llama", R"("is_neox_style": false)", "is_neox_style"},
           {"llama", R"("rope_interleaved": true)", "rope_interleaved"},
           {"llama", R"("use_rope": false)", "use_rope"},
           {"llama", R"("global_rope": false)", "global_rope"},
           {"llama", R"("local_window": 256)", "local_window"},
           {"llama", R"("attn_temperature": 1.5)", "attn_temperature"},
           {"llama", R"("nope_every": 4)", "nope_every"},
           {"llama", R"("attn": {"inner": {"rope_base": 5e5}})", "attn.inner.rope_base"},
           {"llama", R"("rope_parameters": {"use_fope": true})", "rope_parameters.use_fope"},
           {"llama", R"("rope_scaling": {"type": "linear", "factor": 2, "fcator": 4})", "rope_scaling.fcator"},
           {"llama4_text", R"("nope_layer_interval": 3)", "nope_layer_interval"},
           {"gptj", R"("rope_scaling": {"type": "linear", "factor": 2})", "rope_scaling"},
           {"bert", R"("rope_theta": 10000)", "rope_theta"},
           {"gpt2", R"("use_alibi": true)", "use_alibi"},
           {"t5", R"("position_bias_type": "fire")", "position_bias_type"},
           // A default would take the place of these.
           {"llama", R"("n_layer": 4)", "n_layer"},
           {"llama", R"("max_seq_len": 8192)", "max_seq_len"},
           {"llama", R"("kv_channels": 64)", "kv_channels"},
           {"gpt_neox", R"("rope_theta": 5e5)", "rope_theta"},
           {"ministral3", R"("rope_theta": 5e5)", "rope_theta"},
           {"gemma4_text", R"("rope_theta": 5e5)", "rope_theta"},
           {"llava", R"("rope_theta": 1e6, "text_config": {"head_dim": 64})", "rope_theta"},
           {"llava", R"("num_hidden_layers": 4, "text_config": {"head_dim": 64})", "num_hidden_layers"},
           {"llama", R"("rope_scaling": {"type": "linear", "factor": 2}, "rope_parameters": {"rope_theta": 1e6})",
            "rope_parameters.rope_theta"},
       }) {
    SCOPED_TRACE(members);
    EXPECT_TRUE(refused(read_as(family, members), {key, "ignored_keys", "--ignore-key"}));
    EXPECT_TRUE(succeeds(read_as(family, members, {.ignored_keys = {key}})));
  }
}

TEST(UnreadKeys, AreAllNamedAtOnceAndIgnoredOneByOne) {
  const std::string members = R"("rope_a": 3, "extra": {"rope_b": 5})";
  EXPECT_TRUE(refused(read_as("llama", members), {"rope_a is 3", "extra.rope_b is 5"}));
  EXPECT_TRUE(refused(read_as("llama", members, {.ignored_keys = {"rope_a", "rope"}}), {"extra.rope_b is 5"}));
  EXPECT_TRUE(succeeds(read_as("llama", members, {.ignored_keys = {"rope_a", "rope_b"}})));
}

TEST(UnreadKeys, ANamedKeyRaisesNoDoubtButStillHoldsIfItIsRead) {
  EXPECT_TRUE(
      succeeds(read_as("llama", R"("sliding_window": 512)", {.strict = true, .ignored_keys = {"sliding_window"}})));
  EXPECT_EQ(read_as("llama", R"("rope_theta": 5e5)", {.ignored_keys = {"rope_theta"}}).value().layers[0].base, 5e5);
}

}  // namespace
}  // namespace posenc::testing
