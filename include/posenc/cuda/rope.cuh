#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <utility>

#include "posenc/cache/cache.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/rope_call.cuh"
#include "posenc/cuda/device_list.hpp"
#include "posenc/cuda/error_flag.cuh"
#include "posenc/cuda/half_types.cuh"
#include "posenc/cuda/qkv.hpp"
#include "posenc/cuda/rope_view.cuh"
#include "posenc/rope/rope.hpp"

namespace posenc {
namespace detail::gpu {
struct RopeAccess;
}

namespace cuda {

/// A posenc::Rope on one NVIDIA GPU. Without a norm, finite results have the bits of the CPU's AVX2 kernel, whatever
/// nvcc's flags. It is immutable, cheap to copy, and safe to share between threads and streams. The last copy frees its
/// device memory, so keep one for as long as a graph or a RopeView may be used.
///
/// All arrays are in device memory. Each call queues one kernel on `stream`, a cudaStream_t, and neither allocates nor
/// synchronises, so a CUDA graph can capture it. A call fails, and queues nothing, where the CPU's would on the shapes
/// or on a Range; on memory of the host or of another device; on a value that is not aligned to its size; if another
/// device is current; or with CUDA's error. For bad values in device memory, see ErrorFlag.
class Rope {
  using Stream = detail::gpu::Stream;

 public:
  /// Copies 13 bytes per pair to the current device. Fails if `rope` depends on the length and is not pinned, or with
  /// CUDA's error, as when there is no driver or no device.
  static Result<Rope> create(const posenc::Rope& rope) {
    detail::gpu::DeviceCopy copy{rope};
    POSENC_TRY(copy.plan().check_pinned());
    POSENC_TRY(detail::gpu::upload(detail::gpu::rate_bytes(copy.plan().rates()), copy.rates));
    return Rope(std::move(copy));
  }

  // Moving copies, so that no Rope is ever empty.
  Rope(const Rope&) = default;
  Rope& operator=(const Rope&) = default;

  /// For an engine's own kernels.
  POSENC_ISA_TAG [[nodiscard]] RopeView view() const& noexcept {
    const detail::RopePlan& plan = copy_->plan();
    RopeView result;
    result.rates_ = detail::gpu::rates_at(copy_->rates.bytes.get(), plan.pairs());
    result.last_position_ = detail::gpu::last_position_of(plan);
    result.magnitude_ = plan.forward().cos_gain;
    result.pairs_ = static_cast<int>(plan.pairs());
    result.layout_ = plan.layout;
    return result;
  }
  void view() const&& = delete;  // A view borrows from its Rope, so keep the Rope in a variable.

  /// A layer's whole step: normalises, rotates, scales and stores Q, K and V. A token with a negative slot is rotated
  /// and not stored. It may be padding, so if its position is bad too, it is skipped without an error.
  template <Element T>
  POSENC_ISA_TAG Status apply(const DevicePositions& positions, const Qkv<T>& qkv, Stream stream,
                              const ErrorFlag* flag = nullptr) const noexcept {
    return Call(*copy_, Motion::apply, positions, {stream, flag}).run([&](detail::Plan& plan) {
      return detail::add_qkv(plan, qkv, detail::gpu::ListAccess::of(qkv.cache_slots));
    });
  }

  /// Rotates in place. Q and K may differ in head count, head width and element type.
  template <Element Q, Element K>
  POSENC_ISA_TAG Status apply(const DevicePositions& positions, const Heads<Q>& q, const Heads<K>& k, Stream stream,
                              const ErrorFlag* flag = nullptr) const noexcept {
    return Call(*copy_, Motion::apply, positions, {stream, flag})
        .run_two(detail::operand("q", q), detail::operand("k", k));
  }
  template <Element T>
  POSENC_ISA_TAG Status apply(const DevicePositions& positions, const Heads<T>& heads, Stream stream,
                              const ErrorFlag* flag = nullptr) const noexcept {
    return Call(*copy_, Motion::apply, positions, {stream, flag}).run_one(detail::operand("view", heads));
  }

  /// Rotates token t and stores it in slot cache_slots[t], under the rules of Qkv. A negative slot skips its token.
  template <class In>
  POSENC_ISA_TAG Status apply_into(const DevicePositions& positions, const Heads<In>& source, const Cache& cache,
                                   const DeviceList& cache_slots, Stream stream,
                                   const ErrorFlag* flag = nullptr) const noexcept {
    return Call(*copy_, Motion::apply, positions, {stream, flag})
        .run_one(detail::operand("source", source), detail::gpu::cache_operand(cache, cache_slots));
  }

  /// The transpose of apply, for gradients: rotates back, and multiplies by the magnitude.
  template <Element Q, Element K>
  POSENC_ISA_TAG Status transpose(const DevicePositions& positions, const Heads<Q>& q, const Heads<K>& k, Stream stream,
                                  const ErrorFlag* flag = nullptr) const noexcept {
    return Call(*copy_, Motion::transpose, positions, {stream, flag})
        .run_two(detail::operand("q", q), detail::operand("k", k));
  }
  template <Element T>
  POSENC_ISA_TAG Status transpose(const DevicePositions& positions, const Heads<T>& heads, Stream stream,
                                  const ErrorFlag* flag = nullptr) const noexcept {
    return Call(*copy_, Motion::transpose, positions, {stream, flag}).run_one(detail::operand("view", heads));
  }

  /// Moves token t, which is already rotated, from its position p to p + deltas[t]. The magnitude is not applied
  /// again, and a token whose delta is zero is not written. `norm` is as in posenc::Rope::shift.
  template <Element T>
  POSENC_ISA_TAG Status shift(const DevicePositions& deltas, const Heads<T>& keys, Stream stream,
                              const ErrorFlag* flag = nullptr, const Norm& norm = {}) const noexcept {
    return Call(*copy_, Motion::shift_each, deltas, {stream, flag}).run_one(detail::operand("view", keys), {}, norm);
  }

  /// The same for the keys in these slots of a cache, under the rules of apply_into.
  template <detail::IsCache C = Cache>
  POSENC_ISA_TAG Status shift(const DevicePositions& deltas, const C& keys, const DeviceList& cache_slots,
                              Stream stream, const ErrorFlag* flag = nullptr, const Norm& norm = {}) const noexcept {
    return Call(*copy_, Motion::shift_each, deltas, {stream, flag})
        .run_one(detail::gpu::cache_operand(keys, cache_slots), {}, norm);
  }

  /// Moves every token by one delta.
  template <detail::Index Delta, Element T>
  POSENC_ISA_TAG Status shift(Delta delta, const Heads<T>& keys, Stream stream, const ErrorFlag* flag = nullptr,
                              const Norm& norm = {}) const noexcept {
    return Call(*copy_, Motion::shift_all, Range{delta, 1}, {stream, flag})
        .run_one(detail::operand("view", keys), {}, norm);
  }
  template <detail::Index Delta>
  POSENC_ISA_TAG Status shift(Delta delta, const Cache& keys, const DeviceList& cache_slots, Stream stream,
                              const ErrorFlag* flag = nullptr, const Norm& norm = {}) const noexcept {
    return Call(*copy_, Motion::shift_all, Range{delta, 1}, {stream, flag})
        .run_one(detail::gpu::cache_operand(keys, cache_slots), {}, norm);
  }

 private:
  friend struct detail::gpu::RopeAccess;
  using Call = detail::gpu::RopeCall;
  using Motion = detail::Motion;

  explicit Rope(detail::gpu::DeviceCopy copy) : copy_(new detail::gpu::DeviceCopy(std::move(copy))) {}

  std::shared_ptr<const detail::gpu::DeviceCopy> copy_;
};

}  // namespace cuda

namespace detail::gpu {

struct RopeAccess {
  static const DeviceCopy& copy(const cuda::Rope& rope) noexcept { return *rope.copy_; }
};

}  // namespace detail::gpu

namespace cuda {

/// posenc::rescale on a GPU: changes keys that `from` rotated into the keys that `to` would have made.
template <Element T>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const DevicePositions& positions, const Heads<T>& keys,
                              detail::gpu::Stream stream, const ErrorFlag* flag = nullptr,
                              const Norm& norm = {}) noexcept {
  detail::gpu::RopeCall call(detail::gpu::RopeAccess::copy(to), detail::Motion::apply, positions, {stream, flag});
  POSENC_TRY(call.rescale(detail::gpu::RopeAccess::copy(from), norm));
  return call.run_one(detail::operand("view", keys), {}, norm);
}

template <detail::IsCache C = Cache>
POSENC_ISA_TAG Status rescale(const Rope& from, const Rope& to, const DevicePositions& positions, const C& keys,
                              const DeviceList& cache_slots, detail::gpu::Stream stream,
                              const ErrorFlag* flag = nullptr, const Norm& norm = {}) noexcept {
  detail::gpu::RopeCall call(detail::gpu::RopeAccess::copy(to), detail::Motion::apply, positions, {stream, flag});
  POSENC_TRY(call.rescale(detail::gpu::RopeAccess::copy(from), norm));
  return call.run_one(detail::gpu::cache_operand(keys, cache_slots), {}, norm);
}

}  // namespace cuda
}  // namespace posenc
