// ggml's q8_0: a float16 d = largest |value| / 127, then 32 signed bytes. A value is d times its byte.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "posenc/detail/kernels/codec_body.hpp"

namespace posenc::detail {
POSENC_BEGIN_KERNELS

template <class V>
struct Codec<Format::q8_0, V> {
  POSENC_INLINE static void encode(const CodecJob& job) noexcept {
    constexpr std::int64_t room = max_tile_channels / block_channels + lanes<V>;
    std::int32_t largest[room];
    float multipliers[room];
    Float16 scales[room];
    const std::int64_t count = job.rows * job.channels / block_channels;
    find_maxima<V>(count, largest,
                   [&job](std::int64_t block) { return largest_in_block<V>(job.values + block * block_float_bytes); });
    for (std::int64_t first = 0; first < count; first += lanes<V>) {
      const V sizes = load_bytes<V>(largest + first);
      store_float16(scales + first, divide(sizes, V(127.F)));
      store_bytes(multipliers + first, divide(V(127.F), (xsimd::max)(sizes, V(0x1p-120F))));
    }
    over_blocks<q8_0_block_bytes>(job, [&](std::int64_t block, const std::byte* values, std::byte* codes) {
      store_bytes(codes, scales[block]);
      if (largest[block] < infinity_bits) [[likely]] {
        encode_bytes<V>(values, codes + sizeof(Float16), multipliers[block]);
      } else {  // With that scale, zeros load as NaN.
        std::memset(codes + sizeof(Float16), 0, block_channels);
      }
    });
  }

  POSENC_INLINE static void decode(const CodecJob& job) noexcept {
    over_blocks<q8_0_block_bytes>(job, [](std::int64_t /*block*/, std::byte* values, const std::byte* codes) {
      decode_bytes(values, codes + sizeof(Float16), broadcast_float16<V>(codes));
    });
  }
};

POSENC_END_KERNELS
}  // namespace posenc::detail
