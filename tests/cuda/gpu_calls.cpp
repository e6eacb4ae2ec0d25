#include "gpu_calls.hpp"

#include <cstdint>
#include <type_traits>

#include "typed_heads.hpp"

namespace posenc::testing {

static_assert(std::is_trivially_copyable_v<cuda::RopeView> && sizeof(cuda::RopeView) <= 40);

// A block is a token, and a thread is a pair.
__global__ void view_kernel(cuda::RopeView rope, const std::int64_t* coordinates, float* data, int heads, int dim) {
  const int pair = static_cast<int>(threadIdx.x);
  const std::int64_t position = coordinates[std::int64_t{rope.axis(pair)} * gridDim.x + blockIdx.x];
  if (!rope.accepts(position)) return;
  const float2 angle = rope.cos_sin(position, pair);
  const int2 channel = rope.channels(pair, dim);
  for (int head = 0; head < heads; ++head) {
    float* const values = data + (std::int64_t{blockIdx.x} * heads + head) * dim;
    const float2 rotated = cuda::RopeView::rotate(angle, {values[channel.x], values[channel.y]});
    values[channel.x] = rotated.x;
    values[channel.y] = rotated.y;
  }
}

cudaError_t gpu_apply_through_view(const cuda::RopeView& rope, const std::int64_t* coordinates,
                                   const detail::View& heads, cudaStream_t stream) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(heads.tokens));
  config.blockDim = dim3(static_cast<unsigned>(rope.pairs()));
  config.stream = stream;
  return cudaLaunchKernelEx(&config, view_kernel, rope, coordinates, reinterpret_cast<float*>(heads.data),
                            static_cast<int>(heads.heads), static_cast<int>(heads.dim));
}

Status gpu_apply(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& q,
                 const detail::View& k, const Queue& queue) {
  using detail::ViewAccess;
  if (q.type != k.type) {
    return rope.apply(positions, ViewAccess::heads<float>(q), ViewAccess::heads<BFloat16>(k), queue.stream, queue.flag);
  }
  return with_heads(q, [&](auto heads) {
    using T = std::remove_pointer_t<decltype(heads.data())>;
    return rope.apply(positions, heads, ViewAccess::heads<T>(k), queue.stream, queue.flag);
  });
}

Status gpu_apply(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& heads,
                 const Queue& queue) {
  return with_heads(heads, [&](auto typed) { return rope.apply(positions, typed, queue.stream, queue.flag); });
}

Status gpu_shift(const cuda::Rope& rope, const cuda::DevicePositions& deltas, const detail::View& keys,
                 const Queue& queue, const Norm& norm) {
  return with_heads(keys, [&](auto typed) { return rope.shift(deltas, typed, queue.stream, queue.flag, norm); });
}

Status gpu_shift(const cuda::Rope& rope, std::int64_t delta, const detail::View& keys, const Queue& queue) {
  return with_heads(keys, [&](auto typed) { return rope.shift(delta, typed, queue.stream); });
}

Status gpu_shift(const cuda::Rope& rope, const cuda::DevicePositions& deltas, const Cache& keys,
                 const cuda::DeviceList& slot_list, const Queue& queue) {
  return rope.shift(deltas, keys, slot_list, queue.stream, queue.flag);
}

Status gpu_shift(const cuda::Rope& rope, std::int64_t delta, const Cache& keys, const cuda::DeviceList& slot_list,
                 const Queue& queue) {
  return rope.shift(delta, keys, slot_list, queue.stream, queue.flag);
}

Status gpu_apply_into(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& source,
                      const Cache& cache, const cuda::DeviceList& slot_list, const Queue& queue) {
  return with_heads(source, [&](auto typed) {
    return rope.apply_into(positions, typed, cache, slot_list, queue.stream, queue.flag);
  });
}

Status gpu_transpose(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& heads,
                     const Queue& queue) {
  return with_heads(heads, [&](auto typed) { return rope.transpose(positions, typed, queue.stream, queue.flag); });
}

Status gpu_rescale(const cuda::Rope& from, const cuda::Rope& to, const cuda::DevicePositions& positions,
                   const detail::View& keys, const Queue& queue) {
  return with_heads(keys,
                    [&](auto typed) { return cuda::rescale(from, to, positions, typed, queue.stream, queue.flag); });
}

Status gpu_rescale(const cuda::Rope& from, const cuda::Rope& to, const cuda::DevicePositions& positions,
                   const Cache& keys, const cuda::DeviceList& slot_list, const Queue& queue) {
  return cuda::rescale(from, to, positions, keys, slot_list, queue.stream, queue.flag);
}

Status gpu_apply(const cuda::Rope& rope, const cuda::DevicePositions& positions, const AnyQkv& qkv,
                 const cuda::DeviceList& slot_list, const Queue& queue) {
  return with_qkv<cuda::Qkv>(qkv, slot_list,
                             [&](const auto& typed) { return rope.apply(positions, typed, queue.stream, queue.flag); });
}

Status gpu_export_table(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& table,
                        const Queue& queue) {
  return with_table(
      table, [&](const auto& typed) { return cuda::export_table(rope, positions, typed, queue.stream, queue.flag); });
}

Status gpu_rotate(const detail::View& table, const cuda::DevicePositions* positions, const Rope& like,
                  const AnyQkv& qkv, const cuda::DeviceList& slot_list, const Queue& queue) {
  return with_table(table, [&](const auto& rows) {
    return with_qkv<cuda::Qkv>(qkv, slot_list, [&](const auto& typed) {
      if (positions == nullptr) return cuda::rotate(rows, like.layout(), typed, queue.stream, queue.flag);
      return cuda::rotate(rows, *positions, like.layout(), typed, queue.stream, queue.flag, like.axes());
    });
  });
}

}  // namespace posenc::testing
