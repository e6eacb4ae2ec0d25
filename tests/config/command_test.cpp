// The posenc command, run through a shell.
#include <sys/wait.h>

#include <cstdlib>
#include <initializer_list>
#include <sstream>
#include <string>

#include "common.hpp"

namespace posenc::testing {
namespace {

class Command : public ::testing::Test {
 protected:
  [[nodiscard]] std::string contents(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder.path / name).rdbuf();
    return text.str();
  }

  // Runs it in the folder, and gives the exit status.
  [[nodiscard]] int status_of(const std::string& arguments, const std::string& input) const {
    folder.write("in", input);
    const std::string line =
        "cd '" + folder.path.string() + "' && '" POSENC_COMMAND "' " + arguments + " <in >out 2>err";
    const int status = std::system(line.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] std::string output_of(const std::string& arguments, const std::string& input = {}) const {
    EXPECT_EQ(status_of(arguments, input), 0) << arguments << ": " << contents("err");
    return contents("out");
  }

  void expect_error(const std::string& arguments, const char* words, const std::string& input = {}) const {
    EXPECT_EQ(status_of(arguments, input), 1) << arguments;
    EXPECT_EQ(contents("out"), "");
    expect_words(contents("err"), {words});
  }

  static void expect_words(const std::string& text, std::initializer_list<const char*> phrases) {
    for (const char* phrase : phrases) EXPECT_NE(text.find(phrase), std::string::npos) << phrase << " in " << text;
  }

  void use_case(const std::string& name) const { folder.write("config.json", recorded_case(name)["config"].dump()); }

  void expect_recorded(const json& check) const {
    const std::string place = " . --layer " + check["layer"].dump() + " --length " + check["sequence_length"].dump();
    const json layer = json::parse(output_of("inspect --json" + place));
    for (const char* key : {"head_dim", "rotary_dim", "rotary_offset", "pairing"})
      EXPECT_EQ(layer[key], check[key]) << key;
    for (const char* key : {"attention_factor", "softmax_scale_factor"})
      EXPECT_NEAR(layer[key], check[key], 2e-6) << key;
    ASSERT_EQ(layer["inverse_frequencies"].size(), check["inverse_frequencies"].size());
    for (std::size_t pair = 0; pair < check["inverse_frequencies"].size(); ++pair) {
      const double expected = check["inverse_frequencies"][pair];
      EXPECT_NEAR(layer["inverse_frequencies"][pair], expected, 1e-6 * expected);
    }

    const json& positions = check["positions"];
    const json input = {{"positions", positions},
                        {"heads", std::vector(positions.size(), known_head(check["head_dim"]))}};
    const json rotated = json::parse(output_of("rotate" + place, input.dump()))["rotated"];
    ASSERT_EQ(rotated.size(), positions.size());
    for (std::size_t token = 0; token < positions.size(); ++token) {
      const double position = *std::max_element(positions[token].begin(), positions[token].end());
      ASSERT_EQ(rotated[token].size(), check["head_dim"]);
      for (std::size_t c = 0; c < rotated[token].size(); ++c) {
        ASSERT_NEAR(rotated[token][c], check["rotated"][token][c], 2e-6 + 3e-7 * position);
      }
    }
  }

  Scratch folder;
};

TEST_F(Command, InspectAndRotateMatchEveryCase) {
  int checks = 0;
  for (const auto& entry : std::filesystem::directory_iterator(recorded_models / "cases")) {
    SCOPED_TRACE(entry.path().filename());
    const json recorded = load_json(entry.path());
    folder.write("config.json", recorded["config"].dump());
    for (const json& check : recorded["checks"]) {
      expect_recorded(check);
      ++checks;
    }
  }
  EXPECT_GE(checks, 53);
}

TEST_F(Command, InspectExplains) {
  use_case("llama-3-1-8b");
  expect_words(output_of("inspect config.json --length 131072"),
               {"8,192 tokens", "131,072 tokens", "not a measure of quality", "base 500,000, llama3 x8", "half pairing",
                "magnitude", "softmax factor", "query temperature", "29 pairs (0-28)", "6 pairs (29-34)",
                "29 pairs (35-63) would reach angles"});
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
  folder.write("config.json", config_of("llama", R"("rope_thetha": 5)"));
  expect_words(output_of("inspect ."), {"warning: rope_thetha"});
  expect_words(json::parse(output_of("inspect . --json"))["warnings"][0], {"rope_thetha"});
  EXPECT_EQ(json::parse(output_of("rotate .", R"({"positions": [], "heads": []})"))["rotated"], json::array());
  expect_words(contents("err"), {"warning", "rope_thetha"});
}

TEST_F(Command, PlotDrawsEachModelAndEscapesNames) {
  use_case("llama-3-1-8b");
  folder.write("<a>&\xFF.json", config_of("llama"));
  EXPECT_EQ(output_of("plot config.json '<a>&\xFF.json' -o chart.svg"), "");
  const std::string svg = contents("chart.svg");
  expect_words(svg, {"<svg ", "llama3 x8", "trained window, 8,192", "trained window, 2,048",
                     "&#60;a&#62;&#38;\uFFFD:", "</svg>"});
  int lines = 0;
  for (std::size_t at = 0; (at = svg.find("<polyline", at)) != std::string::npos; ++at) ++lines;
  EXPECT_EQ(lines, 4);
  expect_words(output_of(R"(plot . --scaling null --scaling '{"type": "linear", "factor": 2}')"),
               {"no scaling", "linear x2"});
}

TEST_F(Command, AFailedPlotKeepsTheOldFile) {
  use_case("falcon-alibi");
  folder.write("chart.svg", "old");
  expect_error("plot . -o chart.svg", "does not rotate");
  EXPECT_EQ(contents("chart.svg"), "old");
  use_case("llama-2-7b");
  expect_error("plot config.json -o config.json", "would overwrite");
  expect_error("plot . -o missing/chart.svg", "cannot be written");
}

TEST_F(Command, BadArguments) {
  use_case("llama-2-7b");
  expect_error("", "a command is needed");
  expect_error("inspect", "FILE");
  expect_error("inspect missing.json", "missing.json");
  expect_error("inspect . --layer 32", "0 to 31");
  expect_error("inspect . --layer -1", "--layer");
  expect_error("inspect . --length 0", "--length is 0");
  expect_error("inspect . --length 4k", "--length is 4k");
  expect_error("inspect . --scaling '{'", "not valid JSON");
}

TEST_F(Command, BadInputToRotate) {
  folder.write("config.json", config_of("llama", R"("head_dim": 2)"));
  expect_error("rotate .", "not valid JSON", "{");
  expect_error("rotate .", "named heads", R"({"positions": [1]})");
  expect_error("rotate .", "2 positions and 1 heads", R"({"positions": [1, 2], "heads": [[1, 0]]})");
  expect_error("rotate .", "heads[0] must be a list of 2", R"({"positions": [1], "heads": [[1]]})");
  expect_error("rotate .", "positions[0]", R"({"positions": ["1"], "heads": [[1, 0]]})");
  expect_error("rotate .", "position", R"({"positions": [1e300], "heads": [[1, 0]]})");
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  expect_error("rotate .", "positions[0]", R"({"positions": [)" + deep + R"(], "heads": [[1, 0]]})");
}

}  // namespace
}  // namespace posenc::testing
