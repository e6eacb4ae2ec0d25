#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

namespace posenc::testing {

// For a Status or a Result: EXPECT_TRUE(succeeds(call)).
template <class Outcome>
::testing::AssertionResult succeeds(const Outcome& outcome) {
  if (outcome.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << outcome.message();
}

// EXPECT_TRUE(refused(call, {"words that", "the message must hold"})).
template <class Outcome>
::testing::AssertionResult refused(const Outcome& outcome, std::initializer_list<const char*> words) {
  if (outcome.ok()) return ::testing::AssertionFailure() << "it succeeded";
  const std::string message = outcome.message();
  for (const char* word : words) {
    if (message.find(word) == std::string::npos) {
      return ::testing::AssertionFailure() << '"' << message << "\" lacks \"" << word << '"';
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace posenc::testing
