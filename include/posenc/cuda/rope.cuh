#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "posenc/cache/cache.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/device_plan.cuh"
#include "posenc/cuda/device_list.hpp"
#include "posenc/cuda/error_flag.cuh"
#include "posenc/cuda/half_types.cuh"
#include "posenc/cuda/rope_view.cuh"
#include "posenc/rope/rope.hpp"

namespace posenc::cuda {

/// A posenc::Rope on one NVIDIA GPU. Finite results have the bits of the CPU's AVX2 kernel, whatever nvcc's flags.
/// It is immutable, cheap to copy, and safe to share between threads and streams. The last copy frees its device
/// memory, so keep one for as long as a graph or a RopeView may be used.
///
/// Heads, caches and DeviceLists are in device memory. Each call queues one kernel on `stream`, and neither allocates
/// nor synchronises, so a CUDA graph can capture it. A call fails, and queues nothing, where the CPU's would on the
/// shapes or on a Range; on host memory; on a value that is not aligned to its size; if another device is current; or
/// with CUDA's error. A token with a bad position or slot in device memory is left unwritten: see ErrorFlag.
class Rope {
 public:
  /// Copies 20 bytes per pair to the current device. Fails if `rope` depends on the length and is not pinned, or with
  /// CUDA's error, as when there is no driver or no device.
  static Result<Rope> create(const posenc::Rope& rope) {
    detail::gpu::DevicePlan plan{rope};
    POSENC_TRY(plan.start());
    return Rope(std::move(plan));
  }

  // Moving copies, so that no Rope is ever empty.
  Rope(const Rope&) = default;
  Rope& operator=(const Rope&) = default;

  /// For an engine's own kernels.
  POSENC_ISA_TAG [[nodiscard]] RopeView view() const& noexcept {
    RopeView result;
    result.rates_ = plan_->rates;
    result.last_position_ = plan_->last_position;
    result.pairs_ = static_cast<int>(plan_->host().pairs());
    result.layout_ = plan_->host().layout;
    return result;
  }
  void view() const&& = delete;  // A view borrows from its Rope, so keep the Rope in a variable.

  /// Rotates in place. Q and K may differ in head count, head width and element type.
  template <Element Q, Element K>
  POSENC_ISA_TAG Status apply(const DevicePositions& positions, const Heads<Q>& q, const Heads<K>& k,
                              cudaStream_t stream, const ErrorFlag* flag = nullptr) const noexcept {
    return detail::gpu::rotate_in_place<Q, K>({*plan_, positions, stream, memory_of(flag)}, detail::view_of(q),
                                              &detail::view_of(k));
  }
  template <Element T>
  POSENC_ISA_TAG Status apply(const DevicePositions& positions, const Heads<T>& heads, cudaStream_t stream,
                              const ErrorFlag* flag = nullptr) const noexcept {
    return detail::gpu::rotate_in_place<T, T>({*plan_, positions, stream, memory_of(flag)}, detail::view_of(heads),
                                              nullptr);
  }

  /// Rotates token t and stores it in slot cache_slots[t], with one rounding. Channels that do not rotate are stored
  /// too, so the Rope of posenc::Rope::none() stores V. The format must be f32, f16, bf16 or fp8. A negative slot skips
  /// its token. The other slots must be distinct, and Cache::head_scales within their limits; neither is checked.
  template <class In>
  POSENC_ISA_TAG Status apply_into(const DevicePositions& positions, const Heads<In>& source, const Cache& cache,
                                   const DeviceList& cache_slots, cudaStream_t stream,
                                   const ErrorFlag* flag = nullptr) const noexcept {
    return detail::gpu::rotate_into_cache<In>({*plan_, positions, stream, memory_of(flag)}, detail::view_of(source),
                                              cache, detail::gpu::ListAccess::of(cache_slots));
  }

  /// Moves token t, which is already rotated, from its position p to p + deltas[t]. The magnitude is not applied
  /// again, and a token whose delta is zero is not written.
  template <Element T>
  POSENC_ISA_TAG Status shift(const DevicePositions& deltas, const Heads<T>& keys, cudaStream_t stream,
                              const ErrorFlag* flag = nullptr) const noexcept {
    return detail::gpu::rotate_in_place<T, T>({*plan_, deltas, stream, memory_of(flag), Motion::shift_each},
                                              detail::view_of(keys), nullptr);
  }

  /// The same for the keys in these slots of a cache, under the rules of apply_into. It is a template only so that a
  /// file that does not call it compiles none of its kernels.
  template <class Second = detail::gpu::NoPart>
  POSENC_ISA_TAG Status shift(const DevicePositions& deltas, const Cache& keys, const DeviceList& cache_slots,
                              cudaStream_t stream, const ErrorFlag* flag = nullptr) const noexcept {
    return detail::gpu::rotate_in_cache<Second>({*plan_, deltas, stream, memory_of(flag), Motion::shift_each}, keys,
                                                detail::gpu::ListAccess::of(cache_slots));
  }

  /// Moves every token by one delta.
  template <detail::Index Delta, Element T>
  POSENC_ISA_TAG Status shift(Delta delta, const Heads<T>& keys, cudaStream_t stream) const noexcept {
    return detail::gpu::rotate_in_place<T, T>({*plan_, Range{delta, 1}, stream, nullptr, Motion::shift_all},
                                              detail::view_of(keys), nullptr);
  }
  template <detail::Index Delta, class Second = detail::gpu::NoPart>
  POSENC_ISA_TAG Status shift(Delta delta, const Cache& keys, const DeviceList& cache_slots, cudaStream_t stream,
                              const ErrorFlag* flag = nullptr) const noexcept {
    return detail::gpu::rotate_in_cache<Second>({*plan_, Range{delta, 1}, stream, memory_of(flag), Motion::shift_all},
                                                keys, detail::gpu::ListAccess::of(cache_slots));
  }

 private:
  using Motion = detail::gpu::Motion;

  explicit Rope(detail::gpu::DevicePlan plan) : plan_(new detail::gpu::DevicePlan(std::move(plan))) {}

  static const detail::gpu::DeviceMemory* memory_of(const ErrorFlag* flag) noexcept {
    return flag == nullptr ? nullptr : &flag->memory_;
  }

  std::shared_ptr<const detail::gpu::DevicePlan> plan_;
};

}  // namespace posenc::cuda
