// Holds the GPU's results to the long double reference. Values and addresses are worked out from their definitions.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "inputs.hpp"
#include "support/reference.hpp"

namespace posenc::testing {

inline double value_at(Format format, const Bytes& bytes, std::int64_t offset) {
  const std::byte* const address = &bytes.at(static_cast<std::size_t>(offset));
  if (format == Format::f32) return detail::read_as<float>(address);
  if (format == Format::f16) return decode16(detail::read_as<std::uint16_t>(address), 10);
  if (format == Format::bf16) return decode16(detail::read_as<std::uint16_t>(address), 7);
  const auto code = static_cast<unsigned>(*address);
  if (format == Format::f8_e5m2) return decode16(static_cast<std::uint16_t>(code << 8), 10);
  return 256 * decode16(static_cast<std::uint16_t>((code & 0x80) << 8 | (code & 0x7F) << 7), 10);
}

// One head's values, and how they were rounded.
struct Head {
  Format format;
  double scale = 1;
  Exact values{};
};

inline Head last_head(const MirroredHeads& heads, const Bytes& bytes, std::int64_t token) {
  const detail::View& view = heads.cpu;
  Head head{heads.format};
  for (std::int64_t channel = 0; channel < view.dim; ++channel) {
    const std::int64_t index = token * view.token_stride + (view.heads - 1) * view.head_stride + channel;
    head.values.push_back(value_at(heads.format, bytes, index * size_in(heads.format)));
  }
  return head;
}

inline Head last_head(const MirroredCache& mirrored, const Bytes& bytes, std::int64_t slot) {
  const Cache& cache = mirrored.cpu;
  const std::int64_t size = size_in(cache.format);
  const std::int64_t row = cache.row_stride_bytes == packed ? cache.dim * size : cache.row_stride_bytes;
  const std::int64_t page = cache.page_stride_bytes == packed ? cache.page_size * cache.heads * row  //
                                                              : cache.page_stride_bytes;
  const std::int64_t offset = slot % cache.page_size;
  const std::int64_t last = cache.heads - 1;
  const std::int64_t group = cache.channel_group;
  Head head{cache.format, cache.head_scales.empty() ? cache.scale : cache.head_scales.back()};
  for (std::int64_t channel = 0; channel < cache.dim; ++channel) {
    const std::int64_t within_page =
        cache.order == PageOrder::slot_head_channel ? (offset * cache.heads + last) * row + channel * size
        : cache.order == PageOrder::head_slot_channel
            ? (last * cache.page_size + offset) * row + channel * size
            : (((last * cache.dim + channel) / group * cache.page_size + offset) * group + channel % group) * size;
    head.values.push_back(head.scale * value_at(cache.format, bytes, slot / cache.page_size * page + within_page));
  }
  return head;
}

inline Exact rotate_exactly(const Exact& head, const Rope& rope, const Lists& positions, std::int64_t token,
                            double magnitude) {
  const std::size_t pairs = rope.trained_frequencies().size();
  const Reference reference{trained_frequencies(rope.dim(), Ropes::base), magnitude,
                            rope.layout().pairing == Pairing::interleaved,
                            rope.layout().placement == Placement::back ? head.size() - 2 * pairs : 0};
  Exact position_of_pair;
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const auto axis = static_cast<std::size_t>(positions.axes().size() == 1 ? 0 : rope.axes().axis_of_pair[pair]);
    position_of_pair.push_back(static_cast<long double>(positions.axes()[axis][static_cast<std::size_t>(token)]));
  }
  return reference.rotate(head, position_of_pair);
}

// Relative to a normal value, and then among the subnormals.
inline long double half_a_step(Format format, long double value, double scale) {
  constexpr double relative[] = {0, 0x1p-11, 0x1p-8, 0x1p-4, 0x1p-3};
  constexpr double least[] = {0, 0x1p-25, 0, 0x1p-10, 0x1p-17};
  const auto index = static_cast<std::size_t>(format);
  return relative[index] * std::abs(value) + least[index] * scale;
}

// Whether `found` is within `bound` of `exact`, and then rounded once.
inline ::testing::AssertionResult is_rounded(const Head& found, const Exact& exact, double bound) {
  for (std::size_t channel = 0; channel < exact.size(); ++channel) {
    if (std::abs(found.values[channel] - exact[channel]) <=
        bound + half_a_step(found.format, exact[channel], found.scale))
      continue;
    return ::testing::AssertionFailure() << "channel " << channel << " is " << found.values[channel] << ", and not "
                                         << exact[channel];
  }
  return ::testing::AssertionSuccess();
}

// To the promised 1e-6 * magnitude.
inline ::testing::AssertionResult is_rotated(const Head& after, const Head& before, const Rope& rope,
                                             const Lists& positions, std::int64_t token, double magnitude) {
  return is_rounded(after, rotate_exactly(before.values, rope, positions, token, magnitude), 1e-6 * magnitude)
         << ", in token " << token;
}

// Whether no two values are further apart than `bound` and one step of the format.
inline ::testing::AssertionResult is_near_on_both(const Mirror& memory, Format format, double bound) {
  const Bytes on_gpu = memory.download();
  const Bytes on_cpu = memory.host_bytes();
  for (std::int64_t offset = 0; offset < std::ssize(on_gpu); offset += size_in(format)) {
    if (std::memcmp(on_gpu.data() + offset, on_cpu.data() + offset, static_cast<std::size_t>(size_in(format))) == 0)
      continue;
    const double found = value_at(format, on_gpu, offset);
    const double expected = value_at(format, on_cpu, offset);
    if (std::abs(found - expected) <= bound + 2 * half_a_step(format, expected, 1)) continue;
    return ::testing::AssertionFailure() << "at byte " << offset << ", the GPU has " << found << " and the CPU "
                                         << expected;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace posenc::testing
