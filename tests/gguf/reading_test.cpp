// The GGUF reader, on sound files and on files with a bad key or tensor.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gguf/common.hpp"
#include "posenc/adapters/gguf.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

namespace posenc::testing {
namespace {

// The excerpt of docs/gguf.md.
int describe(const std::filesystem::path& path) {
  const posenc::Result<posenc::ModelPositions> model = posenc::gguf::read_file(path);
  if (!model.ok()) {
    std::puts(model.message().c_str());
    return 1;
  }
  for (const std::string& warning : model.value().warnings) std::puts(warning.c_str());
  for (const posenc::LayerPositions& layer : model.value().layers) {
    const posenc::Rope rope = layer.rope.for_length(model.value().configured_length).value();
    std::printf("%d channels, base %g, magnitude %g\n", static_cast<int>(rope.dim()), layer.base,
                rope.frequencies().magnitude);
  }
  return 0;
}

TEST(Description, IsPrintedAsInTheManual) {
  ::testing::internal::CaptureStdout();
  const int status = describe(TinyGguf{"qwen3", {{"block_count", 1}, {"rope.freq_base", 5e5}}}.write());
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "32 channels, base 500000, magnitude 1\n");
  EXPECT_EQ(status, 0);
}

TEST(Description, NamesTheScalingTheWindowsAndTheLayers) {
  const ModelPositions gemma =
      TinyGguf{"gemma3", yarn(8, 4096, {{"block_count", 6}, {"attention.sliding_window", 512}})}.read().value();
  EXPECT_EQ(gemma.family, "gemma3");
  EXPECT_EQ(gemma.trained_length, 4096);
  EXPECT_EQ(gemma.configured_length, 32768);
  const auto summary = [](const LayerPositions& layer) { return std::tuple(layer.type, layer.scaling, layer.factor); };
  EXPECT_EQ(summary(gemma.layers[4]), std::tuple("sliding_attention", "", 1));
  EXPECT_EQ(summary(gemma.layers[5]), std::tuple("full_attention", "yarn", 8));
  const ModelPositions llama = TinyGguf{"llama", {}, {llama3_divisors(32, 5e5)}}.read().value();
  EXPECT_EQ(summary(llama.layers[0]), std::tuple("", "divisors", 8));
}

TEST(Description, AttnFactorReachesTheLayersThatAreNotScaled) {
  const GgufKeys keys{{"attention.sliding_window", 512}, {"rope.scaling.attn_factor", 1.5}};
  EXPECT_EQ(sure({"gemma3", keys}).layers[0].rope.frequencies().magnitude, 1.5);
}

TEST(Description, SlidingLayersMayHaveTheirOwnWidths) {
  const ModelPositions model =
      TinyGguf{"gemma2", {{"attention.key_length_swa", 16}, {"rope.dimension_count_swa", 8}}}.read().value();
  EXPECT_EQ(std::pair(model.layers[0].head_dim, model.layers[0].rope.dim()), std::pair(16L, 8L));
  EXPECT_EQ(std::pair(model.layers[1].head_dim, model.layers[1].rope.dim()), std::pair(32L, 32L));
}

TEST(Description, EveryTypeOfNumberIsRead) {
  using namespace gguf_bytes;  // NOLINT(google-build-using-namespace)
  const std::vector<std::string> bases{u32(0) + raw(std::uint8_t{100}),
                                       u32(1) + raw(std::int8_t{100}),
                                       u32(2) + raw(std::uint16_t{100}),
                                       u32(3) + raw(std::int16_t{100}),
                                       u32(4) + u32(100),
                                       u32(5) + u32(100),
                                       u32(6) + raw(100.0F),
                                       u32(10) + u64(100),
                                       u32(11) + u64(100),
                                       u32(12) + raw(100.0)};
  const std::string keys = TinyGguf{"llama"}.bytes().substr(header(0, 0).size());
  for (const std::string& base : bases) {
    const std::string bytes = header(0, 6).append(text("llama.rope.freq_base")).append(base).append(keys);
    EXPECT_EQ(read_gguf_file(write_file("typed.gguf", bytes)).value().layers[0].base, 100);
  }
}

TEST(Description, MptWithoutAlibiHasALearnedTable) {
  TinyGguf tiny{"mpt", {{"attention.max_alibi_bias", 0.0}, {"context_length", 4}}};
  EXPECT_TRUE(refused(tiny.read(), {"max_alibi_bias is 0", "position_embd.weight"}));
  tiny.tensors = {{"position_embd.weight", std::vector<float>(512), {128, 4}}};
  const ModelPositions model = tiny.read().value();
  EXPECT_FALSE(model.added.alibi.has_value());
  EXPECT_EQ(model.added.learned.value().rows, 4);
  EXPECT_EQ(model.layers.at(1).rope.dim(), 0);
}

TEST(Refusal, OfAnUnknownArchitectureUnlessAFamilyIsGiven) {
  const TinyGguf tiny{"novel", {{"rope.freq_base", 777.0}}};
  EXPECT_TRUE(refused(tiny.read(), {"model.gguf: general.architecture is \"novel\"", "If its code shows", "--as"}));
  EXPECT_TRUE(refused(tiny.read("gpt_oss"), {"the given family is \"gpt_oss\"", "gpt-oss"}));
  const LayerPositions layer = tiny.read("llama").value().layers[0];
  EXPECT_EQ(layer.base, 777);
  EXPECT_EQ(layer.rope.layout().pairing, Pairing::interleaved);
  EXPECT_TRUE(refused(TinyGguf{"a\x1b[2J\xff"}.read(), {"\"a?[2J?\""}));
}

TEST(Refusal, OfWhatIsNoLanguageModelOffersNoFamily) {
  for (const TinyGguf& tiny : {TinyGguf{"clip"}, TinyGguf{"flux", {{"context_length", Absent{}}}},
                               TinyGguf{"llama", {{"/general.type", "adapter"}}}}) {
    EXPECT_TRUE(refused(tiny.read(), {"general.", "model"}));
    EXPECT_EQ(tiny.read().message().find("--as"), std::string::npos);
  }
}

TEST(Refusal, OfABadKeyNamesItAndItsValue) {
  const auto read = [](const std::string& key, const GgufValue& value, const std::string& architecture = "llama") {
    return TinyGguf{architecture, yarn(8, 4096, {{key, value}})}.read();
  };
  EXPECT_TRUE(refused(read("/general.architecture", Absent{}), {"general.architecture is missing"}));
  EXPECT_TRUE(refused(read("/general.architecture", 3), {"general.architecture is 3", "text"}));
  EXPECT_TRUE(refused(read("context_length", Absent{}), {"llama.context_length is missing"}));
  EXPECT_TRUE(refused(read("block_count", 10001), {"block_count is 10001", "10000"}));
  EXPECT_TRUE(refused(read("nextn_predict_layers", 3), {"nextn_predict_layers is 3", "0 to 2"}));
  EXPECT_TRUE(refused(read("attention.rope_pattern", std::vector{1, 2}), {"rope_pattern", "0 to 1"}));
  EXPECT_TRUE(refused(read("rope.scaling.yarn_truncate", "no"), {"yarn_truncate is \"no\""}));
  EXPECT_TRUE(refused(read("attention.sliding_window", 64, "maple"), {"sliding_window_pattern is missing"}));
  EXPECT_TRUE(refused(read("block_count", 2.5), {"block_count is 2.5", "whole"}));
  EXPECT_TRUE(refused(read("attention.head_count", 0), {"head_count is 0"}));
  EXPECT_TRUE(refused(read("attention.head_count", std::vector{4}), {"head_count is a list of 1"}));
  EXPECT_TRUE(refused(read("rope.freq_base", 1.0), {"freq_base is 1", "above 1"}));
  EXPECT_TRUE(refused(read("rope.freq_base", "10000"), {"freq_base is \"10000\"", "number"}));
  EXPECT_TRUE(refused(read("rope.freq_base", not_a_number), {"freq_base is not finite"}));
  EXPECT_TRUE(refused(read("rope.dimension_count", 31), {"dimension_count is 31", "even"}));
  EXPECT_TRUE(refused(read("rope.dimension_count", 34), {"dimension_count is 34", "head of 32"}));
  EXPECT_TRUE(refused(read("rope.dimension_count", Absent{}, "deepseek2"), {"dimension_count is missing"}));
  EXPECT_TRUE(refused(read("rope.scaling.type", "dynamic"), {"type is \"dynamic\"", "longrope"}));
  EXPECT_TRUE(refused(read("rope.scaling.factor", -2.0), {"factor is -2"}));
  EXPECT_TRUE(refused(read("rope.scaling.factor", 1e-30), {"frequency of pair"}));
  EXPECT_TRUE(refused(read("rope.scaling.attn_factor", 0.0), {"attn_factor is 0"}));
  EXPECT_TRUE(refused(read("rope.scaling.yarn_beta_slow", 64.0), {"yarn_beta_slow is 64"}));
  EXPECT_TRUE(refused(read("rope.dimension_sections", Absent{}, "qwen2vl"), {"sections is missing", "3 whole"}));
  EXPECT_TRUE(refused(read("rope.dimension_sections", std::vector{4, 4, 4, 0}, "qwen2vl"), {"add up to the 16"}));
  EXPECT_TRUE(refused(read("rope.dimension_sections", std::vector{4, 4, 4, 4}, "qwen3vl"), {"fourth"}));
  EXPECT_TRUE(refused(read("attention.sliding_window_pattern", std::vector{1}, "gemma2"), {"list of 1", "list 2"}));
}

TEST(Refusal, OfAMissingOrBadTensor) {
  const GgufTensor short_factors = rising_divisors("rope_factors_short.weight", 16, 1, 0);
  const GgufTensor long_factors = rising_divisors("rope_factors_long.weight", 16, 1, 1);
  const auto read = [](const std::vector<GgufTensor>& tensors) { return TinyGguf{"phi3", {}, tensors}.read(); };
  EXPECT_TRUE(refused(read({short_factors}), {"rope_factors_long.weight is missing"}));
  EXPECT_TRUE(refused(read({long_factors}), {"rope_factors_short.weight is missing"}));
  EXPECT_TRUE(refused(TinyGguf{"llama", {{"rope.scaling.type", "longrope"}}}.read(), {"short.weight is missing"}));
  EXPECT_TRUE(refused(read({short_factors, long_factors, llama3_divisors(32, 1e4)}), {"both"}));
  EXPECT_TRUE(refused(read({llama3_divisors(30, 1e4)}), {"rope_freqs.weight has 15 entries", "16"}));
  EXPECT_TRUE(refused(read({llama3_divisors(64, 5e5)}), {"rope_freqs.weight has 32 entries", "16"}));
  const GgufTensor tiny_factors = rising_divisors("rope_factors_long.weight", 16, 1.5e-33F, 1);
  EXPECT_TRUE(refused(read({short_factors, tiny_factors}), {"frequency of pair 0"}));
  GgufTensor divisors = llama3_divisors(32, 1e4);
  for (const float bad : {0.0F, -1.0F, std::numeric_limits<float>::quiet_NaN()}) {
    divisors.values[3] = bad;
    EXPECT_TRUE(refused(read({divisors}), {"entry 3 of the tensor rope_freqs.weight"}));
  }
  divisors.type = 1;
  EXPECT_TRUE(refused(read({divisors}), {"rope_freqs.weight is f16"}));
}

TEST(Split, FindsTheFactorsInAnyPartAndNeedsEveryPart) {
  const TinyGguf first{"llama", {{"/split.count", 2}, {"/split.no", 0}}};
  const TinyGguf second{"llama", {{"/split.count", 2}, {"/split.no", 1}}, {llama3_divisors(32, 5e5)}};
  const std::filesystem::path path = first.write("big-00001-of-00002.gguf");
  EXPECT_TRUE(refused(read_gguf_file(path), {"big-00002-of-00002.gguf: No such file"}));
  EXPECT_TRUE(refused(read_gguf_file(second.write("big-00002-of-00002.gguf")), {"later part", "-00001-of-00002.gguf"}));
  EXPECT_EQ(read_gguf_file(path).value().layers[0].factor, 8);
  EXPECT_TRUE(refused(first.read(), {"split.count is 2", "must end in -00001-of-00002.gguf"}));
}

}  // namespace
}  // namespace posenc::testing
