// What the examples need beside posenc.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <posenc/core/result.hpp>
#include <posenc/core/status.hpp>

inline void require(bool ok, const char* message) {
  if (ok) return;
  std::fprintf(stderr, "%s\n", message);
  std::exit(1);
}
inline void require(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }
inline void require(const posenc::Status& status) { require(status.ok(), status.message().c_str()); }
template <class T>
void require(const posenc::Result<T>& result) {
  require(result.ok(), result.message().c_str());
}

// Managed memory, which the host can fill and read. It lasts until the program ends.
template <class T>
T* filled_array(std::size_t count, T value) {
  void* data = nullptr;
  require(cudaMallocManaged(&data, count * sizeof(T)));
  std::fill_n(static_cast<T*>(data), count, value);
  return static_cast<T*>(data);
}
