#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "posenc/testing/diagnose.hpp"

namespace posenc::testing {

using Kinds = std::vector<FaultKind>;
using PositionSpan = std::span<const std::int64_t>;

// EXPECT_TRUE(reports(diagnosis, {exactly these kinds}, {"words that", "the message must hold"})).
inline ::testing::AssertionResult reports(const Diagnosis& diagnosis, const Kinds& kinds,
                                          std::initializer_list<const char*> phrases = {}) {
  Kinds found;
  for (const Fault& fault : diagnosis.faults) found.push_back(fault.kind);
  if (found != kinds || !diagnosis.error.empty()) {
    auto failure = ::testing::AssertionFailure() << "expected [";
    for (const FaultKind kind : kinds) failure << ' ' << to_string(kind);
    return failure << " ], but got\n" << diagnosis;
  }
  for (const char* phrase : phrases) {
    if (diagnosis.message().find(phrase) != std::string::npos) continue;
    return ::testing::AssertionFailure() << diagnosis << "\nlacks \"" << phrase << '"';
  }
  return ::testing::AssertionSuccess();
}

}  // namespace posenc::testing
