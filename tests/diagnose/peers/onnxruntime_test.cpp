// ONNX Runtime's RotaryEmbedding, set up right and wrong. Its tables are made as an exporter would, in float32.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "../reports.hpp"
#include "posenc/core/float16.hpp"
#include "support/onnx_node.hpp"

namespace posenc::testing {
namespace {

constexpr std::int64_t table_rows = 4096;

struct OnnxSettings {
  std::int64_t rotary_embedding_dim = 32;
  std::int64_t interleaved = 0;
  float base = 1e4F;
  float first_position = 0;  // Of the tables.
  bool swaps_tables = false;
};

template <class T>
struct OnnxKernel : OnnxSettings {
  void operator()(PositionSpan positions, const Heads<float>& x) const {
    const std::int64_t pairs = rotary_embedding_dim / 2;
    std::vector<T> cos;
    std::vector<T> sin;
    for (std::int64_t row = 0; row < table_rows; ++row) {
      for (std::int64_t pair = 0; pair < pairs; ++pair) {
        const float frequency = 1 / std::pow(base, static_cast<float>(pair) / static_cast<float>(pairs));
        cos.emplace_back(std::cos((static_cast<float>(row) + first_position) * frequency));
        sin.emplace_back(std::sin((static_cast<float>(row) + first_position) * frequency));
      }
    }
    if (swaps_tables) cos.swap(sin);
    std::vector<T> values(x.data(), x.data() + x.tokens() * x.token_stride());
    std::vector<std::int64_t> ids(positions.begin(), positions.end());

    OnnxNode node;
    node.add_input(values, {1, x.tokens(), x.token_stride()});
    node.add_input(cos, {table_rows, pairs});
    node.add_input(sin, {table_rows, pairs});
    node.add_input(ids, {1, x.tokens()});
    node.set("num_heads", x.heads());
    node.set("interleaved", interleaved);
    node.set("rotary_embedding_dim", rotary_embedding_dim);
    std::vector<T> rotated(values.size());
    node.run(rotated.data(), rotated.size() * sizeof(T));
    for (std::size_t i = 0; i < values.size(); ++i) x.data()[i] = static_cast<float>(rotated[i]);
  }
};

template <class T>
Diagnosis diagnose_onnx(const OnnxSettings& settings, ElementType dtype, Pairing pairing = Pairing::half) {
  const Rope rope = Rope::create({.dim = 32, .layout = {pairing}}).value();
  return diagnose(OnnxKernel<T>{settings}, rope, {.head_dim = 80, .length = table_rows, .dtype = dtype});
}

TEST(OnnxRuntime, PassesWhenSetUpRight) {
  EXPECT_TRUE(diagnose_onnx<float>({}, ElementType::f32));
  EXPECT_TRUE(diagnose_onnx<Float16>({}, ElementType::f16));
  EXPECT_TRUE(diagnose_onnx<Float16>({.interleaved = 1}, ElementType::f16, Pairing::interleaved));
}

TEST(OnnxRuntime, WrongAttributesAndTablesAreNamed) {
  using enum FaultKind;
  EXPECT_TRUE(reports(diagnose_onnx<float>({.rotary_embedding_dim = 80}, ElementType::f32), {layout}, {"the 80 from"}));
  EXPECT_TRUE(reports(diagnose_onnx<Float16>({.interleaved = 1, .base = 5e5F, .first_position = 1}, ElementType::f16),
                      {layout, frequencies, offset}, {"interleaved, not", "base 500,000, not 10,000", "1 too high"}));
  EXPECT_TRUE(reports(diagnose_onnx<float>({.swaps_tables = true}, ElementType::f32), {other}, {"swapped"}));
  EXPECT_TRUE(reports(diagnose_onnx<Float16>({}, ElementType::f32), {precision}, {"f16"}));
}

}  // namespace
}  // namespace posenc::testing
