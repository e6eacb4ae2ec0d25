// The ONNX standard's own cases for RotaryEmbedding, through a table that the caller supplies.
#include <gtest/gtest.h>

#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "posenc/rope/table.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

namespace posenc::testing {
namespace {

using Json = nlohmann::json;
using Integers = std::vector<std::int64_t>;

// The input is [batch, heads, tokens, dim], or [batch, tokens, heads * dim].
Shape shape_of_one_entry(const Integers& size, std::int64_t heads) {
  if (size.size() == 3) return {.tokens = size[1], .heads = heads, .dim = size[2] / heads};
  return {
      .tokens = size[2], .heads = size[1], .dim = size[3], .token_stride = size[3], .head_stride = size[2] * size[3]};
}

std::vector<float> rotary_embedding(const Json& inputs, const Json& attributes) {
  std::vector<float> x = inputs[0]["values"];
  const std::vector<float> cos = inputs[1]["values"];
  const std::vector<float> sin = inputs[2]["values"];
  const Integers ids = inputs.size() > 3 ? inputs[3]["values"].get<Integers>() : Integers();
  const Shape shape = shape_of_one_entry(inputs[0]["shape"], attributes.value("num_heads", 0));
  const std::int64_t stated_dim = attributes.value("rotary_embedding_dim", 0);
  const std::int64_t dim = stated_dim > 0 ? stated_dim : shape.dim;
  const Layout layout{.pairing = attributes.value("interleaved", 0) == 1 ? Pairing::interleaved : Pairing::half};

  // Without position ids, the tables have a row for each token of the batch.
  const std::int64_t rows = std::ssize(cos) / (dim / 2);
  for (std::int64_t entry = 0; entry < inputs[0]["shape"][0]; ++entry) {
    const auto table = CosSinTable<const float>::separate(cos.data(), sin.data(), rows, dim);
    const Positions positions = ids.empty() ? Positions(Range{.first = 0, .count = rows}) : Positions(ids);
    const Heads<float> heads(x.data() + entry * shape.tokens * shape.heads * shape.dim, shape);
    const Status status = rotate(table, positions.slice_tokens(entry * shape.tokens, shape.tokens), layout, heads);
    EXPECT_TRUE(succeeds(status));
  }
  return x;
}

TEST(Standard, EveryRotaryEmbeddingCasePasses) {
  const Json cases = Json::parse(std::ifstream(POSENC_ONNX_CASES));
  ASSERT_EQ(cases.size(), 8U);
  for (const auto& [name, test] : cases.items()) {
    const std::vector<float> actual = rotary_embedding(test["inputs"], test["attributes"]);
    // Values are below 2, where two float32 roundings come to this. The standard itself allows 1e-3, relative.
    EXPECT_LE(max_error({actual.begin(), actual.end()}, test["output"]["values"].get<Exact>()), 0x1p-22) << name;
  }
}

}  // namespace
}  // namespace posenc::testing
