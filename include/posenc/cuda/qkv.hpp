#pragma once

#include "posenc/cuda/device_list.hpp"
#include "posenc/layer/qkv.hpp"

namespace posenc::cuda {

/// posenc::Qkv for a GPU. The heads, caches, weights, head_scales, token_factors and slots are all in device memory,
/// and are read when the kernel runs.
///
/// A cache or a destination is f32, f16, bf16 or fp8, without a Hadamard transform. Slots that are not negative must be
/// distinct, and token_factors finite; neither is checked.
template <Element T>
struct Qkv {
  QkvPart<T> q{};
  QkvPart<T> k{};
  QkvPart<const T> v{};
  DeviceList cache_slots{};
};

}  // namespace posenc::cuda
