// Positions and slots from a range, a list or an array.
#pragma once

#include <array>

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

// A list for each axis, for a GPU.
struct IndexArrays {
  [[nodiscard]] std::span<const detail::IndexArray> all() const { return {lists.data(), axes}; }

  std::array<detail::IndexArray, max_axes> lists;
  std::size_t axes;
};

// Contiguous int32, int64 and float64 are borrowed. Other integers are converted, which loses nothing.
class PositionRows {
 public:
  // [tokens], or [axes, tokens].
  PositionRows(const char* name, nb::handle object, Device* device = nullptr);

  // Also [batch, tokens] and [axes, batch, tokens], if `batch` has a batch axis. A batch of 1 serves every sequence.
  // `axes` is the count of coordinates that the encoding takes, or 0 for any.
  PositionRows(const char* name, nb::handle object, const Batch& batch, std::int64_t axes = 1,
               Device* device = nullptr);

  // The same for the keys of a tile of scores, whose tokens are its queries.
  static PositionRows of_keys(nb::handle object, const Batch& tile);

  [[nodiscard]] std::int64_t tokens() const { return tokens_; }
  [[nodiscard]] Positions positions(const Part& part = {}) const;

  // Of the whole batch, one sequence after another; or of one sequence, if that serves all.
  [[nodiscard]] Positions all_positions() const;
  [[nodiscard]] detail::IndexArray all_slots() const;
  [[nodiscard]] IndexArrays index_arrays() const;

 private:
  explicit PositionRows(const char* name) : name_(name) {}

  void read(nb::handle object, Device* device);
  void convert(bool real, Device* device);
  void match_batch(const Batch& batch, std::int64_t axes);
  void take_axes(std::size_t axis);

  // `count` numbers of each axis, from element `first` on.
  [[nodiscard]] Positions rows(std::int64_t first, std::int64_t count) const;
  template <class T>
  [[nodiscard]] Positions rows_of(std::int64_t first, std::int64_t count) const;

  const char* name_;
  std::optional<Array> array_;  // Nothing for a range.
  std::int64_t first_ = 0;      // Of a range.
  std::int64_t tokens_ = 0;
  std::int64_t axes_ = 1;
  std::int64_t axis_stride_ = 0;  // In elements.
  std::int64_t sequences_ = 1;    // They follow each other without a gap.
};

inline std::int64_t axes_of(const Rope& rope) { return rope.dim() == 0 ? 0 : rope.axes().count; }

// A shift's delta, if it is one number for all tokens.
std::optional<double> one_delta(nb::handle deltas);

}  // namespace posenc::python
