// Stands in for the library's file of this name. It is the only part of the kernels that the simulator replaces.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "simulator.hpp"

#define POSENC_DEVICE inline
#define POSENC_DEVICE_UNROLL
#define POSENC_DEVICE_NO_UNROLL

namespace posenc::detail::gpu {

using Math = simulator::Math;

template <class T>
T load(const std::byte* address, simulator::Use use = simulator::Use::load) noexcept {
  simulator::check_access(address, sizeof(T), use);
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
T load_read_only(const std::byte* address) noexcept {
  return load<T>(address, simulator::Use::load_read_only);
}

template <class T>
void store(std::byte* address, T value) noexcept {
  simulator::check_access(address, sizeof(T), simulator::Use::store);
  std::memcpy(address, &value, sizeof value);
}

}  // namespace posenc::detail::gpu
