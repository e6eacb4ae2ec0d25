#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "model_cache.hpp"
#include "posenc/cache/cache_bytes.hpp"
#include "posenc/cache/store.hpp"
#include "posenc/rope/rescale.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/rope/rotate.hpp"
#include "posenc/scaling/yarn.hpp"
#include "scalar_formats.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

namespace posenc::testing {

inline constexpr std::array all_formats{Format::f32,     Format::f16, Format::bf16, Format::f8_e4m3,
                                        Format::f8_e5m2, Format::i8,  Format::q8_0, Format::q4_0};

// Packed floats.
struct FloatHeads {
  FloatHeads(std::int64_t tokens, std::int64_t heads, std::int64_t dim, std::uint32_t seed = 1)
      : shape{tokens, heads, dim}, values(random_floats(tokens * heads * dim, seed)) {}

  [[nodiscard]] Heads<float> view() { return {values.data(), shape}; }

  [[nodiscard]] std::span<float> head(std::int64_t token, std::int64_t head = 0) {
    return {values.data() + (token * shape.heads + head) * shape.dim, static_cast<std::size_t>(shape.dim)};
  }

  Shape shape;
  std::vector<float> values;
};

}  // namespace posenc::testing
