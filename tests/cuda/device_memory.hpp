// Memory that exists twice, so that the CPU can work on one copy and the GPU on the other.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace posenc::testing {

using Bytes = std::vector<std::byte>;

inline void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

template <class T>
Bytes bytes_from(const std::vector<T>& values) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

// Done when it returns. Tests wait for their own work, so the stream does not matter.
inline void copy_now(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  require(cudaMemcpyAsync(to, from, size, kind, cudaStreamPerThread));
  require(cudaStreamSynchronize(cudaStreamPerThread));
}

// Null if the device has too little memory.
inline std::shared_ptr<std::byte> allocate_on_device(std::size_t size) {
  void* data = nullptr;
  const cudaError_t error = cudaMalloc(&data, size);
  if (error == cudaSuccess) return {static_cast<std::byte*>(data), cudaFree};
  if (error != cudaErrorMemoryAllocation) require(error);
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

// The contents lie between guard bytes, and start `misalignment` bytes after a multiple of 256.
class Mirror {
 public:
  explicit Mirror(const Bytes& contents, std::size_t misalignment = 0)
      : start_(guard + misalignment),
        host_(start_ + contents.size() + guard, std::byte{0x5A}),
        device_(allocate_on_device(host_.size())) {
    if (device_ == nullptr) require(cudaErrorMemoryAllocation);
    std::copy(contents.begin(), contents.end(), host());
    upload();
  }

  template <class T = std::byte>
  [[nodiscard]] T* host() {
    return reinterpret_cast<T*>(host_.data() + start_);
  }
  template <class T = std::byte>
  [[nodiscard]] T* device() const {
    return reinterpret_cast<T*>(device_.get() + start_);
  }

  void upload() { copy_now(device_.get(), host_.data(), host_.size(), cudaMemcpyHostToDevice); }

  // The device's contents, and the guard after them.
  [[nodiscard]] Bytes download() const {
    Bytes bytes(host_.size() - start_);
    copy_now(bytes.data(), device(), bytes.size(), cudaMemcpyDeviceToHost);
    return bytes;
  }

  // The same of the host.
  [[nodiscard]] Bytes host_bytes() const { return {host_.begin() + static_cast<std::ptrdiff_t>(start_), host_.end()}; }

  // Every byte counts: values, the gaps between them, and the guards.
  [[nodiscard]] ::testing::AssertionResult is_same_on_both() const {
    Bytes found(host_.size());
    copy_now(found.data(), device_.get(), found.size(), cudaMemcpyDeviceToHost);
    if (std::memcmp(found.data(), host_.data(), found.size()) == 0) return ::testing::AssertionSuccess();
    const auto [on_gpu, on_cpu] = std::mismatch(found.begin(), found.end(), host_.begin());
    return ::testing::AssertionFailure() << "byte " << on_gpu - found.begin() - static_cast<std::ptrdiff_t>(start_)
                                         << " is " << static_cast<int>(*on_gpu) << " on the GPU, and "
                                         << static_cast<int>(*on_cpu) << " on the CPU";
  }

 private:
  static constexpr std::size_t guard = 256;

  std::size_t start_;
  Bytes host_;
  std::shared_ptr<std::byte> device_;
};

}  // namespace posenc::testing
