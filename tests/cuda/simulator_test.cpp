// What only the simulator can show: how threads reach memory, and CUDA's errors.
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "fixture.hpp"
#include "layer.hpp"
#include "simulator.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {

Status apply_in_per_thread_mode(const cuda::Rope& rope, const Heads<float>& heads);

namespace {

class Simulated : public OnDevice {
 protected:
  void SetUp() override {
    simulator::machine = {};
    OnDevice::SetUp();
  }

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

TEST_F(Simulated, APromptsAccessesAre16BytesWideAndFillWholeLines) {
  constexpr std::int64_t tokens = 65;
  for (const Format format : element_formats) {
    for (const Pairing pairing : pairings) {
      SCOPED_TRACE(describe(format, pairing));
      const Ropes ropes(128, {pairing});
      const MirroredHeads q(format, {tokens, 4, 128});
      const MirroredHeads k(format, {tokens, 1, 128});
      // The nth access of each thread of a warp is one instruction.
      std::map<std::int64_t, int> accesses_so_far;
      std::map<std::tuple<std::int64_t, int, std::uintptr_t>, std::size_t> bytes_of_line;
      for (const simulator::Access& access :
           trace_of([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{0, tokens}, q.gpu, k.gpu, on); })) {
        if (access.use == simulator::Use::load_own) continue;
        ASSERT_EQ(access.size, 16U);
        const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(access.address) / 128;
        bytes_of_line[{access.thread / 32, accesses_so_far[access.thread]++, line}] += access.size;
      }
      EXPECT_EQ(std::ssize(bytes_of_line), 2 * (std::ssize(q.original) + std::ssize(k.original)) / 128);
      for (const auto& line : bytes_of_line) ASSERT_EQ(line.second, 128U);
    }
  }
}

// A thread makes two stores for each of its heads.
TEST_F(Simulated, ThreadsTakeMoreAsTheTokensGrow) {
  const Ropes ropes(128);
  for (const auto& [tokens, threads_per_token] :
       std::map<std::int64_t, std::int64_t>{{1, 64}, {17, 32}, {65, 16}, {257, 8}}) {
    const MirroredHeads heads(Format::bf16, {tokens, 2, 128});
    const Range all{0, tokens};
    const auto stores = stores_of([&](const Queue& on) { return gpu_apply(ropes.gpu, all, heads.gpu, on); });
    EXPECT_EQ(std::ssize(stores), all.count * threads_per_token);
    for (const auto& thread : stores) ASSERT_EQ(thread.second, all.count > 256 ? 4 : 2);
  }
}

TEST_F(Simulated, TheLayersOfRealModelsStayOutOfTheLoop) {
  for (const LayerCase& layer : model_layers()) {
    SCOPED_TRACE(layer.name);
    const MirroredLayer memory(layer, 1);
    const Ropes ropes = ropes_of(layer);
    for (const simulator::Access& access :
         trace_of([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{5, 1}, memory.gpu, Range{0, 1}, on); })) {
      ASSERT_TRUE(access.use != simulator::Use::load || access.size >= 4);
    }
  }
}

TEST_F(Simulated, OlderGpusGetTheSameBitsWithoutTheirInstructions) {
  const Ropes none(Rope::none());
  const Range all{0, 64};
  MirroredHeads source(Format::f32, {all.count, 1, 1024});
  // Every bf16, and ties between them.
  for (std::uint32_t index = 0; index < 1 << 16; ++index) {
    const bool is_nan = (index & 0x7FFF) > 0x7F80;
    source.memory.host<std::uint32_t>()[index] = is_nan ? 0 : index << 16 | ((index & 0x7F) % 3 == 1 ? 0x8000 : 0);
  }
  source.memory.upload();
  simulator::machine.architecture = 75;
  for (const Format format : {Format::bf16, Format::f8_e4m3, Format::f8_e5m2}) {
    MirroredCache cache({.format = format, .page_size = all.count, .dim = 1024});
    cache.cpu.scale = cache.gpu.scale = 1;
    if (format != Format::bf16) {  // Whose NaNs differ in their payload.
      source.memory.host<float>()[0] = static_cast<float>(not_a_number);
      source.memory.upload();
    }
    ASSERT_TRUE(succeeds(cpu_apply_into(none.cpu, all, source.cpu, cache.cpu, all)));
    ASSERT_TRUE(succeeds(
        run_directly([&](const Queue& on) { return gpu_apply_into(none.gpu, all, source.gpu, cache.gpu, all, on); })));
    EXPECT_TRUE(cache.memory.is_same_on_both()) << detail::name_of(format);
  }
}

TEST_F(Simulated, OnlyAKernelThatWaitsOverlapsTheOneBefore) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  for (const int architecture : {80, 89, 90, 100}) {
    simulator::machine.architecture = architecture;
    ASSERT_TRUE(
        succeeds(run_directly([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, on); })));
    EXPECT_EQ(simulator::machine.launches.back().overlaps, architecture >= 90);
  }
}

TEST_F(Simulated, WithoutAFlagABadTokenIsAnAssertion) {
  const Ropes ropes(16);
  const MirroredHeads source(Format::f32, {2, 1, 16});
  const MirroredCache cache({.page_size = 4, .dim = 16});
  const Lists bad({{0, max_position + 1}});
  for (const bool is_slot : {false, true}) {
    const cuda::DeviceList good = Range{0, 2};
    ASSERT_TRUE(succeeds(gpu_apply_into(ropes.gpu, is_slot ? good : bad.list(), source.gpu, cache.gpu,
                                        is_slot ? bad.list() : good, queue)));
    EXPECT_EQ(cudaStreamSynchronize(queue.stream), cudaErrorAssert);
    EXPECT_TRUE(simulator::machine.assertion.starts_with(is_slot ? "token 1: a slot" : "token 1: a position"));
    simulator::machine.assertion.clear();
    EXPECT_EQ(cudaGetLastError(), cudaErrorAssert);
  }
}

TEST_F(Simulated, RopesComeAndGoWhileAGraphIsCaptured) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  const std::size_t before = simulator::live_allocations.size();
  EXPECT_TRUE(succeeds(run_in_graph([&](const Queue& on) {
    EXPECT_TRUE(succeeds(cuda::Rope::create(ropes.cpu)));
    EXPECT_TRUE(succeeds(cuda::ErrorFlag::create()));
    return gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, on);
  })));
  EXPECT_EQ(simulator::live_allocations.size(), before);
}

TEST_F(Simulated, EachFileKeepsItsOwnDefaultStream) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  const Heads<float> typed = detail::ViewAccess::heads<float>(heads.gpu);
  const struct {
    operator cudaStream_t() const { return nullptr; }
  } wrapper;
  ASSERT_TRUE(succeeds(ropes.gpu.apply(Range{0, 1}, typed, nullptr)));
  ASSERT_TRUE(succeeds(ropes.gpu.apply(Range{0, 1}, typed, wrapper)));
  ASSERT_TRUE(succeeds(apply_in_per_thread_mode(ropes.gpu, typed)));
  require(cudaStreamSynchronize(cudaStreamLegacy));
  require(cudaStreamSynchronize(cudaStreamPerThread));
  const std::vector<simulator::Launch>& launches = simulator::machine.launches;
  ASSERT_EQ(launches.size(), 3U);
  EXPECT_EQ(launches[0].stream, cudaStreamLegacy);
  EXPECT_EQ(launches[1].stream, cudaStreamLegacy);
  EXPECT_EQ(launches[2].stream, cudaStreamPerThread);
}

TEST_F(Simulated, TheSimulatorFindsEachFault) {
  const Mirror memory(Bytes(64));
  const char* const data = memory.device<char>();
  const auto run = [](bool overlaps, const std::function<void()>& thread) {
    simulator::run_grid(1, 32, overlaps, false, thread);
  };
  EXPECT_DEATH(run(false,
                   [] {
                     if (threadIdx.x != 7) simulator::shuffle_xor(0, 1);
                   }),
               "missed a shuffle");
  EXPECT_DEATH(run(false,
                   [] {
                     if (threadIdx.x == 7) simulator::shuffle_xor(0, 1);
                   }),
               "missed a shuffle");
  EXPECT_DEATH(run(false, [=] { simulator::check_access(data + 8, 16, false); }), "misaligned");
  EXPECT_DEATH(run(false, [=] { simulator::check_access(data + 64 + 256, 1, false); }), "outside device memory");
  EXPECT_DEATH(run(true, [=] { simulator::check_access(data, 4, false); }), "before the wait");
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
  EXPECT_EQ(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, queue).code(), StatusCode::device_error);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Simulated, AnotherDeviceIsRefused) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  simulator::machine.current_device = 1;
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, queue), {"Rope", "device 0", "is 1"}));
  const MirroredHeads elsewhere(Format::f32, {1, 1, 16});
  simulator::machine.current_device = 0;
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, elsewhere.gpu, queue), {"k is on device 1"}));
  simulator::machine.peer_access = true;
  EXPECT_TRUE(
      succeeds(run_directly([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{0, 1}, elsewhere.gpu, on); })));
  EXPECT_TRUE(refused(gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, {queue.stream, &flag}), {"ErrorFlag", "device 1"}));
}

// The launch is made to fail, since the simulator's own queue allocates.
TEST_F(Simulated, ACallAllocatesNothingOnTheHost) {
  const Ropes ropes(16);
  const MirroredHeads heads(Format::f32, {1, 1, 16});
  const MirroredCache cache({.page_size = 1, .dim = 16});
  const MirroredLayer layer(model_layers()[0], 1);
  simulator::machine.launch_error = cudaErrorNoKernelImageForDevice;
  const std::int64_t before = allocations();
  const Status statuses[] = {gpu_apply(ropes.gpu, Range{0, 1}, layer.gpu, Range{0, 1}, queue),
                             gpu_apply(ropes.gpu, Range{0, 1}, heads.gpu, queue),
                             gpu_apply_into(ropes.gpu, Range{0, 1}, heads.gpu, cache.gpu, Range{0, 1}, queue),
                             gpu_shift(ropes.gpu, 1, cache.gpu, Range{0, 1}, queue)};
  EXPECT_EQ(allocations(), before);
  for (const Status& status : statuses) EXPECT_TRUE(refused(status, {"launch"}));
}

}  // namespace
}  // namespace posenc::testing
