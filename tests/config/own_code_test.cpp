// Models with code of their own, params.json and nested configs. The expected values were read from each model's code,
// or from vLLM's.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "common.hpp"

namespace posenc::testing {
namespace {

// Under the names of `posenc inspect --json`.
json describe(const ModelPositions& model, std::size_t index, std::int64_t length) {
  const LayerPositions& layer = model.layers.at(index);
  const Rope rope = layer.rope.for_length(length).value();
  json found = json::object();
  found["family"] = model.family;
  found["layers"] = model.layers.size();
  found["trained_length"] = model.trained_length;
  found["configured_length"] = model.configured_length;
  found["permuted_weights"] = model.permuted_weights;
  found["head_dim"] = layer.head_dim;
  found["rotary_dim"] = rope.dim();
  found["rotary_offset"] = layer.rotary_offset();
  found["pairing"] = rope.layout().pairing == Pairing::half ? "half" : "interleaved";
  found["base"] = layer.base;
  found["factor"] = layer.factor;
  found["inverse_frequencies"] = rope.frequencies().values;
  found["attention_factor"] = rope.frequencies().magnitude;
  found["softmax_scale_factor"] = layer.softmax_scale_factor;
  found["axis_of_pair"] = rope.axes().axis_of_pair;
  found["sliding_window"] = layer.sliding_window;
  found["attention_chunk"] = layer.attention_chunk;
  found["temperature"] = layer.query_temperature.options().beta;
  if (model.added.alibi) found["alibi"]["heads"] = model.added.alibi->heads;
  if (model.added.learned) found["learned"]["rows"] = model.added.learned->rows;
  return found;
}

// `check` gives a list by index, and null for what must be absent.
void expect_members(const ModelPositions& model, json check) {
  const json found = describe(model, check.value("layer", 0U), check.value("sequence_length", 1)).flatten();
  check.erase("layer");
  check.erase("sequence_length");
  const json wanted = check.flatten();
  for (const auto& [path, value] : wanted.items()) {
    if (value.is_null()) {
      for (const auto& member : found.items()) EXPECT_FALSE(member.key().starts_with(path)) << path;
    } else if (value.is_number_float()) {
      EXPECT_NEAR(found.value(path, -1.0), value.get<double>(), 1e-7 * value.get<double>()) << path;
    } else {
      EXPECT_EQ(found.value(path, json()), value) << path;
    }
  }
}

struct Case {
  const char* config;
  const char* check;
};

void expect_cases(const std::vector<Case>& cases) {
  for (const auto& [config, check] : cases) {
    SCOPED_TRACE(config);
    const Result<ModelPositions> model = hugging_face::read_text(config);
    EXPECT_TRUE(succeeds(model));
    if (model.ok()) expect_members(model.value(), json::parse(check));
  }
}

// With 8 rotated channels and a base of 10000, the plain frequencies are 1, 0.1, 0.01 and 0.001.
TEST(OwnCode, SizesAndWidthsAreReadUnderTheirOwnKeys) {
  expect_cases({
      {R"({"model_type": "chatglm", "kv_channels": 16, "num_layers": 3, "seq_length": 512})",
       R"({"head_dim": 16, "inverse_frequencies": [1.0, 0.1, 0.01, 0.001], "layers": 3, "configured_length": 512})"},
      {R"({"model_type": "llada", "d_model": 24, "n_heads": 3, "n_layers": 5, "max_sequence_length": 96})",
       R"({"rotary_dim": 8, "pairing": "half", "layers": 5, "configured_length": 96})"},
      {R"({"model_type": "minicpmv", "hidden_size": 24, "num_attention_heads": 3, "num_hidden_layers": 5})",
       R"({"family": "minicpm", "rotary_dim": 8, "layers": 5})"},
      {R"({"model_type": "minimax", "head_dim": 32, "rotary_dim": 8})", R"({"head_dim": 32, "rotary_dim": 8})"},
      {R"({"model_type": "deepseek_vl_v2", "language_config": {"hidden_size": 24, "num_attention_heads": 3,
           "use_mla": false}})",
       R"({"head_dim": 8, "rotary_dim": 8, "pairing": "half"})"},
      {R"({"model_type": "internvl_chat", "llm_config": {"model_type": "internlm2", "rope_theta": 300}})",
       R"({"family": "internlm2", "base": 300.0})"},
      {R"({"model_type": "mimo_v2_flash", "num_hidden_layers": 2, "hybrid_layer_pattern": [1, 0], "rope_theta": 900,
           "swa_rope_theta": 300, "head_dim": 32, "partial_rotary_factor": 0.25})",
       R"({"layer": 0, "base": 300.0, "rotary_dim": 8})"},
      {R"({"model_type": "llama", "head_dim": 8, "rope_scaling": {"type": "mrope", "mrope_section": [1, 2, 1]}})",
       R"({"axis_of_pair": [0, 1, 1, 2]})"},
      {R"({"model_type": "qwen2", "max_position_embeddings": 4000, "dual_chunk_attention_config": {"chunk_size": 900}})",
       R"({"trained_length": 900, "configured_length": 4000})"},
  });
}

TEST(OwnCode, ScalingsOfItsOwnAreHonoured) {
  constexpr const char* qwen = R"({"model_type": "qwen", "kv_channels": 8, "seq_length": 100})";
  expect_cases({
      // The last pair is slowed by 2^ceil(log2(n / 100) + 1) - 1.
      {qwen, R"({"sequence_length": 100, "inverse_frequencies": {"3": 0.001}})"},
      {qwen, R"({"sequence_length": 101, "inverse_frequencies": {"3": 0.000333333333}})"},
      {qwen, R"({"sequence_length": 201, "inverse_frequencies": {"3": 0.000142857143}})"},
      // By 2 * 250 / 100 - 1.
      {R"({"model_type": "nomic_bert", "n_embd": 16, "n_head": 2, "rotary_emb_base": 10000, "n_positions": 400,
           "max_trained_positions": 100, "rotary_scaling_factor": 2})",
       R"({"sequence_length": 250, "inverse_frequencies": {"3": 0.00025}, "trained_length": 100})"},
      // The base times 16, and then every frequency over 16^(2/8).
      {R"({"model_type": "new", "hidden_size": 16, "num_attention_heads": 2,
           "rope_scaling": {"type": "ntk", "factor": 16}})",
       R"({"inverse_frequencies": [0.5, 0.025, 0.00125, 0.0000625]})"},
      // (1 + 0.1 ln 4) / 2
      {R"({"model_type": "qwen3", "rope_scaling": {"type": "yarn", "factor": 4, "attn_factor": 0.5}})",
       R"({"attention_factor": 0.569314718})"},
      {R"({"model_type": "mistral", "rope_scaling": {"type": "yarn", "factor": 4, "apply_yarn_scaling": false}})",
       R"({"factor": 4.0, "attention_factor": 1.0})"},
  });
}

TEST(OwnCode, RelativesUnderOneModelTypeAreToldApart) {
  expect_cases({
      {R"({"model_type": "baichuan", "hidden_size": 4096, "num_attention_heads": 32, "model_max_length": 4096})",
       R"({"rotary_dim": 128, "alibi": null})"},
      {R"({"model_type": "baichuan", "hidden_size": 5120, "num_attention_heads": 20})",
       R"({"rotary_dim": 0, "alibi": {"heads": 20}})"},
      {R"({"model_type": "bert", "position_embedding_type": "alibi"})", R"({"alibi": {"heads": 12}, "learned": null})"},
      {R"({"model_type": "bert", "alibi_starting_size": 64, "position_embedding_type": "absolute"})",
       R"({"alibi": {"heads": 12}, "learned": null})"},
      {R"({"model_type": "chatglm", "kv_channels": 128, "rope_ratio": 500, "seq_length": 131072})",
       R"({"base": 5e6, "rotary_dim": 64, "pairing": "interleaved", "configured_length": 131072})"},
      {R"({"model_type": "chatglm", "rope_ratio": 16, "_name_or_path": "THUDM/chatglm2-6b-32k"})",
       R"({"base": 1e4, "inverse_frequencies": {"0": 0.0625}})"},
      {R"({"model_type": "bert", "auto_map": {"AutoModel": "mosaicml/mosaic-bert-base--bert_layers.BertModel"}})",
       R"({"alibi": {"heads": 12}, "learned": null})"},
      {R"({"model_type": "xlm-roberta", "position_embedding_type": "rotary", "rotary_emb_base": 20000})",
       R"({"rotary_dim": 64, "base": 2e4, "learned": null})"},
      {R"({"model_type": "new", "position_embedding_type": "absolute"})",
       R"({"rotary_dim": 0, "learned": {"rows": 2048}})"},
      {R"({"model_type": "jais", "n_head": 40, "n_embd": 5120, "position_embedding_type": "alibi"})",
       R"({"alibi": {"heads": 40}, "learned": null})"},
      {R"({"model_type": "mpt", "attn_config": {"alibi": false, "rope": true, "rope_theta": 500000}})",
       R"({"rotary_dim": 128, "base": 5e5, "alibi": null, "learned": null})"},
      {R"({"model_type": "olmo", "d_model": 2048, "n_heads": 16, "n_layers": 16, "rope": true})",
       R"({"rotary_dim": 128, "layers": 16})"},
      {R"({"model_type": "git", "architectures": ["Grok1ForCausalLM"], "hidden_size": 8192})",
       R"({"family": "grok-1", "learned": null})"},
      {R"({"architectures": ["QWenLMHeadModel"], "n_layer": 2, "seq_length": 2048})",
       R"({"family": "qwen", "layers": 2, "trained_length": 2048})"},
  });
  EXPECT_TRUE(refused(read_as("chatglm", R"("position_encoding_2d": true)"), {"first ChatGLM-6B"}));
}

TEST(OwnCode, KeysOfItsOwnAreHonoured) {
  expect_cases({
      {R"({"model_type": "internlm", "rotary": {"base": 40000, "type": "origin"}})", R"({"base": 4e4})"},
      {R"({"model_type": "stablelm_epoch", "hidden_size": 2560, "rope_pct": 0.5})", R"({"rotary_dim": 40})"},
      {R"({"model_type": "nomic_bert", "rotary_emb_fraction": 0.5, "rotary_emb_interleaved": true})",
       R"({"rotary_dim": 32, "pairing": "interleaved"})"},
      {R"({"model_type": "minimax_m1", "num_hidden_layers": 2, "attn_type_list": [0, 1], "rotary_dim": 64})",
       R"({"layer": 1, "rotary_dim": 64})"},
      {R"({"model_type": "step3p5", "num_hidden_layers": 2, "use_rope_layers": [true, false]})",
       R"({"layer": 1, "rotary_dim": 0})"},
      {R"({"model_type": "molmo2_text", "rope_scaling_layers": [1], "rope_scaling": {"type": "linear", "factor": 4}})",
       R"({"layer": 0, "factor": 1.0})"},
      {R"({"model_type": "domyn_edge", "num_hidden_layers": 2, "position_layers": ["nope", "rope"],
           "window_sizes": [null, [255, 0]]})",
       R"({"layer": 1, "rotary_dim": 128, "sliding_window": 256})"},
      {R"({"model_type": "ultrabert"})", R"({"base": 1e4, "sliding_window": 129})"},
      {R"({"model_type": "embedding_gemma2", "text_config": {"num_hidden_layers": 2, "sliding_window": 16,
           "per_layer_config": {"0": {"head_dim": 8}},
           "rope_parameters": {"sliding_attention": {"rope_theta": 300}, "full_attention": {"rope_theta": 900}}}})",
       R"({"rotary_dim": 8, "base": 300.0, "sliding_window": 17})"},
      // 1 + 0.07 ln 4
      {R"({"model_type": "telechat3", "rope_scaling": {"type": "telechat3-yarn", "factor": 4}})",
       R"({"attention_factor": 1.09704061})"},
      // (1 + 0.1 ln 4) / (1 + 0.05 ln 4), and the divisor's square
      {R"({"model_type": "deepseek_v2", "rope_scaling": {"type": "deepseek_yarn", "factor": 4, "mscale_all_dim": 0.5}})",
       R"({"attention_factor": 1.06482163, "softmax_scale_factor": 1.14343397})"},
  });
}

TEST(Params, MetasScalingFollowsTheModelsSize) {
  expect_cases({
      {R"({"dim": 4096, "multiple_of": 256, "n_heads": 32, "n_layers": 32, "vocab_size": -1})",
       R"({"base": 1e4, "pairing": "interleaved", "permuted_weights": true, "configured_length": 4096})"},
      {R"({"dim": 2048, "n_heads": 32, "n_layers": 16, "rope_theta": 500000.0, "use_scaled_rope": true})",
       R"({"factor": 32.0, "trained_length": 8192, "configured_length": 131072})"},
      {R"({"dim": 8192, "n_heads": 64, "n_layers": 80, "use_scaled_rope": true})", R"({"factor": 8.0, "base": 5e5})"},
      {R"({"dim": 5120, "n_heads": 40, "n_layers": 48, "use_scaled_rope": true, "nope_layer_interval": 4,
           "attention_chunk_size": 8192, "moe_args": {"num_experts": 16}})",
       R"({"layer": 2, "base": 5e5, "factor": 16.0, "attention_chunk": 8192, "permuted_weights": false})"},
      {R"({"dim": 5120, "n_heads": 40, "n_layers": 48, "nope_layer_interval": 4, "attn_temperature_tuning": true})",
       R"({"layer": 3, "rotary_dim": 0, "temperature": 0.1})"},
  });
}

TEST(Params, MistralsHaveWindowsYarnAndLatentAttention) {
  expect_cases({
      {R"({"dim": 4096, "n_layers": 32, "head_dim": 128, "hidden_dim": 14336, "n_heads": 32, "sliding_window": 4096})",
       R"({"base": 1e4, "pairing": "interleaved", "sliding_window": 4096, "permuted_weights": true})"},
      {R"({"dim": 5120, "n_layers": 40, "head_dim": 128, "n_heads": 32, "rope_theta": 1e8,
           "sliding_window": [null, 32768]})",
       R"({"layer": 2, "head_dim": 128, "base": 1e8, "sliding_window": 0})"},
      {R"({"dim": 7168, "n_layers": 61, "n_heads": 128, "rope_theta": 1e4, "qk_nope_head_dim": 128,
           "qk_rope_head_dim": 64, "llama_4_scaling": {"beta": 0.1, "original_max_position_embeddings": 8192},
           "yarn": {"alpha": 1, "beta": 32, "apply_scale": false, "factor": 36,
                    "original_max_position_embeddings": 8192}})",
       R"({"head_dim": 192, "rotary_offset": 128, "factor": 36.0, "attention_factor": 1.0, "temperature": 0.1,
           "trained_length": 8192})"},
  });
}

TEST(Params, ConfigJsonComesFirstInAFolder) {
  const Scratch folder;
  folder.write("params.json", R"({"dim": 64, "n_layers": 1, "n_heads": 2})");
  EXPECT_EQ(hugging_face::read_file(folder.path).value().family, "meta_params");
  folder.write("config.json", config_of("llama"));
  EXPECT_EQ(hugging_face::read_file(folder.path).value().family, "llama");
}

// Each file has the keys of a published one. The values follow from the code of the engines that run it.
TEST(OwnCode, KeysOfDraftsAndOfFirstFormatsAreApplied) {
  expect_cases({
      {R"({"model_type": "qwen3", "head_dim": 8, "num_hidden_layers": 1, "layer_types": ["full_attention"],
           "dflash_config": {"use_swa": true, "swa_window_size": 96}, "is_neox_style": false})",
       R"({"sliding_window": 96, "pairing": "interleaved"})"},
      {R"({"model_type": "laguna", "head_dim": 8, "num_hidden_layers": 1, "rope_theta": 5e5, "sliding_window": 48,
           "layer_types": ["sliding_attention"]})",
       R"({"rotary_dim": 8, "base": 5e5, "sliding_window": 48})"},
      {R"({"model_type": "zaya", "head_dim": 16, "num_hidden_layers": 2, "rope_theta": 1e6, "swa_layers": [64, 0],
           "swa_rotary_base": 1e4})",
       R"({"inverse_frequencies": [1.0, 0.1, 0.01, 0.001], "sliding_window": 64})"},
      {R"({"model_type": "zaya", "num_hidden_layers": 2, "rope_theta": 1e6, "activation_func": "swiglu"})",
       R"({"base": 1e6})"},
      {R"({"model_type": "bailing_moe_linear", "layer_group_size": 2, "linear_rope": false})", R"({"rotary_dim": 0})"},
      {R"({"model_type": "falcon_h1", "attn_rotary_emb": 8})", R"({"rotary_dim": 8})"},
      {R"({"model_type": "exaone_moe", "sliding_windows": [24, 0]})", R"({"sliding_window": 24})"},
      {R"({"model_type": "olmo3", "rope_theta": 2e4})", R"({"base": 2e4})"},
      {R"({"model_type": "qwen3_asr", "thinker_config": {"text_config": {"num_hidden_layers": 3, "rope_theta": 1e6}}})",
       R"({"family": "qwen3", "layers": 3, "base": 1e6})"},
      {R"({"model_type": "ministral3", "text_config": {"num_hidden_layers": 3}})", R"({"layers": 3})"},
      {R"({"model_type": "llava", "llm_config": {"num_hidden_layers": 3}})", R"({"layers": 3})"},
      {R"({"model_type": "gemma3", "num_hidden_layers": 3})", R"({"layers": 3})"},
  });
}

TEST(Params, ThoseOfOtherProgramsAreNotTakenForMetas) {
  const auto with = [](const std::string& member) {
    return hugging_face::read_text(R"({"dim": 64, "n_layers": 1, "n_heads": 2, "rope_theta": 1e4, )" + member + "}");
  };
  EXPECT_EQ(with(R"("norm_eps": 1e-5, "vision_chunk_size": 448)").value().doubts, std::vector<std::string>{});
  EXPECT_EQ(with(R"("use_hf_rope": true)").value().layers[0].rope.layout().pairing, Pairing::half);
  EXPECT_TRUE(refused(with(R"("_class_name": "ZImageTransformer2DModel")"), {"diffusion model"}));
  EXPECT_TRUE(refused(with(R"("a": 1, "b": 1, "c": 1, "d": 1, "e": 1)"), {"neither Meta's nor Mistral's"}));
  EXPECT_TRUE(refused(with(R"("moe_inter_dim": 8)"), {"model_type is missing"}));
  EXPECT_TRUE(doubts(with(R"("coord_out_dim": 8)"), "coord_out_dim is 8; neither Meta's nor Mistral's"));
  EXPECT_TRUE(refused(with(R"("nope": "rope,nope")"), {"nope is"}));
}

TEST(Nested, AKnownFamilyIsFollowedWhateverWrapsIt) {
  const std::string inner = config_of("cohere", R"("num_hidden_layers": 3)");
  for (const std::string& members :
       {R"("llm_config": )" + inner, R"("backbone": )" + inner, R"("a": {"b": {"c": )" + inner + "}}",
        R"("vision_tower": {"model_type": "bert"}, "lm": )" + inner,
        R"("thinker": )" + config_of("llava", R"("text_config": )" + inner)}) {
    const Result<ModelPositions> model = read_as("novel", members);
    ASSERT_TRUE(doubts(model, "model_type is \"novel\"; posenc does not know that model")) << members;
    expect_members(model.value(), json::parse(R"({"family": "cohere", "layers": 3, "pairing": "interleaved"})"));
  }
  EXPECT_TRUE(read_as("vision-encoder-decoder", R"("decoder": )" + inner).value().doubts.empty());
  EXPECT_TRUE(refused(read_as("vision-encoder-decoder"), {"lacks its text model's config"}));
  EXPECT_TRUE(refused(read_as("novel", R"("draft": )" + inner + R"(, "target": )" + inner), {"draft and target"}));
}

}  // namespace
}  // namespace posenc::testing
