// Lets Heads view CUDA's own 16-bit types: posenc::Heads(pointer, shape) takes its format from the pointer, and a view
// of one format refuses a pointer to the other.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "posenc/core/float16.hpp"
#include "posenc/core/heads.hpp"

namespace posenc {

Heads(__half*, const Shape&) -> Heads<Float16>;
Heads(const __half*, const Shape&) -> Heads<const Float16>;
Heads(__nv_bfloat16*, const Shape&) -> Heads<BFloat16>;
Heads(const __nv_bfloat16*, const Shape&) -> Heads<const BFloat16>;

namespace detail {

// They have no std::numeric_limits to show their format by.
template <>
constexpr bool may_hold<__half, BFloat16>() {
  return false;
}
template <>
constexpr bool may_hold<__nv_bfloat16, Float16>() {
  return false;
}

}  // namespace detail
}  // namespace posenc
