// A grid's threads. Each lane of a warp that shuffles has a stack of its own, and hands over to the next at a shuffle.
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "simulator.hpp"

namespace posenc::simulator {
namespace {

constexpr unsigned warp_lanes = 32;

struct Lane {
  ucontext_t context;
  unsigned shuffles;
  float offered[2];  // For shuffles of even and odd number, since a lane runs one ahead of those after it.
  bool waited;
  bool done;
  alignas(16) char stack[1 << 16];
};

Lane lanes_of_warp[warp_lanes];
ucontext_t scheduler;
const std::function<void()>* thread_body = nullptr;
bool has_own_stack = false;

Lane& current_lane() { return lanes_of_warp[threadIdx.x % warp_lanes]; }

void run_lane() {
  (*thread_body)();
  if (!current_lane().waited) fault("a thread ended without its wait");
  current_lane().done = true;
}

void resume(Lane& lane) {
  if (lane.shuffles == 0) {
    getcontext(&lane.context);
    lane.context.uc_stack.ss_sp = lane.stack;
    lane.context.uc_stack.ss_size = sizeof lane.stack;
    lane.context.uc_link = &scheduler;
    makecontext(&lane.context, run_lane, 0);
  }
  swapcontext(&scheduler, &lane.context);
}

// If the first lane ends without a shuffle, so must the others, and they need no stacks.
void run_warp(unsigned first_thread, bool overlaps, bool backwards) {
  for (Lane& lane : lanes_of_warp) {
    lane.shuffles = 0;
    lane.waited = !overlaps;
    lane.done = false;
  }
  const Lane& leader = lanes_of_warp[backwards ? warp_lanes - 1 : 0];
  while (!leader.done) {
    for (unsigned turn = 0; turn < warp_lanes; ++turn) {
      threadIdx.x = first_thread + (backwards ? warp_lanes - 1 - turn : turn);
      if (threadIdx.x >= blockDim.x) {
        current_lane().done = true;
        continue;
      }
      has_own_stack = !leader.done || leader.shuffles > 0;
      has_own_stack ? resume(current_lane()) : run_lane();
      if (current_lane().done != leader.done) fault("a lane missed a shuffle");
    }
  }
}

}  // namespace

void fault(const char* what) {
  std::fprintf(stderr, "%s, in block %u and thread %u\n", what, blockIdx.x, threadIdx.x);
  std::abort();
}

const Allocation* allocation_with(const void* address, std::size_t size) {
  for (const Allocation& allocation : live_allocations) {
    const auto offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(allocation.data);
    if (offset < allocation.size && size <= allocation.size - offset) return &allocation;
  }
  return nullptr;
}

void run_grid(unsigned blocks, unsigned threads, bool overlaps, bool backwards, const std::function<void()>& thread) {
  constexpr unsigned most_blocks = 1 << 20;
  constexpr unsigned at_each_end = 64;
  const unsigned warps = (threads + warp_lanes - 1) / warp_lanes;
  gridDim = blocks;
  blockDim = threads;
  thread_body = &thread;
  for (unsigned block = 0; block < blocks; ++block) {
    if (blocks > most_blocks && block == at_each_end) block = blocks - at_each_end;
    blockIdx.x = backwards ? blocks - 1 - block : block;
    for (unsigned warp = 0; warp < warps; ++warp) {
      run_warp((backwards ? warps - 1 - warp : warp) * warp_lanes, overlaps, backwards);
    }
  }
}

void check_access(const char* address, std::size_t size, bool stores) {
  if (reinterpret_cast<std::uintptr_t>(address) % size != 0) fault("a misaligned address");
  const Allocation* const allocation = allocation_with(address, size);
  if (allocation == nullptr) fault("an address outside device memory");
  const Use use = stores ? Use::store : allocation->is_own ? Use::load_own : Use::load;
  if (!current_lane().waited && use != Use::load_own) fault("an access before the wait");
  if (machine.trace == nullptr) return;
  machine.trace->push_back({std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x, address, size, use});
}

float shuffle_xor(float value, unsigned lane_mask) {
  if (!has_own_stack) fault("a lane missed a shuffle");
  Lane& lane = current_lane();
  const unsigned parity = lane.shuffles++ % 2;
  lane.offered[parity] = value;
  swapcontext(&lane.context, &scheduler);
  return lanes_of_warp[(threadIdx.x ^ lane_mask) % warp_lanes].offered[parity];
}

void wait_for_previous_kernel() {
  if (machine.architecture >= 90) current_lane().waited = true;
}

}  // namespace posenc::simulator
