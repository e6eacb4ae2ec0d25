// A decode step for two sequences: one launch normalises and rotates Q and K, and stores K and V in paged fp8 caches.
// It is captured once, and replayed.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <posenc/cuda/rope.cuh>

#include "support.cuh"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 500000}).value();
  const posenc::Result<posenc::cuda::Rope> created = posenc::cuda::Rope::create(rope);
  require(created);
  const posenc::cuda::Rope& gpu = created.value();
  const posenc::cuda::ErrorFlag flag = posenc::cuda::ErrorFlag::create().value();
  cudaStream_t stream = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  constexpr std::int64_t n = 2;
  constexpr std::size_t slot_bytes = 1024;
  __nv_bfloat16* const projected = filled_array(n * 6144, __float2bfloat16(3));
  const __nv_bfloat16* const q_weights = filled_array(128, __float2bfloat16(1));
  const __nv_bfloat16* const k_weights = filled_array(128, __float2bfloat16(2));
  const float* const scale = filled_array(1, 2.0F);
  std::uint8_t* const key_pool = filled_array<std::uint8_t>(64 * slot_bytes, 0);
  std::uint8_t* const value_pool = filled_array<std::uint8_t>(64 * slot_bytes, 0);
  std::int64_t* const device_positions = filled_array<std::int64_t>(n, 0);
  std::int32_t* const device_slots = filled_array<std::int32_t>(n, -1);

  const posenc::Heads q(projected, {.tokens = n, .heads = 32, .dim = 128, .token_stride = 6144});
  const posenc::Heads k(projected + 4096, {.tokens = n, .heads = 8, .dim = 128, .token_stride = 6144});
  const posenc::Heads v(projected + 5120, {.tokens = n, .heads = 8, .dim = 128, .token_stride = 6144});
  const posenc::Cache keys{.data = key_pool,
                           .format = posenc::Format::f8_e4m3,
                           .pages = 4,
                           .page_size = 16,
                           .heads = 8,
                           .dim = 128,
                           .head_scales = {scale, 1}};
  posenc::Cache values = keys;
  values.data = value_pool;

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t step = nullptr;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const posenc::RmsNorm q_norm{.weights = {q_weights, posenc::ElementType::bf16, 128}};
  const posenc::RmsNorm k_norm{.weights = {k_weights, posenc::ElementType::bf16, 128}};
  const posenc::cuda::Qkv<posenc::BFloat16> qkv{.q = {.heads = q, .norm = q_norm},
                                                .k = {.heads = k, .norm = k_norm, .cache = keys},
                                                .v = {.heads = v, .cache = values},
                                                .cache_slots = posenc::cuda::DeviceList(device_slots, n)};
  require(gpu.apply(posenc::cuda::DeviceList(device_positions, n), qkv, stream, &flag));
  require(cudaStreamEndCapture(stream, &graph));
  require(cudaGraphInstantiate(&step, graph, 0));

  device_positions[1] = 100000;
  device_slots[0] = 3;
  device_slots[1] = 40;
  require(cudaGraphLaunch(step, stream));
  require(flag.check(stream));

  // The norm made pair 0 (1, 1), and its angle is the position. Its x is now -1.035, which is nearest to -1, or 0xB8,
  // in fp8. K's weights and the scale cancel, and V is stored as 3 / 2.
  require(std::abs(__bfloat162float(projected[6144]) - (std::cos(1e5) - std::sin(1e5))) < 0x1p-8, "Q is wrong");
  require(key_pool[40 * slot_bytes] == 0xB8 && value_pool[40 * slot_bytes] == 0x3C, "the cache is wrong");

  device_slots[1] = 64;
  require(cudaGraphLaunch(step, stream));
  const posenc::Status status = flag.check(stream);
  require(!status.ok(), "a bad slot went unnoticed");
  std::printf("with slot 64 of 64: %s\n", status.message().c_str());

  require(cudaGraphExecDestroy(step));
  require(cudaGraphDestroy(graph));
  require(cudaStreamDestroy(stream));
}
