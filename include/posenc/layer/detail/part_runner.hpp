// Takes a run of tokens through one part of a checked plan, on the CPU.
//
//     gather ─► decode ─► norm, rotate and scale ─► Hadamard ─► encode ─► scatter
//
// The stages run one after another on a tile of a token's heads, which stays in L1. One that is not needed is left out,
// and the next reads or writes the engine's memory itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/cache/detail/rows.hpp"
#include "posenc/layer/detail/plain_rotation.hpp"
#include "posenc/layer/detail/stages.hpp"
#include "posenc/layer/detail/tile_norm.hpp"

namespace posenc::detail {

// Memory on the caller's stack, which the parts use in turn. `tile` and `staging` each hold at least one head.
struct Workspace {
  float* tile;
  float* weights;
  float* staging;  // The codes of a cache that has no rows, a bias, or NormRotateKernel's scratch.
  std::int64_t channels;
};

POSENC_BEGIN_ISA

class PartRunner {
 public:
  // The part has heads and channels.
  PartRunner(const Part& part, const Stages& stages, const Rotation& rotation, const Workspace& memory) noexcept
      : part_(part),
        stages_(stages),
        rotation_(rotation),
        memory_(memory),
        from_(part.source.memory),
        to_(part.output() ? part.output() : part.cache),
        pairs_(part.rotates ? rotation.pairs : 0) {}

  void run(const TokenRun& run) noexcept {
    const float* const rows = pairs_ == 0 ? nullptr : run.rows;
    const bool untiled = stages_.direct && stages_.decode == nullptr && has_rows(from_);
    if (untiled && stages_.route == Route::plain && part_.source.slot_list == nullptr && to_.slot_list == nullptr) {
      return rotate_rows({rows, run.row_stride, run.first, run.count}, {from_.at(run.first), from_.head_bytes},
                         {to_.memory.at(run.first), to_.memory.head_bytes}, whole());
    }
    if (stages_.route == Route::norm_rotate)
      weights_ = as_floats(part_.norm->weights, stages_.widen_weights, 0, from_.dim, memory_.weights);
    for (std::int64_t index = 0; index < run.count; ++index) {
      if (!find(run.first + index)) continue;
      angles_ = rows == nullptr ? nullptr : rows + index * run.row_stride;
      if (untiled) {
        run_route({from_token_, from_.head_bytes}, {to_token_, to_.memory.head_bytes}, whole());
      } else {
        run_in_tiles();
      }
    }
  }

 private:
  [[nodiscard]] Slab whole() const noexcept { return {0, from_.heads, 0, from_.dim}; }

  // Returns false for a token that is skipped.
  POSENC_INLINE bool find(std::int64_t token) noexcept {
    const auto slot_in = [token](const Place& place) {
      const IndexArray* const list = place.slot_list;
      return list == nullptr ? token : list->at(token < list->size ? token : token % list->size);
    };
    token_ = token;
    from_slot_ = slot_in(part_.source);
    to_slot_ = slot_in(to_);
    if ((from_slot_ | to_slot_) < 0) return false;
    from_token_ = from_.at(from_slot_);
    to_token_ = to_.memory.at(to_slot_);
    return true;
  }

  [[nodiscard]] float gain() const noexcept {
    const std::size_t count = part_.token_factors.size();
    return count == 0 ? part_.factor : part_.factor * part_.token_factors[to_size(token_) % count];
  }

  // Route::plain. The slab may be any part of a head that has all the rotated channels.
  POSENC_INLINE void rotate_rows(const TokenRun& run, Rows in, Rows out, const Slab& slab) const noexcept {
    const Format in_format = element_format(from_.format);
    const Format out_format = stages_.direct ? to_.memory.format : Format::f32;
    const std::int64_t pairs = run.rows == nullptr ? 0 : pairs_;
    const std::int64_t first = first_rotated_channel(rotation_.layout, slab.channels, pairs);
    if (pairs > 0) {
      rotate_run(stages_.rotate,
                 {.source = in.data + bytes_of(in_format, first),
                  .destination = out.data + bytes_of(out_format, first),
                  .source_strides = {from_.slot_bytes, in.stride},
                  .destination_strides = {to_.memory.slot_bytes, out.stride},
                  .heads = slab.heads,
                  .pairs = pairs,
                  .pairing = rotation_.layout.pairing},
                 run);
    }
    if (slab.channels == 2 * pairs || in.data == out.data) return;
    const std::int64_t kept = first == 0 ? 2 * pairs : 0;
    for (std::int64_t token = 0; token < run.count; ++token) {
      stages_.copy({in.data + token * from_.slot_bytes + bytes_of(in_format, kept),
                    out.data + token * to_.memory.slot_bytes + bytes_of(out_format, kept), slab.channels - 2 * pairs,
                    slab.heads, in.stride, out.stride});
    }
  }

  // Either route that is one kernel.
  POSENC_INLINE void run_route(Rows in, Rows out, const Slab& slab) const noexcept {
    if (stages_.route == Route::plain) return rotate_rows({angles_, 0, token_, 1}, in, out, slab);
    const NormSettings& norm = *part_.norm;
    stages_.norm_rotate({.source = in.data,
                         .destination = out.data,
                         .source_stride = in.stride,
                         .destination_stride = out.stride,
                         .heads = slab.heads,
                         .dim = from_.dim,
                         .pairs = pairs_,
                         .layout = rotation_.layout,
                         .normalises = norm.kind != NormKind::none,
                         .epsilon = norm.epsilon,
                         .weight_offset = norm.weight_offset,
                         .gain = gain(),
                         .weights = weights_,
                         .cos = angles_,
                         .sin = angles_ == nullptr ? nullptr : angles_ + padded(pairs_),
                         .scratch = memory_.staging,
                         .next_source = token_ + 1 < from_.page_size ? from_.slot_bytes : 0});
  }

  // The rotated channels, with the rest of their blocks or groups. All of an i8 head shares a scale.
  [[nodiscard]] Slab rotated_slab() const noexcept {
    if (makes_head_scales(from_.format) || from_.group != to_.memory.group) return whole();
    std::int64_t unit = has_blocks(from_.format) ? block_channels : has_rows(from_) ? 1 : from_.group;
    if (from_.hadamard != 0) unit = from_.hadamard % unit == 0 ? from_.hadamard : from_.dim;
    const std::int64_t channels = (2 * pairs_ + unit - 1) / unit * unit;
    return {0, from_.heads, rotation_.layout.placement == Placement::back ? from_.dim - channels : 0, channels};
  }

  void run_in_tiles() noexcept {
    // From cache to cache, what does not rotate keeps its codes, and so gains no error.
    const bool keeps_codes =
        part_.source.slot_list != nullptr && to_.slot_list != nullptr && same_encoding(from_, to_.memory);
    const Slab changed = keeps_codes ? rotated_slab() : whole();
    const bool changes = !keeps_codes || angles_ != nullptr;
    const std::int64_t step = from_.heads <= max_tile_rows && from_.heads * from_.dim <= memory_.channels
                                  ? from_.heads
                                  : lesser(max_tile_rows, memory_.channels / from_.dim);
    if (stages_.route == Route::stepwise && part_.norm->across_heads && !rotation_.moves_keys) measure_token(step);
    for (std::int64_t head = 0; head < from_.heads; head += step) {
      const std::int64_t heads = lesser(step, from_.heads - head);
      if (!part_.in_place && (!changes || changed.channels < from_.dim)) copy_codes({head, heads, 0, from_.dim});
      if (changes) run_stages({head, heads, changed.first_channel, changed.channels});
    }
  }

  static Rows packed_rows(float* memory, Format format, const Slab& slab) noexcept {
    return {reinterpret_cast<std::byte*>(memory), bytes_of(format, slab.channels)};
  }

  [[nodiscard]] Rows gather(const Slab& slab) const noexcept {
    if (has_rows(from_)) return rows_at(from_, from_token_, slab);
    const Rows rows = packed_rows(memory_.staging, from_.format, slab);
    copy_groups<false>(from_, from_token_, slab, rows);
    return rows;
  }

  void copy_codes(const Slab& slab) const noexcept {
    const CacheView& to = to_.memory;
    const Rows codes = gather(slab);
    if (has_rows(to)) {
      copy_rows(codes, rows_at(to, to_token_, slab), slab.heads, bytes_of(to.format, slab.channels));
    } else {
      copy_groups<true>(to, to_token_, slab, codes);
    }
    if (!makes_head_scales(to.format)) return;
    copy_rows(scales_at(from_, from_slot_, from_token_, slab.first_head),
              scales_at(to, to_slot_, to_token_, slab.first_head), slab.heads, size_of<float>);
  }

  static CodecJob codec_job(Rows values, Rows codes, Rows scales, const Slab& slab) noexcept {
    return {values.data, codes.data, codes.stride, slab.heads, slab.channels, scales.data, scales.stride};
  }

  // Floats without gaps, which the engine's own memory may be.
  static bool can_be_tile(const CacheView& memory, const Slab& slab) noexcept {
    return memory.format == Format::f32 && has_rows(memory) &&
           (slab.heads == 1 || memory.head_bytes == slab.channels * size_of<float>);
  }

  void run_stages(const Slab& slab) noexcept {
    Rows tile = can_be_tile(to_.memory, slab) ? rows_at(to_.memory, to_token_, slab)
                                              : packed_rows(memory_.tile, Format::f32, slab);
    tile.stride = slab.channels * size_of<float>;
    Rows rows = gather(slab);
    if (stages_.decode != nullptr) {
      stages_.decode(codec_job(tile, rows, scales_at(from_, from_slot_, from_token_, slab.first_head), slab));
      rows = tile;
    }
    if (stages_.direct) return run_route(rows, rows_at(to_.memory, to_token_, slab), slab);

    if (stages_.route == Route::stepwise) {
      run_steps(rows, tile, slab);
    } else if (stages_.route == Route::plain && angles_ == nullptr && part_.hadamard == 0 && can_be_tile(from_, slab)) {
      tile.data = rows.data;
    } else {
      run_route(rows, tile, slab);
    }
    if (part_.hadamard != 0) stages_.hadamard({tile.data, slab.heads * slab.channels, part_.hadamard});

    if (part_.output()) write_tile(stages_.to_output, to_.memory, to_slot_, tile, slab);
    const std::int64_t slot = part_.cache ? part_.cache.slot_list->at(token_) : -1;
    if (slot >= 0) write_tile(stages_.to_cache, part_.cache.memory, slot, tile, slab);
  }

  void write_tile(const Emitter& emitter, const CacheView& to, std::int64_t slot, Rows tile,
                  const Slab& slab) const noexcept {
    std::byte* const token = to.at(slot);
    const Rows out = has_rows(to) ? rows_at(to, token, slab) : packed_rows(memory_.staging, to.format, slab);
    if (emitter.encode != nullptr) {
      emitter.encode(codec_job(tile, out, scales_at(to, slot, token, slab.first_head), slab));
    } else if (out.data != tile.data) {
      emitter.narrow({tile.data, out.data, slab.channels, slab.heads, tile.stride, out.stride});
    }
    if (!has_rows(to)) copy_groups<true>(to, token, slab, out);
  }

  // Route::stepwise.

  [[nodiscard]] TileNorm norm() const noexcept { return {part_, stages_, rotation_, memory_.weights, memory_.staging}; }

  void widen(Rows rows, Rows tile, const Slab& slab) const noexcept {
    if (rows.data != tile.data)
      stages_.copy({rows.data, tile.data, slab.channels, slab.heads, rows.stride, tile.stride});
  }

  void rotate_tile(Rows tile, const Slab& slab) const noexcept {
    if (angles_ == nullptr) return;
    std::byte* const data = tile.data + first_rotated_channel(rotation_.layout, slab.channels, pairs_) * size_of<float>;
    rotate_run(stages_.rotate,
               {data, data, {0, tile.stride}, {0, tile.stride}, 1, slab.heads, pairs_, rotation_.layout.pairing},
               {angles_, 0, token_, 1});
  }

  // A norm across heads needs a pass over the whole token before any of it is written.
  void measure_token(std::int64_t step) noexcept {
    token_moments_ = {};
    for (std::int64_t head = 0; head < from_.heads; head += step) {
      const Slab slab{head, lesser(step, from_.heads - head), 0, from_.dim};
      const Rows tile = packed_rows(memory_.tile, Format::f32, slab);
      widen(gather(slab), tile, slab);
      if (part_.norm->after_rotation) rotate_tile(tile, slab);
      norm().measure(tile, slab, token_moments_);
    }
  }

  void run_steps(Rows rows, Rows tile, const Slab& slab) const noexcept {
    widen(rows, tile, slab);
    if (from_.hadamard != 0) stages_.hadamard({tile.data, slab.heads * slab.channels, from_.hadamard});
    if (rotation_.moves_keys) {
      const bool undoes = angles_ != nullptr && undoes_weights(part_, rotation_);
      if (undoes) norm().weigh_rotated(tile, slab, /*divides=*/true);
      rotate_tile(tile, slab);
      if (undoes) norm().weigh_rotated(tile, slab, /*divides=*/false);
      return;
    }
    const bool normalises = part_.norm->kind != NormKind::none;
    if (normalises && !part_.norm->after_rotation) norm().normalise(tile, slab, token_moments_);
    rotate_tile(tile, slab);
    if (normalises && part_.norm->after_rotation) norm().normalise(tile, slab, token_moments_);
    if (const float factor = gain(); factor != 1) stages_.affine({tile.data, 0, 1, slab.heads * slab.channels, factor});
  }

  const Part& part_;
  const Stages& stages_;
  const Rotation& rotation_;
  const Workspace& memory_;
  const CacheView& from_;
  const Place& to_;  // The part's only result; of two, the one that is not its cache.
  std::int64_t pairs_;
  const std::byte* weights_ = nullptr;

  // Of the current token.
  std::int64_t token_ = 0;
  std::int64_t from_slot_ = 0;
  std::int64_t to_slot_ = 0;
  std::byte* from_token_ = nullptr;
  std::byte* to_token_ = nullptr;
  const float* angles_ = nullptr;
  PooledMoments token_moments_;
};

POSENC_END_ISA
}  // namespace posenc::detail
