// posenc rotate, and the frequencies that inspect gives for it.
#include <algorithm>

#include "command.hpp"

namespace posenc::testing {
namespace {

class Rotate : public Command {
 protected:
  void expect_recorded(const json& check, const std::string& options) const {
    const std::string place = " ." + place_of(check) + options;
    const json layer = json::parse(output_of("inspect --json" + place));
    for (const char* key : {"head_dim", "rotary_dim", "rotary_offset", "pairing"})
      EXPECT_EQ(layer[key], check[key]) << key;
    expect_frequencies(layer, check);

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
};

TEST_F(Rotate, InspectAndRotateMatchEveryCase) {
  int checks = 0;
  for (const auto& entry : std::filesystem::directory_iterator(recorded_models / "cases")) {
    SCOPED_TRACE(entry.path().filename());
    const json recorded = load_json(entry.path());
    folder.write("config.json", recorded["config"].dump());
    const bool has_unread_keys = entry.path().stem() == "gpt-neox-ignored-keys";
    for (const json& check : recorded["checks"]) {
      expect_recorded(check, has_unread_keys ? " --ignore-key rope_theta --ignore-key partial_rotary_factor" : "");
      ++checks;
    }
  }
  EXPECT_GE(checks, 53);
}

TEST_F(Rotate, BadInput) {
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
