// posenc's own ways to do a Workload.
#pragma once

#include <posenc/posenc.hpp>
#include <span>

#include "support/require.hpp"
#include "workload.hpp"

namespace posenc::bench {

template <class T>
class Call {
 public:
  explicit Call(const Workload& work)
      : rope_(rope_of(work.shape)),
        positions_(positions_of(work)),
        q_(all_heads(work).slice_heads(0, work.shape.q_heads)),
        k_(all_heads(work).slice_heads(work.shape.q_heads, work.shape.k_heads)),
        shift_(work.shape.operation == Operation::shift) {
    require(rope_.angles(positions_, angles_));
  }

  [[nodiscard]] const Rope& rope() const { return rope_; }

  void apply() const {
    if (shift_) return require(rope_.shift(positions_, k_));
    require(q_.heads() > 0 ? rope_.apply(positions_, q_, k_) : rope_.apply(positions_, k_));
  }

  void reuse_angles() const {
    require(q_.heads() > 0 ? rotate(angles_, rope_.layout(), q_, k_) : rotate(angles_, rope_.layout(), k_));
  }

 private:
  static Rope rope_of(const Case& shape) {
    RopeOptions options{.dim = shape.rotary_dim, .base = base};
    if (shape.interleaved) options.layout.pairing = Pairing::interleaved;
    if (shape.operation == Operation::mrope) {
      options.axes = mrope_blocks({std::begin(mrope_sections), std::end(mrope_sections)}).value();
    }
    return Rope::create(options).value();
  }

  static Positions positions_of(const Workload& work) {
    const auto axis = [&work, count = static_cast<std::size_t>(work.shape.tokens)](std::size_t index) {
      return std::span(work.positions).subspan(index * count, count);
    };
    return work.shape.operation == Operation::mrope ? Positions(axis(0), axis(1), axis(2)) : Positions(axis(0));
  }

  static Heads<T> all_heads(const Workload& work) {
    const Case& shape = work.shape;
    return {static_cast<T*>(work.data),
            {shape.tokens, shape.heads(), shape.head_dim, shape.token_stride(), shape.head_stride()}};
  }

  Rope rope_;
  Positions positions_;
  Heads<T> q_;
  Heads<T> k_;
  bool shift_;
  Angles angles_;
};

}  // namespace posenc::bench
