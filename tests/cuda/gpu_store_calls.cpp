// Apart from gpu_calls.cpp, so that nvcc can compile the two at once.
#include "gpu_calls.hpp"
#include "typed_heads.hpp"

namespace posenc::testing {

Status gpu_apply_into(const cuda::Rope& rope, const cuda::DevicePositions& positions, const detail::View& source,
                      const Cache& cache, const cuda::DeviceList& slot_list, const Queue& queue) {
  return with_heads(source, [&](auto typed) {
    return rope.apply_into(positions, typed, cache, slot_list, queue.stream, queue.flag);
  });
}

}  // namespace posenc::testing
