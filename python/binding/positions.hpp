// Positions and slots from a range, a list or an array.
#pragma once

#include "batch.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/slots.hpp"

namespace posenc::python {

struct PositionsArgument : nb::object {
  NB_OBJECT_DEFAULT(PositionsArgument, object, "Positions", is_anything)
};

using Where = const PositionsArgument&;

struct DeltasArgument : nb::object {
  NB_OBJECT_DEFAULT(DeltasArgument, object, "Positions | float", is_anything)
};

// Contiguous int32, int64 and float64 are borrowed. Other integers are converted, which loses nothing.
class PositionRows {
 public:
  // [tokens], or [axes, tokens].
  PositionRows(const char* name, nb::handle object);

  // Also [batch, tokens] and [axes, batch, tokens], if `batch` has a batch axis. A batch of 1 serves every sequence.
  // `axes` is the count of coordinates that the encoding takes, or 0 for any.
  PositionRows(const char* name, nb::handle object, const Batch& batch, std::int64_t axes = 1);

  // The same for the keys of a tile of scores, whose tokens are its queries.
  static PositionRows of_keys(nb::handle object, const Batch& tile);

  [[nodiscard]] std::int64_t tokens() const { return tokens_; }
  [[nodiscard]] bool shared() const { return sequence_stride_ == 0; }  // By all sequences of a batch.
  [[nodiscard]] Positions positions(const Part& part = {}) const;

  // Call require_slots first, with the GIL.
  void require_slots() const;
  [[nodiscard]] Slots slots(const Part& part = {}) const;

 private:
  explicit PositionRows(const char* name) : name_(name) {}

  void read(nb::handle object);
  void match_batch(const Batch& batch, std::int64_t axes);
  void take_axes(std::size_t axis);

  template <class T>
  [[nodiscard]] std::span<const T> row(const Part& part, std::int64_t axis) const;
  template <class T>
  [[nodiscard]] Positions rows(const Part& part) const;

  const char* name_;
  std::optional<Array> array_;  // Nothing for a range.
  std::int64_t first_ = 0;      // Of a range.
  std::int64_t tokens_ = 0;
  std::int64_t axes_ = 1;
  std::int64_t axis_stride_ = 0;  // Both in elements.
  std::int64_t sequence_stride_ = 0;
};

inline std::int64_t axes_of(const Rope& rope) { return rope.dim() == 0 ? 0 : rope.axes().count; }

// A shift's delta, if it is one number for all tokens.
std::optional<double> one_delta(nb::handle deltas);

}  // namespace posenc::python
