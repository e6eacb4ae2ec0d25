// CUDA's runtime, with errors as values.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "posenc/core/status.hpp"

namespace posenc::detail::gpu {

// Freed with its last copy.
struct DeviceMemory {
  std::shared_ptr<std::byte> bytes{};
  int device = 0;
};

POSENC_BEGIN_ISA

inline Status check_cuda(const char* action, cudaError_t error) noexcept {
  if (error == cudaSuccess) return {};
  static_cast<void>(cudaGetLastError());  // The caller has it now, and should not meet it again after its own launch.
  return Status::error("CUDA could not {}: {} ({}){}", action, cudaGetErrorString(error), cudaGetErrorName(error),
                       error == cudaErrorInsufficientDriver ? "; the NVIDIA driver is missing or too old" : "");
}

// On the current device. The words have arrived when this returns, so any stream may read them.
inline Status upload(std::span<const std::uint32_t> words, DeviceMemory& memory) {
  POSENC_TRY(check_cuda("find a device", cudaGetDevice(&memory.device)));
  void* data = nullptr;
  POSENC_TRY(check_cuda("allocate device memory", cudaMalloc(&data, words.size_bytes())));
  memory.bytes.reset(static_cast<std::byte*>(data), cudaFree);
  POSENC_TRY(check_cuda("copy to the device", cudaMemcpyAsync(data, words.data(), words.size_bytes(),
                                                              cudaMemcpyHostToDevice, cudaStreamPerThread)));
  return check_cuda("copy to the device", cudaStreamSynchronize(cudaStreamPerThread));
}

inline Status count_resident_threads(int device, std::int64_t& threads) noexcept {
  constexpr const char* action = "describe the device";
  int processors = 0;
  int each = 0;
  POSENC_TRY(check_cuda(action, cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device)));
  POSENC_TRY(check_cuda(action, cudaDeviceGetAttribute(&each, cudaDevAttrMaxThreadsPerMultiProcessor, device)));
  threads = std::int64_t{processors} * each;
  return {};
}

inline Status check_current_device(const char* name, const DeviceMemory& memory) noexcept {
  int current = 0;
  POSENC_TRY(check_cuda("find a device", cudaGetDevice(&current)));
  if (current == memory.device) return {};
  return Status::error("this {} was created on device {}, but the current device is {}; create one for each device",
                       name, memory.device, current);
}

// A kernel that reads a host address fails later, and takes the whole context with it.
inline Status check_on_device(const char* name, const void* data, cudaStream_t stream) noexcept {
  if (data == nullptr) return {};
  cudaPointerAttributes attributes{};
  POSENC_TRY(check_cuda("look up a pointer", cudaPointerGetAttributes(&attributes, data)));
  if (attributes.type != cudaMemoryTypeUnregistered) return {};
  // What a graph allocates for itself has no memory behind it until the graph runs.
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  POSENC_TRY(check_cuda("look up the stream", cudaStreamIsCapturing(stream, &capture)));
  if (capture != cudaStreamCaptureStatusNone) return {};
  return Status::error("{} points to host memory; it must be in device, managed or pinned memory", name);
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
