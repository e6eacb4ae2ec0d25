// Files as people and programs really save them.
#include <string>

#include "common.hpp"

namespace posenc::testing {
namespace {

const std::string clean_file = R"({
  "model_type": "llama",
  "hidden_size": 1024,
  "num_attention_heads": 8,
  "max_position_embeddings": 131072,
  "rope_theta": 10000.0,
  "rope_scaling": {"type": "yarn", "factor": 32.0, "original_max_position_embeddings": 4096}
})";

std::string with(const std::string& from, const std::string& to) {
  std::string text = clean_file;
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string with_member(const std::string& member) { return with("\"hidden_size\"", member + "\"hidden_size\""); }

TEST(Files, EverySpellingGivesTheSameResult) {
  for (const std::string& text : {
           clean_file,
           "\xEF\xBB\xBF" + clean_file,
           with("\n", "\r\n"),
           with("\n", " // it's \"NaN, }\r"),
           "/* a [ comment */" + clean_file + "// the end",
           with("10000.0", "10000"),
           with("10000.0", "1E4"),
           with("4096", "4096.0"),
           with("1024", "1024.0"),
           with("yarn", "YaRN"),
           with("\"type\"", "\"rope_type\""),
           with("rope_scaling", "rope_parameters"),
           with("4096}", "4096, /* last */ },"),
           with("4096}", R"(4096, "attention_factor": null, "beta_fast": null})"),
           with_member(R"("rope_parameters": null, "head_dim": null,)"),
           with_member(R"("rope_parameters": {},)"),
           with_member(R"("time_step_limit": [0.0, Infinity, -Infinity], "loss": NaN,)"),
           with_member(R"("_name_or_path": "C:\\models\\", "url": "https://x/*y*/ NaN \",]", "name": "模型",)"),
       }) {
    SCOPED_TRACE(text);
    const Result<ModelPositions> model = hugging_face::read_text(text);
    ASSERT_TRUE(succeeds(model));
    const Frequencies& frequencies = model.value().layers[0].rope.frequencies();
    ASSERT_EQ(frequencies.values.size(), 64U);
    EXPECT_NEAR(frequencies.values[40], 8.05773e-4, 1e-9);
    EXPECT_NEAR(frequencies.magnitude, 1.34657359, 1e-8);
    EXPECT_EQ(model.value().warnings, std::vector<std::string>{});
  }
}

TEST(Files, AnEmptyBlockIsNoBlock) {
  for (const std::string block : {R"("rope_scaling": null)", R"("rope_scaling": {})", R"("rope_parameters": null)"}) {
    EXPECT_EQ(read_as("llama", block).value().layers[0].scaling, "");
    EXPECT_EQ(read_as("gpt_oss", block).value().layers[0].scaling, "yarn");
  }
}

TEST(Files, WhatIsInDoubtIsRefusedWithItsPlace) {
  using hugging_face::read_text;
  EXPECT_TRUE(refused(read_text(with("32.0", "\"32\"")), {"rope_scaling.factor is \"32\"", "without quotes"}));
  EXPECT_TRUE(
      refused(read_text(with(R"("type": "yarn",)", "")), {"rope_scaling.factor is 32", "rope_type is missing"}));
  EXPECT_TRUE(refused(read_text(with("1024,", "1024")), {"not valid JSON", "line 4"}));
  EXPECT_TRUE(refused(read_text(with("10000.0", "None")), {"not valid JSON", "line 6"}));
  EXPECT_TRUE(refused(read_text(with("llama", "ll\xE1ma")), {"UTF-8", "line 2"}));
  EXPECT_TRUE(refused(read_text(clean_file.substr(0, 60)), {"not valid JSON", "line 4"}));
  EXPECT_TRUE(refused(read_text(clean_file + clean_file), {"not valid JSON", "line 8"}));
  EXPECT_TRUE(refused(read_text("\xFF\xFE{"), {"not valid JSON in UTF-8"}));
  EXPECT_TRUE(refused(read_text(" \r\n"), {"it is empty"}));
  EXPECT_TRUE(refused(read_text("[]"), {"array, not an object"}));
}

TEST(Files, APathIsAFileOrAFolder) {
  const Scratch folder;
  EXPECT_TRUE(refused(hugging_face::read_file(folder.path), {"config.json", "No such file"}));
  EXPECT_TRUE(succeeds(hugging_face::read_file(folder.write("config.json", clean_file))));
  EXPECT_TRUE(succeeds(hugging_face::read_file(folder.path)));
  EXPECT_TRUE(
      refused(hugging_face::read_file(folder.write("bad.json", with("32.0", "0"))), {"bad.json: ", "factor is 0"}));
}

TEST(Limits, Size) {
  constexpr std::size_t limit = std::size_t{64} << 20;
  const Scratch folder;
  const std::filesystem::path file = folder.write("config.json", clean_file);
  std::filesystem::resize_file(file, limit + 1);
  EXPECT_TRUE(refused(hugging_face::read_file(file), {"64 MiB"}));
  EXPECT_TRUE(refused(hugging_face::read_text(std::string(limit + 1, ' ')), {"64 MiB"}));
  EXPECT_TRUE(refused(hugging_face::read_file("/dev/zero"), {"64 MiB"}));
}

TEST(Limits, Nesting) {
  const auto nested = [](std::size_t levels) {
    return with_member("\"x\": " + std::string(levels - 1, '[') + std::string(levels - 1, ']') + ",");
  };
  EXPECT_TRUE(succeeds(hugging_face::read_text(nested(200))));
  EXPECT_TRUE(succeeds(hugging_face::read_text(with_member("\"x\": \"" + std::string(300, '[') + "\","))));
  for (const std::size_t levels : {201U, 100'000U}) {
    EXPECT_TRUE(refused(hugging_face::read_text(nested(levels)), {"nesting", "200"}));
    EXPECT_TRUE(refused(hugging_face::read_json(json::parse(nested(levels))), {"nesting", "200"}));
  }
}

TEST(Limits, Values) {
  EXPECT_TRUE(refused(hugging_face::read_text("[" + std::string(5'000'000, ',')), {"5 million values"}));
}

TEST(Limits, KindsOfLayer) {
  const auto with_bases = [](int count) {
    json config{{"model_type", "granite_swa"}, {"num_hidden_layers", count}, {"head_dim", 4}};
    for (int layer = 0; layer < count; ++layer) config["layer_rope_theta"].push_back(100 + layer);
    return hugging_face::read_json(config);
  };
  EXPECT_EQ(with_bases(1000).value().layers.back().base, 1099);
  EXPECT_TRUE(refused(with_bases(1001), {"1000 different"}));
}

TEST(Limits, Layers) {
  EXPECT_EQ(read_as("llama", R"("num_hidden_layers": 10000)").value().layers.size(), 10000U);
  EXPECT_TRUE(refused(read_as("llama", R"("num_hidden_layers": 10001)"), {"num_hidden_layers is 10001", "10000"}));
  EXPECT_TRUE(refused(read_as("gpt2", R"("n_layer": 1e30)"), {"n_layer is 1e+30", "10000"}));
}

}  // namespace
}  // namespace posenc::testing
