// Qwen3's layer in one launch, for a prefill with padding, against its definition.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <posenc/cuda/rope.cuh>
#include <vector>

namespace {

constexpr int tokens = 70;
constexpr int dim = 128;
constexpr int row = (4 + 2 + 2) * dim;

void require(bool ok, const char* message) {
  if (ok) return;
  std::fprintf(stderr, "%s\n", message);
  std::exit(1);
}

template <class T>
T* on_device(const std::vector<T>& values) {
  void* data = nullptr;
  require(cudaMallocManaged(&data, values.size() * sizeof(T)) == cudaSuccess, "no device memory");
  for (std::size_t i = 0; i < values.size(); ++i) static_cast<T*>(data)[i] = values[i];
  return static_cast<T*>(data);
}

double normalised_and_rotated(const float* head, const float* weights, int channel, double position) {
  double squares = 0;
  for (int c = 0; c < dim; ++c) squares += double{head[c]} * head[c];
  const int other = (channel + dim / 2) % dim;
  const double angle = position * std::pow(1e6, -2.0 * (channel % (dim / 2)) / dim);
  const double sine = channel < dim / 2 ? -std::sin(angle) : std::sin(angle);
  return (head[channel] * weights[channel] * std::cos(angle) + head[other] * weights[other] * sine) /
         std::sqrt(squares / dim + 1e-6);
}

}  // namespace

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = dim, .base = 1e6}).value();
  const posenc::Result<posenc::cuda::Rope> gpu = posenc::cuda::Rope::create(rope);
  require(gpu.ok(), gpu.message().c_str());

  std::vector<float> before;
  std::vector<float> host_weights;
  std::vector<std::int64_t> host_positions;
  std::vector<std::int32_t> host_slots;
  for (int i = 0; i < tokens * row; ++i) before.push_back(static_cast<float>(std::sin(i * 0.37)));
  for (int c = 0; c < dim; ++c) host_weights.push_back(static_cast<float>(1 + 0.25 * std::cos(c)));
  for (int token = 0; token < tokens; ++token) {
    host_positions.push_back(1'000'000 + 3 * token);
    host_slots.push_back(token % 9 == 8 ? -1 : 79 - token);
  }
  float* const projected = on_device(before);
  const float* const weights = on_device(host_weights);
  __nv_bfloat16* const key_pool = on_device(std::vector<__nv_bfloat16>(std::size_t{80} * 2 * dim, __float2bfloat16(0)));
  __nv_bfloat16* const value_pool =
      on_device(std::vector<__nv_bfloat16>(std::size_t{80} * 2 * dim, __float2bfloat16(0)));

  const posenc::Heads<float> all(projected, {.tokens = tokens, .heads = 8, .dim = dim});
  const posenc::RmsNorm norm{.weights = {weights, posenc::ElementType::f32, dim}};
  const posenc::Cache keys{
      .data = key_pool, .format = posenc::Format::bf16, .pages = 5, .page_size = 16, .heads = 2, .dim = dim};
  posenc::Cache values = keys;
  values.data = value_pool;
  posenc::cuda::Qkv<float> qkv{.q = {.heads = all.slice_heads(0, 4), .norm = norm},
                               .k = {.heads = all.slice_heads(4, 2), .norm = norm, .cache = keys},
                               .v = {.heads = all.slice_heads(6, 2), .cache = values},
                               .cache_slots = posenc::cuda::DeviceList(on_device(host_slots), tokens)};
  const posenc::cuda::DeviceList positions(on_device(host_positions), tokens);
  const cudaStream_t stream = nullptr;
  const posenc::Status status = gpu.value().apply(positions, qkv, stream);
  require(status.ok(), status.message().c_str());
  require(cudaStreamSynchronize(stream) == cudaSuccess, "the kernel failed");

  for (int at = 0; at < tokens * row; ++at) {
    const auto token = static_cast<std::size_t>(at / row);
    const int head = at % row / dim;
    const int channel = at % dim;
    const double expected = head >= 6 ? before.data()[at]
                                      : normalised_and_rotated(before.data() + at - channel, weights, channel,
                                                               static_cast<double>(host_positions[token]));
    require(std::abs(projected[at] - expected) < 1e-5, "a wrong value in place");
    if (head < 4 || host_slots[token] < 0) continue;
    const __nv_bfloat16 stored = (head < 6 ? key_pool : value_pool)[(host_slots[token] * 2 + head % 2) * dim + channel];
    require(std::abs(__bfloat162float(stored) - expected) < 1e-2, "a wrong value in a cache");
  }

  // The easiest mistake: weights that are still on the host.
  qkv.q.norm = posenc::RmsNorm{.weights = host_weights};
  require(!gpu.value().apply(positions, qkv, stream).ok(), "host memory was taken");
}
