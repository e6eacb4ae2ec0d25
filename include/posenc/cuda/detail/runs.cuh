// Runs of neighbouring values: their place in memory, and their conversion to floats and back.
#pragma once

#include "posenc/cuda/detail/instructions.cuh"
#include "posenc/cuda/detail/job.hpp"

namespace posenc::detail::gpu {

inline constexpr u32 sign_bit = 0x8000'0000U;
inline constexpr u32 infinity_word = 0x7F80'0000U;

// Bytes in registers, as they were loaded.
template <u32 bytes>
struct Words {
  u32 at[(bytes + 3) / 4]{};

  // Fills the first `count` bytes.
  template <u32 count = bytes>
  POSENC_DEVICE void read(const char* address) noexcept {
    POSENC_DEVICE_UNROLL
    for (u32 done = 0; done < count; done += 16) load<(count < 16 ? count : 16)>(address + done, at + done / 4);
  }
};

POSENC_DEVICE u32 quotient(u32 number, const Divisor& divisor) noexcept {
  return (number + static_cast<u32>(static_cast<unsigned long long>(number) * divisor.multiplier >> 32)) >>
         divisor.shift;
}

POSENC_DEVICE char* head_at(const Memory& memory, const MemoryShape& shape, i64 slot, u32 head) noexcept {
  char* const start = memory.data + head * memory.head_bytes;
  if (shape.paged == 0) return start + slot * memory.slot_bytes;
  const u32 page = quotient(static_cast<u32>(slot), memory.page_size);
  return start + page * memory.page_bytes +
         (static_cast<u32>(slot) - page * memory.page_size.value) * memory.slot_bytes;
}

// Offsets within a token fit 32 bits, which spares instructions.
POSENC_DEVICE u32 offset_of(u32 index, Encoding encoding) noexcept { return index * item_bytes(encoding); }

POSENC_DEVICE i64 channel_offset(const Memory& memory, const MemoryShape& shape, u32 channel) noexcept {
  if (shape.group == 0) return offset_of(channel, shape.encoding);
  return channel / shape.group * memory.group_bytes + offset_of(channel % shape.group, shape.encoding);
}

POSENC_DEVICE bool has_scale(Encoding encoding) noexcept {
  return encoding == Encoding::e4m3 || encoding == Encoding::e5m2;
}

POSENC_DEVICE float read_float(const char* address) noexcept {
  Words<4> word;
  word.read(address);
  return Math::from_bits(word.at[0]);
}

POSENC_DEVICE float read_scale(const Memory& memory, const MemoryShape& shape, u32 head) noexcept {
  if (!has_scale(shape.encoding)) return 1;
  const u32 offset = head * memory.scale_step;
  return memory.scales == nullptr ? memory.scale : read_float(memory.scales + offset);
}

POSENC_DEVICE bool is_good_scale(float scale) noexcept {
  return Math::bits_of(scale) - Math::bits_of(1e-30F) <= Math::bits_of(1e30F) - Math::bits_of(1e-30F);
}

// An fp8 code is the top of a float16; in e4m3, of one that is 256 times too small.
POSENC_DEVICE float from_fp8(Encoding encoding, u32 code) noexcept {
  if (encoding == Encoding::e5m2) return from_f16(code << 8);
  const u32 size = (code & 0x7F) == 0x7F ? 0x7E00 : (code & 0x7F) << 7;
  return Math::multiply(from_f16((code & 0x80) << 8 | size), 256);
}

// For GPUs with no instruction for it. Adding a large power of two rounds a value to fp8's steps, and leaves their
// count in the sum's lowest bits.
POSENC_DEVICE u32 round_to_fp8(Encoding encoding, float value) noexcept {
  const u32 mantissa_bits = encoding == Encoding::e4m3 ? 3 : 2;
  const u32 least_exponent = encoding == Encoding::e4m3 ? 127 - 6 : 127 - 14;
  const u32 largest = Math::bits_of(encoding == Encoding::e4m3 ? 448.0F : 57344.0F);
  const u32 bits = Math::bits_of(value);
  const u32 size = (bits & ~sign_bit) < largest ? bits & ~sign_bit : largest;
  const u32 exponent = size >> 23 > least_exponent ? size >> 23 : least_exponent;
  const float sum = Math::add(Math::from_bits(size), Math::from_bits((exponent + 23 - mantissa_bits) << 23));
  const u32 code = ((exponent - least_exponent) << mantissa_bits) + (Math::bits_of(sum) & 0xFF);
  return (bits & ~sign_bit) > infinity_word ? 0x7F : code | (bits & sign_bit) >> 24;
}

POSENC_DEVICE u32 round_to_bf16(float value) noexcept {
  const u32 bits = Math::bits_of(value);
  return (bits & ~sign_bit) > infinity_word ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// value / scale, correctly rounded, from the rounded reciprocal and one correction; div.rn would branch for each value.
// Zeros, and values that saturate anyway, are not corrected, which keeps their sign and their infinity.
POSENC_DEVICE float unscale(float value, float scale, float reciprocal) noexcept {
  const float first = Math::multiply(value, reciprocal);
  const float rest = Math::multiply_add(Math::negate(first), scale, value);
  const bool is_ordinary = (Math::bits_of(first) << 1) - 1 < Math::bits_of(0x1p20F) << 1;
  return is_ordinary ? Math::multiply_add(rest, reciprocal, first) : first;
}

// `count` values of any encoding that has at most `widest` bytes a value.
template <u32 count, u32 widest = 4>
struct Run {
  Words<count * widest> words;

  POSENC_DEVICE void read(Encoding encoding, const char* address) noexcept {
    if (item_bytes(encoding) == 1) {
      words.template read<count>(address);
    } else if (widest == 2 || item_bytes(encoding) == 2) {
      words.template read<2 * count>(address);
    } else {
      words.read(address);
    }
  }

  // Of f32, f16 or bf16.
  POSENC_DEVICE void widen(Encoding encoding, float* values) const noexcept {
    if (encoding == Encoding::bf16) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; ++i) {
        values[i] = Math::from_bits(i % 2 == 0 ? words.at[i / 2] << 16 : words.at[i / 2] & 0xFFFF'0000U);
      }
    } else if (widest == 2 || encoding == Encoding::f16) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; ++i) values[i] = from_f16(words.at[i / 2] >> i % 2 * 16);
    } else if constexpr (widest == 4) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; ++i) values[i] = Math::from_bits(words.at[i]);
    }
  }

  POSENC_DEVICE void decode(Encoding encoding, float scale, float* values) const noexcept {
    if (!has_scale(encoding)) return widen(encoding, values);
    POSENC_DEVICE_UNROLL
    for (u32 i = 0; i < count; ++i) {
      values[i] = Math::multiply(from_fp8(encoding, words.at[i / 4] >> i % 4 * 8 & 0xFF), scale);
    }
  }

  // `reciprocal` is that of `scale`.
  POSENC_DEVICE static void write(Encoding encoding, char* address, const float* values, float scale,
                                  float reciprocal) noexcept {
    constexpr u32 next = count > 1 ? 1 : 0;  // A GPU converts two values at a time.
    Words<count * widest> out;
    if (has_scale(encoding)) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; i += 2) {
        const float low = unscale(values[i], scale, reciprocal);
        const float high = unscale(values[i + next], scale, reciprocal);
        const u32 two = architecture() >= 89 ? to_two_fp8(encoding, low, high)
                                             : round_to_fp8(encoding, low) | round_to_fp8(encoding, high) << 8;
        out.at[i / 4] |= two << i % 4 * 8;
      }
      store<count>(address, out.at);
    } else if (encoding == Encoding::bf16) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; i += 2) {
        out.at[i / 2] = architecture() >= 80 ? to_two_bf16(values[i], values[i + next])
                                             : round_to_bf16(values[i]) | round_to_bf16(values[i + next]) << 16;
      }
      store<2 * count>(address, out.at);
    } else if (widest == 2 || encoding == Encoding::f16) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; i += 2) out.at[i / 2] = to_two_f16(values[i], values[i + next]);
      store<2 * count>(address, out.at);
    } else if constexpr (widest == 4) {
      POSENC_DEVICE_UNROLL
      for (u32 i = 0; i < count; ++i) out.at[i] = Math::bits_of(values[i]);
      store<4 * count>(address, out.at);
    }
  }
};

// Value `index` of a row of f32, f16 or bf16.
POSENC_DEVICE float read_value(Encoding encoding, const char* row, u32 index) noexcept {
  Run<1> run;
  float value = 0;
  run.read(encoding, row + offset_of(index, encoding));
  run.widen(encoding, &value);
  return value;
}

}  // namespace posenc::detail::gpu
