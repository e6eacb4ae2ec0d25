// The simulator as a library, for python/tests/simulated_gpu.py.
#include <cstddef>
#include <cstring>
#include <posenc/cuda/detail/job.hpp>
#include <vector>

#include "simulator.hpp"

namespace simulator = posenc::simulator;
namespace gpu = posenc::detail::gpu;

extern "C" void forget_memory(const char* data) {
  std::erase_if(simulator::live_allocations, [=](const auto& allocation) { return allocation.data == data; });
}

extern "C" void add_memory(char* data, std::size_t size, bool is_own) {
  forget_memory(data);
  simulator::live_allocations.push_back({data, size, cudaMemoryTypeManaged, 0, is_own});
}

// Returns the assertion that failed, or an empty text.
extern "C" const char* run_kernel(void (*kernel)(gpu::Job), const void* argument, std::size_t argument_bytes,
                                  unsigned blocks, unsigned threads, int architecture, bool overlaps, bool backwards) {
  gpu::Job job;
  if (argument_bytes != sizeof job)
    simulator::fault("the kernel that NVRTC compiled takes another argument than a Job");
  std::memcpy(&job, argument, sizeof job);
  simulator::machine = {.architecture = architecture};
  simulator::run_grid(blocks, threads, overlaps, backwards, [&] { kernel(job); });
  return simulator::machine.assertion.c_str();
}
