// How a checked call is cut into threads, and how wide their accesses can be.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/core/detail/view.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/cuda/detail/job.hpp"

namespace posenc::detail::gpu {

// Channels [first, first + count) of every head of every token.
struct Work {
  std::int64_t tokens = 0;
  std::int64_t heads = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;

  [[nodiscard]] bool empty() const noexcept { return tokens == 0 || heads == 0 || count == 0; }
};

inline constexpr std::int64_t most_heads_per_thread = 8;

POSENC_BEGIN_ISA

inline Work rotated_channels(std::int64_t tokens, std::int64_t heads, std::int64_t dim, const Layout& layout,
                             std::int64_t pairs) noexcept {
  return {tokens, heads, first_rotated_channel(layout, dim, pairs), 2 * pairs};
}

inline Work other_channels(const Work& rotated, std::int64_t dim) noexcept {
  return {rotated.tokens, rotated.heads, rotated.first == 0 ? rotated.count : 0, dim - rotated.count};
}

inline bool are_aligned(const void* data, std::int64_t offsets, std::int64_t bytes) noexcept {
  return ((reinterpret_cast<std::uintptr_t>(data) | to_size(offsets)) & to_size(bytes - 1)) == 0;
}

// Whether the work is whole vectors of `width` values, each at a multiple of its size. `runs` is 2 for half pairing.
inline bool fits_vectors(const View& view, const Work& work, int width, int runs) noexcept {
  if (work.empty()) return true;
  const std::int64_t strides = (view.tokens > 1 ? view.token_bytes() : 0) | (view.heads > 1 ? view.head_bytes() : 0);
  return work.count / runs % width == 0 && are_aligned(view.at(0, 0, work.first), strides, width * view.element_size());
}

inline bool fits_vectors(const CacheView& cache, const Work& work, int width, int runs) noexcept {
  if (work.empty()) return true;
  const bool grouped = cache.group != cache.dim;
  const std::int64_t strides = (cache.pages > 1 ? cache.page_bytes : 0) | cache.slot_bytes | cache.head_bytes;
  return (work.count / runs | work.first | (grouped ? cache.group : 0)) % width == 0 &&
         are_aligned(cache.data, strides, bytes_of(cache.format, width));
}

// With one head per thread, until share_heads has been called.
inline Split split_copy(const Work& work, int width) noexcept {
  if (work.empty()) return {};
  const std::int64_t lanes = work.count / width;
  return {.threads = saturating_product(saturating_product(work.tokens, work.heads), lanes),
          .lanes = lanes,
          .groups = work.heads,
          .heads = work.heads,
          .first_channel = work.first,
          .lane_channels = width};
}

inline Split split_rotation(const Work& work, int width, Pairing pairing) noexcept {
  if (pairing == Pairing::interleaved) {
    Split split = split_copy(work, width == 1 ? 2 : width);
    split.x_to_y = 1;
    return split;
  }
  Split split = split_copy({work.tokens, work.heads, work.first, work.count / 2}, width);
  split.x_to_y = static_cast<int>(work.count / 2);
  return split;
}

// Gives each thread more heads for its angles, as long as the threads still fill the GPU twice over. With fewer, much
// of it would stand idle while the last ones finish. So a decode step has one head per thread.
inline void share_heads(Split& first, Split& second, std::int64_t resident_threads) noexcept {
  const std::int64_t enough_threads = 2 * resident_threads;
  std::int64_t heads_per_thread = 1;
  while (heads_per_thread < most_heads_per_thread &&
         first.threads + second.threads >= 2 * heads_per_thread * enough_threads) {
    heads_per_thread *= 2;
  }
  for (Split* const split : {&first, &second}) {
    if (heads_per_thread == 1 || split->threads == 0) continue;
    split->groups = (split->heads + heads_per_thread - 1) / heads_per_thread;
    split->threads = split->threads / split->heads * split->groups;
  }
}

constexpr std::int64_t blocks_of(const Split& split) noexcept { return (split.threads + block_size - 1) / block_size; }

POSENC_END_ISA
}  // namespace posenc::detail::gpu
