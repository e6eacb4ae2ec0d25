// Runs CUDA kernels on a CPU, a warp at a time, with its lanes in lock step at each shuffle. It is strict where a GPU
// is:
//
// - The host cannot touch device memory, and a kernel's access must be aligned and inside one allocation.
// - All 32 lanes must come to each shuffle.
// - Before its wait, a launch that overlaps the one before it may read only what posenc itself has allocated.
// - Work on a stream is not done until someone waits for it.
// - Allocating or waiting while a graph is captured fails, and spoils the graph.
//
// A launch on a stream runs its threads from first to last, and a graph runs them from last to first. Of a grid of
// more than 2^20 blocks, only the 64 at each end run.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace posenc::simulator {

enum class Use : std::uint8_t { load, load_own, store };

struct Access {
  std::int64_t thread;
  const char* address;
  std::size_t size;
  Use use;
};

struct Launch {
  unsigned blocks;
  cudaStream_t stream;
  bool overlaps;
};

// What a test may set or look at.
struct Machine {
  int architecture = 90;  // That the kernels were compiled for.
  int current_device = 0;
  bool peer_access = false;
  cudaError_t device_error = cudaSuccess;
  cudaError_t allocation_error = cudaSuccess;
  cudaError_t launch_error = cudaSuccess;
  std::vector<Access>* trace = nullptr;
  std::vector<Launch> launches{};
  std::string assertion{};  // The last that failed on the device. Waiting fails until a test clears it.
};

inline Machine machine;

struct Allocation {
  char* data;
  std::size_t size;
  cudaMemoryType type;
  int device;
  bool is_own;  // posenc's, so no earlier kernel writes it.
};

inline std::vector<Allocation> live_allocations;

const Allocation* allocation_with(const void* address, std::size_t size);

// Says what would be a fault on a GPU, and aborts.
[[noreturn]] void fault(const char* what);

void run_grid(unsigned blocks, unsigned threads, bool overlaps, bool backwards, const std::function<void()>& thread);

// For a thread of run_grid.
void check_access(const char* address, std::size_t size, bool stores);
float shuffle_xor(float value, unsigned lane_mask);
void wait_for_previous_kernel();

// As core/detail/phase.hpp describes it. These are compiled apart, so that no compiler can fuse two of them.
struct Math {
  using Float = float;
  using Word = std::uint32_t;

  static float add(float a, float b);
  static float negate(float a);
  static float multiply(float a, float b);
  static float divide(float a, float b);
  static float reciprocal(float a);
  static float reciprocal_root(float a);
  static float multiply_add(float a, float b, float c);
  static float multiply_subtract(float a, float b, float c);
  static Word truncate(float value);
  static float to_float(Word word);
  static Word bits_of(float value);
  static float from_bits(Word word);
  static Word sign_mask(Word word);
};

float from_f16(unsigned bits);
unsigned to_f16(float value);
unsigned to_bf16(float value);
unsigned to_fp8(bool is_e4m3, float value);

}  // namespace posenc::simulator
