// The one kernel behind every call. Each part of a plan has blocks of its own, and takes the wide path or the loop.
#pragma once

#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/loop_path.cuh"
#include "posenc/cuda/detail/wide_path.cuh"

namespace posenc::detail::gpu {

// On a multiprocessor, which allows 128 registers. Without such a bound, ptxas will spill one to fit another block.
inline constexpr int least_blocks = 4;

POSENC_DEVICE void report(const Job& job, const Fault& fault) noexcept {
  if (fault.cause == Cause::none) return;
  if (job.error_flag != nullptr) {
    // One aligned store cannot tear, so whichever thread is last leaves a true record.
    const u32 words[] = {fault.token, static_cast<u32>(fault.cause)};
    return store<8>(job.error_flag, words);
  }
  fail_assertion(fault.cause == Cause::slot     ? "a slot lies within its cache"
                 : fault.cause == Cause::scale  ? "a scale is from 1e-30 to 1e30"
                 : fault.cause == Cause::weight ? "a norm's weight can be undone"
                                                : "a position is within 2^31, the pinned length and the table",
                 fault.token);
}

POSENC_DEVICE u32 thread_in(const PartJob& part) noexcept {
  return (blockIdx.x - part.first_block) * block_size + threadIdx.x;
}

// For any shape.
template <u32 width, u32 heads>
__global__ void __launch_bounds__(block_size, least_blocks)
    general_kernel(const __grid_constant__ Job job, const __grid_constant__ KernelShape shape) {
  const u32 own = blockIdx.x >= job.parts[2].first_block ? 2 : blockIdx.x >= job.parts[1].first_block ? 1 : 0;
  const u32 thread = thread_in(job.parts[own]);
  Fault fault{};
  POSENC_DEVICE_NO_UNROLL
  for (u32 index = own + shape.parts[own].read_by_next;; --index) {
    const PartJob& part = job.parts[index];
    const Fault found = part.lanes == 0
                            ? run_loop(job, shape.call, part, shape.parts[index], thread)
                            : run_wide<width, heads>(job, shape.call, part, shape.parts[index], part.lanes, thread);
    if (found.cause != Cause::none) fault = found;
    if (index == own) break;
    sync_warp();
  }
  report(job, fault);
}

// Becomes a member of a shape, be it a number or an enum.
struct ShapeWord {
  u32 word;

  template <class Member>
    requires(!__is_class(Member) && sizeof(Member) == sizeof(u32))
  POSENC_HOST_DEVICE constexpr operator Member() const noexcept {
    return static_cast<Member>(word);
  }
};

// A KernelShape, by its words. __builtin_bit_cast would crash nvcc 13.0.
template <u32... words>
struct FixedShape {
  static constexpr KernelShape value{ShapeWord{words}...};
};

template <u32 width, u32 heads, class Fixed, u32 index>
POSENC_DEVICE Fault run_fixed_part(const Job& job, u32 thread) noexcept {
  // Copies, since a reference to Fixed::value would be read from memory, and nothing would fold.
  constexpr CallShape call = Fixed::value.call;
  constexpr PartShape shape = Fixed::value.parts[index];
  constexpr u32 lanes = lanes_of(shape, width);
  Fault fault{};
  if constexpr (shape.read_by_next != 0) {
    fault = run_fixed_part<width, heads, Fixed, index + 1>(job, thread);
    sync_warp();
  }
  Fault found{};
  if constexpr (lanes == 0) {
    found = run_loop(job, call, job.parts[index], shape, thread);
  } else {
    found = run_wide<width, heads>(job, call, job.parts[index], shape, lanes, thread);
  }
  return fault.cause == Cause::none ? found : fault;
}

template <u32 width, u32 heads, class Fixed, u32 index = 0>
POSENC_DEVICE Fault run_own_part(const Job& job) noexcept {
  constexpr u32 next = index + 1 + Fixed::value.parts[index].read_by_next;
  if constexpr (next < part_count) {
    if constexpr (Fixed::value.parts[next].heads != 0) {
      if (blockIdx.x >= job.parts[next].first_block) return run_own_part<width, heads, Fixed, next>(job);
    }
  }
  return run_fixed_part<width, heads, Fixed, index>(job, thread_in(job.parts[index]));
}

// For a shape that is known when it is compiled.
template <u32 width, u32 heads, class Fixed>
__global__ void __launch_bounds__(block_size, least_blocks) fixed_kernel(const __grid_constant__ Job job) {
  report(job, run_own_part<width, heads, Fixed>(job));
}

}  // namespace posenc::detail::gpu
