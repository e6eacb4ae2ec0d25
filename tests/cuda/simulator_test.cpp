// What only the simulator can show: how threads reach memory, and CUDA's errors.
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "fixture.hpp"
#include "simulator.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {
namespace {

class Simulated : public OnDevice {
 protected:
  void TearDown() override {
    simulator::machine = {};
    OnDevice::TearDown();
  }

  std::vector<simulator::Access> trace_of(const Call& call) {
    std::vector<simulator::Access> trace;
    simulator::machine.trace = &trace;
    EXPECT_TRUE(succeeds(run_directly(call)));
    simulator::machine.trace = nullptr;
    return trace;
  }

  // The number of stores that each thread makes.
  std::map<std::int64_t, int> stores_of(const Call& call) {
    std::map<std::int64_t, int> stores;
    for (const simulator::Access& access : trace_of(call)) {
      if (access.use == simulator::Use::store) ++stores[access.thread];
    }
    return stores;
  }
};

TEST_F(Simulated, AlignedAccessesAre16BytesWideAndFillWholeLines) {
  for (const Format format : element_formats) {
    for (const Pairing pairing : pairings) {
      SCOPED_TRACE(describe(format, pairing));
      const Ropes ropes(128, {pairing});
      const MirroredHeads q(format, {4, 32, 128});
      const MirroredHeads k(format, {4, 8, 128});
      // The nth access of each thread of a warp is one instruction.
      std::map<std::int64_t, int> accesses_so_far;
      std::map<std::tuple<std::int64_t, int, std::uintptr_t>, std::size_t> bytes_of_line;
      for (const simulator::Access& access :
           trace_of([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{0, 4}, q.gpu, k.gpu, on); })) {
        if (access.use == simulator::Use::load_read_only) continue;
        ASSERT_EQ(access.size, 16U);
        const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(access.address) / 128;
        bytes_of_line[{access.thread / 32, accesses_so_far[access.thread]++, line}] += access.size;
      }
      EXPECT_EQ(std::ssize(bytes_of_line), 2 * (std::ssize(q.original) + std::ssize(k.original)) / 128);
      for (const auto& line : bytes_of_line) ASSERT_EQ(line.second, 128U);
    }
  }
}

TEST_F(Simulated, AStoreMoves16BytesOfTheWiderFormat) {
  const Ropes ropes(64);
  const MirroredHeads source(Format::bf16, {2, 2, 128});
  for (const Format format : {Format::bf16, Format::f8_e4m3}) {
    const MirroredCache cache({.format = format, .page_size = 2, .heads = 2, .dim = 128});
    std::map<simulator::Use, std::set<std::size_t>> sizes;
    for (const simulator::Access& access : trace_of([&](const Queue& on) {
           return gpu_apply_into(ropes.gpu, Range{0, 2}, source.gpu, cache.gpu, Range{0, 2}, on);
         })) {
      sizes[access.use].insert(access.size);
    }
    EXPECT_EQ(sizes[simulator::Use::load], std::set<std::size_t>{16});
    EXPECT_EQ(sizes[simulator::Use::store], std::set<std::size_t>{format == Format::bf16 ? 16U : 8U});
  }
}

// In half pairing, a thread makes two stores for each of its heads.
TEST_F(Simulated, APromptSharesItsAnglesBetweenHeads) {
  const Ropes ropes(128);
  const MirroredHeads prompt(Format::bf16, {4, 40, 128});
  const auto stores = stores_of([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{0, 4}, prompt.gpu, on); });
  EXPECT_EQ(stores.size(), 4U * 40);
  for (const auto& thread : stores) ASSERT_EQ(thread.second, 2 * 8);
}

TEST_F(Simulated, OneTokenIsSpreadOverAThreadForEach32Bytes) {
  simulator::machine = {.multiprocessors = 108, .threads_per_multiprocessor = 2048};  // An A100.
  const Ropes ropes(128);
  const MirroredHeads token(Format::bf16, {1, 40, 128});
  const auto stores = stores_of([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{0, 1}, token.gpu, on); });
  EXPECT_EQ(stores.size(), token.original.size() / 32);
}

TEST_F(Simulated, CudasErrorsComeBackAsValues) {
  const Rope rope = Rope::create({.dim = 16}).value();
  const Ropes ropes(rope);
  const MirroredHeads heads(Format::f32, {1, 1, 16});

  simulator::machine = {.device_error = cudaErrorInsufficientDriver};
  EXPECT_TRUE(refused(cuda::Rope::create(rope), {"cudaErrorInsufficientDriver", "driver is missing"}));
  simulator::machine = {.device_error = cudaErrorNoDevice};
  EXPECT_TRUE(refused(cuda::Rope::create(rope), {"cudaErrorNoDevice"}));
  simulator::machine = {.allocation_error = cudaErrorMemoryAllocation};
  EXPECT_TRUE(refused(cuda::Rope::create(rope), {"allocate", "cudaErrorMemoryAllocation"}));
  EXPECT_TRUE(refused(cuda::ErrorFlag::create(), {"allocate", "cudaErrorMemoryAllocation"}));
  simulator::machine = {.launch_error = cudaErrorNoKernelImageForDevice};
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, queue), {"launch", "NoKernelImage"}));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Simulated, AnotherDeviceIsRefused) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  simulator::machine.current_device = 1;
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, queue), {"Rope", "device 0", "is 1"}));
  simulator::machine.current_device = 0;
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, {queue.stream, &flag}), {"ErrorFlag", "device 1"}));
}

// The launch is made to fail, since the simulator's own queue allocates.
TEST_F(Simulated, ACallAllocatesNothingOnTheHost) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  const MirroredCache cache({.page_size = 1, .dim = 16});
  simulator::machine.launch_error = cudaErrorNoKernelImageForDevice;
  const std::int64_t before = allocations();
  const Status statuses[] = {gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, queue),
                             gpu_apply_into(ropes.gpu, Range{0, 1}, heads.gpu, cache.gpu, Range{0, 1}, queue),
                             gpu_shift(ropes.gpu, 1, cache.gpu, Range{0, 1}, queue)};
  EXPECT_EQ(allocations(), before);
  for (const Status& status : statuses) EXPECT_TRUE(refused(status, {"launch"}));
}

// A grid has at most 2^31 - 1 blocks. Each token here takes 16 of them.
TEST_F(Simulated, TheLargestLaunch) {
  const Ropes ropes(max_rotary_dim);
  const Mirror memory(Bytes(16), 2);
  simulator::machine.launch_error = cudaErrorNoKernelImageForDevice;
  const auto apply = [&](std::int64_t tokens) {
    return gpu_apply(ropes.gpu, Range{0, tokens}, view_over(memory.device(), Format::f16, {tokens, 1, max_rotary_dim}),
                     queue);
  };
  EXPECT_TRUE(refused(apply((1 << 27) - 1), {"NoKernelImage"}));
  EXPECT_TRUE(refused(apply(1 << 27), {"more than one launch"}));
}

}  // namespace
}  // namespace posenc::testing
