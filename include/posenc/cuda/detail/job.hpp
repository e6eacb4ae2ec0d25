// What a launch gives its kernel: plain data, checked on the host. NVRTC has no standard library, so neither this nor
// any header of the kernel includes one.
//
// A KernelShape is what a layer fixes, and a Job is what changes from call to call. NVRTC folds the shape into the
// kernel; nvcc's general kernels take it as an argument.
#pragma once

#include "posenc/core/detail/phase.hpp"

namespace posenc::detail::gpu {

using u32 = unsigned;
using i64 = long long;

inline constexpr u32 block_size = 128;
inline constexpr u32 warp_size = 32;
inline constexpr u32 axis_count = 4;
inline constexpr u32 part_count = 3;

// A shape is all 32-bit words, so that a list of numbers can name it.
enum class Encoding : u32 { none, f32, f16, bf16, e4m3, e5m2 };
enum class ListKind : u32 { none, range, int32, int64 };
enum class AngleSource : u32 { none, rates, rates_less_old, table };
enum class Segment : u32 { none, first, second };
enum class NormStep : u32 { none, rms, rms_after_rotation, layer, undo_weights };

// Why a token was not written.
enum class Cause : u32 { none, position_too_far, position_past_length, position_not_a_row, slot, scale, weight };

// A list that repeats is as long as one sequence of a batch.
struct CallShape {
  ListKind positions[axis_count];
  ListKind slot_list;
  ListKind source_slots;
  u32 positions_repeat;
  u32 source_slots_repeat;
  AngleSource angles;
  Encoding table;
  u32 interleaved;
  u32 is_shift;     // A token whose coordinates are all zero does not rotate.
  u32 fills_table;  // The one part has no source: its output takes the cosines, and its cache the sines.
};

struct MemoryShape {
  Encoding encoding;  // None if the part has no such memory.
  u32 paged;          // If not, slot s starts at s * slot_bytes.
  u32 group;          // Channels that lie together; 0 if all do.
};

// A head is cut in two segments, of which one may rotate. Channel i of a segment's first half and channel i of its
// second are a couple, and always go to one thread. Couples are counted from the head's start.
struct PartShape {
  u32 heads;  // 0 if there is no such part.
  u32 dim;
  u32 begin;  // The segments are [begin, middle) and [middle, end). Other channels stay as they are.
  u32 middle;
  u32 end;
  Segment rotated;

  // The couples that a thread may take at once. At any other width, the part runs in the loop.
  u32 least_width;
  u32 most_width;
  u32 in_one_warp;   // The lanes that a norm spans may not straddle two warps.
  u32 whole_token;   // In the loop, a warp takes all heads of a token.
  u32 read_by_next;  // This is K, in place, and V is the same memory. Its threads run V first.
  u32 in_place;

  NormStep norm;
  u32 norm_end;  // The norm spans the channels before this: `middle` or `end`.
  u32 across_heads;
  u32 weights_per_head;
  Encoding weights;
  Encoding bias;

  u32 scaled;
  u32 has_token_factors;
  u32 token_factors_repeat;

  MemoryShape source;
  MemoryShape output;
  MemoryShape cache;
};

struct KernelShape {
  CallShape call;
  PartShape parts[part_count];
};

// For n below 2^31, n / value is (n + the high word of n * multiplier) >> shift.
struct Divisor {
  u32 value;
  u32 multiplier;
  u32 shift;
};

// Entry i is at data + i * step. In a range, it is first + i * step.
struct List {
  const char* data;
  i64 first;
  i64 step;
};

// As a CacheView.
struct Memory {
  char* data;
  i64 page_bytes;
  i64 slot_bytes;
  i64 head_bytes;
  i64 group_bytes;
  const char* scales;  // If null, `scale` serves.
  u32 scale_step;      // In bytes, from head to head.
  float scale;
  Divisor page_size;
};

struct PartJob {
  u32 first_block;
  u32 lanes;  // lanes_of the part, for a general kernel.
  Memory source;
  Memory output;
  Memory cache;
  const char* weights;
  const char* bias;
  const char* token_factors;
  float factor;
  float epsilon;
  float weight_offset;
  float inverse_count;  // Of the values that a norm spans.
};

// A Rope in device memory. With n entries in a row, it holds n times the words (coarse, fine) of PhaseRates, then n
// phases at position 2^31, and then a byte for each pair's axis.
struct Rates {
  const char* data;
  u32 row_size;
};

// A table with several axes needs the axis of each pair, and has no Rope to keep it in.
inline constexpr u32 most_table_pairs_with_axes = 256;

struct TableRows {
  const char* cos;
  const char* sin;
  i64 cos_row_bytes;
  i64 sin_row_bytes;
  u32 axis_bits[most_table_pairs_with_axes / 16];  // Two for each pair.
};

struct Job {
  u32 first_token;  // Of this launch.
  u32 end_token;
  Divisor sequence_tokens;
  Cause bad_position;
  i64 least_position;
  i64 last_position;
  i64 slot_count;
  i64 source_slot_count;
  List slot_list;
  List source_slots;
  List positions[axis_count];
  Rates rates;
  Rates old_rates;
  float cos_gain;
  float sin_gain;
  char* error_flag;  // Takes a Fault. Without one, a fault is a device assertion.
  PartJob parts[part_count];
  TableRows table;
};

struct Fault {
  u32 token;
  Cause cause;
};

POSENC_HOST_DEVICE constexpr u32 item_bytes(Encoding encoding) noexcept {
  if (encoding == Encoding::f32) return 4;
  return encoding == Encoding::f16 || encoding == Encoding::bf16 ? 2 : 1;
}

POSENC_HOST_DEVICE constexpr u32 couples_of(const PartShape& part) noexcept {
  return (part.middle - part.begin + 1) / 2 + (part.end - part.middle + 1) / 2;
}

// The threads that share a head if each takes `width` couples; 0 if the part then runs in the loop.
POSENC_HOST_DEVICE constexpr u32 lanes_of(const PartShape& part, u32 width) noexcept {
  if (width < part.least_width || width > part.most_width) return 0;
  const u32 busy = couples_of(part) / width;
  if (part.in_one_warp == 0) return busy;
  u32 lanes = 1;
  while (lanes < busy) lanes += lanes < warp_size ? lanes : warp_size;
  return lanes;
}

}  // namespace posenc::detail::gpu
