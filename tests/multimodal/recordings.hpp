// What tools/multimodal recorded from the models' own code.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/expect.hpp"

namespace posenc::testing {

using nlohmann::json;

inline json recorded(const std::string& name) {
  return json::parse(std::ifstream(POSENC_TEST_DATA "/multimodal/" + name + ".json")).at("cases");
}

// The input of every recording, `times` over.
inline std::vector<float> recorded_input(std::int64_t count, std::int64_t times = 1) {
  std::vector<float> values(static_cast<std::size_t>(count * times));
  for (std::int64_t i = 0; i < count * times; ++i) {
    values[static_cast<std::size_t>(i)] = static_cast<float>((37 * (i % count) + 11) % 101 - 50) / 64;
  }
  return values;
}

template <class T>
::testing::AssertionResult is_near(const std::vector<T>& values, const json& expected, double tolerance) {
  if (values.size() != expected.size()) {
    return ::testing::AssertionFailure() << "there are " << values.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i] - expected[i].get<double>()) <= tolerance)) {
      return ::testing::AssertionFailure() << "value " << i << " is " << values[i] << ", not " << expected[i].dump();
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace posenc::testing
