// ONNX Runtime's RotaryEmbedding, given the tables that posenc exports, against posenc's own rotation.
#include <gtest/gtest.h>
#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "posenc/rope/table.hpp"
#include "posenc/scaling/llama3.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/yarn.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

namespace posenc::testing {
namespace {

using Integers = std::vector<std::int64_t>;

constexpr std::int64_t heads = 3;
constexpr std::int64_t head_dim = 80;

// A model of one node, run once.
class OneNode {
 public:
  template <class T>
  void add_input(std::vector<T>& values, const Integers& shape) {
    const auto type = sizeof(T) == 8   ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
                      : sizeof(T) == 4 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
                                       : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
    inputs_.push_back(
        Ort::Value::CreateTensor(memory_, values.data(), values.size() * sizeof(T), shape.data(), shape.size(), type));
  }

  void set(const char* name, std::int64_t value) { attributes_.emplace_back(name, &value, 1, ORT_OP_ATTR_INT); }

  void run(void* output, std::size_t bytes) {
    const std::array names{"x", "cos", "sin", "ids"};
    const char* const result = "y";
    std::vector<Ort::ValueInfo> declared;
    std::vector<Ort::ValueInfo> results;
    declared.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) declared.emplace_back(names[i], inputs_[i].GetTypeInfo().GetConst());
    results.emplace_back(result, inputs_[0].GetTypeInfo().GetConst());
    Ort::Node node("RotaryEmbedding", "", "rope", {names.begin(), names.end()}, {result}, attributes_);
    Ort::Graph graph;
    graph.SetInputs(declared);
    graph.SetOutputs(results);
    graph.AddNode(node);
    Ort::Model model({{"", 23}});
    model.AddGraph(graph);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    Ort::Session session(environment_, model, options);
    const auto outputs = session.Run(Ort::RunOptions(), names.data(), inputs_.data(), names.size(), &result, 1);
    std::memcpy(output, outputs[0].GetTensorRawData(), bytes);
  }

 private:
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<Ort::Value> inputs_;
  std::vector<Ort::OpAttr> attributes_;
};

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

  Integers ids{0, 1, 511, 300, 7, 300};
  const std::int64_t tokens = std::ssize(ids);
  std::vector<T> x;
  for (const float value : random_floats(tokens * heads * head_dim, 5)) x.emplace_back(value);
  OneNode node;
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
