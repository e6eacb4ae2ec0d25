// What the command does to files and to the terminal.
#include "command.hpp"

namespace posenc::testing {
namespace {

namespace fs = std::filesystem;

TEST_F(Command, AFailedPlotKeepsTheOldFile) {
  use_case("falcon-alibi");
  folder.write("chart.svg", "<svg/>");
  expect_error("plot . -o chart.svg", "does not rotate");
  EXPECT_EQ(contents("chart.svg"), "<svg/>");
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
  folder.write("chart.svg", "<svg/>");
  shell_prefix = "ulimit -f 1 && ";
  expect_error("plot . -o chart.svg", "chart.svg cannot be written");
  expect_error("plot . -o new.svg", "new.svg cannot be written");
  EXPECT_EQ(contents("chart.svg"), "<svg/>");
  // Beside those two files, only standard input, output and error.
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path), {}), 5);
}

TEST_F(Command, OutputReplacesOnlyItsOwnKind) {
  use_case("llama-2-7b");
  const std::string config =
      "\xEF\xBB\xBF"
      R"({"model_type": "gpt2", "limit": Infinity,})";
  const std::string svg = "<?xml version=\"1.0\"?>\n<!-- A chart. -->\n<svg/>";
  const std::vector<std::string> others{std::string("\x02\0\0\0\0\0\0\0{}", 10),
                                        R"({"weight_map": {}})",
                                        "[1]",
                                        "{\"model_type\": \"a\"}\n{\"model_type\": \"b\"}\n",
                                        "drew <svg/>",
                                        "<html><svg/>"};
  for (const bool is_plot : {true, false}) {
    const std::string command = is_plot ? "plot ." : "extend . --to 8k";
    const auto expect_kept = [&](const std::string& old) {
      folder.write("target", old);
      expect_error(command + " -o target", "would overwrite");
      EXPECT_EQ(contents("target"), old);
    };
    std::ranges::for_each(others, expect_kept);
    expect_kept(is_plot ? config : svg);
    for (const std::string& old : {is_plot ? svg : config, std::string()}) {
      folder.write("target", old);
      EXPECT_EQ(output_of(command + " -o target"), "");
      EXPECT_EQ(contents("target"), output_of(command));
    }
  }
}

TEST_F(Command, OutputReplacesALinkAndKeepsPermissions) {
  use_case("llama-2-7b");
  const fs::perms only_mine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("blob", "<svg/>"), only_mine);
  fs::create_symlink("blob", folder.path / "soft");
  fs::create_hard_link(folder.path / "blob", folder.path / "hard");
  fs::create_symlink("missing", folder.path / "dangling");
  for (const std::string link : {"soft", "hard", "dangling"}) {
    EXPECT_EQ(output_of("plot . -o " + link), "");
    EXPECT_EQ(contents(link), output_of("plot ."));
  }
  EXPECT_EQ(contents("blob"), "<svg/>");
  EXPECT_FALSE(fs::exists(folder.path / "missing"));
  EXPECT_EQ(fs::status(folder.path / "hard").permissions(), only_mine);
  fs::create_symlink("loop", folder.path / "loop");
  expect_error("plot . -o loop", "cannot be written");
  expect_error("plot . -o ..", "cannot be written");
}

TEST_F(Command, StreamsAreWrittenWhereTheyStand) {
  use_case("llama-2-7b");
  const std::string config = output_of("extend . --to 8k");
  EXPECT_EQ(output_of("extend . --to 8k -o -"), config);
  EXPECT_EQ(output_of("extend . --to 8k -o /dev/null"), "");
  fs::create_symlink("/dev/fd/3", folder.path / "link");
  for (const std::string stream : {"/dev/fd/3", "/proc/self/fd/3", "/dev/stdout >&3", "/dev/stderr 2>&3", "link"}) {
    shell_prefix =
        "exec 3>log && around() { echo before >&3; eval \"$1\" extend . --to 8k -o $2; echo after >&3; } && around ";
    EXPECT_EQ(output_of("'" + stream + "'"), "");
    EXPECT_EQ(contents("log"), "before\n" + config + "after\n") << stream;
  }
}

TEST_F(Command, ForExtendAFolderMeansItsConfig) {
  use_case("llama-2-7b");
  EXPECT_EQ(output_of("extend . --to 8k -o long/"), "");
  EXPECT_EQ(output_of("extend . --to 1M -o long"), "");
  EXPECT_EQ(contents("long/config.json"), output_of("extend . --to 1048576"));
  expect_error("extend long --to 2m -o long", "is an input");
  expect_error("extend config.json --to 8k -o .", "is an input");
  expect_error("extend . --to 8k -o no/such/", "there is no folder no");
  for (const std::string length : {"k", "0k", "1.5k", "8kb", "9007199254740993k"}) {
    expect_error("extend . --to " + length, "such as 32768 or 32k");
  }
}

TEST_F(Command, ControlCharactersAreSpelledOut) {
  const std::string name = "a\x1b[2J\n\x7f\xC2\x9B\u00e9";
  const char* shown = "a\\x1b[2J\\x0a\\x7f\\x9b\u00e9";
  expect_error("inspect 'caf\xE9'", "caf\\xe9");
  expect_error("inspect '\xED\xA0\x80'", R"(\xed\xa0\x80)");
  expect_error("inspect '" + name + "'", shown);
  expect_error("inspect . --layer '" + name + "'", shown);
  folder.write(name, config_of("llama", R"("twice": 1, "twice": 2)"));
  expect_words(output_of("plot '" + name + "'"), {shown});
  expect_words(contents("err"), {shown});
  expect_words(output_of("diff '" + name + "' '" + name + "'"), {shown});
}

}  // namespace
}  // namespace posenc::testing
