// ONNX Runtime's RotaryEmbedding operator, for the tests that have it as a peer.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

namespace posenc::testing {

// A model of one node, run once. Its inputs are x, cos, sin and the position ids, in that order.
class OnnxNode {
 public:
  template <class T>
  void add_input(std::vector<T>& values, const std::vector<std::int64_t>& shape) {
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

}  // namespace posenc::testing
