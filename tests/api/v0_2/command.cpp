// Every subcommand, flag and JSON member that the posenc command gained in 0.2, used as a script would use it.
// POSENC_COMMAND is the program's path. The wording of its reports and messages may change, and is not checked.
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

#include "../v0_1/check.hpp"

namespace v0_2::command {

using nlohmann::json;
using v0_1::expect;
using v0_1::expect_near;
using v0_1::Where;

class CommandNames : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_);
    write("llama.json", R"({"model_type": "llama", "head_dim": 8, "max_position_embeddings": 4096})");
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const { std::ofstream(folder_ / name) << text; }

  [[nodiscard]] json read(const std::string& name) const { return json::parse(std::ifstream(folder_ / name)); }

  // Gives the exit status. Standard input has no positions, for rotate.
  [[nodiscard]] int run(const std::string& arguments) const {
    write("in", R"({"positions": [], "heads": []})");
    const std::string line = "cd '" + folder_.string() + "' && '" POSENC_COMMAND "' " + arguments + " <in >out 2>err";
    const int status = std::system(line.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] json printed(const std::string& arguments, Where where = Where::current()) const {
    expect(run(arguments) == 0, where);
    return read("out");
  }

  // The object may have more members than these.
  static void expect_members(const json& object, const char* members, Where where = Where::current()) {
    const json expected = json::parse(members);
    for (const auto& [key, value] : expected.items()) {
      if (object.contains(key) && object.at(key) == value) continue;
      ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << key << " in " << object.dump();
    }
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + std::to_string(std::random_device()());
};

TEST_F(CommandNames, Diff) {
  write("same.json", R"({"model_type": "llama", "head_dim": 8, "rope_parameters": {"rope_theta": 10000}})");
  write("other.json", R"({"model_type": "llama", "head_dim": 8, "rope_theta": 500000})");
  write("own.json", R"({"model_type": "our_own", "head_dim": 8})");
  expect(run("diff llama.json same.json") == 0);
  expect(run("diff llama.json other.json") == 1);
  expect(run("diff llama.json missing.json") == 2);
  expect(run("diff llama.json own.json") == 2);
  expect(run("diff llama.json own.json --as llama") == 0);
}

TEST_F(CommandNames, Extend) {
  const json config = printed("extend llama.json --to 16384");
  expect_members(config, R"({"model_type": "llama", "head_dim": 8, "max_position_embeddings": 16384})");
  expect_members(config.at("rope_scaling"),
                 R"({"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 4096})");
  expect(run("extend llama.json --to 16384 -o a.json") == 0 && read("a.json") == config);
  expect(run("extend llama.json --to 16384 --method yarn --output b.json") == 0 && read("b.json") == config);
  expect(run("extend llama.json --to 16384 -o llama.json") == 1);

  write("own.json", R"({"model_type": "our_own", "head_dim": 8, "max_position_embeddings": 4096})");
  expect(printed("extend own.json --to 16384 --as llama").at("rope_scaling") == config.at("rope_scaling"));
  const json given = printed(R"(extend llama.json --to 16384 --scaling '{"rope_type": "yarn", "beta_fast": 16}')");
  expect_members(given.at("rope_scaling"), R"({"factor": 4, "beta_fast": 16})");
}

TEST_F(CommandNames, ExtendMethods) {
  const auto extended = [this](const std::string& method) {
    return printed("extend llama.json --to 16384 --method " + method);
  };
  expect_members(extended("linear").at("rope_scaling"), R"({"rope_type": "linear", "factor": 4})");
  expect_members(extended("dynamic").at("rope_scaling"), R"({"rope_type": "dynamic", "factor": 4})");
  expect_members(extended("ntk_by_parts").at("rope_scaling"), R"({"rope_type": "yarn", "attention_factor": 1})");
  expect_members(extended("llama3").at("rope_scaling"),
                 R"({"rope_type": "llama3", "factor": 4, "low_freq_factor": 1, "high_freq_factor": 4})");

  const json raised = extended("ntk");
  expect_near(raised.at("rope_theta"), 63496.042, 1e-3);  // 10,000 * 4^(8/6)
  expect_members(raised, R"({"original_rope_theta": 10000})");
  write("raised.json", raised.dump());
  expect_members(printed("inspect raised.json --json"), R"({"trained_base": 10000, "trained_length": 4096})");
}

TEST_F(CommandNames, Strict) {
  write("typo.json", R"({"model_type": "llama", "sliding_window": 512})");
  for (const std::string command : {"inspect", "rotate", "plot", "extend --to 16384", "diff llama.json"}) {
    expect(run(command + " llama.json --strict") == 0);
    expect(run(command + " typo.json --strict") == (command.starts_with("diff") ? 2 : 1));
  }
  expect(printed("inspect typo.json --json").at("doubts").at(0).is_string());
  expect_members(printed("inspect llama.json --json"), R"({"doubts": []})");
}

TEST_F(CommandNames, LayersInJson) {
  write("gemma.json", R"({"model_type": "gemma3_text", "num_hidden_layers": 6, "head_dim": 128, "sliding_window": 1024,
                          "rope_theta": 1e6, "rope_scaling": {"rope_type": "linear", "factor": 8}})");
  const json gemma = printed("inspect gemma.json --json");
  expect_members(gemma, R"({"trained_base": 10000, "factor": 1, "sliding_window": 1024, "attention_chunk": null,
                            "angles_group": 0, "permuted_weights": false})");
  expect_members(gemma.at("layer_kinds").at(1),
                 R"({"layers": [5], "head_dim": 128, "rotary_dim": 128, "rotary_offset": 0, "pairing": "half",
                     "base": 1e6, "scaling": "linear", "factor": 8, "angles_group": 1})");
  expect_members(printed("inspect gemma.json --json --layer 5"), R"({"factor": 8, "sliding_window": null})");

  write("scout.json", R"({"model_type": "llama4_text", "attention_chunk_size": 8192})");
  expect_members(printed("inspect scout.json --json"), R"({"attention_chunk": 8192})");
  expect_members(printed("inspect scout.json --json --layer 3"), R"({"angles_group": null})");

  write("deepseek.json", R"({"model_type": "deepseek_v32", "index_head_dim": 128, "qk_rope_head_dim": 64})");
  expect_members(printed("inspect deepseek.json --json").at("indexer"),
                 R"({"head_dim": 128, "rotary_dim": 64, "rotary_offset": 0, "pairing": "half", "angles_group": 0})");

  write("params.json", R"({"dim": 4096, "n_layers": 32, "n_heads": 32})");
  expect_members(printed("inspect params.json --json"), R"({"pairing": "interleaved", "permuted_weights": true})");
}

TEST_F(CommandNames, VisionInJson) {
  write("qwen.json", R"({"model_type": "qwen3_vl", "text_config": {},
                         "vision_config": {"hidden_size": 128, "num_heads": 16, "num_position_embeddings": 2304}})");
  const json tower = printed("inspect qwen.json --json").at("vision");
  expect_members(tower, R"({"family": "qwen3_vl_vision", "unsupported": null})");
  expect_members(tower.at("table"), R"({"rows": 48, "columns": 48})");
  const json& rope = tower.at("ropes").at(0);
  expect_members(rope, R"({"head_dim": 8, "rotary_dim": 8, "rotary_offset": 0, "pairing": "half",
                           "axis_of_pair": [0, 0, 1, 1]})");
  expect_near(rope.at("inverse_frequencies").at(3), 0.01);

  write("llava.json", R"({"model_type": "llava", "text_config": {}, "vision_config": {"model_type": "our_own"}})");
  expect(printed("inspect llava.json --json").at("vision").at("unsupported").is_string());
}

}  // namespace v0_2::command
