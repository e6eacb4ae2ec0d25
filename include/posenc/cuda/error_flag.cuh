#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>

#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runtime.cuh"

namespace posenc {
namespace detail::gpu {
struct FlagAccess;
}

namespace cuda {

/// The host cannot check positions, slots and scales that are in device memory, so a bad one is a device assertion,
/// which ends the CUDA context. A call that is given an ErrorFlag records the token there instead, and leaves it
/// unwritten. Any number of calls on one stream can share a flag. Copies are the same flag.
class ErrorFlag {
 public:
  /// Allocates eight bytes on the current device. Fails with CUDA's error.
  static Result<ErrorFlag> create() {
    ErrorFlag flag;
    POSENC_TRY(detail::gpu::upload(std::array<std::byte, sizeof(detail::gpu::Fault)>{}, flag.memory_));
    return flag;
  }

  // Moving copies, so that no ErrorFlag is ever empty.
  ErrorFlag(const ErrorFlag&) = default;
  ErrorFlag& operator=(const ErrorFlag&) = default;

  /// Waits for the stream, and clears the flag. Fails if a token was left unwritten since the last check, and names one
  /// such token with its cause; or with CUDA's error. It synchronises, so a graph cannot capture it.
  POSENC_ISA_TAG Status check(detail::gpu::Stream on) const noexcept {
    namespace gpu = detail::gpu;
    const cudaStream_t stream = on.handle;
    constexpr const char* action = "read the ErrorFlag";
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    POSENC_TRY(gpu::check_cuda(action, cudaStreamIsCapturing(stream, &capture)));
    if (capture != cudaStreamCaptureStatusNone) {
      return Status::error("ErrorFlag::check waits for the stream, so it cannot be called while a graph is captured");
    }
    gpu::Fault record{};
    void* const flag = memory_.bytes.get();
    POSENC_TRY(gpu::check_cuda(action, cudaMemcpyAsync(&record, flag, sizeof record, cudaMemcpyDeviceToHost, stream)));
    POSENC_TRY(gpu::check_cuda(action, cudaStreamSynchronize(stream)));
    if (record.cause == gpu::Cause::none) return {};
    POSENC_TRY(gpu::check_cuda(action, cudaMemsetAsync(flag, 0, sizeof record, stream)));
    POSENC_TRY(gpu::check_cuda(action, cudaStreamSynchronize(stream)));

    return Status::error("token {} was not written{}", record.token, reason(record.cause));
  }

 private:
  friend struct detail::gpu::FlagAccess;

  ErrorFlag() = default;

  static const char* reason(detail::gpu::Cause cause) noexcept {
    using Cause = detail::gpu::Cause;
    if (cause == Cause::slot) return ": its slot is past the end of the cache";
    if (cause == Cause::position_too_far) return ": its position or delta is beyond ±2^31";
    if (cause == Cause::position_past_length) return ": its position is past the pinned length, or below -2^31";
    if (cause == Cause::position_not_a_row) return ": its position is not a row of the table";
    if (cause == Cause::scale) return " in full: a value of head_scales is not from 1e-30 to 1e30";
    return " in full: a weight of the norm is zero or not finite, and cannot be undone";
  }

  detail::gpu::DeviceMemory memory_;
};

}  // namespace cuda

namespace detail::gpu {

struct FlagAccess {
  static const DeviceMemory& memory(const cuda::ErrorFlag& flag) noexcept { return flag.memory_; }
};

}  // namespace detail::gpu
}  // namespace posenc
