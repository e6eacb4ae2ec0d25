// What a launch gives its kernel: plain data, checked on the host.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "posenc/core/format.hpp"
#include "posenc/core/limits.hpp"

namespace posenc::detail::gpu {

inline constexpr int block_size = 128;

template <Format format>
inline constexpr int value_bytes = format == Format::f32 ? 4 : (format <= Format::bf16 ? 2 : 1);

// One integer per token: a list in device memory or, without one, first + token * step.
struct Indices {
  const std::byte* list = nullptr;
  std::int64_t first = 0;
  std::int64_t step = 0;  // Of a list, in bytes.
  bool wide = false;      // The list holds int64_t, and not int32_t.
};

// A Rope's PhaseRates in device memory: one row of 32-bit entries after another.
struct Rates {
  enum Row : std::uint8_t { coarse, fine, axis, tick_coarse, tick_fine, rows };

  const std::byte* table = nullptr;
  int row_size = 0;
  float gain = 1;
};

// An ErrorFlag holds 0, or token << cause_bits | cause.
enum class Cause : std::uint8_t { none, position_too_far, position_past_length, slot_past_end };
inline constexpr int cause_bits = 2;

// What happens to each token.
struct Tokens {
  Rates rates{};
  Indices coordinates[max_axes]{};
  int axes = 1;
  bool is_shift = false;                      // A token whose coordinates are all zero is not written.
  std::int64_t last_position = max_position;  // Less if the scaling changes with the length.
  Indices slot_list{};                        // Without a cache, every token has slot 0 of 1.
  std::int64_t slot_count = 1;
  std::byte* error_flag = nullptr;
};

// A View.
template <Format of>
struct Strided {
  static constexpr Format format = of;

  std::byte* data = nullptr;
  std::int64_t token_bytes = 0;
  std::int64_t head_bytes = 0;
};

// A CacheView.
template <Format of>
struct Paged {
  static constexpr Format format = of;

  std::byte* data = nullptr;
  std::int64_t page_size = 0;
  std::int64_t page_bytes = 0;
  std::int64_t slot_bytes = 0;
  std::int64_t head_bytes = 0;
  std::int64_t group_bytes = 0;
  std::uint32_t group = 1;
  float scale = 1;
  const std::byte* head_scales = nullptr;
};

// What a thread takes from each of its heads.
enum class Access : std::uint8_t {
  narrow,            // The two values of one pair, in either pairing.
  wide_half,         // A vector of xs and a vector of ys.
  wide_interleaved,  // One vector of pairs.
};

// Values in a vector. The wider format takes 16 bytes, so that neighbouring threads leave no gap on either side.
template <Access access, Format one, Format other>
inline constexpr int width_of = access == Access::narrow ? 1 : 16 / (std::max)(value_bytes<one>, value_bytes<other>);

// Thread (token * groups + group) * lanes + lane takes heads group, group + groups, ... of its token. So the threads
// of a warp cover neighbouring heads from end to end, at every step.
struct Split {
  std::int64_t threads = 0;
  std::int64_t lanes = 0;  // Threads that share a head.
  std::int64_t groups = 0;
  std::int64_t heads = 0;
  std::int64_t first_channel = 0;  // A lane starts at first_channel + lane * lane_channels.
  int lane_channels = 0;
  int x_to_y = 0;  // In channels.
};

// A launch has two parts, each with blocks of its own: Q and K, or the channels that rotate and those that do not.
// With one type for both sides, a part works in place.
template <class Source, class Destination, Access access, bool rotates = true>
struct Part {
  Source source{};
  Destination destination{};
  Split split{};
};

struct NoPart {
  Split split{};
};

}  // namespace posenc::detail::gpu
