// The one way in and out of caches. Every call moves some tokens from slots to slots, through these stages:
//
//     gather ─► decode ─► norm ─► rotate ─► encode ─► scatter
//
// They run one after another on a tile of a token's heads, which stays in L1. A stage that is not needed is left out,
// and the next reads or writes the engine's memory itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/cache/detail/cache_checks.hpp"
#include "posenc/cache/detail/rotation.hpp"
#include "posenc/cache/detail/rows.hpp"
#include "posenc/cache/detail/stages.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/slots.hpp"

namespace posenc::detail {

// All of it is checked. The two ends have the same heads, at least one, and the same dim, above 0.
struct Transfer {
  const CacheView& from;
  const Slots& from_slots;
  const CacheView& to;  // In place, both this and to_slots are the same objects as those above.
  const Slots& to_slots;
  const Rotation& rotation;
  Stages stages;
  const NormAndScale* options = nullptr;  // Set with stages.norm.
};

POSENC_BEGIN_ISA

// The stages that change the element type. `channels` may be any part of a head that has all the rotated ones.
POSENC_INLINE void rotate_rows(const Rotation& rotation, const Stages& stages, const float* angles, Rows in,
                               Format in_format, Rows out, Format out_format, const Patch& patch) noexcept {
  const auto copy = [&](std::int64_t first, std::int64_t count) {
    if (count == 0 || (in.data == out.data && in_format == out_format)) return;
    stages.copy({in.data + bytes_of(in_format, first), out.data + bytes_of(out_format, first), count, patch.heads,
                 in.stride, out.stride});
  };
  if (angles == nullptr) return copy(0, patch.channels);

  const std::int64_t first = first_rotated_channel(rotation.layout, patch.channels, rotation.pairs);
  stages.rotate({.source = in.data + bytes_of(in_format, first),
                 .destination = out.data + bytes_of(out_format, first),
                 .source_strides = {.head = in.stride},
                 .destination_strides = {.head = out.stride},
                 .heads = patch.heads,
                 .pairs = rotation.pairs,
                 .pairing = rotation.layout.pairing,
                 .cos = angles,
                 .sin = angles + padded(rotation.pairs)});
  copy(first == 0 ? 2 * rotation.pairs : 0, patch.channels - 2 * rotation.pairs);
}

// A store into rows of floats, whose angles are made already, is one stage and needs no tile. While decoding, setting
// up the tiles would take as long as the work.
template <bool rotates, Element In, Element Out>
POSENC_INLINE void store_without_tiles(const Rotation& rotation, const View& source, const CacheView& to,
                                       const Slots& list) noexcept {
  Stages stages;
  pick_rotation<rotates, In, Out>(stages);
  for (std::int64_t token = 0; token < source.tokens; ++token) {
    const std::int64_t slot = list.at(token);
    if (slot < 0) continue;
    const float* const angles = rotates && rotation.pairs > 0 ? rotation.row_of(token) : nullptr;
    rotate_rows(rotation, stages, angles, {source.data + token * source.token_bytes(), source.head_bytes()},
                static_cast<Format>(element_type_of<In>), {to.at(slot), to.head_bytes},
                static_cast<Format>(element_type_of<Out>), {0, to.heads, 0, to.dim});
  }
}

// Whether the same bytes mean the same values in both.
inline bool same_encoding(const CacheView& one, const CacheView& other) noexcept {
  if (one.format != other.format) return false;
  if (&one == &other || !is_fp8(one.format)) return true;
  if (one.head_scales == nullptr && other.head_scales == nullptr) return one.scale == other.scale;
  for (std::int64_t head = 0; head < one.heads; ++head) {
    const auto scale = [head](const CacheView& of) {
      return of.head_scales == nullptr ? of.scale : of.head_scales[head];
    };
    if (scale(one) != scale(other)) return false;
  }
  return true;
}

// Memory on the caller's stack. A tile holds at least one head.
struct Workspace {
  float* angles;
  float* weights;
  float* tile;
  float* staging;  // Another tile, for the codes of a cache that has no rows.
  std::int64_t tile_channels;
};

class TiledTransfer {
 public:
  TiledTransfer(const Transfer& transfer, const Workspace& memory) noexcept
      : transfer_(transfer), from_(transfer.from), to_(transfer.to), memory_(memory) {}

  void run() noexcept {
    const bool in_place = &transfer_.from_slots == &transfer_.to_slots && &from_ == &to_;
    const bool keeps_codes = transfer_.stages.norm == nullptr && same_encoding(from_, to_);
    const Patch whole{0, from_.heads, 0, from_.dim};
    const Patch changed = keeps_codes ? rotated_part() : whole;
    const std::int64_t step = heads_per_tile();
    if (transfer_.stages.norm != nullptr) prepare_norm();

    AngleSource source(transfer_.rotation, memory_.angles);
    for (std::int64_t token = 0; token < transfer_.to_slots.size(); ++token) {
      if (!find(token)) continue;
      const float* const angles = source.row_of(token);
      const bool changes = !keeps_codes || angles != nullptr;
      for (std::int64_t head = 0; head < from_.heads; head += step) {
        const std::int64_t heads = lesser(step, from_.heads - head);
        if (!in_place && (!changes || changed.channels < whole.channels)) copy_codes({head, heads, 0, whole.channels});
        if (changes) run_stages(token, angles, {head, heads, changed.first_channel, changed.channels});
      }
    }
  }

 private:
  [[nodiscard]] std::int64_t heads_per_tile() const noexcept {
    if (from_.heads <= max_tile_rows && from_.heads * from_.dim <= memory_.tile_channels) return from_.heads;
    return greater(1, lesser(max_tile_rows, memory_.tile_channels / from_.dim));
  }

  // The rotated channels, with the rest of their blocks or groups. All of an i8 head shares a scale.
  [[nodiscard]] Patch rotated_part() const noexcept {
    const Rotation& rotation = transfer_.rotation;
    if (from_.format == Format::i8 || from_.group != to_.group) return {0, from_.heads, 0, from_.dim};
    const std::int64_t unit = has_blocks(from_.format) ? block_channels : has_rows(from_) ? 1 : from_.group;
    const std::int64_t channels = (2 * rotation.pairs + unit - 1) / unit * unit;
    return {0, from_.heads, rotation.layout.placement == Placement::back ? from_.dim - channels : 0, channels};
  }

  void prepare_norm() noexcept {
    if (!transfer_.options->norm) return;
    const RmsNorm& norm = *transfer_.options->norm;
    norm_.normalises = true;
    norm_.epsilon = norm.epsilon;
    norm_.weight_offset = norm.weight_offset;
    if (norm.weights.size() > 0) norm_.weights = static_cast<const std::byte*>(norm.weights.data());
    if (transfer_.stages.widen_weights == nullptr) return;
    auto* const wide = reinterpret_cast<std::byte*>(memory_.weights);
    transfer_.stages.widen_weights({.source = norm_.weights, .destination = wide, .channels = from_.dim});
    norm_.weights = wide;
  }

  // Returns false for a token that is skipped.
  bool find(std::int64_t token) noexcept {
    from_slot_ = transfer_.from_slots.at(token);
    to_slot_ = transfer_.to_slots.at(token);
    if ((from_slot_ | to_slot_) < 0) return false;
    from_token_ = from_.at(from_slot_);
    to_token_ = to_.at(to_slot_);
    return true;
  }

  static Rows packed_rows(float* tile, Format format, const Patch& patch) noexcept {
    return {reinterpret_cast<std::byte*>(tile), bytes_of(format, patch.channels)};
  }

  [[nodiscard]] Rows gather(const Patch& patch) const noexcept {
    if (has_rows(from_)) return rows_at(from_, from_token_, patch);
    const Rows rows = packed_rows(memory_.staging, from_.format, patch);
    copy_groups<false>(from_, from_token_, patch, rows);
    return rows;
  }

  void copy_codes(const Patch& patch) const noexcept {
    const Rows codes = gather(patch);
    if (has_rows(to_)) {
      copy_rows(codes, rows_at(to_, to_token_, patch), patch.heads, bytes_of(to_.format, patch.channels));
    } else {
      copy_groups<true>(to_, to_token_, patch, codes);
    }
    if (to_.format != Format::i8) return;
    copy_rows(scales_at(from_, from_slot_, from_token_, patch.first_head),
              scales_at(to_, to_slot_, to_token_, patch.first_head), patch.heads, size_of<float>);
  }

  static CodecJob codec_job(Rows values, Rows codes, Rows scales, const Patch& patch) noexcept {
    return {values.data, codes.data, codes.stride, patch.heads, patch.channels, scales.data, scales.stride};
  }

  void run_stages(std::int64_t token, const float* angles, const Patch& patch) noexcept {
    const Stages& stages = transfer_.stages;
    const Rows tile = packed_rows(memory_.tile, Format::f32, patch);
    // The last stage may not write where it reads, since the two may differ in element size.
    const bool reads_tile = stages.decode != nullptr || stages.norm != nullptr || stages.encode != nullptr;
    const Rows last = has_rows(to_) ? rows_at(to_, to_token_, patch)
                                    : packed_rows(reads_tile ? memory_.staging : memory_.tile, to_.format, patch);
    const auto is_like_tile = [&](Rows rows, Format format) {
      return angles == nullptr && format == Format::f32 && (rows.stride == tile.stride || patch.heads == 1);
    };

    Rows rows = gather(patch);
    Format format = from_.format;
    if (stages.decode != nullptr) {
      const Rows values = has_rows(to_) && is_like_tile(last, to_.format) ? last : tile;
      stages.decode(codec_job(values, rows, scales_at(from_, from_slot_, from_token_, patch.first_head), patch));
      rows = values;
      format = Format::f32;
    } else if (stages.norm != nullptr) {
      normalise(token, rows, patch);
      rows = tile;
      format = Format::f32;
    }

    if (stages.encode == nullptr) {
      rotate_rows(transfer_.rotation, stages, angles, rows, format, last, to_.format, patch);
    } else {
      const Rows values = has_rows(from_) && is_like_tile(rows, format) ? rows : tile;
      rotate_rows(transfer_.rotation, stages, angles, rows, format, values, Format::f32, patch);
      stages.encode(codec_job(values, last, scales_at(to_, to_slot_, to_token_, patch.first_head), patch));
    }
    if (!has_rows(to_)) copy_groups<true>(to_, to_token_, patch, last);
  }

  void normalise(std::int64_t token, Rows rows, const Patch& patch) noexcept {
    const NormAndScale& options = *transfer_.options;
    norm_.source = rows.data;
    norm_.source_stride = rows.stride;
    norm_.next_source = token + 1 < from_.slot_count ? from_.slot_bytes : 0;  // Only a view is normalised.
    norm_.results = memory_.tile;
    norm_.rows = patch.heads;
    norm_.channels = patch.channels;
    norm_.gain =
        options.token_factors.empty() ? options.factor : options.factor * options.token_factors[to_size(token)];
    transfer_.stages.norm(norm_);
  }

  const Transfer& transfer_;
  const CacheView& from_;
  const CacheView& to_;
  Workspace memory_;
  NormJob norm_;
  std::int64_t from_slot_ = 0;
  std::int64_t to_slot_ = 0;
  std::byte* from_token_ = nullptr;
  std::byte* to_token_ = nullptr;
};

// Not inlined, so that narrow heads do not pay for the widest: 16 KiB of stack against 64.
template <std::int64_t channels>
POSENC_OUTLINE void run_in_tiles(const Transfer& transfer) noexcept {
  static_assert(channels <= max_tile_channels);
  alignas(64) float angles[channels];
  alignas(64) float weights[channels];
  alignas(64) float tile[channels];
  alignas(64) float staging[channels];
  TiledTransfer(transfer, {angles, weights, tile, staging, channels}).run();
}

POSENC_INLINE void run_transfer(const Transfer& transfer) noexcept {
  constexpr std::int64_t narrow = 1024;
  if (transfer.from.dim <= narrow) return run_in_tiles<narrow>(transfer);
  run_in_tiles<max_head_dim>(transfer);
}

POSENC_END_ISA
}  // namespace posenc::detail
