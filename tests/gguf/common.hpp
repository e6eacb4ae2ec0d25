#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "gguf/tiny_gguf.hpp"
#include "support/expect.hpp"

namespace posenc::testing {

inline bool holds(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

inline GgufKeys yarn(double factor, int trained_length, const GgufKeys& more = {}) {
  return GgufKeys{{"rope.scaling.type", "yarn"},
                  {"rope.scaling.factor", factor},
                  {"rope.scaling.original_context_length", trained_length}} +
         more;
}

// A model that must be read, and without a doubt.
inline ModelPositions sure(const TinyGguf& tiny) {
  const Result<ModelPositions> model = tiny.read();
  EXPECT_TRUE(succeeds(model));
  if (!model.ok()) return {.layers = std::vector<LayerPositions>(64)};
  EXPECT_EQ(model.value().doubts, std::vector<std::string>()) << tiny.architecture;
  return model.value();
}

inline void expect_frequency(const LayerPositions& layer, std::size_t pair, double expected) {
  ASSERT_LT(pair, layer.rope.frequencies().values.size());
  EXPECT_NEAR(layer.rope.frequencies().values[pair], expected, 2e-6 * expected) << "pair " << pair;
}

// One letter a layer.
template <class Letter>
std::string spelled(const ModelPositions& model, const Letter& letter_of) {
  std::string letters;
  for (const LayerPositions& layer : model.layers) letters += letter_of(layer);
  return letters;
}

inline std::string rotating(const ModelPositions& model) {
  return spelled(model, [](const LayerPositions& layer) { return layer.rope.dim() > 0 ? 'r' : '-'; });
}

inline std::string sliding(const ModelPositions& model) {
  return spelled(model, [](const LayerPositions& layer) { return layer.sliding_window > 0 ? 's' : '-'; });
}

}  // namespace posenc::testing
