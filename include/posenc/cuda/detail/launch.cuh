// From checked views to one launch of the kernel.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/geometry.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/kernel.cuh"
#include "posenc/cuda/detail/runtime.cuh"

namespace posenc::detail::gpu {

// What a call knows apart from its views.
struct Call {
  Tokens tokens{};
  std::int64_t count = 0;  // Of tokens.
  Layout layout{};
  std::int64_t pairs = 0;
  std::int64_t resident_threads = 0;  // Those that the GPU holds at once.
  cudaStream_t stream = nullptr;
};

template <class T>
inline constexpr Format format_of = element_type_of<T> == ElementType::f32   ? Format::f32
                                    : element_type_of<T> == ElementType::f16 ? Format::f16
                                                                             : Format::bf16;

template <auto value>
using Constant = std::integral_constant<decltype(value), value>;

POSENC_BEGIN_ISA

template <class First, class Second>
Status launch(const Call& call, First first, Second second) noexcept {
  share_heads(first.split, second.split, call.resident_threads);
  const std::int64_t first_blocks = blocks_of(first.split);
  const std::int64_t blocks = first_blocks + blocks_of(second.split);
  if (blocks == 0) return {};
  if (blocks > INT32_MAX) return Status::error("{} tokens of this size are more than one launch can take", call.count);
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(block_size);
  config.stream = call.stream;
  return check_cuda("launch the kernel", cudaLaunchKernelEx(&config, rope_kernel<First, Second>, call.tokens, first,
                                                            second, static_cast<unsigned>(first_blocks)));
}

template <class Function>
Status with_access(const Call& call, bool wide, const Function& function) noexcept {
  if (!wide) return function(Constant<Access::narrow>());
  if (call.layout.pairing == Pairing::half) return function(Constant<Access::wide_half>());
  return function(Constant<Access::wide_interleaved>());
}

template <class Function>
Status with_format(Format format, const Function& function) noexcept {
  if (format == Format::f32) return function(Constant<Format::f32>());
  if (format == Format::f16) return function(Constant<Format::f16>());
  if (format == Format::bf16) return function(Constant<Format::bf16>());
  if (format == Format::f8_e4m3) return function(Constant<Format::f8_e4m3>());
  return function(Constant<Format::f8_e5m2>());
}

template <Format format>
Strided<format> side_of(const View& view) noexcept {
  if (view.empty()) return {};
  return {view.data, view.token_bytes(), view.head_bytes()};
}

template <Format format>
Paged<format> side_of(const CacheView& cache) noexcept {
  return {.data = cache.data,
          .page_size = cache.page_size,
          .page_bytes = cache.page_bytes,
          .slot_bytes = cache.slot_bytes,
          .head_bytes = cache.head_bytes,
          .group_bytes = cache.group_bytes,
          .group = static_cast<std::uint32_t>(cache.group),
          .scale = cache.scale,
          .head_scales = reinterpret_cast<const std::byte*>(cache.head_scales)};
}

// `Memory` is a View or a CacheView.
template <class Memory>
Work work_of(const Call& call, const Memory& memory) noexcept {
  return rotated_channels(call.count, memory.heads, memory.dim, call.layout, call.pairs);
}

template <Format in, Format out, class Memory>
bool rotates_wide(const Call& call, const Memory& memory) noexcept {
  return fits_vectors(memory, work_of(call, memory), width_of<Access::wide_half, in, out>,
                      call.layout.pairing == Pairing::half ? 2 : 1);
}

template <Format format, Access access, class Memory>
auto part_in_place(const Call& call, const Memory& memory) noexcept {
  using Side = decltype(side_of<format>(memory));
  const Side side = side_of<format>(memory);
  const Split split = split_rotation(work_of(call, memory), width_of<access, format, format>, call.layout.pairing);
  return Part<Side, Side, access>{side, side, split};
}

template <Format of_q, Format of_k>
Status launch_in_place(const Call& call, const View& q, const View& k) noexcept {
  return with_access(call, rotates_wide<of_q, of_q>(call, q) && rotates_wide<of_k, of_k>(call, k), [&](auto chosen) {
    constexpr Access access = decltype(chosen)::value;
    return launch(call, part_in_place<of_q, access>(call, q), part_in_place<of_k, access>(call, k));
  });
}

// A template, so that only the files that call it compile its kernels.
template <class Second>
Status launch_in_cache(const Call& call, const CacheView& cache) noexcept {
  return with_format(cache.format, [&](auto stored) {
    using Stored = decltype(stored);
    return with_access(call, rotates_wide<Stored::value, Stored::value>(call, cache), [&](auto chosen) {
      return launch(call, part_in_place<Stored::value, decltype(chosen)::value>(call, cache), Second());
    });
  });
}

template <Format in, Format out>
Status launch_into_format(const Call& call, const View& source, const CacheView& cache) noexcept {
  constexpr int wide_width = width_of<Access::wide_half, in, out>;
  const Work rotated = work_of(call, source);
  const Work copied = other_channels(rotated, source.dim);
  const bool wide = rotates_wide<in, out>(call, source) && rotates_wide<in, out>(call, cache) &&
                    fits_vectors(source, copied, wide_width, 1) && fits_vectors(cache, copied, wide_width, 1);
  return with_access(call, wide, [&](auto chosen) {
    constexpr Access access = decltype(chosen)::value;
    constexpr int width = width_of<access, in, out>;
    const Strided<in> from = side_of<in>(source);
    const Paged<out> to = side_of<out>(cache);
    return launch(call,
                  Part<Strided<in>, Paged<out>, access>{from, to, split_rotation(rotated, width, call.layout.pairing)},
                  Part<Strided<in>, Paged<out>, access, false>{from, to, split_copy(copied, width)});
  });
}

template <Format in>
Status launch_into(const Call& call, const View& source, const CacheView& cache) noexcept {
  return with_format(cache.format,
                     [&](auto stored) { return launch_into_format<in, decltype(stored)::value>(call, source, cache); });
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
