#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cpu_calls.hpp"
#include "device_memory.hpp"
#include "exact.hpp"
#include "gpu_calls.hpp"
#include "inputs.hpp"
#include "support/expect.hpp"

namespace posenc::testing {

// Skips its test on a machine that has no GPU.
class OnDevice : public ::testing::Test {
 protected:
  using Call = std::function<Status(const Queue&)>;

  void SetUp() override {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInsufficientDriver || error == cudaErrorNoDevice) {
      GTEST_SKIP() << "no GPU: " << cudaGetErrorName(error);
    }
    require(error);
    require(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
  }

  void TearDown() override {
    if (executable_ != nullptr) require(cudaGraphExecDestroy(executable_));
    if (queue.stream != nullptr) require(cudaStreamDestroy(queue.stream));
  }

  Status run_directly(const Call& call) {
    const Status status = call(queue);
    require(cudaStreamSynchronize(queue.stream));
    return status;
  }

  // The capture fails if the call allocates or synchronises.
  Status run_in_graph(const Call& call) {
    cudaGraph_t graph = nullptr;
    std::size_t nodes = 0;
    require(cudaStreamBeginCapture(queue.stream, cudaStreamCaptureModeGlobal));
    const Status status = call(queue);
    require(cudaStreamEndCapture(queue.stream, &graph));
    require(cudaGraphGetNodes(graph, nullptr, &nodes));
    EXPECT_LE(nodes, status.ok() ? most_launches : 0U);
    if (nodes > 0) {
      if (executable_ != nullptr) require(cudaGraphExecDestroy(executable_));
      require(cudaGraphInstantiate(&executable_, graph, 0));
      replay();
    }
    require(cudaGraphDestroy(graph));
    return status;
  }

  void replay() {
    require(cudaGraphLaunch(executable_, queue.stream));
    require(cudaStreamSynchronize(queue.stream));
  }

  Queue queue;
  std::size_t most_launches = 1;

 private:
  cudaGraphExec_t executable_ = nullptr;
};

// Each test runs once on a stream and once in a graph. In the simulator, those are the two orders of the threads.
class BothWays : public OnDevice, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (!cpu_fuses_multiply_and_add()) GTEST_SKIP() << "this CPU has no fused multiply-add to compare with";
    OnDevice::SetUp();
  }

  Status run(const Call& call) { return GetParam() ? run_in_graph(call) : run_directly(call); }
};

inline std::string name_of_way(const ::testing::TestParamInfo<bool>& way) { return way.param ? "graph" : "stream"; }

// Each test runs with a count of tokens that gets each shape of launch, by turns on a stream and in a graph.
class EveryShape : public OnDevice, public ::testing::WithParamInterface<std::size_t> {
 public:
  static std::int64_t tokens_for(std::size_t shape) {
    return shape == 0 ? 9 : detail::gpu::launch_shapes[shape - 1].most_tokens + 1;
  }

 protected:
  void SetUp() override {
    if (!cpu_fuses_multiply_and_add()) GTEST_SKIP() << "this CPU has no fused multiply-add to compare with";
    OnDevice::SetUp();
  }

  Status run(const Call& call) { return GetParam() % 2 == 1 ? run_in_graph(call) : run_directly(call); }

  // Each axis is repeated until it has a number for every token.
  [[nodiscard]] Lists repeated(std::vector<Numbers> axes, bool as_int32 = false) const {
    for (Numbers& axis : axes) {
      for (std::size_t index = 0; std::ssize(axis) < tokens; ++index) axis.push_back(Numbers::value_type{axis[index]});
    }
    return Lists(axes, as_int32);
  }

  // Distinct, and from tokens + 2 downwards, but for every fifth, which is negative. The last is never that.
  [[nodiscard]] Lists scattered_slots(bool as_int32 = false) const {
    Numbers list;
    for (std::int64_t token = 0; token < tokens; ++token) list.push_back(token % 5 == 2 ? -token : tokens + 2 - token);
    return Lists({list}, as_int32);
  }

  const std::int64_t tokens = tokens_for(GetParam());
};

inline auto every_shape() { return ::testing::Range(std::size_t{0}, detail::gpu::launch_shape_count); }

inline std::string name_of_shape(const ::testing::TestParamInfo<std::size_t>& shape) {
  return std::to_string(EveryShape::tokens_for(shape.param)) + "_tokens";
}

inline std::string describe(Format format, Pairing pairing) {
  return std::string(detail::name_of(format)) + (pairing == Pairing::half ? ", half" : ", interleaved");
}

}  // namespace posenc::testing
