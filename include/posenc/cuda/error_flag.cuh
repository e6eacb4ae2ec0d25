#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/runtime.cuh"

namespace posenc::cuda {

/// The host cannot check positions and slots that are in device memory, so a kernel leaves a token with a bad one
/// unwritten. A call that is given an ErrorFlag also records the token there. Any number of calls on one stream can
/// share a flag. Copies are the same flag.
class ErrorFlag {
 public:
  /// Allocates eight bytes on the current device. Fails with CUDA's error.
  static Result<ErrorFlag> create() {
    ErrorFlag flag;
    POSENC_TRY(detail::gpu::upload(std::array<std::uint32_t, 2>{}, flag.memory_));
    return flag;
  }

  // Moving copies, so that no ErrorFlag is ever empty.
  ErrorFlag(const ErrorFlag&) = default;
  ErrorFlag& operator=(const ErrorFlag&) = default;

  /// Waits for `stream`, and clears the flag. Fails if a token was left unwritten since the last check, and names one
  /// such token with its cause; or with CUDA's error. It synchronises, so a graph cannot capture it.
  POSENC_ISA_TAG Status check(cudaStream_t stream) const noexcept {
    namespace gpu = detail::gpu;
    constexpr const char* action = "read the ErrorFlag";
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    POSENC_TRY(gpu::check_cuda(action, cudaStreamIsCapturing(stream, &capture)));
    if (capture != cudaStreamCaptureStatusNone) {
      return Status::error("ErrorFlag::check waits for the stream, so it cannot be called while a graph is captured");
    }
    std::int64_t record = 0;
    void* const flag = memory_.bytes.get();
    POSENC_TRY(gpu::check_cuda(action, cudaMemcpyAsync(&record, flag, sizeof record, cudaMemcpyDeviceToHost, stream)));
    POSENC_TRY(gpu::check_cuda(action, cudaStreamSynchronize(stream)));
    if (record == 0) return {};
    POSENC_TRY(gpu::check_cuda(action, cudaMemsetAsync(flag, 0, sizeof record, stream)));
    POSENC_TRY(gpu::check_cuda(action, cudaStreamSynchronize(stream)));

    const auto cause = static_cast<gpu::Cause>(record & ((1 << gpu::cause_bits) - 1));
    return Status::error("token {} was not written: its {}", record >> gpu::cause_bits,
                         cause == gpu::Cause::slot_past_end      ? "slot is past the end of the cache"
                         : cause == gpu::Cause::position_too_far ? "position or delta is beyond ±2^31"
                                                                 : "position is past the pinned length");
  }

 private:
  friend class Rope;

  ErrorFlag() = default;

  detail::gpu::DeviceMemory memory_;
};

}  // namespace posenc::cuda
