// posenc plot.
#include "command.hpp"

namespace posenc::testing {
namespace {

TEST_F(Command, PlotDrawsEachModelAndEscapesNames) {
  use_case("llama-3-1-8b");
  folder.write("<a>&\xFF.json", config_of("llama"));
  EXPECT_EQ(output_of("plot config.json '<a>&\xFF.json' -o chart.svg"), "");
  const std::string svg = contents("chart.svg");
  expect_words(svg, {"<svg ", "llama3 x8", "trained window, 8,192", "trained window, 2,048",
                     "&#60;a&#62;&#38;\\xff:", "</svg>"});
  EXPECT_EQ(occurrences(svg, "<polyline"), 2 * 3);  // Two panels; only the scaled model has a baseline.
  expect_words(output_of(R"(plot . --scaling null --scaling '{"type": "linear", "factor": 2}')"),
               {"no scaling", "linear x2"});
  EXPECT_EQ(occurrences(contents("out"), "baseline"), 0);
}

TEST_F(Command, PlotHasTheBaselineTheTargetAndEveryKindOfLayer) {
  use_case("gemma-3-27b");
  expect_words(output_of("plot . --length 500000"),
               {"layers 0-4, 6-10", "no scaling, base 10,000", "layers 5, 11, 17, ... 59: linear x8",
                "unscaled baseline, base 1,000,000", "target length, 500,000"});
  EXPECT_EQ(occurrences(contents("out"), R"(width="920.0")"), 0);  // The page grows with a long label.
  EXPECT_EQ(occurrences(output_of("plot . --layer 0"), "<polyline"), 2);
  expect_words(contents("out"), {R"(width="920.0")"});
  use_case("llama-4-scout");
  expect_words(output_of("plot ."), {"layers 3, 7, 11, ... 47: no rotation", "target length, 10,485,760"});
  expect_error("plot . --layer 3", "layer 3 does not rotate");
  use_case("smollm2-135m");
  expect_words(output_of(R"(plot . --scaling '{"rope_theta": 1e6}')"),
               {"unscaled baseline, base 100,000", ": base changed to 1,000,000"});
}

TEST_F(Command, PlotKeepsAPathWhole) {
  for (const std::string name : {"a,b", "[a,b]", "[c]"}) {
    use_case("llama-2-7b", name);
    EXPECT_EQ(output_of("plot '" + name + "' '" + name + "' -o '[x,y]'"), "");
    EXPECT_EQ(occurrences(contents("[x,y]"), name + ": no scaling"), 2) << name;
  }
}

}  // namespace
}  // namespace posenc::testing
