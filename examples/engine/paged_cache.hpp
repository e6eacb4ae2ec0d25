#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <posenc/posenc.hpp>

namespace engine {

inline constexpr std::array<std::pair<const char*, posenc::Format>, 8> cache_formats{{
    {"f32", posenc::Format::f32},
    {"f16", posenc::Format::f16},
    {"bf16", posenc::Format::bf16},
    {"f8_e4m3", posenc::Format::f8_e4m3},
    {"f8_e5m2", posenc::Format::f8_e5m2},
    {"i8", posenc::Format::i8},
    {"q8_0", posenc::Format::q8_0},
    {"q4_0", posenc::Format::q4_0},
}};

/// The keys or the values of one layer, in pages of 16 slots. Every call on a posenc::Cache is here. Each throws if
/// posenc refuses it.
class PagedCache {
 public:
  using Floats = posenc::Heads<float>;

  PagedCache(posenc::Format format, std::int64_t capacity, std::int64_t heads, std::int64_t dim);

  void store(const Floats& source, const posenc::Slots& slots);
  void rotate_and_store(const posenc::Angles& angles, const posenc::Layout& layout, const Floats& source,
                        const posenc::Slots& slots);

  void load(const posenc::Slots& slots, const Floats& destination);
  void load_and_rotate(const posenc::Angles& angles, const posenc::Layout& layout, const posenc::Slots& slots,
                       const Floats& destination);

  void shift(const posenc::Rope& rope, std::int64_t delta, const posenc::Slots& slots);

  /// The slots hold the positions 0, 1, 2 and so on.
  void rescale(const posenc::Rope& from, const posenc::Rope& to, const posenc::Slots& slots);

 private:
  posenc::Cache view();

  posenc::Cache shape_;  ///< Without its pointer, so that a copy does not point into the original.
  std::vector<std::byte> bytes_;
};

}  // namespace engine
