// posenc diff, on files.
#include <algorithm>

#include "command.hpp"
#include "gguf/gguf_bytes.hpp"

namespace posenc::testing {
namespace {

class Diff : public Command {
 protected:
  // A key goes under the architecture, as in tests/data/gguf/converted.json.
  void write_gguf(const json& record) const {
    const std::string architecture = record["architecture"];
    GgufKeys keys{{"general.architecture", architecture}};
    for (const auto& [key, value] : record["keys"].items()) {
      GgufValue& entry = keys[std::string(architecture).append(".").append(key)];
      if (value.is_string()) entry = value.get<std::string>();
      if (value.is_number_integer()) entry = value.get<int>();
      if (value.is_number_float() || key == "rope.freq_base") entry = value.get<double>();
    }
    std::vector<GgufTensor> tensors;
    for (const auto& [name, values] : record["tensors"].items()) tensors.push_back({name, values});
    folder.write("model.gguf", gguf_bytes::file(keys, tensors));
  }

  void expect_different(const std::string& files, std::initializer_list<const char*> phrases) const {
    EXPECT_EQ(status_of("diff " + files), 1) << contents("err");
    expect_words(contents("out"), phrases);
  }
};

TEST_F(Diff, SpellingsDoNotCount) {
  for (const std::string name : {"gemma-3-27b", "llama-3-1-8b"}) {
    use_case(name);
    use_case(name + "-v5", "v5.json");
    expect_words(output_of("diff . v5.json"), {"alike"});
  }
  folder.write("params.json", R"({"dim": 4096, "n_layers": 32, "n_heads": 32, "use_scaled_rope": true})");
  expect_words(output_of("diff . params.json"), {"alike", "on permuted weights"});
}

TEST_F(Diff, FindsAScalingThatOnlyLaterLayersHaveLost) {
  json config = recorded_case("gemma-3-27b")["config"];
  folder.write("good.json", config.dump());
  config["text_config"].erase("rope_scaling");
  folder.write("lost.json", config.dump());
  expect_different("good.json lost.json",
                   {"frequencies of layers 5, 11, 17, ... 59", "8 times as fast in B", "linear x8"});
  EXPECT_EQ(occurrences(contents("out"), " of layer"), 1);
}

TEST_F(Diff, KnowsWhatTheConverterDoes) {
  const json records = load_json(POSENC_TEST_DATA "/gguf/converted.json");
  const auto is_llama = [](const json& record) { return record["name"] == "llama-3-1-8b"; };
  json record = *std::find_if(records.begin(), records.end(), is_llama);
  folder.write("config.json", record["config"].dump());
  write_gguf(record);
  expect_words(output_of("diff . model.gguf"), {"alike", "on permuted weights"});
  record["tensors"].clear();
  write_gguf(record);
  expect_different(". model.gguf", {"pairs 29-63 differ"});
}

TEST_F(Diff, ComparesEveryStackOrNamesIt) {
  const auto write = [this](const char* name, const char* type, const json& parts) {
    json config{{"model_type", type}};
    config.update(parts);
    folder.write(name, config.dump());
  };
  const json fast{{"rope_theta", 1e4}};
  const json slow{{"rope_theta", 1e6}};
  write("a", "t5gemma", {{"encoder", fast}, {"decoder", fast}});
  write("b", "t5gemma", {{"encoder", slow}, {"decoder", fast}});
  expect_different("a b", {"encoder's frequencies of layers 0-25"});
  write("b", "t5gemma", {{"encoder", {{"rope_parameters", fast}}}, {"decoder", fast}});
  expect_words(output_of("diff a b"), {"alike"});

  for (const std::string key : {"talker_config", "depth_decoder_config", "some_new_stack"}) {
    write("a", "llama", {{key, {{"hidden_size", 64}, {"rope_theta", 1e4}, {"dtype", "float32"}}}});
    write("same", "llama", {{key, {{"hidden_size", 64}, {"rope_theta", 1e4}}}});
    write("other", "llama", {{key, {{"hidden_size", 64}, {"rope_theta", 1e6}}}});
    write("without", "llama", json::object());
    expect_words(output_of("diff a same"), {"alike.\n"});
    for (const std::string files : {"a other", "a without", "without a"}) {
      EXPECT_EQ(status_of("diff " + files), 2) << files;
      expect_words(contents("err"), {key.c_str(), "was not compared", "--ignore-key"});
      expect_words(output_of("diff --ignore-key unused --ignore-key " + key + " " + files), {"alike"});
    }
  }
  write("a", "llama", {{"audio_config", {{"d_model", 64}}}});
  expect_words(output_of("diff a without"), {"alike, in what was compared", "audio_config: not compared"});
}

TEST_F(Diff, ADoubtAboutOneFileIsNoAgreement) {
  const auto with_chunks = [](int local) {
    return config_of(
        "qwen2", R"("dual_chunk_attention_config": {"chunk_size": 8192, "local_size": )" + std::to_string(local) + "}");
  };
  folder.write("a", with_chunks(512));
  folder.write("b", with_chunks(1024));
  folder.write("plain", config_of("qwen2"));
  expect_words(output_of("diff a a"), {"alike, in what was compared"});
  for (const std::string files : {"a b", "a plain", "plain a"}) {
    EXPECT_EQ(status_of("diff " + files), 2) << files;
    expect_words(contents("err"), {"no difference was found, but", "dual_chunk_attention_config"});
  }
}

TEST_F(Diff, TroubleIsStatusTwo) {
  use_case("llama-2-7b");
  folder.write("broken.json", "{");
  for (const std::string arguments : {". missing", "broken.json .", ".", ". . .", ". . --nonsense"}) {
    EXPECT_EQ(status_of("diff " + arguments), 2) << arguments;
    EXPECT_EQ(contents("out"), "");
    EXPECT_NE(contents("err"), "");
  }
}

}  // namespace
}  // namespace posenc::testing
