// The GPU's calls with the element type as a value. Every kernel that the tests launch is compiled behind these.
#pragma once

#include <cstdint>
#include <posenc/cuda/table.cuh>

#include "typed_heads.hpp"

namespace posenc::testing {

struct Queue {
  cudaStream_t stream = nullptr;
  const cuda::ErrorFlag* flag = nullptr;
};

// Q and K have one type, or else Q is f32 and K is bf16.
Status gpu_apply(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& q,
                 const detail::View& k, const Queue& queue);
Status gpu_apply(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& heads,
                 const Queue& queue);
Status gpu_apply_into(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& source,
                      const Cache& cache, const cuda::DeviceList& slot_list, const Queue& queue);
Status gpu_shift(const cuda::Rope& rope, const cuda::DevicePositions& deltas, const detail::View& keys,
                 const Queue& queue, const Norm& norm = {});
Status gpu_shift(const cuda::Rope& rope, std::int64_t delta, const detail::View& keys, const Queue& queue);
Status gpu_shift(const cuda::Rope& rope, const cuda::DevicePositions& deltas, const Cache& keys,
                 const cuda::DeviceList& slot_list, const Queue& queue);
Status gpu_shift(const cuda::Rope& rope, std::int64_t delta, const Cache& keys, const cuda::DeviceList& slot_list,
                 const Queue& queue);

Status gpu_transpose(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& heads,
                     const Queue& queue);
Status gpu_rescale(const cuda::Rope& from, const cuda::Rope& to, const cuda::DevicePositions& positions,
                   const detail::View& keys, const Queue& queue);
Status gpu_rescale(const cuda::Rope& from, const cuda::Rope& to, const cuda::DevicePositions& positions,
                   const Cache& keys, const cuda::DeviceList& slot_list, const Queue& queue);

Status gpu_apply(const cuda::Rope& rope, const cuda::DevicePositions& positions, const AnyQkv& qkv,
                 const cuda::DeviceList& slot_list, const Queue& queue);

// A table is a view whose rows are the cosines and then the sines. Without positions, it has a row for each token.
Status gpu_export_table(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& table,
                        const Queue& queue);
Status gpu_rotate(const detail::View& table, const cuda::DevicePositions* positions, const Rope& like,
                  const AnyQkv& qkv, const cuda::DeviceList& slot_list, const Queue& queue);

// Rotates packed f32 heads in a kernel of the tests' own, through RopeView. `coordinates` is [axes, tokens].
cudaError_t gpu_apply_through_view(const cuda::RopeView& rope, const std::int64_t* coordinates,
                                   const detail::View& heads, cudaStream_t stream);

}  // namespace posenc::testing
