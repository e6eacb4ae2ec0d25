// What an engine writes for itself, at its best: f32, -O3, no aliasing, and a constant width where it is the usual.
#include "workload.hpp"

namespace posenc::bench {
namespace {

template <bool interleaved>
inline void turn_head(float* __restrict head, const float* __restrict cos, const float* __restrict sin,
                      std::int64_t pairs) {
  for (std::int64_t i = 0; i < pairs; ++i) {
    const std::int64_t first = interleaved ? 2 * i : i;
    const std::int64_t second = interleaved ? 2 * i + 1 : i + pairs;
    const float x = head[first];
    const float y = head[second];
    head[first] = x * cos[i] - y * sin[i];
    head[second] = y * cos[i] + x * sin[i];
  }
}

template <bool interleaved, std::int64_t fixed_pairs>
void turn_all(const Workload& work) {
  const Case& shape = work.shape;
  const std::int64_t pairs = fixed_pairs != 0 ? fixed_pairs : shape.rotary_dim / 2;
  const auto turn = [&](std::int64_t token, std::int64_t head) {
    const std::int64_t row = work.positions[static_cast<std::size_t>(token)] * pairs;
    turn_head<interleaved>(static_cast<float*>(work.data) + token * shape.token_stride() + head * shape.head_stride(),
                           static_cast<const float*>(work.cos) + row, static_cast<const float*>(work.sin) + row, pairs);
  };
  if (shape.head_major) {
    for (std::int64_t head = 0; head < shape.heads(); ++head) {
      for (std::int64_t token = 0; token < shape.tokens; ++token) turn(token, head);
    }
  } else {
    for (std::int64_t token = 0; token < shape.tokens; ++token) {
      for (std::int64_t head = 0; head < shape.heads(); ++head) turn(token, head);
    }
  }
}

}  // namespace

std::function<void()> table_loop(const Workload& work) {
  if (work.shape.type != Type::f32 || work.rows == 0) return {};
  const bool usual = work.shape.rotary_dim == 128;
  auto* const loop = work.shape.interleaved ? (usual ? turn_all<true, 64> : turn_all<true, 0>)
                                            : (usual ? turn_all<false, 64> : turn_all<false, 0>);
  return [loop, &work] { loop(work); };
}

}  // namespace posenc::bench
