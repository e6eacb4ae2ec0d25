// Built as nvcc builds a file under --default-stream per-thread, and linked with files that are not.
#include <posenc/cuda/rope.cuh>

namespace posenc::testing {

Status apply_in_per_thread_mode(const cuda::Rope& rope, const Heads<float>& heads) {
  return rope.apply(Range{0, 1}, heads, nullptr);
}

}  // namespace posenc::testing
