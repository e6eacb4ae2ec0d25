// ONNX Runtime's RotaryEmbedding, given the tables that posenc exports, against posenc's own rotation.
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "posenc/rope/table.hpp"
#include "posenc/scaling/llama3.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/yarn.hpp"
#include "support/expect.hpp"
#include "support/onnx_node.hpp"
#include "support/reference.hpp"

namespace posenc::testing {
namespace {

constexpr std::int64_t heads = 3;
constexpr std::int64_t head_dim = 80;

template <class T>
Exact widened(const std::vector<T>& values) {
  Exact wide;
  for (const T value : values) wide.push_back(static_cast<float>(value));
  return wide;
}

// The table starts at position `first`.
template <class T>
double distance_from_onnxruntime(const Rope& rope, std::int64_t first) {
  constexpr std::int64_t rows = 512;
  std::vector<T> cos(static_cast<std::size_t>(rows * rope.dim() / 2));
  std::vector<T> sin(cos.size());
  const auto table = CosSinTable<T>::separate(cos.data(), sin.data(), rows, rope.dim());
  const Status status = export_table(rope, Range{.first = first, .count = rows}, table);
  EXPECT_TRUE(succeeds(status));

  std::vector<std::int64_t> ids{0, 1, 511, 300, 7, 300};
  const std::int64_t tokens = std::ssize(ids);
  std::vector<T> x;
  for (const float value : random_floats(tokens * heads * head_dim, 5)) x.emplace_back(value);
  OnnxNode node;
  node.add_input(x, {1, tokens, heads * head_dim});
  node.add_input(cos, {rows, rope.dim() / 2});
  node.add_input(sin, {rows, rope.dim() / 2});
  node.add_input(ids, {1, tokens});
  node.set("interleaved", rope.layout().pairing == Pairing::interleaved ? 1 : 0);
  node.set("num_heads", heads);
  node.set("rotary_embedding_dim", rope.dim());
  std::vector<T> theirs(x.size());
  node.run(theirs.data(), theirs.size() * sizeof(T));

  for (std::int64_t& id : ids) id += first;
  EXPECT_TRUE(succeeds(rope.apply(ids, Heads<T>(x.data(), {.tokens = tokens, .heads = heads, .dim = head_dim}))));
  return max_error(widened(x), widened(theirs));
}

TEST(Runtime, GivesOurResultsFromOurTables) {
  for (const std::int64_t dim : {head_dim, std::int64_t{32}}) {
    const std::vector<double> divisors(static_cast<std::size_t>(dim / 2), 3.5);
    const std::array<Scaling, 4> scalings{Scaling(), Yarn{.factor = 4, .trained_length = 4096},
                                          Llama3{.factor = 8, .trained_length = 8192},
                                          LongRope{32, 4096, std::vector(divisors.size(), 1.0), divisors}};
    for (std::size_t scaling = 0; scaling < scalings.size(); ++scaling) {
      for (const Pairing pairing : {Pairing::half, Pairing::interleaved}) {
        const Rope unpinned = Rope::create({.dim = dim, .scaling = scalings[scaling], .layout = {pairing}}).value();
        for (const std::int64_t first : {0, 1'000'000'000}) {
          SCOPED_TRACE("dim " + std::to_string(dim) + ", scaling " + std::to_string(scaling) + ", from " +
                       std::to_string(first));
          const Rope rope = unpinned.for_length(first + 512).value();
          // Rounding alone, at any position. In f16, the table is rounded as well as each result.
          EXPECT_LE(distance_from_onnxruntime<float>(rope, first), 0x1p-22);
          EXPECT_LE(distance_from_onnxruntime<Float16>(rope, first), 0x1p-9);
        }
      }
    }
  }
}

}  // namespace
}  // namespace posenc::testing
