// The steps of a reading at which a family can do what its row cannot say. Not public.
#pragma once

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/config/added_reader.hpp"
#include "posenc/models/config/rope_block.hpp"
#include "posenc/models/config/windows.hpp"
#include "posenc/models/families/from_family.hpp"

namespace posenc::detail {

// In the order in which they run. A family has any number of them.
struct Rules {
  // Fits the copy of the row to the file, before the sizes are read.
  void (*configure)(TextModel&) = nullptr;
  // Changes single layers, which have their types by now.
  void (*layers)(const TextModel&, LayerPlans&) = nullptr;
  // Finds a layer's rotary settings, in place of RopeBlocks::of.
  RopeBlock (*block)(const RopeBlocks&, const LayerPlan&) = nullptr;
  // Says what the scaling block in effect means in this family.
  void (*scaling)(const TextModel&, const ScalingBlock&, ScalingContext&) = nullptr;
  // Changes the result.
  void (*finish)(const TextModel&, ModelPositions&) = nullptr;
  // Changes the attention of the layer with that index.
  void (*attention)(const TextModel&, std::size_t, const LayerPositions&, Attention&) = nullptr;
};

inline QueryTemperature read_temperature(const Setting& beta, double default_beta, const Setting& length,
                                         std::int64_t default_length, std::int64_t offset, bool logarithmic = false) {
  const Result<QueryTemperature> result =
      QueryTemperature::create({.beta = beta.weight().value_or(default_beta),
                                .trained_length = length.integer(1, max_length).value_or(default_length),
                                .offset = offset,
                                .logarithmic = logarithmic});
  if (result.ok()) return result.value();
  beta.or_else(length).fail(result.message());
  return QueryTemperature::none();
}

}  // namespace posenc::detail
