#pragma once

#include <gtest/gtest.h>

#include <exception>
#include <filesystem>
#include <string>

#include "inference.hpp"
#include "study/studies.hpp"

namespace engine {

inline std::filesystem::path test_data() { return std::filesystem::path(POSENC_TEST_DATA) / "engine"; }

template <class Call>
::testing::AssertionResult throws(Call call, const std::string& words) {
  try {
    call();
  } catch (const std::exception& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << words << '"';
  }
  return ::testing::AssertionFailure() << "it succeeded";
}

}  // namespace engine
