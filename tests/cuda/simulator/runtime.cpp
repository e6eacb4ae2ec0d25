#include <cuda_runtime.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "simulator.hpp"

namespace posenc::simulator {
using Task = std::function<void(bool backwards)>;
}

struct CUgraph_st {
  std::vector<posenc::simulator::Task> tasks;
  bool spoilt = false;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  std::vector<posenc::simulator::Task> tasks;
};

namespace posenc::simulator {
namespace {

CUstream_st default_stream;
CUstream_st thread_stream;
cudaStream_t captured_stream = nullptr;
cudaGraph_t captured_graph = nullptr;
cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
cudaError_t last_error = cudaSuccess;

cudaError_t record(cudaError_t error) { return error == cudaSuccess ? error : last_error = error; }

cudaError_t refuse_if_capturing() {
  if (captured_graph == nullptr || capture_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  captured_graph->spoilt = true;
  return record(cudaErrorStreamCaptureUnsupported);
}

void protect_device_memory(int protection) {
  for (const Allocation& allocation : live_allocations) {
    if (allocation.type == cudaMemoryTypeDevice) mprotect(allocation.data, allocation.size, protection);
  }
}

cudaError_t allocate(void** data, std::size_t size, cudaMemoryType type) {
  if (const cudaError_t error = refuse_if_capturing(); error != cudaSuccess) return error;
  if (machine.allocation_error != cudaSuccess) return record(machine.allocation_error);
  *data = mmap(nullptr, size, type == cudaMemoryTypeDevice ? PROT_NONE : PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*data == MAP_FAILED) return record(cudaErrorMemoryAllocation);
  // Of all that runs here, only posenc allocates in the relaxed mode.
  live_allocations.push_back(
      {static_cast<char*>(*data), size, type, machine.current_device, capture_mode == cudaStreamCaptureModeRelaxed});
  return cudaSuccess;
}

cudaError_t enqueue(cudaStream_t stream, Task task) {
  const bool captured = captured_graph != nullptr && stream == captured_stream;
  (captured ? captured_graph->tasks : (stream == nullptr ? default_stream : *stream).tasks).push_back(std::move(task));
  return cudaSuccess;
}

}  // namespace

int compiled_architecture() { return machine.architecture; }

cudaError_t check_launch(const cudaLaunchConfig_t& config) {
  if (machine.launch_error != cudaSuccess) return record(machine.launch_error);
  if (config.gridDim.x == 0 || config.gridDim.x > INT32_MAX || config.blockDim.x == 0 || config.blockDim.x > 1024) {
    return record(cudaErrorInvalidConfiguration);
  }
  return cudaSuccess;
}

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  const bool overlaps = config.numAttrs == 1 &&
                        config.attrs->id == cudaLaunchAttributeProgrammaticStreamSerialization &&
                        config.attrs->val.programmaticStreamSerializationAllowed != 0;
  machine.launches.push_back({config.gridDim.x, config.stream, overlaps});
  return enqueue(config.stream,
                 [=](bool backwards) { run_grid(config.gridDim.x, config.blockDim.x, overlaps, backwards, thread); });
}

}  // namespace posenc::simulator

namespace simulator = posenc::simulator;

CUstream_st* const cudaStreamLegacy = &simulator::default_stream;
CUstream_st* const cudaStreamPerThread = &simulator::thread_stream;

const char* cudaGetErrorName(cudaError_t error) {
  constexpr const char* names[] = {"cudaSuccess",
                                   "cudaErrorInvalidConfiguration",
                                   "cudaErrorMemoryAllocation",
                                   "cudaErrorInsufficientDriver",
                                   "cudaErrorNoDevice",
                                   "cudaErrorNoKernelImageForDevice",
                                   "cudaErrorStreamCaptureUnsupported",
                                   "cudaErrorAssert"};
  return names[error];
}
const char* cudaGetErrorString(cudaError_t /*error*/) { return "a simulated error"; }
cudaError_t cudaGetLastError() { return std::exchange(simulator::last_error, cudaSuccess); }

cudaError_t cudaGetDevice(int* device) {
  *device = simulator::machine.current_device;
  return simulator::record(simulator::machine.device_error);
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return simulator::record(simulator::machine.device_error);
}

cudaError_t cudaMalloc(void** data, std::size_t size) { return simulator::allocate(data, size, cudaMemoryTypeDevice); }

cudaError_t cudaMallocManaged(void** data, std::size_t size) {
  return simulator::allocate(data, size, cudaMemoryTypeManaged);
}

cudaError_t cudaFree(void* data) {
  if (const simulator::Allocation* const allocation = simulator::allocation_with(data, 1)) {
    munmap(data, allocation->size);
    std::erase_if(simulator::live_allocations, [data](const auto& other) { return other.data == data; });
  }
  return simulator::refuse_if_capturing();
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  const simulator::Allocation* const allocation = simulator::allocation_with(data, 1);
  *attributes = {cudaMemoryTypeUnregistered, -1, nullptr};
  if (allocation == nullptr) return cudaSuccess;
  const bool reached = allocation->device == simulator::machine.current_device || simulator::machine.peer_access ||
                       allocation->type == cudaMemoryTypeManaged;
  *attributes = {allocation->type, allocation->device, reached ? data : nullptr};
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  if (simulator::allocation_with(kind == cudaMemcpyHostToDevice ? to : from, size) == nullptr) {
    simulator::fault("a copy outside device memory");
  }
  return simulator::enqueue(stream, [=](bool /*backwards*/) { std::memcpy(to, from, size); });
}

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t size, cudaStream_t stream) {
  return simulator::enqueue(stream, [=](bool /*backwards*/) { std::memset(data, value, size); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (const cudaError_t error = simulator::refuse_if_capturing(); error != cudaSuccess) return error;
  simulator::protect_device_memory(PROT_READ | PROT_WRITE);
  for (const auto& task : std::exchange((stream == nullptr ? simulator::default_stream : *stream).tasks, {})) {
    task(false);
  }
  simulator::protect_device_memory(PROT_NONE);
  return simulator::machine.assertion.empty() ? cudaSuccess : simulator::record(cudaErrorAssert);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, simulator::capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool captured = simulator::captured_graph != nullptr && stream == simulator::captured_stream;
  *status = captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr) return simulator::record(cudaErrorStreamCaptureUnsupported);
  simulator::captured_stream = stream;
  simulator::captured_graph = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  *graph = std::exchange(simulator::captured_graph, nullptr);
  return simulator::record((*graph)->spoilt ? cudaErrorStreamCaptureUnsupported : cudaSuccess);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* /*nodes*/, std::size_t* count) {
  *count = graph->tasks.size();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return simulator::enqueue(stream, [tasks = executable->tasks](bool /*backwards*/) {
    for (const auto& task : tasks) task(true);
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}
