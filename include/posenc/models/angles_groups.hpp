// Finds the layers that can share their Angles. Not public.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "posenc/adapters/model_positions.hpp"

namespace posenc::detail {

// Numbers Ropes by the angles that they give. The layout is no part of those.
class AnglesGroups {
 public:
  std::int64_t of(const Rope& rope) {
    if (rope.dim() == 0) return -1;
    // Copies of one Rope share their frequencies.
    const auto [known, is_new] = by_address_.try_emplace(&rope.frequencies());
    if (is_new) known->second = by_value_.try_emplace(describe(rope), std::ssize(by_value_)).first->second;
    return known->second;
  }

 private:
  // A policy of a model file is fixed by its first mapping, the length at which that ends, and its next and last ones.
  using Description =
      std::tuple<std::vector<double>, std::int64_t, std::vector<std::int64_t>, std::vector<std::int64_t>>;

  static Description describe(const Rope& rope) {
    const std::int64_t change = rope.next_change(1).value_or(0);
    std::vector<double> values;
    for (const std::int64_t length : {std::int64_t{1}, change, max_position}) {
      const Result<Rope> pinned = rope.for_length(length);
      if (!pinned.ok()) continue;
      const Frequencies& frequencies = pinned.value().frequencies();
      values.insert(values.end(), frequencies.values.begin(), frequencies.values.end());
      values.push_back(frequencies.magnitude);
    }
    return {values, change, rope.axes().axis_of_pair, rope.axes().frequency_of_pair};
  }

  std::map<const Frequencies*, std::int64_t> by_address_;
  std::map<Description, std::int64_t> by_value_;
};

inline void number_angles_groups(std::vector<LayerPositions>& layers) {
  AnglesGroups groups;
  for (LayerPositions& layer : layers) {
    layer.angles_group = groups.of(layer.rope);
    if (layer.indexer) layer.indexer->angles_group = groups.of(layer.indexer->rope);
  }
}

}  // namespace posenc::detail
