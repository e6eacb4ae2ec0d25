// posenc inspect, and what all commands share.
#include "command.hpp"

namespace posenc::testing {
namespace {

TEST_F(Command, InspectExplains) {
  use_case("llama-3-1-8b");
  expect_words(output_of("inspect config.json --length 131072"),
               {"8,192 tokens", "131,072 tokens", "not a measure of quality", "base 500,000, llama3 x8", "half pairing",
                "magnitude", "softmax factor", "query temperature", "29 pairs (0-28)", "6 pairs (29-34)",
                "29 pairs (35-63) beyond"});
  use_case("llama-4-scout");
  expect_words(output_of("inspect ."), {"interleaved pairing", "Layers 3, 7, 11", "NoPE", "1 + 0.1 ln("});
  use_case("gemma-3-27b");
  expect_words(output_of("inspect ."), {"sliding_attention", "linear x8", "which window it starts from"});
  use_case("falcon-alibi");
  expect_words(output_of("inspect ."), {"ALiBi"});
}

TEST_F(Command, JsonDefaultsToLayerZeroAndTheTrainedLength) {
  use_case("phi-3-mini-128k");
  EXPECT_EQ(output_of("inspect . --json"), output_of("inspect . --json --layer 0 --length 4096"));
  folder.write("config.json", config_of("nanochat"));
  EXPECT_EQ(json::parse(output_of("inspect . --json"))["inverse_frequencies"][0], -1);
}

TEST_F(Command, ScalingAndAs) {
  folder.write("config.json", config_of("novel"));
  expect_error("inspect .", "--as");
  const json layer =
      json::parse(output_of(R"(inspect . --json --as llama --scaling '{"rope_type": "yarn", "factor": 4}')"));
  EXPECT_NEAR(layer["attention_factor"], 1.13862944, 1e-8);
}

TEST_F(Command, EveryCommandShowsWarnings) {
  folder.write("config.json", config_of("llama", R"("sliding_window": 5)"));
  expect_words(output_of("inspect ."), {"warning: sliding_window"});
  expect_words(json::parse(output_of("inspect . --json"))["warnings"][0], {"sliding_window"});
  EXPECT_EQ(json::parse(output_of("rotate .", R"({"positions": [], "heads": []})"))["rotated"], json::array());
  expect_words(contents("err"), {"warning", "sliding_window"});
}

TEST_F(Command, BadArguments) {
  use_case("llama-2-7b");
  expect_error("", "a command is needed");
  expect_error("inspect", "FILE");
  expect_error("inspect missing.json", "missing.json");
  expect_error("inspect . --layer 32", "0 to 31");
  expect_error("inspect . --layer -1", "--layer");
  expect_error("inspect . --length 0", "--length is 0");
  expect_error("inspect . --length 4x", "--length is 4x");
  expect_error("inspect . --scaling '{'", "not valid JSON");
}

TEST_F(Command, ARaisedBaseReadsAsTheSameFrequenciesUnderNtk) {
  use_case("smollm2-135m");
  // Base 1e5 becomes 1e6 under a factor of 10^(62/64).
  const std::string at = "inspect . --length 32768 --scaling ";
  const json raised = json_of(at + R"('{"rope_theta": 1e6}' --json)");
  const json ntk = json_of(at + R"('{"rope_type": "ntk", "factor": 9.305720409296989}' --json)");
  EXPECT_EQ(raised["unseen_pairs"], json::array());
  EXPECT_EQ(raised["bands"], ntk["bands"]);
  EXPECT_EQ(raised["base"], 1e6);
  EXPECT_EQ(raised["trained_base"], 1e5);
  expect_words(output_of(at + R"('{"rope_theta": 1e6}')"), {"base 1,000,000 (trained with 100,000)", "none beyond"});
  EXPECT_EQ(json_of(at + "null --json")["unseen_pairs"].size(), 12U);  // 2 pi 1e5^(i/32) > 8,192 from pair 20.
}

TEST_F(Command, InspectClaimsOnlyWhatTheFileCanTell) {
  use_case("llama-3-1-8b");
  EXPECT_EQ(occurrences(output_of("inspect . --length 131072"), "never saw"), 0);
  expect_words(contents("out"), {"cannot tell whether the model was trained further"});
  EXPECT_EQ(json_of("inspect . --length 131072 --json")["unseen_pairs"].size(), 29U);
  folder.write("config.json", config_of("llama", R"("max_position_embeddings": 131072, "rope_theta": 5e5)"));
  expect_words(output_of("inspect ."), {"(assumed", "unknown", "lost scaling"});
  use_case("gemma-3-27b");
  expect_words(output_of("inspect . --layer 0 --length 999999"), {"none: at any length", "within 1,024 tokens"});
}

TEST_F(Command, InspectPrintsAlikeLayersOnce) {
  use_case("gpt-oss-20b");
  EXPECT_EQ(occurrences(output_of("inspect ."), "RoPE, base"), 1);
  expect_words(contents("out"),
               {"Layers 0-23", "shared by these layers", "window of 128 tokens: layers 0, 2, 4, ... 22"});
  use_case("qwen2-vl-2b");
  expect_words(output_of("inspect ."), {"time 0-15; height 16-39; width 40-63", "qwen2_vl style"});
}

TEST_F(Command, JsonShowsEveryKindOfLayer) {
  use_case("gemma-3-27b");
  const json first = json_of("inspect . --json");
  EXPECT_EQ(first["sliding_window"], 1024);
  EXPECT_EQ(first["angles_group"], 0);
  ASSERT_EQ(first["layer_kinds"].size(), 2U);
  EXPECT_EQ(first["layer_kinds"][1]["layers"], json({5, 11, 17, 23, 29, 35, 41, 47, 53, 59}));
  EXPECT_EQ(first["layer_kinds"][1]["factor"], 8);
  const json full = json_of("inspect . --json --layer 5");
  EXPECT_EQ(full["sliding_window"], nullptr);
  EXPECT_EQ(full["angles_group"], 1);
}

TEST_F(Command, InspectShowsTheIndexer) {
  folder.write("config.json", config_of("deepseek_v32"));
  expect_words(output_of("inspect ."), {"channels 128-191 of a head of 192, interleaved", "indexer",
                                        "channels 0-63 of a head of 128, half pairing"});
  EXPECT_EQ(json_of("inspect . --json")["indexer"]["pairing"], "half");
}

TEST_F(Command, StrictMakesADoubtAnError) {
  folder.write("config.json", config_of("llama", R"("sliding_window": 5)"));
  expect_words(output_of("inspect ."), {"1 doubt", "--strict"});
  EXPECT_EQ(json_of("inspect . --json")["doubts"].size(), 1U);
  for (const std::string command : {"inspect", "rotate", "plot", "extend --to 9999"}) {
    expect_error(command + " . --strict", "sliding_window");
  }
  EXPECT_EQ(status_of("diff . . --strict"), 2);
  use_case("llama-2-7b");
  EXPECT_EQ(json_of("inspect . --json --strict")["doubts"], json::array());
}

TEST_F(Command, AnUnreadKeyIsAnErrorUntilTheFlagNamesIt) {
  folder.write("config.json", config_of("llama", R"("rope_thetha": 5)"));
  expect_error("inspect .", "--ignore-key rope_thetha");
  EXPECT_EQ(json_of("inspect . --json --strict --ignore-key rope_thetha")["base"], 10000);
}

TEST_F(Command, InspectShowsTheAttentionOrWhyNot) {
  folder.write("config.json", config_of("gemma3n_text"));
  expect_words(output_of("inspect ."),
               {"8 for Q, 2 for K and V", "reads the cache of layer 19", "RMSNorm, epsilon 1e-06"});
  json layer = json_of("inspect . --json");
  EXPECT_EQ(json({layer["kv_heads"], layer["softmax_scale"], layer["q_norm"]["epsilon"]}), json({2, 1, 1e-6}));
  folder.write("config.json", config_of("bert"));
  layer = json_of("inspect . --json");
  EXPECT_FALSE(layer.contains("q_norm"));
  expect_words(layer["attention_error"], {"has not checked"});
}

TEST_F(Command, InspectShowsTheVisionTower) {
  const std::string model = "inspect '" POSENC_TEST_DATA "/../../examples/multimodal/qwen3-vl'";
  expect_words(output_of(model), {"qwen3_vl style", "Vision tower", "16 pixels a side", "2 x 2 merge windows",
                                  "height 0-15; width 16-31", "48 x 48, resized bilinear"});
  const json settings = json_of(model + " --json");
  EXPECT_EQ(settings["vision"]["ropes"][0]["inverse_frequencies"].size(), 32U);
  EXPECT_EQ(settings["vision"]["table"]["rows"], 48);

  folder.write("config.json", config_of("llava", R"("text_config": {}, "vision_config": {"model_type": "new\u001b"})"));
  expect_words(output_of("inspect ."), {"Layers 0-31", "not covered"});
  EXPECT_EQ(occurrences(contents("out"), "\x1b"), 0);
  EXPECT_TRUE(json_of("inspect . --json")["vision"]["unsupported"].is_string());
}

TEST_F(Command, EveryCommandTakesATowerAlone) {
  folder.write("config.json", config_of("vit"));
  expect_words(output_of("inspect ."), {"a vision tower alone", "14 x 14"});
  const json settings = json_of("inspect . --json");
  EXPECT_EQ(settings["layers"], 0);
  EXPECT_EQ(settings["vision"]["table"]["columns"], 14);
  for (const std::string command :
       {"inspect --layer 0", "inspect --json --layer 0", "rotate", "plot", "extend --to 9"}) {
    expect_error(command + " .", "only a vision tower");
  }
  folder.write("larger.json", config_of("vit", R"("image_size": 384)"));
  EXPECT_EQ(status_of("diff . ."), 0);
  EXPECT_EQ(status_of("diff . larger.json"), 1);
  expect_words(contents("out"), {"vision table", "24 x 24"});
}

}  // namespace
}  // namespace posenc::testing
