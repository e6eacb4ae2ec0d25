// Runs the posenc command through a shell.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <initializer_list>
#include <sstream>
#include <string>

#include "config/common.hpp"

namespace posenc::testing {

inline int occurrences(const std::string& text, const std::string& part) {
  int found = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++found;
  return found;
}

class Command : public ::testing::Test {
 protected:
  [[nodiscard]] std::string contents(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder.path / name).rdbuf();
    return text.str();
  }

  // Runs it in the folder, and gives the exit status.
  [[nodiscard]] int status_of(const std::string& arguments, const std::string& input = {}) const {
    folder.write("in", input);
    const std::string line = "cd '" + folder.path.string() + "' && " + shell_prefix + "'" POSENC_COMMAND "' " +
                             arguments + " <in >out 2>err";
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

  [[nodiscard]] json json_of(const std::string& arguments) const {
    return json::parse(output_of(arguments), nullptr, false);
  }

  void use_case(const std::string& name, const std::string& file = "config.json") const {
    folder.write(file, recorded_case(name)["config"].dump());
  }

  // Of `inspect --json`, against what was recorded from Transformers, which computes in float32.
  static void expect_frequencies(const json& layer, const json& check) {
    for (const char* key : {"attention_factor", "softmax_scale_factor"})
      EXPECT_NEAR(layer[key], check[key], 2e-6) << key;
    ASSERT_EQ(layer["inverse_frequencies"].size(), check["inverse_frequencies"].size());
    for (std::size_t pair = 0; pair < check["inverse_frequencies"].size(); ++pair) {
      const double expected = check["inverse_frequencies"][pair];
      EXPECT_NEAR(layer["inverse_frequencies"][pair], expected, 1e-6 * expected) << "pair " << pair;
    }
  }

  static std::string place_of(const json& check) {
    return " --layer " + check["layer"].dump() + " --length " + check["sequence_length"].dump();
  }

  Scratch folder;
  std::string shell_prefix;
};

}  // namespace posenc::testing
