// The parts of a Rope that follow from a model's family. Not public.
#pragma once

#include <cstdint>

#include "posenc/core/result.hpp"
#include "posenc/models/families/family.hpp"
#include "posenc/rope/axes.hpp"
#include "posenc/scaling/policy.hpp"

namespace posenc::detail {

struct Backwards {
  [[nodiscard]] static double multiplier(const Spectrum& /*trained*/, std::int64_t /*pair*/) { return -1; }
};

inline Placement placement_of(const Family& family) {
  return family.head == HeadWidth::latent ? Placement::back : family.placement;
}

// Axis 0 is time, 1 height and 2 width.
inline Result<Axes> multimodal_axes(const Multimodal& multimodal, std::int64_t pairs) {
  const auto [first, second, third] = multimodal.sections;
  if (multimodal.order == AxisOrder::none) return Axes{};
  if (multimodal.order == AxisOrder::interleaved) {
    // Time takes every pair that the others leave, so its own section is not used.
    Axes axes{.count = 3};
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      axes.axis_of_pair.push_back(pair / 3 < multimodal.sections[to_size(pair % 3)] ? pair % 3 : 0);
    }
    return axes;
  }
  if (first + second + third != pairs) {
    return Status::error("the sections {}, {} and {} must add up to the {} rotated pairs", first, second, third, pairs);
  }
  if (multimodal.order == AxisOrder::blocks) return mrope_blocks({first, second, third});

  const bool regrouped = multimodal.order == AxisOrder::regrouped_then_t;
  if (first != second)
    return Status::error("the sections of height and width, {} and {}, must be equal", first, second);
  Axes axes{.count = 3};
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const bool spatial = pair < 2 * first;
    const std::int64_t source = regrouped && spatial ? 2 * (pair % first) + pair / first : pair;
    axes.axis_of_pair.push_back(spatial ? 1 + source % 2 : 0);
    if (regrouped) axes.frequency_of_pair.push_back(source);
  }
  return axes;
}

}  // namespace posenc::detail
