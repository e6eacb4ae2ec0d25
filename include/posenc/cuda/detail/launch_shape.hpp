// How a step is cut into threads and launches, and which kernel runs them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "posenc/core/detail/bit_cast.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/part_shape.hpp"
#include "posenc/cuda/detail/step.hpp"

namespace posenc::detail::gpu {

struct LaunchShape {
  std::int64_t most_tokens;
  u32 width;  // Couples, and heads, to a thread.
  u32 heads;
};

// Few tokens need short chains of instructions, and many need wide accesses and angles that serve several heads. The
// limits are estimates: no GPU has timed them.
inline constexpr LaunchShape launch_shapes[] = {{16, 2, 1}, {64, 4, 1}, {256, 8, 1}, {max_position, 8, 2}};
inline constexpr std::size_t launch_shape_count = sizeof launch_shapes / sizeof(LaunchShape);

POSENC_BEGIN_ISA

// An index into launch_shapes: the one for this many tokens, or the nearest that keeps the parts out of the loop.
inline std::size_t choose_launch_shape(const KernelShape& shape, std::int64_t tokens) noexcept {
  u32 least = 0;
  u32 most = widest;
  for (const PartShape& part : shape.parts) {
    if (part.heads == 0 || part.least_width > part.most_width) continue;
    least = part.least_width > least ? part.least_width : least;
    most = part.most_width < most ? part.most_width : most;
  }
  std::size_t index = 0;
  while (least != 0 && tokens > launch_shapes[index].most_tokens && launch_shapes[index + 1].width <= most) ++index;
  while (launch_shapes[index].width < least) ++index;
  return index;
}

// Returns the first error of launch(job, blocks). There is one launch, unless a part has more than 2^31 threads.
template <class Launch>
Status for_each_launch(Step& step, const LaunchShape& launch_shape, const Launch& launch) noexcept {
  std::int64_t threads[part_count]{};  // For a token.
  std::int64_t most = 0;
  for (std::size_t index = 0; index < part_count && step.shape.parts[index].heads != 0; ++index) {
    const PartShape& part = step.shape.parts[index];
    const u32 lanes = step.job.parts[index].lanes = lanes_of(part, launch_shape.width);
    if (index > 0 && step.shape.parts[index - 1].read_by_next != 0) continue;
    threads[index] = lanes == 0 ? std::int64_t{warp_size} * (part.whole_token != 0 ? 1 : part.heads)
                                : std::int64_t{lanes} * ((part.heads + launch_shape.heads - 1) / launch_shape.heads);
    most = greater(most, threads[index]);
  }
  for (std::int64_t first = 0; most > 0 && first < step.tokens;) {
    const std::int64_t tokens = lesser(step.tokens - first, (std::int64_t{1} << 31) / most);
    u32 blocks = 0;
    for (std::size_t index = 0; index < part_count; ++index) {
      step.job.parts[index].first_block = blocks;
      blocks += static_cast<u32>((tokens * threads[index] + block_size - 1) / block_size);
    }
    step.job.first_token = static_cast<u32>(first);
    step.job.end_token = static_cast<u32>(first += tokens);
    POSENC_TRY(launch(step.job, blocks));
  }
  return {};
}

// For NVRTC, with posenc/cuda/detail/kernel.cuh.
inline std::string fixed_kernel_name(const KernelShape& shape, const LaunchShape& launch_shape) {
  std::string name = "posenc::detail::gpu::fixed_kernel<" + std::to_string(launch_shape.width) + ", " +
                     std::to_string(launch_shape.heads) + ", posenc::detail::gpu::FixedShape<";
  for (const u32 word : detail::bit_cast<std::array<u32, sizeof shape / sizeof(u32)>>(shape)) {
    name += std::to_string(word) + ",";
  }
  name.pop_back();
  return name + ">>";
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu
