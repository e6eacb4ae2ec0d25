// Picks the route and the kernels of a checked part. Only the kernels that a call's types allow are compiled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "posenc/cache/cache.hpp"
#include "posenc/core/element.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/layer/detail/check_plan.hpp"

namespace posenc::detail {

// What a call may be given on either side is an Element, a Cache of any format, or one of these.
struct Anything {};    // As a source: a view or a cache, of any format.
struct SameFormat {};  // As a result: a cache in place.

// NormRotateKernel needs two floats of scratch for each channel.
inline constexpr std::int64_t max_norm_rotate_dim = 512;

enum class Route : std::uint8_t {
  plain,        // RotateKernel, or a copy.
  norm_rotate,  // NormRotateKernel.
  stepwise,     // One kernel after another, on a tile of floats.
};

// Turns floats into a result's format. One of the two is set.
struct Emitter {
  KernelPointer<CopyJob> narrow;
  KernelPointer<CodecJob> encode;
};

// Nothing is initialised: pick_stages sets what its route uses, and clearing the rest would show while decoding.
struct Stages {
  Route route;
  bool direct;  // The route's kernel writes the part's one result, and not floats for the emitters.
  KernelPointer<CodecJob> decode;
  KernelPointer<CopyJob> copy;  // For the channels that do not rotate; stepwise, for all into the tile.
  KernelPointer<RotateJob> rotate;
  KernelPointer<NormRotateJob> norm_rotate;
  KernelPointer<CopyJob> widen_weights;  // Null for floats, like the next.
  KernelPointer<CopyJob> widen_bias;
  KernelPointer<MomentsJob> moments;
  KernelPointer<AffineJob> affine;
  KernelPointer<HadamardJob> hadamard;
  Emitter to_output{};
  Emitter to_cache{};
};

POSENC_BEGIN_ISA

// What the rotation reads or writes for a format. A quantised one goes through floats.
constexpr Format element_format(Format format) noexcept { return is_float(format) ? format : Format::f32; }

// Calls function(std::type_identity<T>()) for the Element of `format`, which a Side that is an Element must be.
template <class Side, class Function>
POSENC_INLINE void with_element_of(Format format, const Function& function) noexcept {
  if constexpr (Element<Side>) {
    function(std::type_identity<Side>());
  } else {
    with_element_type(static_cast<ElementType>(element_format(format)), function);
  }
}

// Null for a format that is not quantised.
template <template <Format> class Key, std::size_t... index>
POSENC_INLINE KernelPointer<CodecJob> codec_of(Format format, std::index_sequence<index...> /*formats*/) noexcept {
  KernelPointer<CodecJob> found = nullptr;
  ((found = format == quantised_format(index) ? kernel<Key<quantised_format(index)>>() : found), ...);
  return found;
}

template <class To>
POSENC_INLINE Emitter emitter_of(const Place& place) noexcept {
  Emitter emitter{};
  if (!place) return emitter;
  if constexpr (!Element<To>) {
    if (!is_float(place.memory.format))
      return {nullptr, codec_of<EncodeKernel>(place.memory.format, QuantisedFormats())};
  }
  with_element_of<To>(place.memory.format,
                      [&]<class Out>(std::type_identity<Out>) { emitter.narrow = kernel<CopyKernel<float, Out>>(); });
  return emitter;
}

template <class Float>
POSENC_INLINE KernelPointer<CopyJob> widener_of(const NormWeights& values) noexcept {
  if (values.size() == 0 || values.type() == ElementType::f32) return nullptr;
  return values.type() == ElementType::f16 ? kernel<CopyKernel<Float16, Float>>()
                                           : kernel<CopyKernel<BFloat16, Float>>();
}

POSENC_INLINE Route route_of(const Part& part, const Rotation& rotation) noexcept {
  const CacheView& source = part.source.memory;
  if (source.hadamard != 0 || undoes_weights(part, rotation)) return Route::stepwise;
  if (rotation.moves_keys || !changes_values(part)) return Route::plain;
  const NormSettings& norm = *part.norm;
  const std::int64_t rotated = part.rotates ? 2 * rotation.pairs : 0;
  if (norm.kind == NormKind::layer || norm.across_heads || norm.per_head || (norm.after_rotation && rotated > 0))
    return Route::stepwise;
  const bool fits = source.dim <= max_norm_rotate_dim && source.dim % norm_rotate_step == 0 &&
                    rotated % norm_rotate_step == 0 && normalised_channels(part, rotation) == source.dim;
  return fits ? Route::norm_rotate : Route::stepwise;
}

// `Float` only puts off compiling the kernels that take nothing else.
template <class From, class To, bool rotates, class Float = float>
POSENC_INLINE void pick_stages(const Part& part, const Rotation& rotation, Stages& stages) noexcept {
  const Format from = part.source.memory.format;
  const Place& first_result = part.output() ? part.output() : part.cache;
  stages.route = route_of(part, rotation);
  stages.decode = nullptr;
  stages.direct = stages.route != Route::stepwise && part.hadamard == 0 && (!part.output() || !part.cache) &&
                  is_float(first_result.memory.format) && has_rows(first_result.memory);
  if constexpr (!Element<From>) {
    if (!is_float(from)) stages.decode = codec_of<DecodeKernel>(from, QuantisedFormats());
  }
  if (stages.route != Route::plain) stages.widen_weights = widener_of<Float>(part.norm->weights);
  if (!stages.direct) {
    stages.to_output = emitter_of<To>(part.output());
    stages.to_cache = emitter_of<To>(part.cache);
    stages.hadamard = kernel<HadamardKernel<Float>>();
  }

  with_element_of<From>(from, [&]<class In>(std::type_identity<In> in) {
    const auto pick = [&]<class Out>(std::type_identity<Out>) {
      stages.copy = kernel<CopyKernel<In, Out>>();
      if constexpr (rotates) stages.rotate = kernel<RotateKernel<In, Out>>();
      if constexpr (!std::is_same_v<From, Cache>) stages.norm_rotate = kernel<NormRotateKernel<In, Out>>();
    };
    if (stages.route == Route::stepwise) {
      stages.copy = kernel<CopyKernel<In, Float>>();
      if constexpr (rotates) stages.rotate = kernel<RotateKernel<Float, Float>>();
      stages.widen_bias = widener_of<Float>(part.norm->bias);
      stages.moments = kernel<MomentsKernel<Float>>();
      stages.affine = kernel<AffineKernel<Float>>();
    } else if constexpr (std::is_same_v<To, SameFormat>) {
      stages.direct ? pick(in) : pick(std::type_identity<Float>());
    } else {
      with_element_of<To>(stages.direct ? first_result.memory.format : Format::f32, pick);
    }
  });
}

POSENC_END_ISA
}  // namespace posenc::detail
