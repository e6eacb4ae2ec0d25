#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <posenc/posenc.hpp>
#include <type_traits>

#include "reference.hpp"
#include "support/expect.hpp"
#include "support/tensor.hpp"

namespace posenc::testing {

// The most that rounding to T changes a value, as a share of it.
template <class T>
constexpr double relative_rounding = std::is_same_v<T, float> ? 0x1p-24 : rounding<T>;

// By token, head and channel.
template <class T>
Exact values_of(const Heads<T>& view) {
  Exact values;
  for (std::int64_t row = 0; row < view.tokens() * view.heads(); ++row) {
    const T* first = view.data() + row / view.heads() * view.token_stride() + row % view.heads() * view.head_stride();
    for (std::int64_t channel = 0; channel < view.dim(); ++channel)
      values.push_back(static_cast<float>(first[channel]));
  }
  return values;
}

// A view with a channel of other data on either side of each head, which puts it out of line too.
template <class T>
class Framed {
 public:
  Framed(std::int64_t tokens, std::int64_t heads, std::int64_t dim)
      : dim_(dim), tensor_({.tokens = tokens, .heads = heads, .dim = dim + 2}), frame_(frame()) {}

  Heads<T> view() { return tensor_.view().slice_channels(1, dim_); }
  Exact values() { return values_of(view()); }
  bool frame_is_intact() { return frame() == frame_; }

 private:
  Exact frame() {
    Exact values = values_of(tensor_.view().slice_channels(0, 1));
    for (const long double value : values_of(tensor_.view().slice_channels(dim_ + 1, 1))) values.push_back(value);
    return values;
  }

  std::int64_t dim_;
  Tensor<T> tensor_;
  Exact frame_;
};

inline void append(Exact& all, const Exact& more) { all.insert(all.end(), more.begin(), more.end()); }

}  // namespace posenc::testing
