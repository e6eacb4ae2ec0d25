// Against PyTorch, ggml and Transformers, as tools/cache/record.py recorded them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>

#include "common.hpp"

namespace posenc::testing {
namespace {

// T is float, or uint8_t.
template <class T>
std::vector<T> recorded(const char* file, const std::string& name) {
  std::ifstream stream(std::string(POSENC_TEST_DATA) + "/cache/" + file);
  std::vector<T> values;
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(name + " ")) continue;
    std::istringstream words(line.substr(name.size()));
    for (std::uint32_t word = 0; words >> std::hex >> word;) {
      values.push_back(sizeof(T) == 1 ? static_cast<T>(word) : static_cast<T>(std::bit_cast<float>(word)));
    }
  }
  EXPECT_FALSE(values.empty()) << name;
  return values;
}

void expect_same_floats(const std::vector<float>& found, const std::vector<float>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i]) && std::isnan(expected[i])) continue;
    ASSERT_EQ(std::bit_cast<std::uint32_t>(found[i]), std::bit_cast<std::uint32_t>(expected[i])) << "value " << i;
  }
}

TEST(RecordedFormats, Fp8MatchesPyTorchOnEveryCodeAndBothSidesOfEveryTie) {
  for (const Format format : {Format::f8_e4m3, Format::f8_e5m2}) {
    const std::string name = format == Format::f8_e4m3 ? "e4m3." : "e5m2.";
    for (const std::int64_t dim : {1, 256}) {
      std::vector<std::uint8_t> every_code(256);
      for (std::size_t code = 0; code < every_code.size(); ++code) every_code[code] = static_cast<std::uint8_t>(code);
      expect_same_floats(loaded_values(every_code, format, 256, dim), recorded<float>("fp8.txt", name + "values"));
    }
    for (const bool scaled : {false, true}) {
      const std::string prefix = name + (scaled ? "scaled_" : "");
      const std::vector<float> inputs = recorded<float>("fp8.txt", prefix + "inputs");
      const std::vector<std::uint8_t> codes = recorded<std::uint8_t>("fp8.txt", prefix + "codes");
      for (const std::int64_t dim : {std::int64_t{1}, std::int64_t{std::ssize(inputs)}}) {
        EXPECT_EQ(stored_bytes(inputs, format, dim, scaled ? 0.05F : 1), codes) << prefix << ", dim " << dim;
      }
    }
  }
}

TEST(RecordedFormats, BlocksMatchGgml) {
  const std::vector<float> inputs = recorded<float>("blocks.txt", "inputs");
  for (const Format format : {Format::q8_0, Format::q4_0}) {
    const std::string name = format == Format::q8_0 ? "q8_0." : "q4_0.";
    const std::vector<std::uint8_t> codes = recorded<std::uint8_t>("blocks.txt", name + "codes");
    for (const std::int64_t dim : {32, 96, 768}) {
      EXPECT_EQ(stored_bytes(inputs, format, dim), codes) << name << dim;
      expect_same_floats(loaded_values(codes, format, std::ssize(inputs), dim),
                         recorded<float>("blocks.txt", name + "values"));
    }
  }
}

template <class T>
void expect_recorded_norm(const std::string& model, double base, float weight_offset) {
  const auto converted = [&](const char* part) {
    std::vector<T> values;
    for (const float value : recorded<float>("norm.txt", model + part)) values.emplace_back(value);
    return values;
  };
  const std::vector<T> weights = converted(".weights");
  const std::vector<T> inputs = converted(".inputs");
  const std::vector<float> expected = recorded<float>("norm.txt", model + ".rotated");
  const std::array positions{0, 5, 37};
  FloatHeads found(3, 1, std::ssize(weights));
  const Rope rope = Rope::create({.dim = std::ssize(weights), .base = base}).value();
  ASSERT_TRUE(succeeds(rope.apply_into(positions, Heads<const T>(inputs.data(), found.shape), found.view(),
                                       {.norm = RmsNorm{.weights = weights, .weight_offset = weight_offset}})));
  // Transformers' angles are floats, and so up to 2e-6 radians off here, on values of up to 6.
  EXPECT_LT(max_error({found.values.begin(), found.values.end()}, {expected.begin(), expected.end()}), 1e-5) << model;
}

TEST(RecordedNorms, MatchQwen3AndGemma3WithWeightsOfEachType) {
  expect_recorded_norm<float>("qwen3", 1e6, 0);
  expect_recorded_norm<BFloat16>("qwen3", 1e6, 0);
  expect_recorded_norm<Float16>("gemma3", 1e4, 1);
  expect_recorded_norm<BFloat16>("gemma3", 1e4, 1);
}

}  // namespace
}  // namespace posenc::testing
