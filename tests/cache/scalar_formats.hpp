// The formats, a finite value at a time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "posenc/core/format.hpp"

namespace posenc::testing {

inline bool is_fp8(Format format) { return format == Format::f8_e4m3 || format == Format::f8_e5m2; }
inline bool has_blocks(Format format) { return format == Format::q8_0 || format == Format::q4_0; }

// The bytes of one head. An i8 head's scale is its last four.
std::vector<std::uint8_t> quantise(Format format, std::span<const float> values, float fp8_scale = 1);
std::vector<float> dequantise(Format format, std::span<const std::uint8_t> bytes, float fp8_scale = 1);

}  // namespace posenc::testing
