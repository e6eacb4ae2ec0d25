// Every name in posenc::cuda. With one pair, the frequency is 1, so (1, 0) at position p becomes (cos p, sin p).
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <posenc/cuda/rope.cuh>

#define CHECK(condition) check(condition, __LINE__)

void check(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d failed\n", line);
  std::exit(1);
}

template <class T>
T* managed(std::initializer_list<T> values) {
  void* memory = nullptr;
  CHECK(cudaMallocManaged(&memory, values.size() * sizeof(T)) == cudaSuccess);
  T* next = static_cast<T*>(memory);
  for (const T& value : values) *next++ = value;
  return static_cast<T*>(memory);
}

bool is_at(const float* pair, double position) {
  return cudaStreamSynchronize(nullptr) == cudaSuccess && std::abs(pair[0] - std::cos(position)) < 1e-5 &&
         std::abs(pair[1] - std::sin(position)) < 1e-5;
}

__global__ void own_kernel(posenc::cuda::RopeView rope, float* head, std::int64_t position) {
  if (!rope.accepts(position) || rope.pairs() != 1 || rope.axis(0) != 0) return;
  const int2 channel = rope.channels(0, 2);
  const float2 rotated = posenc::cuda::RopeView::rotate(rope.cos_sin(position, 0), {head[channel.x], head[channel.y]});
  head[channel.x] = rotated.x;
  head[channel.y] = rotated.y;
}

int main() {
  const auto created = posenc::cuda::Rope::create(posenc::Rope::create({.dim = 2}).value());
  if (!created.ok()) return std::puts(created.message().c_str()), 1;
  const posenc::cuda::Rope& gpu = created.value();
  const posenc::cuda::ErrorFlag flag = posenc::cuda::ErrorFlag::create().value();
  const cudaStream_t stream = nullptr;
  const posenc::Heads q(managed({1.F, 0.F}), {1, 1, 2});
  const posenc::Heads k(managed({1.F, 0.F}), {1, 1, 2});
  const posenc::cuda::DeviceList seven(managed<std::int64_t>({7}), 1);
  const posenc::cuda::DeviceList one(managed<std::int32_t>({1, 0}), 1, 2);

  CHECK(gpu.apply(posenc::Range{.first = 100000, .count = 1}, q, k, stream).ok() && is_at(k.data(), 100000));
  CHECK(gpu.apply(seven, q, stream, &flag).ok() && is_at(q.data(), 100007));
  CHECK(gpu.shift(one, q, stream, &flag).ok() && gpu.shift(-100000, q, stream).ok() && is_at(q.data(), 8));

  float* const pool = managed({0.F, 0.F, 0.F, 0.F});
  const posenc::Cache cache{.data = pool, .pages = 2, .page_size = 1, .dim = 2};
  CHECK(gpu.apply_into(seven, q, cache, one, stream, &flag).ok() && is_at(pool + 2, 15));
  CHECK(gpu.shift(seven, cache, one, stream, &flag).ok() && gpu.shift(-2, cache, one, stream, &flag).ok());
  CHECK(is_at(pool + 2, 20) && flag.check(stream).ok());
  CHECK(gpu.apply_into(one, q, cache, seven, stream, &flag).ok() && !flag.check(stream).ok());

  cudaLaunchConfig_t config{};
  config.gridDim = config.blockDim = dim3(1);
  CHECK(cudaLaunchKernelEx(&config, own_kernel, gpu.view(), q.data(), std::int64_t{2}) == cudaSuccess);
  CHECK(is_at(q.data(), 10));

  const posenc::Rope by_height = posenc::Rope::create({.dim = 2, .axes = {.count = 3, .axis_of_pair = {1}}}).value();
  const posenc::cuda::Rope three_axes = posenc::cuda::Rope::create(by_height).value();
  const posenc::cuda::DevicePositions coordinates{one, seven, one};
  CHECK(three_axes.apply(coordinates, q, stream).ok() && is_at(q.data(), 17));

  const posenc::Heads<posenc::Float16> half =
      posenc::Heads(managed({__ushort_as_half(0x3C00), __ushort_as_half(0)}), {1, 1, 2});
  const posenc::Heads<posenc::BFloat16> brain =
      posenc::Heads(managed({__float2bfloat16(1), __float2bfloat16(0)}), {1, 1, 2});
  CHECK(gpu.apply(one, half, brain, stream).ok() && cudaStreamSynchronize(stream) == cudaSuccess);
  CHECK(std::abs(static_cast<float>(half.data()[1]) - std::sin(1.0)) < 1e-3);
  CHECK(std::abs(static_cast<float>(brain.data()[1]) - std::sin(1.0)) < 4e-3);
}
