// The posenc command on a GGUF file.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <string>

#include "gguf/common.hpp"

namespace posenc::testing {
namespace {

// Standard output and standard error together.
std::string output_of(const std::string& arguments, const std::filesystem::path& file, int expected_status = 0,
                      const std::string& input = "") {
  const std::string line = "echo '" + input + "' | '" POSENC_COMMAND "' " + arguments + " '" + file.string() + "' 2>&1";
  std::FILE* pipe = popen(line.c_str(), "r");
  std::string output;
  for (std::array<char, 256> chunk{}; std::fgets(chunk.data(), chunk.size(), pipe) != nullptr;) output += chunk.data();
  const int status = pclose(pipe);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == expected_status) << output;
  return output;
}

TEST(Command, InspectsAndPlots) {
  const TinyGguf tiny{"qwen2", {{"rope.scaling.type", "yarn"}, {"rope.scaling.factor", 4.0}}};
  EXPECT_PRED2(holds, output_of("inspect", tiny.write()), "yarn x4");
  EXPECT_PRED2(holds, output_of("inspect --json", tiny.write("sha256-no-extension")), "1.138629436");  // 0.1 ln 4 + 1
  EXPECT_PRED2(holds, output_of("plot", tiny.write("my-model.gguf")), "my-model");
}

TEST(Command, RotatesInThePairingOfTheArchitecture) {
  const std::filesystem::path file = TinyGguf{"llama", {{"attention.key_length", 4}}}.write();
  const std::string input = R"({"positions": [1], "heads": [[1, 2, 3, 4]]})";
  EXPECT_PRED2(holds, output_of("rotate", file, 0, input), "-1.142639");
  EXPECT_PRED2(holds, output_of("rotate --as qwen2", file, 0, input), "-1.984110");
}

TEST(Command, RefusesWithTheCause) {
  const std::filesystem::path file = TinyGguf{"llama"}.write();
  EXPECT_PRED2(holds, output_of("inspect --scaling '{\"rope_type\": \"cubic\"}'", file, 1), "cubic");
  std::filesystem::resize_file(file, 2);
  EXPECT_PRED2(holds, output_of("inspect", file, 1), "truncated");
}

}  // namespace
}  // namespace posenc::testing
