#include <cuda_fp8.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "simulator.hpp"

namespace posenc::simulator {

float Math::multiply(float a, float b) { return a * b; }
float Math::divide(float a, float b) { return a / b; }
float Math::multiply_add(float a, float b, float c) { return std::fma(a, b, c); }
float Math::multiply_subtract(float a, float b, float c) { return std::fma(a, b, -c); }
Math::Word Math::truncate(float value) { return static_cast<Word>(static_cast<std::int32_t>(value)); }
float Math::to_float(Word word) { return static_cast<float>(static_cast<std::int32_t>(word)); }
Math::Word Math::bits_of(float value) { return std::bit_cast<Word>(value); }
float Math::from_bits(Word word) { return std::bit_cast<float>(word); }
Math::Word Math::sign_mask(Word word) { return word >> 31 == 0 ? 0 : ~Word{0}; }

namespace {

// An 8-bit float, by its definition. The cases use finite values only.
struct Fp8 {
  int mantissa_bits;
  int least_exponent;
  float largest;

  [[nodiscard]] std::uint16_t to_half(int code) const {
    const int above_least = std::max(((code & 0x7F) >> mantissa_bits) - 1, 0);
    const int steps = (code & 0x7F) - (above_least << mantissa_bits);
    const float size = std::ldexp(static_cast<float>(steps), least_exponent + above_least - mantissa_bits);
    return Float16((code & 0x80) != 0 ? -size : size).bits();
  }

  [[nodiscard]] int to_code(float value) const {
    const float size = std::min(std::abs(value), largest);
    const int exponent = std::max(std::ilogb(size), least_exponent);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, mantissa_bits - exponent)));
    return (std::signbit(value) ? 0x80 : 0) | (((exponent - least_exponent) << mantissa_bits) + steps);
  }
};

constexpr Fp8 fp8_kinds[] = {{3, -6, 448}, {2, -14, 57344}};

}  // namespace
}  // namespace posenc::simulator

__half2_raw __nv_cvt_fp8x2_to_halfraw2(std::uint16_t codes, __nv_fp8_interpretation_t kind) {
  const auto& format = posenc::simulator::fp8_kinds[kind];
  return {format.to_half(codes & 0xFF), format.to_half(codes >> 8)};
}

std::uint16_t __nv_cvt_float2_to_fp8x2(float2 two, __nv_saturation_t /*saturation*/, __nv_fp8_interpretation_t kind) {
  const auto& format = posenc::simulator::fp8_kinds[kind];
  return static_cast<std::uint16_t>(format.to_code(two.x) | format.to_code(two.y) << 8);
}
