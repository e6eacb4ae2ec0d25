// The encodings as their papers define them, in long double, and the positions that they are tried at.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "support/reference.hpp"

namespace posenc::testing {

// Whether |actual - expected| <= absolute + relative * |expected| throughout. An infinity matches only itself.
::testing::AssertionResult near(const Exact& actual, const Exact& expected, double absolute = 0, double relative = 0);

// Element by element; `b` may be infinite.
Exact plus(Exact a, const Exact& b);

Exact sinusoid_frequencies(std::int64_t dim, bool fairseq);

// `layout` is 'i' for interleaved, or 's' or 'c' for what comes first.
Exact sinusoid_row(long double row, const Exact& frequencies, std::int64_t dim, char layout, long double magnitude = 1);

Exact alibi_slopes(std::int64_t heads);

// `distance` is key - query.
long double alibi_bias(long double slope, long double distance, bool causal);

// For 32 buckets and a max_distance of 128.
std::int64_t t5_bucket(long double distance, bool bidirectional);

struct TilePositions {
  std::string name;
  std::vector<std::int64_t> queries;
  std::vector<std::int64_t> keys;
};

std::vector<std::int64_t> counting(std::int64_t first, std::int64_t count);

// Whole positions within int32_t: runs of every awkward length, near and far, and broken up in several ways.
const std::vector<TilePositions>& tile_positions();

}  // namespace posenc::testing
