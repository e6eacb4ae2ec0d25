#include "scalar_formats.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "posenc/core/float16.hpp"

namespace posenc::testing {
namespace {

template <class T>
void append(std::vector<std::uint8_t>& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

template <class T>
float number_at(std::span<const std::uint8_t> bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return static_cast<float>(value);
}

float fp8_size(Format format, int code) {
  const int mantissa_bits = format == Format::f8_e4m3 ? 3 : 2;
  const int bias = format == Format::f8_e4m3 ? 7 : 15;
  const int exponent = code >> mantissa_bits;
  const int steps = code % (1 << mantissa_bits) + (exponent == 0 ? 0 : 1 << mantissa_bits);
  return std::ldexp(static_cast<float>(steps), std::max(exponent, 1) - bias - mantissa_bits);
}

// A search for the first code whose upper midpoint is not below the value. A tie goes to the even code.
std::uint8_t nearest_fp8(Format format, float value) {
  int low = 0;
  int high = format == Format::f8_e4m3 ? 0x7E : 0x7B;
  while (low < high) {
    const int code = (low + high) / 2;
    const float midpoint = (fp8_size(format, code) + fp8_size(format, code + 1)) / 2;
    if (std::abs(value) < midpoint || (std::abs(value) == midpoint && code % 2 == 0)) {
      high = code;
    } else {
      low = code + 1;
    }
  }
  return static_cast<std::uint8_t>(low + (std::signbit(value) ? 0x80 : 0));
}

// The first value of the largest magnitude.
float extreme_of(std::span<const float> values) {
  float extreme = 0;
  for (const float value : values) extreme = std::abs(value) > std::abs(extreme) ? value : extreme;
  return extreme;
}

void append_bytes(std::vector<std::uint8_t>& bytes, std::span<const float> values, float multiplier) {
  for (const float value : values) append(bytes, static_cast<std::int8_t>(std::nearbyint(value * multiplier)));
}

void append_block(std::vector<std::uint8_t>& bytes, Format format, std::span<const float> block) {
  const float extreme = extreme_of(block);
  if (format == Format::q8_0) {
    append(bytes, Float16(std::abs(extreme) / 127));
    return append_bytes(bytes, block, extreme == 0 ? 0 : 127 / std::abs(extreme));
  }
  append(bytes, Float16(extreme / -8));
  const auto nibble = [&](std::size_t channel) {
    const volatile float steps = extreme == 0 ? 0 : block[channel] * (1 / (extreme / -8));  // Rounded before the sum.
    return std::min(15, static_cast<int>(steps + 8.5F));
  };
  for (std::size_t i = 0; i < 16; ++i) bytes.push_back(static_cast<std::uint8_t>(nibble(i) + 16 * nibble(i + 16)));
}

}  // namespace

std::vector<std::uint8_t> quantise(Format format, std::span<const float> values, float fp8_scale) {
  std::vector<std::uint8_t> bytes;
  if (format == Format::i8) {
    const float scale = std::max(std::abs(extreme_of(values)) / 127, 1e-6F);
    append_bytes(bytes, values, 1 / scale);
    append(bytes, scale);
  }
  for (std::size_t channel = 0; channel < values.size(); ++channel) {
    if (format == Format::f32) append(bytes, values[channel]);
    if (format == Format::f16) append(bytes, Float16(values[channel]));
    if (format == Format::bf16) append(bytes, BFloat16(values[channel]));
    if (is_fp8(format)) bytes.push_back(nearest_fp8(format, values[channel] / fp8_scale));
    if (has_blocks(format) && channel % 32 == 0) append_block(bytes, format, values.subspan(channel, 32));
  }
  return bytes;
}

std::vector<float> dequantise(Format format, std::span<const std::uint8_t> bytes, float fp8_scale) {
  std::vector<float> values;
  const std::size_t end = bytes.size() - (format == Format::i8 ? 4 : 0);
  for (std::size_t at = 0; at < end; ++at) {
    if (format == Format::f32 && at % 4 == 0) values.push_back(number_at<float>(bytes, at));
    if (format == Format::f16 && at % 2 == 0) values.push_back(number_at<Float16>(bytes, at));
    if (format == Format::bf16 && at % 2 == 0) values.push_back(number_at<BFloat16>(bytes, at));
    if (is_fp8(format))
      values.push_back(fp8_size(format, bytes[at] % 128) * (bytes[at] < 128 ? fp8_scale : -fp8_scale));
    if (format == Format::i8) values.push_back(number_at<std::int8_t>(bytes, at) * number_at<float>(bytes, end));
    if (format == Format::q8_0 && at % 34 >= 2) {
      values.push_back(number_at<std::int8_t>(bytes, at) * number_at<Float16>(bytes, at - at % 34));
    }
    for (std::size_t i = 0; format == Format::q4_0 && at % 18 == 0 && i < 32; ++i) {
      const int nibble = i < 16 ? bytes[at + 2 + i] % 16 : bytes[at + 2 + i - 16] / 16;
      values.push_back(static_cast<float>(nibble - 8) * number_at<Float16>(bytes, at));
    }
  }
  return values;
}

}  // namespace posenc::testing
