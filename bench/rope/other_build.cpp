// Rope::apply under other compiler flags, for the same run. Each build is a shared library that keeps its inline
// functions to itself, and POSENC_BUILD names its entry.
#include <memory>

#include "call.hpp"

namespace posenc::bench {
namespace {

template <class T>
std::function<void()> apply_to(const Workload& work) {
  return [call = std::make_shared<Call<T>>(work)] { call->apply(); };
}

}  // namespace

[[gnu::visibility("default")]] std::function<void()> POSENC_BUILD(const Workload& work) {
  if (work.shape.type == Type::f32) return apply_to<float>(work);
  return work.shape.type == Type::f16 ? apply_to<Float16>(work) : apply_to<BFloat16>(work);
}

}  // namespace posenc::bench
