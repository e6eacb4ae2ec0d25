#include "workload.hpp"

#ifdef POSENC_WITH_ONNXRUNTIME
#include <onnxruntime_cxx_api.h>

#include <memory>

namespace posenc::bench {
namespace {

// A one-node model on one thread, with its output bound to its input.
class OnnxRope {
 public:
  explicit OnnxRope(const Workload& work) : ids_(work.positions.begin(), work.positions.end()) {
    const Case& shape = work.shape;
    const auto type =
        shape.type == Type::f32 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
    const std::size_t size = shape.type == Type::f32 ? 4 : 2;
    const Dims x = shape.head_major ? Dims{1, shape.heads(), shape.tokens, shape.head_dim}
                                    : Dims{1, shape.tokens, shape.heads() * shape.head_dim};
    const Dims table{work.rows, shape.rotary_dim / 2};
    const std::vector<std::string> names{"x", "cos", "sin", "ids"};
    std::vector<Ort::ValueInfo> inputs;
    std::vector<Ort::ValueInfo> outputs;
    inputs.push_back(declare(names[0], work.data, x, type, size));
    inputs.push_back(declare(names[1], work.cos, table, type, size));
    inputs.push_back(declare(names[2], work.sin, table, type, size));
    inputs.push_back(declare(names[3], ids_.data(), {1, shape.tokens}, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, 8));
    outputs.push_back(declare("y", work.data, x, type, size));

    std::vector<Ort::OpAttr> attributes;
    const auto set = [&attributes](const char* name, std::int64_t value) {
      attributes.emplace_back(name, &value, 1, ORT_OP_ATTR_INT);
    };
    set("interleaved", shape.interleaved ? 1 : 0);
    set("num_heads", shape.heads());
    set("rotary_embedding_dim", shape.rotary_dim);
    Ort::Node node("RotaryEmbedding", "", "rope", names, {"y"}, attributes);
    Ort::Graph graph;
    graph.SetInputs(inputs);
    graph.SetOutputs(outputs);
    graph.AddNode(node);
    Ort::Model model({{"", 23}});
    model.AddGraph(graph);

    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
    session_ = Ort::Session(environment_, model, options);
    binding_ = Ort::IoBinding(session_);
    for (std::size_t i = 0; i < names.size(); ++i) binding_.BindInput(names[i].c_str(), tensors_[i]);
    binding_.BindOutput("y", tensors_.back());
  }

  void run() { session_.Run(run_options_, binding_); }

 private:
  using Dims = std::vector<std::int64_t>;

  Ort::ValueInfo declare(const std::string& name, void* data, const Dims& dims, ONNXTensorElementDataType type,
                         std::size_t size) {
    const Ort::TensorTypeAndShapeInfo shape(type, dims);
    tensors_.push_back(
        Ort::Value::CreateTensor(memory_, data, shape.GetElementCount() * size, dims.data(), dims.size(), type));
    return Ort::ValueInfo(name, Ort::TypeInfo::CreateTensorInfo(shape.GetConst()).GetConst());
  }

  std::vector<std::int64_t> ids_;
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<Ort::Value> tensors_;
  Ort::RunOptions run_options_;
  Ort::Session session_{nullptr};
  Ort::IoBinding binding_{nullptr};
};

}  // namespace

std::function<void()> onnxruntime_rope(const Workload& work) {
  if (work.shape.type == Type::bf16 || work.rows == 0) return {};
  return [rope = std::make_shared<OnnxRope>(work)] { rope->run(); };
}

std::string describe_onnxruntime() { return Ort::GetVersionString() + ", picks its kernel at run time (AVX2 on x86)"; }

}  // namespace posenc::bench
#else
std::function<void()> posenc::bench::onnxruntime_rope(const Workload& /*work*/) { return {}; }
std::string posenc::bench::describe_onnxruntime() { return "absent"; }
#endif
