// Picks the kernels of a transfer. Only those that the call's types allow are compiled.
#pragma once

#include <type_traits>

#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_view.hpp"
#include "posenc/cache/norm_and_scale.hpp"
#include "posenc/core/element.hpp"
#include "posenc/detail/kernels/select.hpp"

namespace posenc::detail {

// In the order in which they run. Each is null if the transfer has no use for it.
struct Stages {
  KernelPointer<CodecJob> decode = nullptr;
  KernelPointer<CopyJob> widen_weights = nullptr;
  KernelPointer<NormJob> norm = nullptr;
  KernelPointer<RotateJob> rotate = nullptr;
  KernelPointer<CopyJob> copy = nullptr;  // For the channels that do not rotate.
  KernelPointer<CodecJob> encode = nullptr;
};

POSENC_BEGIN_ISA

// What the rotation reads or writes for a format. A quantised one goes through floats.
constexpr Format element_format(Format format) noexcept { return is_float(format) ? format : Format::f32; }

// Returns function(std::type_identity<T>()) for the Element of `format`. `End` is that Element, or Cache for any.
template <class End, class Function>
POSENC_INLINE void with_element_of(Format format, const Function& function) noexcept {
  if constexpr (Element<End>) {
    function(std::type_identity<End>());
  } else {
    with_element_type(static_cast<ElementType>(element_format(format)), function);
  }
}

// Null for a format that is not quantised.
template <class End, template <Format> class Key>
POSENC_INLINE KernelPointer<CodecJob> codec_of(Format format) noexcept {
  if constexpr (!Element<End>) {
    if (is_float(format)) return nullptr;
    if (format == Format::f8_e4m3) return kernel<Key<Format::f8_e4m3>>();
    if (format == Format::f8_e5m2) return kernel<Key<Format::f8_e5m2>>();
    if (format == Format::i8) return kernel<Key<Format::i8>>();
    return format == Format::q8_0 ? kernel<Key<Format::q8_0>>() : kernel<Key<Format::q4_0>>();
  }
  return nullptr;
}

template <bool rotates, class In, class Out>
POSENC_INLINE void pick_rotation(Stages& stages) noexcept {
  if constexpr (rotates) stages.rotate = kernel<RotateKernel<In, Out>>();
  stages.copy = kernel<CopyKernel<In, Out>>();
}

template <bool rotates, class From, class To>
POSENC_INLINE Stages plain_stages(Format from, Format to) noexcept {
  Stages stages{.decode = codec_of<From, DecodeKernel>(from), .encode = codec_of<To, EncodeKernel>(to)};
  with_element_of<From>(from, [&](auto in) {
    with_element_of<To>(to, [&](auto out) {
      pick_rotation<rotates, typename decltype(in)::type, typename decltype(out)::type>(stages);
    });
  });
  return stages;
}

template <class End>
POSENC_INLINE Stages in_place_stages(Format format) noexcept {
  Stages stages{.decode = codec_of<End, DecodeKernel>(format), .encode = codec_of<End, EncodeKernel>(format)};
  with_element_of<End>(format, [&](auto element) {
    pick_rotation<true, typename decltype(element)::type, typename decltype(element)::type>(stages);
  });
  return stages;
}

// The norm gives floats.
template <bool rotates, Element In, class To>
POSENC_INLINE Stages stages_with_norm(const NormAndScale& options, Format to) noexcept {
  Stages stages = plain_stages<rotates, float, To>(Format::f32, to);
  stages.norm = kernel<NormKernel<In>>();
  if (options.norm && options.norm->weights.size() > 0 && options.norm->weights.type() != ElementType::f32) {
    const auto widen = [](auto weight) { return kernel<CopyKernel<typename decltype(weight)::type, float>>(); };
    stages.widen_weights = with_element_type(options.norm->weights.type(), widen);
  }
  return stages;
}

POSENC_END_ISA
}  // namespace posenc::detail
