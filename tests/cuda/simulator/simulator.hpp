// Runs CUDA kernels on a CPU, in a loop over the grid. It is strict where a GPU is:
//
// - The host cannot touch device memory, and a kernel's access must be aligned and inside one allocation.
// - Work on a stream is not done until someone waits for it.
// - Allocating or waiting while a graph is captured fails, and spoils the graph.
//
// A launch on a stream runs its threads from first to last, and a graph runs them from last to first. Of a grid of
// more than 2^20 blocks, only the 64 at each end run.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace posenc::simulator {

enum class Use : std::uint8_t { load, load_read_only, store };

struct Access {
  std::int64_t thread;
  const std::byte* address;
  std::size_t size;
  Use use;
};

// What a test may set or look at.
struct Machine {
  int multiprocessors = 1;  // So few threads that small inputs fill them.
  int threads_per_multiprocessor = 64;
  int current_device = 0;
  cudaError_t device_error = cudaSuccess;
  cudaError_t allocation_error = cudaSuccess;
  cudaError_t launch_error = cudaSuccess;
  std::vector<Access>* trace = nullptr;
};

inline Machine machine;

// Aborts on what would be a fault on a GPU.
void check_access(const std::byte* address, std::size_t size, Use use);

// As core/detail/phase.hpp describes it. These are compiled apart, so that no compiler can fuse two of them.
struct Math {
  using Float = float;
  using Word = std::uint32_t;

  static float multiply(float a, float b);
  static float divide(float a, float b);
  static float multiply_add(float a, float b, float c);
  static float multiply_subtract(float a, float b, float c);
  static Word truncate(float value);
  static float to_float(Word word);
  static Word bits_of(float value);
  static float from_bits(Word word);
  static Word sign_mask(Word word);
};

}  // namespace posenc::simulator
