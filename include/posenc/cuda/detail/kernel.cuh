// The one kernel behind every call. Each thread works alone, with no shared memory, shuffle, barrier or atomic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "posenc/core/detail/phase.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/cuda/detail/angles.cuh"
#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"
#include "posenc/cuda/detail/vectors.cuh"

namespace posenc::detail::gpu {

struct Token {
  std::int64_t index;
  std::int64_t slot;
  Coordinates coordinates;
};

POSENC_DEVICE std::int64_t index_at(const Indices& indices, std::int64_t token) noexcept {
  if (indices.list == nullptr) return indices.first + token * indices.step;
  const std::byte* const address = indices.list + token * indices.step;
  return indices.wide ? load_read_only<long long>(address) : load_read_only<int>(address);
}

// Sets the rest of `token` from its index, and returns whether it is to be written.
POSENC_DEVICE bool read_token(const Tokens& tokens, Token& token) noexcept {
  token.slot = index_at(tokens.slot_list, token.index);
  Cause cause = token.slot < tokens.slot_count ? Cause::none : Cause::slot_past_end;
  bool changes = !tokens.is_shift;
  POSENC_DEVICE_UNROLL
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis >= tokens.axes) break;
    const std::int64_t position = index_at(tokens.coordinates[axis], token.index);
    if (position > tokens.last_position) cause = Cause::position_past_length;
    if (position < -max_position || position > max_position) cause = Cause::position_too_far;
    changes = changes || position != 0;
    set_coordinate(token.coordinates, axis, position);
  }
  if (token.slot < 0) return false;
  if (cause == Cause::none) return changes;
  // One aligned store cannot tear, so whichever thread is last leaves a true record.
  if (tokens.error_flag != nullptr) store(tokens.error_flag, token.index << cause_bits | static_cast<int>(cause));
  return false;
}

template <Format format>
POSENC_DEVICE std::byte* first_head(const Strided<format>& view, const Token& token) noexcept {
  return view.data + token.index * view.token_bytes;
}
template <Format format>
POSENC_DEVICE std::byte* first_head(const Paged<format>& cache, const Token& token) noexcept {
  const std::int64_t page = token.slot / cache.page_size;
  return cache.data + page * cache.page_bytes + (token.slot - page * cache.page_size) * cache.slot_bytes;
}

template <Format format>
POSENC_DEVICE std::int64_t channel_offset(const Strided<format>& /*view*/, std::int64_t channel) noexcept {
  return channel * value_bytes<format>;
}
template <Format format>
POSENC_DEVICE std::int64_t channel_offset(const Paged<format>& cache, std::int64_t channel) noexcept {
  const auto within_head = static_cast<std::uint32_t>(channel);
  return within_head / cache.group * cache.group_bytes + std::int64_t{within_head % cache.group} * value_bytes<format>;
}

template <class Side>
POSENC_DEVICE float scale_of(const Side& side, std::int64_t head) noexcept {
  if constexpr (value_bytes<Side::format> == 1) {
    return side.head_scales == nullptr ? side.scale : load_read_only<float>(side.head_scales + 4 * head);
  } else {
    return 1;
  }
}

// Where a thread's vectors lie in the token's first head.
struct Place {
  std::byte* x;
  std::int64_t x_to_y;
};

template <class Side>
POSENC_DEVICE Place place_in(const Side& side, const Token& token, std::int64_t channel, int x_to_y) noexcept {
  const std::int64_t offset = channel_offset(side, channel);
  return {first_head(side, token) + offset, channel_offset(side, channel + x_to_y) - offset};
}

// One thread's share of a head.
template <Format in, Format out, Access access, bool rotates>
struct Lane {
  static constexpr int width = width_of<access, in, out>;
  static constexpr int vectors = rotates && access != Access::wide_interleaved ? 2 : 1;
  static constexpr int pairs = rotates ? width * vectors / 2 : 1;

  Vector<width * value_bytes<in>> loaded[vectors];

  POSENC_DEVICE void load_from(const Place& place, std::int64_t head_offset) noexcept {
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < vectors; ++i) {
      loaded[i] = load_vector<width * value_bytes<in>>(place.x + head_offset + i * place.x_to_y);
    }
  }

  POSENC_DEVICE void store_to(const Place& place, std::int64_t head_offset, const CosSin<float>* angles, float in_scale,
                              float out_scale) const noexcept {
    float values[vectors * width];
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < vectors; ++i) decode<in, width>(loaded[i], in_scale, &values[i * width]);
    if constexpr (rotates) {
      POSENC_DEVICE_UNROLL
      for (int i = 0; i < pairs; ++i) {
        float& x = values[vectors == 2 ? i : 2 * i];
        float& y = values[vectors == 2 ? width + i : 2 * i + 1];
        const Pair<float> rotated = rotate_pair<Math>(angles[i], Pair<float>{x, y});
        x = rotated.x;
        y = rotated.y;
      }
    }
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < vectors; ++i) {
      store_vector(place.x + head_offset + i * place.x_to_y, encode<out, width>(&values[i * width], out_scale));
    }
  }
};

template <class Source, class Destination, Access access, bool rotates>
POSENC_DEVICE void run_thread(const Tokens& tokens, const Part<Source, Destination, access, rotates>& part,
                              std::int64_t thread) noexcept {
  using Share = Lane<Source::format, Destination::format, access, rotates>;
  constexpr bool in_place = std::is_same_v<Source, Destination>;
  // Heads whose loads are in flight together. Q and K in place are most of the bytes, so they get the registers.
  constexpr int batch = std::is_same_v<Destination, Strided<Destination::format>> ? 2 : 1;

  const Split& split = part.split;
  if (thread >= split.threads) return;
  const std::int64_t row = thread / split.lanes;
  const auto lane = static_cast<int>(thread - row * split.lanes);
  Token token{row / split.groups, 0, {}};
  std::int64_t head = row - token.index * split.groups;
  if (!read_token(tokens, token)) return;

  const std::int64_t channel = split.first_channel + std::int64_t{lane} * split.lane_channels;
  const Place from = place_in(part.source, token, channel, split.x_to_y);
  const Place to = in_place ? from : place_in(part.destination, token, channel, split.x_to_y);
  const std::int64_t to_head_bytes = in_place ? part.source.head_bytes : part.destination.head_bytes;

  Share shares[batch]{};
  const auto load_batch = [&] {
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < batch; ++i) {
      const std::int64_t next = head + i * split.groups;
      if (i == 0 || next < split.heads) shares[i].load_from(from, next * part.source.head_bytes);
    }
  };
  load_batch();  // First, so that the angles are computed while it is on its way.
  CosSin<float> angles[Share::pairs]{};
  if constexpr (rotates) {
    fill_angles<Share::pairs>(tokens.rates, token.coordinates, tokens.axes > 1, lane * Share::pairs, angles);
  }

  POSENC_DEVICE_NO_UNROLL
  while (true) {
    POSENC_DEVICE_UNROLL
    for (int i = 0; i < batch; ++i) {
      const float out_scale = scale_of(part.destination, head);
      shares[i].store_to(to, head * to_head_bytes, angles, in_place ? out_scale : 1, out_scale);
      head += split.groups;
      if (head >= split.heads) return;
    }
    load_batch();
  }
}

POSENC_DEVICE void run_thread(const Tokens& /*tokens*/, const NoPart& /*part*/, std::int64_t /*thread*/) noexcept {}

// The blocks that must fit on a multiprocessor: 8 allow 64 registers, and 5 allow 96, for the 16 angles of an fp8
// vector. Without such a bound, ptxas will spill a register to fit one more block.
template <class First>
inline constexpr int least_blocks = value_bytes<decltype(First::source)::format> == 1 ? 5 : 8;

template <class First, class Second>
__global__ void __launch_bounds__(block_size, least_blocks<First>)
    rope_kernel(const Tokens tokens, const First first, const Second second, const unsigned first_blocks) {
  if (blockIdx.x < first_blocks) {
    run_thread(tokens, first, std::int64_t{blockIdx.x} * block_size + threadIdx.x);
  } else {
    run_thread(tokens, second, std::int64_t{blockIdx.x - first_blocks} * block_size + threadIdx.x);
  }
}

}  // namespace posenc::detail::gpu
