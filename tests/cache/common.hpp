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

// The bytes of a contiguous cache that holds these values, as tokens of one head.
inline std::vector<std::uint8_t> stored_bytes(const std::vector<float>& values, Format format, std::int64_t dim,
                                              float scale = 1) {
  Cache cache{.format = format, .page_size = std::ssize(values) / dim, .dim = dim, .scale = scale};
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(cache_bytes(cache).value()));
  cache.data = bytes.data();
  EXPECT_TRUE(
      succeeds(store(Heads<const float>(values.data(), {cache.page_size, 1, dim}), cache, Range{0, cache.page_size})));
  return bytes;
}

// The `count` values that such bytes hold.
inline std::vector<float> loaded_values(std::vector<std::uint8_t> bytes, Format format, std::int64_t count,
                                        std::int64_t dim) {
  FloatHeads loaded(count / dim, 1, dim);
  const Cache cache{.data = bytes.data(), .format = format, .page_size = count / dim, .dim = dim};
  EXPECT_TRUE(succeeds(load(cache, Range{0, cache.page_size}, loaded.view())));
  return loaded.values;
}

}  // namespace posenc::testing
