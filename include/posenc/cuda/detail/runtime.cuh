// CUDA's runtime, with errors as values.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/checks.hpp"

namespace posenc::detail::gpu {

#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define POSENC_PER_THREAD_STREAM true
#else
#define POSENC_PER_THREAD_STREAM false
#endif

// A cudaStream_t, with the default stream named as the calling file means it. The linker keeps one copy of each inline
// function, whichever mode it was built for, so only these constructors may depend on the mode: it is in their symbols.
struct Stream {
  template <bool per_thread = POSENC_PER_THREAD_STREAM>
  Stream(cudaStream_t stream) noexcept
      : handle(stream != nullptr ? stream
               : per_thread      ? cudaStreamPerThread
                                 : cudaStreamLegacy) {}

  // Such as PyTorch's CUDAStream.
  template <class Wrapper, bool per_thread = POSENC_PER_THREAD_STREAM>
    requires(std::is_class_v<Wrapper> && std::is_convertible_v<const Wrapper&, cudaStream_t>)
  Stream(const Wrapper& wrapper) noexcept : handle(wrapper) {
    if (handle == nullptr) handle = per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  }

  cudaStream_t handle;
};

// Freed with its last copy.
struct DeviceMemory {
  std::shared_ptr<std::byte> bytes{};
  int device = 0;
};

// While this lives, the thread may allocate and free without spoiling a graph that any thread is capturing.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~RelaxedCapture() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

POSENC_BEGIN_ISA

inline Status check_cuda(const char* action, cudaError_t error) noexcept {
  if (error == cudaSuccess) return {};
  static_cast<void>(cudaGetLastError());  // The caller has it now, and should not meet it again after its own launch.
  return Status::error(StatusCode::device_error, "CUDA could not {}: {} ({}){}", action, cudaGetErrorString(error),
                       cudaGetErrorName(error),
                       error == cudaErrorInsufficientDriver ? "; the NVIDIA driver is missing or too old" : "");
}

// On the current device. The bytes have arrived when this returns, so any stream may read them.
inline Status upload(std::span<const std::byte> bytes, DeviceMemory& memory) {
  POSENC_TRY(check_cuda("find a device", cudaGetDevice(&memory.device)));
  const RelaxedCapture relaxed;
  void* data = nullptr;
  POSENC_TRY(check_cuda("allocate device memory", cudaMalloc(&data, bytes.size())));
  memory.bytes.reset(static_cast<std::byte*>(data), [](std::byte* unused) {
    const RelaxedCapture while_freeing;
    static_cast<void>(cudaFree(unused));
  });
  // A stream of its own, since the thread's may be the one that is captured.
  constexpr const char* action = "copy to the device";
  cudaStream_t stream = nullptr;
  POSENC_TRY(check_cuda(action, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));
  cudaError_t error = cudaMemcpyAsync(data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream);
  if (error == cudaSuccess) error = cudaStreamSynchronize(stream);
  static_cast<void>(cudaStreamDestroy(stream));
  return check_cuda(action, error);
}

inline Status check_current_device(const char* name, const DeviceMemory& memory) noexcept {
  int current = 0;
  POSENC_TRY(check_cuda("find a device", cudaGetDevice(&current)));
  if (current == memory.device) return {};
  return Status::error("this {} was created on device {}, but the current device is {}; create one for each device",
                       name, memory.device, current);
}

// A kernel that reads an address which it cannot reach fails later, and takes the whole context with it.
inline Status check_reachable(const Pointer& pointer, cudaStream_t stream) noexcept {
  cudaPointerAttributes attributes{};
  POSENC_TRY(check_cuda("look up a pointer", cudaPointerGetAttributes(&attributes, pointer.data)));
  if (attributes.type == cudaMemoryTypeDevice && attributes.devicePointer == nullptr) {
    int current = 0;
    POSENC_TRY(check_cuda("find a device", cudaGetDevice(&current)));
    if (attributes.device == current) return {};
    return Status::error("{}{} is on device {}, which the current device, {}, has no access to", pointer.name,
                         pointer.member, attributes.device, current);
  }
  if (attributes.type != cudaMemoryTypeUnregistered) return {};
  // What a graph allocates for itself has no memory behind it until the graph runs.
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  POSENC_TRY(check_cuda("look up the stream", cudaStreamIsCapturing(stream, &capture)));
  if (capture != cudaStreamCaptureStatusNone) return {};
  return Status::error("{}{} points to host memory; it must be in device, managed or pinned memory", pointer.name,
                       pointer.member);
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
