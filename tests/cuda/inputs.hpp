// What the cases work on. Each thing has a form for the CPU and a form for the GPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <posenc/cache/cache_bytes.hpp>
#include <posenc/cuda/rope.cuh>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "device_memory.hpp"
#include "support/reference.hpp"

namespace posenc::testing {

using Numbers = std::vector<std::int64_t>;

inline constexpr Format element_formats[] = {Format::f32, Format::f16, Format::bf16};
inline constexpr Format cache_formats[] = {Format::f32, Format::f16, Format::bf16, Format::f8_e4m3, Format::f8_e5m2};
inline constexpr Pairing pairings[] = {Pairing::half, Pairing::interleaved};

inline std::int64_t size_in(Format format) { return detail::bytes_of(format, 1); }

// Seeded. Floats lie in [-1, 1], and fp8 codes stand for at most 256.
inline Bytes random_values(Format format, std::int64_t count, std::uint32_t seed) {
  const std::vector<float> values = random_floats(count, seed);
  if (format == Format::f32) return bytes_from(values);
  if (format == Format::f16) return bytes_from(std::vector<Float16>(values.begin(), values.end()));
  if (format == Format::bf16) return bytes_from(std::vector<BFloat16>(values.begin(), values.end()));
  const float code_of_256 = format == Format::f8_e4m3 ? 0x78 : 0x5C;
  Bytes codes;
  for (const float value : values) {
    codes.push_back(static_cast<std::byte>(value < 0 ? 0x80 + static_cast<int>(-value * code_of_256)
                                                     : static_cast<int>(value * code_of_256)));
  }
  return codes;
}

// A number for each axis of each token. The device has them as [tokens, axes], so each axis has a stride.
class Lists {
 public:
  explicit Lists(std::vector<Numbers> axes, bool as_int32 = false)
      : axes_(std::move(axes)), as_int32_(as_int32), memory_(by_token()) {}

  // Seeded, and over the whole of int32_t.
  static Lists anywhere(std::int64_t tokens, std::size_t axes = 1, bool as_int32 = false) {
    std::mt19937 random(7);
    std::vector<Numbers> lists(axes, Numbers(static_cast<std::size_t>(tokens)));
    for (Numbers& list : lists) {
      for (std::int64_t& number : list) number = static_cast<std::int32_t>(random());
    }
    return Lists(lists, as_int32);
  }

  [[nodiscard]] const std::vector<Numbers>& axes() const { return axes_; }
  [[nodiscard]] Mirror& memory() { return memory_; }

  [[nodiscard]] Positions cpu() const {
    if (axes_.size() == 1) return axes_[0];
    if (axes_.size() == 2) return {axes_[0], axes_[1]};
    if (axes_.size() == 3) return {axes_[0], axes_[1], axes_[2]};
    return {axes_[0], axes_[1], axes_[2], axes_[3]};
  }

  [[nodiscard]] cuda::DeviceList list(int axis = 0) const {
    const std::int64_t tokens = std::ssize(axes_[0]);
    return as_int32_ ? cuda::DeviceList(memory_.device<std::int32_t>() + axis, tokens, std::ssize(axes_))
                     : cuda::DeviceList(memory_.device<std::int64_t>() + axis, tokens, std::ssize(axes_));
  }

  [[nodiscard]] cuda::DevicePositions gpu() const {
    if (axes_.size() == 1) return list(0);
    if (axes_.size() == 2) return {list(0), list(1)};
    if (axes_.size() == 3) return {list(0), list(1), list(2)};
    return {list(0), list(1), list(2), list(3)};
  }

 private:
  [[nodiscard]] Bytes by_token() const {
    Numbers all;
    for (std::size_t token = 0; token < axes_[0].size(); ++token) {
      for (const Numbers& axis : axes_) all.push_back(axis[token]);
    }
    return as_int32_ ? bytes_from(std::vector<std::int32_t>(all.begin(), all.end())) : bytes_from(all);
  }

  std::vector<Numbers> axes_;
  bool as_int32_;
  Mirror memory_;
};

// The magnitude is not 1, so that a shift which applies it again is found.
struct Ropes {
  static constexpr double base = 500000;
  static constexpr double magnitude = 1.2;

  explicit Ropes(const Rope& rope) : cpu(rope), gpu(cuda::Rope::create(rope).value()) {}
  explicit Ropes(std::int64_t dim, const Layout& layout = {}, const Axes& axes = {})
      : Ropes(Rope::create({dim, base, Magnitude{magnitude}, layout, axes}).value()) {}

  Rope cpu;
  cuda::Rope gpu;
};

inline detail::View view_over(std::byte* data, Format format, const Shape& shape) {
  detail::View view = detail::view_of(Heads<float>(reinterpret_cast<float*>(data), shape));
  view.type = static_cast<ElementType>(format);
  return view;
}

// Random heads. `misalignment` counts values.
struct MirroredHeads {
  MirroredHeads(Format of, const Shape& shape, std::int64_t misalignment = 0, std::uint32_t seed = 1)
      : format(of),
        original(random_values(of, view_over(nullptr, of, shape).extent_bytes() / size_in(of), seed)),
        memory(original, static_cast<std::size_t>(misalignment * size_in(of))),
        cpu(view_over(memory.host(), of, shape)),
        gpu(view_over(memory.device(), of, shape)) {}

  Format format;
  Bytes original;
  Mirror memory;
  detail::View cpu;
  detail::View gpu;
};

// A cache that is full of random values. In fp8 its scales are no powers of two, and 256 stands for about 1.
struct MirroredCache {
  explicit MirroredCache(const Cache& shape, bool scale_per_head = false, std::int64_t misalignment = 0)
      : original(random_values(shape.format, cache_bytes(shape).value() / size_in(shape.format), 2)),
        memory(original, static_cast<std::size_t>(misalignment * size_in(shape.format))),
        scales(bytes_from(std::vector{0.0039F, 0.0043F, 0.0041F, 0.0047F, 0.0045F})),
        cpu(shape),
        gpu(shape) {
    cpu.data = memory.host();
    gpu.data = memory.device();
    if (!detail::is_fp8(shape.format)) return;
    if (scale_per_head) {
      cpu.head_scales = {scales.host<float>(), static_cast<std::size_t>(shape.heads)};
      gpu.head_scales = {scales.device<float>(), static_cast<std::size_t>(shape.heads)};
    } else {
      cpu.scale = gpu.scale = 0.0039F;
    }
  }

  Bytes original;
  Mirror memory;
  Mirror scales;
  Cache cpu;
  Cache gpu;
};

}  // namespace posenc::testing
