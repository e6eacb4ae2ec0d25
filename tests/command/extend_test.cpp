// posenc extend.
#include "command.hpp"

namespace posenc::testing {
namespace {

using Extend = Command;

// tools/command/record_extend.py loaded each of these results in Transformers.
TEST_F(Extend, TransformersRotatesTheResultAsInspectShows) {
  const json records = load_json(POSENC_TEST_DATA "/command/extended.json");
  EXPECT_GE(records.size(), 28U);
  for (const json& record : records) {
    std::string arguments;
    for (const json& argument : record["arguments"]) arguments += " '" + argument.get<std::string>() + "'";
    SCOPED_TRACE(record["case"].get<std::string>() + arguments);
    use_case(record["case"]);
    EXPECT_EQ(output_of("extend . -o long.json" + arguments), "");
    // A base comes from std::pow, whose last digit may differ between machines.
    json saved = json::parse(contents("long.json")).flatten();
    const json loaded = record["config"].flatten();
    for (const auto& [key, value] : loaded.items()) {
      if (!key.ends_with("rope_theta") && !key.ends_with("base")) continue;
      EXPECT_NEAR(saved.value(key, 0.0), value, 1e-6);
      saved[key] = value;
    }
    EXPECT_EQ(saved, loaded);
    for (const json& check : record["checks"])
      expect_frequencies(json_of("inspect long.json --json" + place_of(check)), check);
  }
}

// Each form in which release 0.2 wrote a window of 8,192 at base 100,000. Users have stored these, so they never
// change.
TEST_F(Extend, WhatRelease02WroteStillOpens) {
  const auto expect_opens = [this](const std::string& keys, const char* scaling, double factor, double base) {
    folder.write("config.json", config_of("llama", keys));
    const json read = json_of("inspect . --json --strict");
    EXPECT_EQ(
        json::array({read["scaling"], read["factor"], read["base"], read["trained_base"], read["trained_length"]}),
        json::array({scaling != nullptr ? json(scaling) : json(), factor, base, 100000, 8192}))
        << keys;
    EXPECT_EQ(read["warnings"], json::array());
  };
  const std::string window = R"("max_position_embeddings": 32768, )";
  const std::string trained = R"("original_max_position_embeddings": 8192)";
  const std::string block = R"("rope_theta": 100000, "rope_scaling": {"factor": 4.0, )";
  expect_opens(window + block + trained + R"(, "rope_type": "yarn"})", "yarn", 4, 1e5);
  expect_opens(window + block + trained + R"(, "rope_type": "yarn", "attention_factor": 1.0})", "yarn", 4, 1e5);
  expect_opens(
      window + block + trained + R"(, "rope_type": "llama3", "high_freq_factor": 4.0, "low_freq_factor": 1.0})",
      "llama3", 4, 1e5);
  expect_opens(window + block + R"("rope_type": "linear"}, )" + trained, "linear", 4, 1e5);
  expect_opens(R"("max_position_embeddings": 8192, )" + block + R"("rope_type": "dynamic"})", "dynamic", 4, 1e5);
  expect_opens(window + trained + R"(, "rope_theta": 1000000.0, "original_rope_theta": 100000.0)", nullptr, 1, 1e6);
}

TEST_F(Extend, KeepsTheOtherKeysAsTheyAre) {
  folder.write("config.json",
               "\xEF\xBB\xBF"
               R"(/* { */ {"z": [1e-05, {}/* ] */, Infinity,], // A comment.
    "rope_scaling": null, "model_type": "llama", "max_position_embeddings": 8192, "a": "\u00e9,:/",
    "big": 123456789012345678901234567890,})");
  EXPECT_EQ(output_of("extend . --to 32768"), R"({
  "z": [1e-05, {}, Infinity],
  "rope_scaling": {
    "factor": 4.0,
    "original_max_position_embeddings": 8192,
    "rope_type": "yarn"
  },
  "model_type": "llama",
  "max_position_embeddings": 32768,
  "a": "\u00e9,:/",
  "big": 123456789012345678901234567890
}
)");
  EXPECT_EQ(contents("err"), "");
}

TEST_F(Extend, ChangesEachOfARepeatedKey) {
  folder.write("config.json", config_of("llama", R"("max_position_embeddings": [], "max_position_embeddings": 100,
    "rope_scaling": {"factor": {}}, "rope_scaling": {"rope_type": "default"})"));
  const json config = json_of("extend . --to 300");
  EXPECT_EQ(config["max_position_embeddings"], 300);
  EXPECT_EQ(config["rope_scaling"]["factor"], 3);
}

TEST_F(Extend, SavesWhatWasPreviewed) {
  use_case("smollm2-135m");
  for (const std::string type : {"yarn", "ntk", "ntk_by_parts", "linear"}) {
    const std::string scaling = R"( --scaling '{"factor": 4, "rope_type": ")" + type + "\"}'";
    const json preview = json_of("inspect . --json --length 32768" + scaling);
    EXPECT_EQ(output_of("extend . --to 32768 -o long.json" + scaling), "");
    const json saved = json_of("inspect long.json --json --length 32768");
    expect_frequencies(saved, preview);
    for (const char* key : {"trained_length", "bands", "unseen_pairs", "warnings"})
      EXPECT_EQ(saved[key], preview[key]) << type;
    EXPECT_EQ(saved["configured_length"], 32768);
  }
}

TEST_F(Extend, TwoStepsGiveTheSameAsOne) {
  use_case("smollm2-135m");
  for (const std::string method : {"yarn", "ntk", "linear", "llama3"}) {
    EXPECT_EQ(output_of("extend . --to 16384 -o half.json --method " + method), "");
    EXPECT_EQ(json_of("extend half.json --to 65536 --method " + method),
              json_of("extend . --to 65536 --method " + method));
  }
}

TEST_F(Extend, KeepsAScalingThatTheModelHas) {
  use_case("deepseek-v3-1");
  const json block = json_of("extend . --to 327680")["rope_scaling"];
  EXPECT_EQ(block["factor"], 80);
  EXPECT_EQ(block["mscale_all_dim"], 1);
  expect_words(contents("err"), {"rises from 40 to 80"});
  use_case("qwen2-5-3b-yarn");  // Its factor of 4 covers more than its window.
  EXPECT_EQ(json_of("extend . --to 65536")["rope_scaling"]["factor"], 4);
}

TEST_F(Extend, ChangesBothCopiesOfRepeatedSettings) {
  json config = recorded_case("qwen2-vl-2b")["config"];
  json text = config;
  text["model_type"] = "qwen2_vl_text";
  config["text_config"] = text;
  folder.write("config.json", config.dump());
  config = json_of("extend . --to 65536");
  EXPECT_EQ(config["max_position_embeddings"], 65536);
  EXPECT_EQ(config["rope_scaling"]["factor"], 2);
  EXPECT_EQ(config["rope_scaling"], config["text_config"]["rope_scaling"]);
}

// Transformers ignores rope_scaling in the first family, and needs these keys in the others' blocks.
TEST_F(Extend, WritesTheBlockThatTheFamilyNeeds) {
  const auto block_of = [this](const char* family, const std::string& method) {
    folder.write("config.json", config_of(family));
    return json_of("extend . --to 1000000 --method " + method)["rope_parameters"];
  };
  EXPECT_EQ(block_of("cohere2_moe", "llama3")["rope_theta"], 10000);
  EXPECT_EQ(block_of("cosmos3_edge_text", "ntk")["mrope_section"], json({24, 20, 20}));
  EXPECT_EQ(block_of("mimo_v2_flash", "yarn")["full_attention"]["partial_rotary_factor"], 0.334);
}

TEST_F(Extend, ExtendsAnEncoderAndNamesAnyOtherStack) {
  const std::string part = R"({"max_position_embeddings": 8192})";
  folder.write("config.json", config_of("t5gemma", R"("encoder": )" + part + R"(, "decoder": )" + part));
  json config = json_of("extend . --to 32k");
  EXPECT_EQ(config["encoder"]["rope_scaling"]["factor"], 4);
  EXPECT_EQ(config["encoder"], config["decoder"]);
  folder.write("config.json",
               config_of("t5gemma2", R"("encoder": {"text_config": )" + part + R"(}, "decoder": )" + part));
  config = json_of("extend . --to 32k");
  EXPECT_EQ(config["encoder"]["text_config"]["max_position_embeddings"], 32768);
  EXPECT_EQ(config["encoder"]["text_config"], config["decoder"]);
  folder.write("config.json", config_of("t5gemma", R"("decoder": )" + part));
  expect_error("extend . --to 32k", "encoder rotates too");

  folder.write("config.json", config_of("csm", R"("depth_decoder_config": {}, "vision_config": {"rope_theta": 100})"));
  expect_error("extend . --to 32k", "depth_decoder_config rotates too");
  config = json_of("extend . --to 32k --ignore-key depth_decoder_config");
  EXPECT_EQ(config["depth_decoder_config"], json::object());
  EXPECT_EQ(config["max_position_embeddings"], 32768);
}

TEST_F(Extend, WarnsWhereTheResultNeedsCare) {
  use_case("llama-2-7b");
  EXPECT_EQ(json_of("extend . --to 8192 --method dynamic")["max_position_embeddings"], 4096);
  expect_words(contents("err"), {"the window stays 4,096"});
  for (const char* arguments : {"--to 8k --method linear", R"(--to 8k --scaling '{"type": "linear", "factor": 3}')",
                                "--to 32k --method ntk", "--to 8k --scaling null"}) {
    EXPECT_EQ(status_of(std::string("extend . ") + arguments), 0);
    expect_words(contents("err"), {"without fine-tuning"});
  }
  for (const char* arguments :
       {"--to 32k", "--to 8k --method ntk", R"(--to 32k --scaling '{"type": "ntk", "factor": 16}')"}) {
    EXPECT_EQ(status_of(std::string("extend . ") + arguments), 0);
    EXPECT_EQ(contents("err"), "");
  }
  use_case("command-r7b");
  EXPECT_EQ(status_of("extend . --to 500000"), 0);
  expect_words(contents("err"), {"attend within 4,096 tokens"});
  folder.write("config.json", config_of("internlm2"));
  EXPECT_EQ(json_of("extend . --to 8192")["rope_scaling"]["type"], "yarn");
  expect_words(contents("err"), {"its own code"});
}

TEST_F(Extend, RefusesWithTheCause) {
  const auto refuses = [this](const std::string& name, const std::string& arguments, const char* cause) {
    use_case(name);
    expect_error("extend . " + arguments, cause);
  };
  refuses("llama-2-7b", "", "--to");
  refuses("llama-2-7b", "--to 4096", "above the trained window, 4,096");
  EXPECT_EQ(status_of("extend . --to 4097"), 0);
  EXPECT_EQ(status_of("extend . --to 2147483648"), 0);
  refuses("llama-2-7b", "--to 2147483649", "2147483648");
  refuses("llama-2-7b", "--to 8192 --method cubic", "it must be yarn");
  refuses("llama-2-7b", "--to 8192 --method longrope", "a factor for each pair");
  refuses("llama-2-7b", "--to 8192 --method ntk --scaling null", "not both");
  refuses("llama-2-7b", "--to 8192 --scaling '[1]'", "must be an object");
  refuses("llama-2-7b", R"(--to 8192 --scaling '{"factor": 2}')", "which scaling");
  refuses("llama-2-7b", R"(--to 8192 --scaling '{"type": "yarn", "factor": "2"}')", "factor");
  refuses("llama-2-7b", R"(--to 8192 --scaling '{"type": "dynamic_yarn"}')", "Transformers has no");
  refuses("llama-3-1-8b", "--to 262144", "name the method llama3");
  refuses("llama-3-1-8b", "--to 131072 --method llama3", "already scaled to a window of 131,072");
  refuses("gemma-3-27b", "--to 262144", "which window that starts from");
  refuses("gemma-4-31b", "--to 524288", "proportional");
  refuses("phi-3-mini-4k", "--to 8192", "no scaling but longrope");
  refuses("phi-3-mini-128k", "--to 262144", "already has the scaling longrope");
  refuses("modernbert-base", "--to 16384 --method ntk", "different bases");
  refuses("gpt-j-6b", "--to 8192", "takes no scaling");
  refuses("falcon-alibi", "--to 8192", "no RoPE");
  folder.write("config.json", config_of("mistral4"));
  expect_error(R"(extend . --to 2000000 --scaling '{"type": "ntk"}')", "for the whole head");
  folder.write("config.json", config_of("glm4v", R"("hidden_size": 4096, "partial_rotary_factor": 0.5)"));
  expect_error("extend . --to 2000000", "only from a text_config");
  for (const char* family : {"beam", "dots3_note_text"}) {
    folder.write("config.json", config_of(family));
    expect_error("extend . --to 2000000", "for each type of layer");
  }
  folder.write("config.json", config_of("gpt2"));
  expect_error("extend . --to 8192", "learned table of 1,024 rows");
  folder.write("params.json", R"({"dim": 64, "n_layers": 2, "n_heads": 2})");
  expect_error("extend params.json --to 8192", "give the model's config.json");
  folder.write("model.gguf", "GGUF");
  expect_error("extend model.gguf --to 8192", "a GGUF file cannot be extended");
}

}  // namespace
}  // namespace posenc::testing
