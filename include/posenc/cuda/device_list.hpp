#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "posenc/core/detail/view.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/slots.hpp"

namespace posenc {
namespace detail::gpu {
struct ListAccess;
}

namespace cuda {

class DevicePositions;

/// One integer per token, for a kernel to read: a Range, or a borrowed array of int32_t or int64_t in device memory.
/// An array is read when the kernel runs, so a captured graph sees the values of each replay.
class DeviceList {
 public:
  /// No tokens.
  POSENC_ISA_TAG DeviceList() noexcept = default;

  POSENC_ISA_TAG DeviceList(const Range& range) noexcept : list_{.size = range.count, .first = range.first} {}

  /// Token t has device_data[t * stride].
  template <detail::Index T>
  POSENC_ISA_TAG explicit DeviceList(const T* device_data, std::int64_t count, std::int64_t stride = 1) noexcept
      : list_{.data = reinterpret_cast<const std::byte*>(device_data),
              .size = count,
              .item_bytes = sizeof(T),
              .stride_bytes = detail::saturating_product(stride, detail::size_of<T>)} {}

  // The compiler quotes the line of a deleted function, and so gives the rule.
  template <detail::AnyList HostList>
  DeviceList(const HostList&) = delete;  // Copy it to the GPU, and pass posenc::cuda::DeviceList(pointer, count).

 private:
  friend class DevicePositions;
  friend struct detail::gpu::ListAccess;

  detail::IndexArray list_;
};

/// The position of each token. Calls take a Range, a DeviceList, or two to four of them in braces, one for each axis:
/// {time, height, width}. Positions are whole numbers within ±2^31.
class DevicePositions {
 public:
  POSENC_ISA_TAG DevicePositions(const Range& range) noexcept : DevicePositions(DeviceList(range)) {}
  POSENC_ISA_TAG DevicePositions(const DeviceList& list) noexcept : lists_{list.list_} {}
  POSENC_ISA_TAG DevicePositions(const DeviceList& a, const DeviceList& b) noexcept
      : lists_{a.list_, b.list_}, axes_(2) {}
  POSENC_ISA_TAG DevicePositions(const DeviceList& a, const DeviceList& b, const DeviceList& c) noexcept
      : lists_{a.list_, b.list_, c.list_}, axes_(3) {}
  POSENC_ISA_TAG DevicePositions(const DeviceList& a, const DeviceList& b, const DeviceList& c,
                                 const DeviceList& d) noexcept
      : lists_{a.list_, b.list_, c.list_, d.list_}, axes_(4) {}

  template <detail::AnyList HostList>
  DevicePositions(const HostList&) = delete;  // Copy it to the GPU, and pass posenc::cuda::DeviceList(pointer, count).

 private:
  friend struct detail::gpu::ListAccess;

  std::array<detail::IndexArray, max_axes> lists_;
  std::size_t axes_ = 1;
};

}  // namespace cuda

namespace detail::gpu {

struct ListAccess {
  static const IndexArray& of(const cuda::DeviceList& list) noexcept { return list.list_; }
  static std::span<const IndexArray> axes_of(const cuda::DevicePositions& positions) noexcept {
    return {positions.lists_.data(), positions.axes_};
  }
};

}  // namespace detail::gpu
}  // namespace posenc
