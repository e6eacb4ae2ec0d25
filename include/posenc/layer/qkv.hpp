#pragma once

#include <optional>
#include <span>

#include "posenc/cache/cache.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/layer/norm.hpp"

namespace posenc {
namespace detail {
struct DestinationAccess;
}

/// Where a part's result goes instead of its own heads: a view of any element type, or a Cache with a slot for each
/// token, in order. An fp8 Q is Cache{.data = q8, .format = Format::f8_e4m3, .page_size = tokens, .heads, .dim,
/// .scale}.
class Destination {
 public:
  /// None.
  POSENC_ISA_TAG Destination() noexcept = default;

  template <Element T>
  POSENC_ISA_TAG Destination(const Heads<T>& heads) noexcept : view_(detail::view_of(heads)), has_view_(true) {}
  POSENC_ISA_TAG Destination(const Cache& tokens) noexcept : cache_(tokens) {}

 private:
  friend struct detail::DestinationAccess;

  detail::View view_{};
  bool has_view_ = false;
  std::optional<Cache> cache_;
};

/// One of Q, K and V. Each head is normalised, rotated, multiplied by the factors and given its cache's Hadamard
/// transform, all in f32, and then rounded once for each place that it goes to.
template <detail::ReadableElement T>
struct QkvPart {
  Heads<T> heads{};  ///< Without these, the part is left out.
  Norm norm{};
  float factor = 1;                        ///< On every channel, such as the softmax scale for Q. Finite.
  std::span<const float> token_factors{};  ///< A further factor for each token, as from QueryTemperature::factors.
  std::optional<Cache> cache{};            ///< Token t is stored in slot cache_slots[t], unless that is negative.
  bool cache_only = false;                 ///< Writes only the cache, and leaves `heads` as they were.
  Destination destination{};               ///< Takes the result, and leaves `heads` as they were.
};

/// A layer's step between the QKV projection and attention, for Rope::apply and rotate. All of it is borrowed.
///
/// Q and K are rotated in place, also if their slot is negative. V is only read, and does not rotate; it may be the
/// very view that K is. If K's cache has a Hadamard transform, Q gets it too, which leaves the scores as they were.
///
/// A call fails, and writes nothing in any part, on a bad view, cache, norm, factor or slot, on sizes that differ, and
/// if memory that it writes overlaps anything else that it is given. The message names the part.
template <Element T>
struct Qkv {
  QkvPart<T> q{};
  QkvPart<T> k{};
  QkvPart<const T> v{};
  Slots cache_slots{};
};

namespace detail {

struct DestinationAccess {
  static const View* view(const Destination& of) noexcept { return of.has_view_ ? &of.view_ : nullptr; }
  static const Cache* cache(const Destination& of) noexcept { return of.cache_ ? &*of.cache_ : nullptr; }
};

}  // namespace detail
}  // namespace posenc
