#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "posenc/core/heads.hpp"
#include "support/reference.hpp"

namespace posenc::testing {

using ElementTypes = ::testing::Types<float, Float16, BFloat16>;

// The most that rounding a value below 2 to T can add to its error.
template <class T>
constexpr double rounding = std::is_same_v<T, float> ? 0 : (std::is_same_v<T, Float16> ? 0x1p-11 : 0x1p-8);

// Seeded values in [-1, 1] under a view. The memory ends where the view does, so that ASan sees any overrun, and
// starts `misalignment` bytes before it.
template <class T>
class Tensor {
 public:
  explicit Tensor(const Shape& shape, std::uint32_t seed = 1, std::size_t misalignment = 0)
      : shape_(shape), start_(misalignment) {
    if (shape_.head_stride == packed) shape_.head_stride = shape.dim;
    if (shape_.token_stride == packed) shape_.token_stride = shape.heads * shape_.head_stride;
    const std::int64_t size = shape.tokens == 0 ? 0
                                                : (shape.tokens - 1) * shape_.token_stride +
                                                      (shape.heads - 1) * shape_.head_stride + shape.dim;
    bytes_.resize(start_ + static_cast<std::size_t>(size) * sizeof(T));
    std::size_t at = start_;
    for (const float value : random_floats(size, seed)) {
      const T element(value);
      std::memcpy(&bytes_[at], &element, sizeof element);
      at += sizeof element;
    }
  }

  [[nodiscard]] Heads<T> view() { return {reinterpret_cast<T*>(bytes_.data() + start_), shape_}; }

  [[nodiscard]] float get(std::int64_t token, std::int64_t head, std::int64_t channel) const {
    T element;
    std::memcpy(&element, &bytes_[offset(token, head, channel)], sizeof element);
    return static_cast<float>(element);
  }

  void set(std::int64_t token, std::int64_t head, std::int64_t channel, T element) {
    std::memcpy(&bytes_[offset(token, head, channel)], &element, sizeof element);
  }

  [[nodiscard]] Exact head(std::int64_t token, std::int64_t head = 0) const {
    Exact values;
    for (std::int64_t channel = 0; channel < shape_.dim; ++channel) values.push_back(get(token, head, channel));
    return values;
  }

  // Bit for bit, gaps included.
  friend bool operator==(const Tensor& a, const Tensor& b) { return a.bytes_ == b.bytes_; }

 private:
  [[nodiscard]] std::size_t offset(std::int64_t token, std::int64_t head, std::int64_t channel) const {
    return start_ +
           static_cast<std::size_t>(token * shape_.token_stride + head * shape_.head_stride + channel) * sizeof(T);
  }

  Shape shape_;
  std::size_t start_;
  std::vector<unsigned char> bytes_;
};

}  // namespace posenc::testing
