// What the files of this folder share. They use nothing of the other tests, which may change.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <span>
#include <utility>
#include <vector>

namespace v0_1 {

using Where = std::source_location;
using Floats = std::vector<float>;

// Functions compile in a fraction of the time of GoogleTest's macros.
inline void expect(bool holds, Where where = Where::current()) {
  if (!holds) ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line()));
}

// For a Status or a Result.
void expect_ok(const auto& outcome, Where where = Where::current()) {
  if (!outcome.ok()) ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << outcome.message();
}

inline void expect_near(double actual, double expected, double tolerance = 2e-6, Where where = Where::current()) {
  if (std::abs(actual - expected) <= tolerance) return;
  ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << actual << " is not " << expected;
}

inline void expect_values(std::span<const float> actual, const std::vector<double>& expected,
                          Where where = Where::current()) {
  expect(actual.size() == expected.size(), where);
  for (std::size_t i = 0; i < actual.size(); ++i) expect_near(actual[i], expected.at(i), 2e-6, where);
}

// Copies of the head that Transformers was given. Every element type holds its values exactly.
inline Floats known_heads(std::size_t count, std::size_t dim) {
  Floats values(count * dim);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (static_cast<float>((i % dim * 37 + 11) % 101) - 50) / 64;
  return values;
}

// Some channels of that head as Transformers 5.17 rotates it, near position 1,000. Its angles are float32.
using Record = std::vector<std::pair<std::size_t, double>>;

template <class T>
void expect_record(const T* head, const Record& record, double tolerance = 1e-4, Where where = Where::current()) {
  for (const auto& [channel, value] : record) expect_near(static_cast<float>(head[channel]), value, tolerance, where);
}

}  // namespace v0_1
