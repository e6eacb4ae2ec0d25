// Does what the manual tells users to do.
#include "command.hpp"
#include "posenc/adapters/extend.hpp"

namespace posenc::testing {
namespace {

class Manual : public Command {
 protected:
  void SetUp() override { std::filesystem::create_directory_symlink(root / "examples", folder.path / "examples"); }

  // Standard output and standard error together.
  [[nodiscard]] std::string printed_by(const std::string& script) const {
    folder.write("script", "posenc() { '" POSENC_COMMAND "' \"$@\"; }\n" + script);
    const int status = std::system(("cd '" + folder.path.string() + "' && sh script >out 2>&1").c_str());
    EXPECT_TRUE(WIFEXITED(status));
    return contents("out");
  }

  // A line of three dots stands for any lines.
  static void expect_shown(const std::string& printed, const std::vector<std::string>& shown) {
    std::istringstream lines(printed);
    bool may_skip = false;
    for (const std::string& expected : shown) {
      if (expected != "...") {
        std::string line;
        while (std::getline(lines, line) && may_skip && line != expected) line.clear();
        ASSERT_EQ(line, expected) << printed;
      }
      may_skip = expected == "...";
    }
    EXPECT_TRUE(may_skip || lines.peek() == EOF) << printed;
  }

  // Runs each console block in turn, and gives their number.
  [[nodiscard]] int run_page(const std::string& name) const {
    std::ifstream page(root / "docs" / name);
    int blocks = 0;
    for (std::string line; std::getline(page, line);) {
      if (line != "```console") continue;
      std::string script;
      std::vector<std::string> shown;
      while (std::getline(page, line) && line != "```") {
        if (line.starts_with("$ ") || script.ends_with("\\\n")) {
          script += line.substr(2) + '\n';
        } else {
          shown.push_back(line);
        }
      }
      SCOPED_TRACE(script);
      expect_shown(printed_by(script), shown);
      ++blocks;
    }
    return blocks;
  }

  const std::filesystem::path root = POSENC_TEST_DATA "/../..";
};

TEST_F(Manual, TheCommandsPrintWhatItShows) {
  std::filesystem::create_directory(folder.path / "docs");
  EXPECT_GE(run_page("command.md"), 5);
  EXPECT_GE(run_page("long-range.md"), 3);
  std::ostringstream picture;
  picture << std::ifstream(root / "docs" / "policies.svg").rdbuf();
  EXPECT_EQ(contents("docs/policies.svg"), picture.str());
}

TEST_F(Manual, DiffAndExtendFromCpp) {
  const std::filesystem::path model_folder = root / "examples" / "models" / "smollm2-135m";
  const posenc::ModelPositions before = posenc::read(model_folder).value();
  const posenc::Yarn yarn{.factor = 4, .trained_length = 8192};
  const posenc::ExtendedConfig longer = posenc::extend(model_folder, {.length = 32768, .policy = yarn}).value();
  const posenc::ModelDiff found = posenc::diff(before, longer.model).value();

  EXPECT_EQ(longer.text, output_of("extend examples/models/smollm2-135m --to 32768"));
  ASSERT_EQ(found.differences.size(), 2U);
  EXPECT_EQ(found.differences[1].message, "1 in A, but 1.13863 in B");  // 0.1 ln 4 + 1
  expect_words(extend_text(longer.text, {.length = 32768}).message(), {"already scaled to a window of 32,768"});
}

}  // namespace
}  // namespace posenc::testing
