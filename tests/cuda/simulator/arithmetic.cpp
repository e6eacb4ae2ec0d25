#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <posenc/core/float16.hpp>

#include "simulator.hpp"

namespace posenc::simulator {

float Math::add(float a, float b) { return a + b; }
float Math::negate(float a) { return -a; }
float Math::reciprocal(float a) { return 1 / a; }
float Math::reciprocal_root(float a) { return static_cast<float>(1 / std::sqrt(double{a})); }
float Math::multiply(float a, float b) { return a * b; }
float Math::divide(float a, float b) { return a / b; }
float Math::multiply_add(float a, float b, float c) { return std::fma(a, b, c); }
float Math::multiply_subtract(float a, float b, float c) { return std::fma(a, b, -c); }
Math::Word Math::truncate(float value) { return static_cast<Word>(static_cast<std::int32_t>(value)); }
float Math::to_float(Word word) { return static_cast<float>(static_cast<std::int32_t>(word)); }
Math::Word Math::bits_of(float value) { return std::bit_cast<Word>(value); }
float Math::from_bits(Word word) { return std::bit_cast<float>(word); }
Math::Word Math::sign_mask(Word word) { return word >> 31 == 0 ? 0 : ~Word{0}; }

float from_f16(unsigned bits) { return static_cast<float>(Float16::from_bits(static_cast<std::uint16_t>(bits))); }
unsigned to_f16(float value) { return Float16(value).bits(); }
unsigned to_bf16(float value) { return BFloat16(value).bits(); }

// By its definition.
unsigned to_fp8(bool is_e4m3, float value) {
  if (std::isnan(value)) return 0x7F;
  const int mantissa_bits = is_e4m3 ? 3 : 2;
  const int least_exponent = is_e4m3 ? -6 : -14;
  const float size = std::min(std::abs(value), is_e4m3 ? 448.0F : 57344.0F);
  const int exponent = std::max(std::ilogb(size), least_exponent);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, mantissa_bits - exponent)));
  return static_cast<unsigned>((std::signbit(value) ? 0x80 : 0) |
                               (((exponent - least_exponent) << mantissa_bits) + steps));
}

}  // namespace posenc::simulator
