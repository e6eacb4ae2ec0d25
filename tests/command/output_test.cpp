// What the command does to files and to the terminal.
#include "command.hpp"

namespace posenc::testing {
namespace {

namespace fs = std::filesystem;

TEST_F(Command, AFailedPlotKeepsTheOldFile) {
  use_case("falcon-alibi");
  folder.write("chart.svg", "old");
  expect_error("plot . -o chart.svg", "does not rotate");
  EXPECT_EQ(contents("chart.svg"), "old");
  use_case("llama-2-7b");
  expect_error("plot config.json -o config.json", "would overwrite");
  expect_error("plot . -o missing/chart.svg", "cannot be written");
}

TEST_F(Command, NoOutputReplacesAnInput) {
  use_case("llama-2-7b");
  const std::string config = contents("config.json");
  fs::create_symlink("config.json", folder.path / "soft");
  fs::create_hard_link(folder.path / "config.json", folder.path / "hard");
  folder.write("part-00002-of-00002.gguf", "GGUF");
  for (const std::string command : {"plot . -o ", "extend . --to 9999 -o "}) {
    for (const char* output : {"./config.json", "soft", "hard", "part-00002-of-00002.gguf"}) {
      expect_error(command + output, "would overwrite");
    }
  }
  EXPECT_EQ(contents("config.json"), config);
  fs::create_directory(folder.path / "meta");
  folder.write("meta/params.json", R"({"dim": 64, "n_layers": 2, "n_heads": 2})");
  expect_error("plot . meta -o meta/params.json", "would overwrite");
}

TEST_F(Command, AWriteThatFailsHalfwayKeepsTheOldFile) {
  use_case("llama-2-7b");
  folder.write("chart.svg", "old");
  shell_prefix = "ulimit -f 1 && ";
  expect_error("plot . -o chart.svg", "chart.svg cannot be written");
  expect_error("plot . -o new.svg", "new.svg cannot be written");
  EXPECT_EQ(contents("chart.svg"), "old");
  // Beside those two files, only standard input, output and error.
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path), {}), 5);
}

TEST_F(Command, OutputKeepsLinksAndPermissions) {
  use_case("llama-2-7b");
  const fs::perms only_mine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("chart.svg", "old"), only_mine);
  fs::create_symlink("chart.svg", folder.path / "link");
  EXPECT_EQ(output_of("plot . -o link"), "");
  EXPECT_EQ(contents("chart.svg"), output_of("plot ."));
  EXPECT_TRUE(fs::is_symlink(folder.path / "link"));
  EXPECT_EQ(fs::status(folder.path / "chart.svg").permissions(), only_mine);
  fs::create_symlink("loop", folder.path / "loop");
  expect_error("plot . -o loop", "cannot be written");
  expect_error("plot . -o ..", "cannot be written");
}

TEST_F(Command, ControlCharactersAreSpelledOut) {
  const std::string name = "a\x1b[2J\n\x7f\xC2\x9B\x9B";
  const char* shown = "a\\x1b[2J\\x0a\\x7f\\x9b\uFFFD";
  expect_error("inspect '" + name + "'", shown);
  expect_error("inspect . --layer '" + name + "'", shown);
  folder.write(name, config_of("llama", R"("rope_thetha": 5)"));
  expect_words(output_of("plot '" + name + "'"), {shown});
  expect_words(contents("err"), {shown});
  expect_words(output_of("diff '" + name + "' '" + name + "'"), {shown});
}

}  // namespace
}  // namespace posenc::testing
